"""Blocks of doubles for Numba kernels.

Chart rows are short, and the loops that LLVM vectorises by itself spend more on their checks and
remainders than on such rows. A block is an LLVM vector, which becomes whatever the processor has.
Everything here also takes plain doubles, so one kernel serves for both.

A kernel's `semiring` says how it adds. Numba compiles a kernel once for each type of argument, so
the semirings are constants of three different types, and the choice costs nothing at run time:

    SUM = None        a + b, so `semiring is None` in a kernel tests for the ordinary sum
    MAX = True        max(a, b), for the best derivation
    ROOT_SUM = 1024   (a^p + b^p)^(1/p), which is the sum where each number x is stored as x^(1/p)

`ROOT_SUM` is both the name of its semiring and the exponent p. With p = 1024, roots reach down to
1e-300000. Unlike logarithms they keep zero, one and products as they are, so a kernel needs no
other change to run on them. Their sums are much slower.
"""

from collections.abc import Callable
from typing import Any, Final, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

WIDTH = 8

Semiring: TypeAlias = bool | int | None
SUM: Final = None
MAX: Final = True
ROOT_SUM: Final = 1024

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_LANE = ir.IntType(32)


class _Block(types.Type):  # type: ignore[misc]
    pass


_BLOCK = _Block("Block")
register_model(_Block)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, len(lanes))(lanes))


def _broadcast(builder: Any, value: Any, like: Any) -> Any:
    """A double as a block of copies, if `like` is a block."""
    if value.type == _VECTOR or like.type != _VECTOR:
        return value
    return _shuffle(builder, builder.insert_element(_VECTOR(None), value, _LANE(0)), [0] * WIDTH)


def _plus(builder: Any, a: Any, b: Any, semiring: Any) -> Any:
    if semiring == types.none:
        return builder.fadd(a, b, flags=("contract",))
    greater = builder.fcmp_ordered(">", a, b)
    high = builder.select(greater, a, b)
    if isinstance(semiring, types.Boolean):
        return high
    return builder.fmul(high, _root_growth(builder, builder.select(greater, b, a), high))


def _root_growth(builder: Any, low: Any, high: Any) -> Any:
    """`(1 + (low / high)^p)^(1/p)`, by repeated squares and square roots."""
    width = getattr(low.type, "count", 0)  # `reduce` makes vectors of every width
    zero, negligible, one = (low.type([x] * width if width else x) for x in (0.0, 0.9, 1.0))
    ratio = builder.fdiv(low, high)  # 0 / 0 is not a number, and so fails the comparison
    value = builder.select(builder.fcmp_ordered(">", ratio, negligible), ratio, zero)
    name = f"llvm.sqrt.v{width}f64" if width else "llvm.sqrt.f64"
    sqrt = builder.module.globals.get(name) or ir.Function(
        builder.module, ir.FunctionType(low.type, [low.type]), name
    )
    halvings = range(ROOT_SUM.bit_length() - 1)
    for _ in halvings:
        value = builder.fmul(value, value)
    value = builder.fadd(value, one)
    for _ in halvings:
        value = builder.call(sqrt, [value])
    return value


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
    """The block at `array[index]`, or the double there if `like` is a double.

    Only the type of `like` matters. It is not a default, and its value is never read.
    """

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
def add_product(_: Any, total: Any, a: Any, b: Any, semiring: Any) -> Any:
    """`total + a · b` in a semiring. `a` may be a double."""

    def code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        product = builder.fmul(
            _broadcast(builder, values[1], values[2]), values[2], flags=("contract",)
        )
        return _plus(builder, values[0], product, semiring)

    return total(total, a, b, semiring), code


@_intrinsic
def reduce(_: Any, block: Any, semiring: Any) -> Any:
    """The sum of a block in a semiring."""

    def code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        value, width = values[0], WIDTH
        if block != _BLOCK:
            return value
        while width := width // 2:
            low, high = (list(range(start, start + width)) for start in (0, width))
            halves = _shuffle(builder, value, low), _shuffle(builder, value, high)
            value = _plus(builder, *halves, semiring)
        return builder.extract_element(value, _LANE(0))

    return types.float64(block, semiring), code


@_intrinsic
def is_max(_: Any, semiring: Any) -> Any:
    """Whether a semiring is MAX. It is a constant, so the branch that is not taken is dropped."""
    answer = isinstance(semiring, types.Boolean)
    return types.boolean(semiring), lambda *_: ir.IntType(1)(answer)
