"""Sixteen float32 lanes as one numba value.

LLVM maps these generic vectors to whatever the processor has (AVX2, AVX-512, NEON or scalars).
Nothing checks bounds: arrays must be padded to whole vectors and contiguous along rows.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, [0.0] * LANES)
_ONES = ir.Constant(_VECTOR, [1.0] * LANES)

Lowering = tuple[Any, Callable[..., Any]]


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _VECTOR)


_lanes = Lanes()


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, args[0])
    item = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, args[1:3])
    return builder.bitcast(item, kind.as_pointer())


@intrinsic
def zeros(_: Any) -> Lowering:
    return _lanes(), lambda *_: _ZEROS


@intrinsic
def ones(_: Any) -> Lowering:
    return _lanes(), lambda *_: _ONES


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Lowering:
    """matrix[row, column : column + LANES]"""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _VECTOR), align=4)

    return _lanes(matrix, types.intp, types.intp), lower


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Lowering:
    """matrix[row, column : column + LANES] = value"""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[3], _address(context, builder, signature, args, _VECTOR), align=4)
        return context.get_dummy_value()

    return types.void(matrix, types.intp, types.intp, _lanes), lower


@intrinsic
def splat(_: Any, matrix: Any, row: Any, column: Any) -> Lowering:
    """matrix[row, column] in every lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = builder.load(_address(context, builder, signature, args, ir.FloatType()))
        first = builder.insert_element(_ZEROS, item, ir.IntType(32)(0))
        lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), LANES), [0] * LANES)
        return builder.shuffle_vector(first, first, lane_zero)

    return _lanes(matrix, types.intp, types.intp), lower


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Lowering:
    """a * b + c, fused where the processor can."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[0], args[1], flags=["contract"])
        return builder.fadd(product, args[2], flags=["contract"])

    return _lanes(_lanes, _lanes, _lanes), lower


@intrinsic
def where_positive(_: Any, gate: Any, value: Any) -> Lowering:
    """Zero where gate <= 0, else value. A NaN gate stays open, so that divergence shows."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", args[0], _ZEROS), _ZEROS, args[1])

    return _lanes(_lanes, _lanes), lower
