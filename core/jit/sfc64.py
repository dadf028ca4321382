"""Lets compiled code advance numpy's SFC64 generator in place. Importing this imports numba.

numba calls into numpy for each random number, which spills the registers in the innermost loops.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.datamodel.models import StructModel
from numba.extending import NativeValue, register_model, unbox
from numba.np.random import generator_core

_STATE_POINTER = types.CPointer(types.uint64)
"""numpy's `sfc64_state` as five words. Words 0 to 3 are a, b, c and the counter. Word 4 buffers half of a 64-bit
output: its low 32 bits are the flag `has_uint32`, and its high 32 bits are the buffered value."""
_HALF_WORD_BITS = np.uint64(32)


class Sfc64Generator(types.NumPyRandomGeneratorType):  # type: ignore[misc]
    """The numba type of a `Generator` over SFC64.

    numba's distributions call the three functions in `COMPILED_FORMS`. `distributions` replaces some distributions.
    """

    def __init__(self) -> None:
        super().__init__("Sfc64Generator")
        self.name = "Sfc64Generator"


@register_model(Sfc64Generator)
class _GeneratorModel(StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Sfc64Generator) -> None:
        super().__init__(manager, numba_type, [("bit_generator", _STATE_POINTER), ("bitgen_address", types.voidptr)])


@unbox(Sfc64Generator)  # type: ignore[untyped-decorator]
def _unbox_generator(numba_type: Sfc64Generator, generator: Any, unboxer: Any) -> Any:
    python_api = unboxer.pyapi
    bit_generator = python_api.object_getattr_string(generator, "bit_generator")
    interface = python_api.object_getattr_string(bit_generator, "ctypes")
    state_address = python_api.object_getattr_string(interface, "state_address")
    bitgen_pointer = python_api.object_getattr_string(interface, "bit_generator")  # The `bitgen_t *` of numpy's C API.
    bitgen_address = python_api.object_getattr_string(bitgen_pointer, "value")
    native = cgutils.create_struct_proxy(numba_type)(unboxer.context, unboxer.builder)
    native.bit_generator = unboxer.builder.bitcast(python_api.long_as_voidptr(state_address), native.bit_generator.type)
    native.bitgen_address = python_api.long_as_voidptr(bitgen_address)
    for attribute in bit_generator, interface, state_address, bitgen_pointer, bitgen_address:
        python_api.decref(attribute)
    return NativeValue(native._getvalue())


def _next_uint64(state: Any) -> Any:
    """Advance `state` by one step of Doty-Humphrey's Small Fast Chaotic generator, and return its output."""
    a, b, c, counter = state[0], state[1], state[2], state[3]
    output = a + b + counter
    state[0] = b ^ (b >> np.uint64(11))
    state[1] = c + (c << np.uint64(3))
    state[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + output
    state[3] = counter + np.uint64(1)
    return output


def _next_double(state: Any) -> Any:
    """Return a uniform sample in [0, 1) from the top 53 bits of one output."""
    return np.int64(generator_core.next_uint64(state) >> np.uint64(11)) * 2.0**-53


def _next_uint32(state: Any) -> Any:
    """Return the buffered half of an output, or else the low half of a new output, and buffer its high half."""
    if np.uint32(state[4]):
        state[4] = state[4] >> _HALF_WORD_BITS << _HALF_WORD_BITS
        return np.uint32(state[4] >> _HALF_WORD_BITS)
    output = generator_core.next_uint64(state)
    state[4] = (output >> _HALF_WORD_BITS << _HALF_WORD_BITS) | np.uint64(1)
    return np.uint32(output)


COMPILED_FORMS = {
    generator_core.next_uint64: _next_uint64,
    generator_core.next_double: _next_double,
    generator_core.next_uint32: _next_uint32,
}
"""The replacement for each of numba's primitives."""
