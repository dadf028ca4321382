"""Passes components between kernels by reference. Importing this imports numba.

numba would pass every field of every array in a component as a separate argument of each call, and eliminating those
is most of LLVM's work.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel
from numba.extending import NativeValue, lower_builtin, lower_getattr_generic, register_model, unbox

from core.jit.sfc64 import Sfc64Generator


class Reference(types.NamedTuple):  # type: ignore[misc]
    """The numba type of a NamedTuple argument. It is immutable and outlives the call, so a pointer represents it."""

    @property
    def value_type(self) -> Any:
        """The type of the tuple that the pointer refers to."""
        return types.Tuple.from_types(self.types)


def infer_numba_type(value: Any) -> Any:
    """Return the type that `numba.typeof` gives `value`, but with `Reference` and `Sfc64Generator` where they apply."""
    if type(getattr(value, "bit_generator", None)) is np.random.SFC64:
        return Sfc64Generator()
    field_types = tuple(map(infer_numba_type, value)) if hasattr(value, "_fields") else ()
    # A kernel may iterate over a tuple of several fields of one type, so that keeps numba's by-value type.
    if len(set(field_types)) > 1 or len(field_types) == 1:
        return Reference(field_types, type(value))
    return numba.typeof(value)


@register_model(Reference)
class _PointerModel(PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Reference) -> None:
        super().__init__(manager, numba_type, manager.lookup(numba_type.value_type).get_value_type().as_pointer())


@unbox(Reference)  # type: ignore[untyped-decorator]
def _unbox_reference(numba_type: Reference, component: Any, unboxer: Any) -> Any:
    fields = unboxer.unbox(numba_type.value_type, component)
    return NativeValue(cgutils.alloca_once_value(unboxer.builder, fields.value), fields.is_error, fields.cleanup)


def _load_field(builder: Any, address: Any, index: int) -> Any:
    field = builder.load(cgutils.gep_inbounds(builder, address, 0, index))
    field.set_metadata("invariant.load", builder.module.add_metadata([]))
    return field


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _lower_getattr(context: Any, builder: Any, numba_type: Reference, address: Any, name: str) -> Any:
    return _load_field(builder, address, numba_type.fields.index(name))


@lower_builtin("static_getitem", Reference, types.IntegerLiteral)  # type: ignore[untyped-decorator]
def _lower_getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, index = values
    return _load_field(builder, address, index % len(signature.args[0]))
