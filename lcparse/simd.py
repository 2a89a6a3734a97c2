"""Blocks of doubles for Numba kernels.

Chart rows are short, and the loops that LLVM vectorises by itself spend more on their checks and
remainders than on such rows. A block is an LLVM vector, which becomes whatever the processor has.
Everything here also takes plain doubles, so one kernel serves for both.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

WIDTH = 8

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_LANE = ir.IntType(32)


class _Block(types.Type):  # type: ignore[misc]
    pass


_BLOCK = _Block("Block")
register_model(_Block)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, len(lanes))(lanes))


def _spread(builder: Any, value: Any, like: Any) -> Any:
    """A double as a block of copies, if `like` is a block."""
    if value.type == _VECTOR or like.type != _VECTOR:
        return value
    return _shuffle(builder, builder.insert_element(_VECTOR(None), value, _LANE(0)), [0] * WIDTH)


def _plus(builder: Any, a: Any, b: Any, best: Any) -> Any:
    if best == types.none:
        return builder.fadd(a, b, flags=("contract",))
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _pointer(context: Any, builder: Any, kind: Any, values: Any) -> Any:
    array, index, like = values
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), like.type.as_pointer())


@_intrinsic
def zeros(_: Any, wide: Any) -> Any:
    """A block of zeros, or one zero if `wide` is None."""
    kind = types.float64 if wide == types.none else _BLOCK
    return kind(wide), lambda context, *_: context.get_value_type(kind)(None)


@_intrinsic
def load(_: Any, array: Any, index: Any, like: Any) -> Any:
    """The block at `array[index]`, or the double there if `like` is a double."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, values), align=8)

    return like(array, types.int64, like), code


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def code(context: Any, builder: Any, _: Any, values: Any) -> None:
        pointer = _pointer(context, builder, array, values)
        builder.store(values[2], pointer, align=8)

    return types.void(array, types.int64, value), code


@_intrinsic
def add_product(_: Any, total: Any, a: Any, b: Any, best: Any) -> Any:
    """`total + a · b`, or their maximum unless `best` is None. `a` may be a double."""

    def code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        product = builder.fmul(
            _spread(builder, values[1], values[2]), values[2], flags=("contract",)
        )
        return _plus(builder, values[0], product, best)

    return total(total, a, b, best), code


@_intrinsic
def reduce(_: Any, block: Any, best: Any) -> Any:
    """The sum of a block, or its maximum unless `best` is None."""

    def code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        value, width = values[0], WIDTH
        if block != _BLOCK:
            return value
        while width := width // 2:
            low, high = (list(range(start, start + width)) for start in (0, width))
            halves = _shuffle(builder, value, low), _shuffle(builder, value, high)
            value = _plus(builder, *halves, best)
        return builder.extract_element(value, _LANE(0))

    return types.float64(block, best), code
