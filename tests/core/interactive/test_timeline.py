"""The order and indentation in which a tree of checkpoints is listed."""

from core.interactive.timeline import flatten_checkpoint_tree
from core.session.types import Checkpoint


def test_flatten_checkpoint_tree_leaves_the_newest_branch_unindented():
    parent_ids = {1: 0, 2: 1, 3: 2, 4: 1, 0: 4}
    checkpoints = [Checkpoint(node_id, parent_id, "", "", 0, 0, 0) for node_id, parent_id in parent_ids.items()]
    actual = [(indent, checkpoint.id) for indent, checkpoint in flatten_checkpoint_tree(checkpoints)]
    assert actual == [(0, 1), (1, 2), (1, 3), (0, 4), (0, 0)]
