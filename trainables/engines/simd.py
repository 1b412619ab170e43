"""Float32 lanes as one numba value: a vector of sixteen, or a pair of such vectors.

LLVM maps these generic vectors to whatever the processor has (AVX2, AVX-512, NEON or scalars).
Nothing checks bounds: arrays must be padded to whole vectors and contiguous along rows.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

# AVX-512 holds a vector in one register, and needs more sums in flight to keep busy. Elsewhere six
# pairs would not fit the registers. The sums keep their order, so the results are the same.
PAIRS_FIT = "+avx512f" in codegen.get_host_cpu_features()

Lowering = tuple[Any, Callable[..., Any]]


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(name=f"Lanes({count})")
        self.vector = ir.VectorType(ir.FloatType(), count)

    def filled(self, value: float) -> Any:
        return ir.Constant(self.vector, [value] * self.vector.count)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, args[0])
    item = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, args[1:3])
    return builder.bitcast(item, kind.as_pointer())


def _pick(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    numbers = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, numbers)


@intrinsic
def zeros(_: Any) -> Lowering:
    return Lanes(LANES)(), lambda *_: Lanes(LANES).filled(0)


@intrinsic
def paired_zeros(_: Any) -> Lowering:
    return Lanes(2 * LANES)(), lambda *_: Lanes(2 * LANES).filled(0)


@intrinsic
def ones(_: Any, like: Lanes) -> Lowering:
    """Here and below, `like` is any value with the number of lanes that is wanted."""
    return like(like), lambda *_: like.filled(1)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, like: Lanes) -> Lowering:
    """matrix[row, column : column + lanes]"""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, like.vector), align=4)

    return like(matrix, types.intp, types.intp, like), lower


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Lanes) -> Lowering:
    """matrix[row, column : column + lanes] = value"""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[3], _address(context, builder, signature, args, value.vector), align=4)
        return context.get_dummy_value()

    return types.void(matrix, types.intp, types.intp, value), lower


def _repeated(builder: Any, item: Any, like: Lanes) -> Any:
    first = builder.insert_element(like.filled(0), item, ir.IntType(32)(0))
    return _pick(builder, first, [0] * like.vector.count)


@intrinsic
def repeat(_: Any, value: Any) -> Lowering:
    """One vector with `value` in every lane."""
    lanes = Lanes(LANES)
    return lanes(types.float32), lambda _, builder, __, args: _repeated(builder, args[0], lanes)


@intrinsic
def sum_of_lanes(_: Any, value: Lanes) -> Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (sums,) = args
        while (half := sums.type.count // 2) > 0:
            halves = (_pick(builder, sums, range(start, start + half)) for start in (0, half))
            sums = builder.fadd(*halves)
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(value), lower


@intrinsic
def splat(_: Any, matrix: Any, row: Any, column: Any, like: Lanes) -> Lowering:
    """matrix[row, column] in every lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = builder.load(_address(context, builder, signature, args, ir.FloatType()))
        return _repeated(builder, item, like)

    return like(matrix, types.intp, types.intp, like), lower


@intrinsic
def multiply_add(_: Any, a: Lanes, b: Lanes, c: Lanes) -> Lowering:
    """a * b + c, fused where the processor can. Pairs are added to one vector half by half."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        *factors, total = args
        count = c.vector.count
        for start in range(0, a.vector.count, count):
            parts = [_pick(builder, factor, range(start, start + count)) for factor in factors]
            product = builder.fmul(*parts, flags=["contract"])
            total = builder.fadd(product, total, flags=["contract"])
        return total

    return c(a, a, c), lower


@intrinsic
def where_positive(_: Any, gate: Lanes, value: Lanes) -> Lowering:
    """Zero where gate <= 0, else value. A NaN gate stays open, so that divergence shows."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = gate.filled(0)
        return builder.select(builder.fcmp_ordered("<=", args[0], zero), zero, args[1])

    return gate(gate, gate), lower


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Let an operator work lane by lane."""

    @type_callable(operation)
    def result_type(_: Any) -> Callable[[Any, Any], Any]:
        return lambda a, b: a if isinstance(a, Lanes) and a == b else None

    @lower_builtin(operation, Lanes, Lanes)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
