"""Sixteen float32 channels as one Numba value, since LLVM does not vectorise loops over dozens of rows by itself.

`+`, `-` and `*` work between two such values, or with a number on the left. Nothing checks an index.
Numba's cache watches only the kernels' own file, so touch that after an edit here.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_instruction: Any = intrinsic  # compiled code calls these without their first argument, the typing context


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    if array_type.dtype != types.float32:
        raise TypeError(f"Lanes hold float32, not {array_type.dtype}.")
    array = context.make_array(array_type)(context, builder, arguments[0])
    pairs = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in pairs]
    return builder.bitcast(cgutils.get_item_pointer(context, builder, array_type, array, index), _VECTOR.as_pointer())


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """The values from `array[index]` on, along a contiguous last axis."""
    return _lanes(array, index), lambda *call: call[1].load(_address(*call), align=4)


@_instruction
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(*call: Any) -> None:
        call[1].store(call[3][2], _address(*call), align=4)

    return types.void(array, index, value), emit


@_instruction
def repeat(_: Any, number: Any) -> Any:
    """The number in every lane. Lanes are returned as they are."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if number == _lanes:
            return arguments[0]
        first = context.cast(builder, arguments[0], number, types.float32)
        vector = builder.insert_element(_VECTOR(ir.Undefined), first, ir.IntType(32)(0))
        return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(number), emit


@_instruction
def if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane. A comparison with NaN is false."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _lanes(left, right, then, otherwise), emit


def _define(operation: Any, instruction: str) -> None:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])

    apply = _instruction(lambda _, left, right: (_lanes(left, right), emit))
    overload(operation)(lambda a, b: (lambda a, b: apply(repeat(a), b)) if b == _lanes else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
