"""Block-level differences between flat snapshots."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from core.session.array_copier import ArrayCopier
from core.storage.patches import apply_patch, copy_to_buffers, make_patch

EDITS = st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), max_size=4)


def apply_edits(array, edits):
    for relative_offset, value in edits if len(array) else ():
        array[int(relative_offset * len(array))] = value
    return array


def make_and_apply_patch(base, target):
    layout, chunks = make_patch(base, target)
    apply_patch(buffers := copy_to_buffers(base), layout, (chunk.tobytes() for chunk in chunks))
    return buffers


@given(st.integers(0, 700), st.integers(0, 700), EDITS)
def test_apply_patch_reproduces_the_target(old_length, new_length, edits):
    old = np.arange(old_length).astype(np.uint8)
    new = apply_edits(np.arange(new_length).astype(np.uint8), edits)
    patched = make_and_apply_patch({"a": old, "removed": old}, {"a": new, "added": new})
    assert patched == {"a": new.tobytes(), "added": new.tobytes()}


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from([0, 0, 8, 5000, 400_000, -3000]), EDITS), max_size=5))
def test_page_sharing_copies_and_their_patches_equal_each_version_of_the_array(changes):
    copier, array = ArrayCopier(), np.arange(2_100_000).astype(np.uint8)
    copies, expected = [copier.copy_array("a", array)], [array.tobytes()]
    for length_change, edits in changes:
        array = apply_edits(np.resize(array, len(array) + length_change), edits)
        copies.append(copier.copy_array("a", array))
        expected.append(array.tobytes())
        assert make_and_apply_patch({"a": copies[-2]}, {"a": copies[-1]})["a"] == expected[-1]
    assert [copy.tobytes() for copy in copies] == expected
