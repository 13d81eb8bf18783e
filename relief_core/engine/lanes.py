"""Explicit vectors for numba kernels. LLVM picks the instructions, so they run on any processor.

A `Lanes` value is a fixed number of numbers, held in registers. Arithmetic and comparisons apply
lane by lane, and a plain number among the operands is repeated into every lane. `load` and `store`
take a flat position in a C-contiguous array, and check no bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Emit = Callable[..., Any]
_INDEX = ir.IntType(32)


def aligned(shape: tuple[int, ...], dtype: Any) -> Any:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.__array_interface__["data"][0] % 64
    return raw[start : start + size].view(dtype).reshape(shape)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


register_model(Lanes)(_LanesModel)


def _intrinsic(definition: Emit) -> Emit:
    compiled: Emit = intrinsic(prefer_literal=True)(definition)
    return compiled


def _order(indices: list[int]) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, len(indices)), indices)


def _convert(context: Any, builder: Any, value: Any, source: Any, wanted: Any) -> Any:
    """A number or lanes, as the type `wanted`."""
    if source == wanted or not isinstance(wanted, Lanes):
        return context.cast(builder, value, source, wanted)
    vector = context.get_value_type(wanted)
    if not isinstance(source, Lanes):
        number = context.cast(builder, value, source, wanted.dtype)
        first = builder.insert_element(ir.Constant(vector, ir.Undefined), number, _INDEX(0))
        return builder.shuffle_vector(first, first, _order([0] * wanted.width))
    if not isinstance(source.dtype, types.Float):
        return builder.uitofp(value, vector)
    widens = source.dtype.bitwidth < wanted.dtype.bitwidth
    return (builder.fpext if widens else builder.fptrunc)(value, vector)


def _common_type(*operands: Any) -> Any:
    """The first lanes among the operands; with none, what numba makes of the numbers."""
    lanes = [operand for operand in operands if isinstance(operand, Lanes)]
    return lanes[0] if lanes else max(types.unliteral(operand) for operand in operands)


def _is_float(value: Any) -> bool:
    return not isinstance(getattr(value.type, "element", value.type), ir.IntType)


def _call(builder: Any, name: str, value: Any) -> Any:
    element = value.type.element.intrinsic_name
    declared = ir.FunctionType(value.type, [value.type])
    full_name = f"llvm.{name}.v{value.type.count}{element}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, declared, full_name), [value]
    )


def _define_operator(functions: list[Any], emit: Emit, compares: bool = False) -> None:
    def result_type(a: Any, b: Any) -> Lanes | None:
        if not isinstance(a, Lanes) and not isinstance(b, Lanes):
            return None
        lanes = _common_type(a, b)
        return Lanes(types.boolean if compares else lanes.dtype, lanes.width)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _common_type(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_convert(context, builder, *operand, lanes) for operand in operands))

    for function in functions:
        type_callable(function)(lambda context: result_type)
        for pattern in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(function, *pattern)(lower)


def _arithmetic(name: str) -> Emit:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if _is_float(a):
            return getattr(builder, f"f{name}")(a, b, flags=["contract"])
        return getattr(builder, name)(a, b)

    return emit


def _comparison(symbol: str) -> Emit:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if not _is_float(a):
            return builder.icmp_unsigned(symbol, a, b)
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)

    return emit


def _choice(symbol: str) -> Emit:
    """As with Python's `min` and `max`, the first operand stands if either is NaN."""
    return lambda builder, a, b: builder.select(_comparison(symbol)(builder, b, a), b, a)


_define_operator([operator.add, operator.iadd], _arithmetic("add"))
_define_operator([operator.sub, operator.isub], _arithmetic("sub"))
_define_operator([operator.mul, operator.imul], _arithmetic("mul"))
_define_operator([operator.truediv], _arithmetic("div"))
_define_operator([operator.and_], lambda builder, a, b: builder.and_(a, b))
_define_operator([operator.rshift], lambda builder, a, b: builder.lshr(a, b))
_define_operator([min], _choice("<"))
_define_operator([max], _choice(">"))
for _function, _symbol in [
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.gt, ">"),
    (operator.eq, "=="),
    (operator.ne, "!="),
]:
    _define_operator([_function], _comparison(_symbol), compares=True)

type_callable(abs)(lambda context: lambda value: value if isinstance(value, Lanes) else None)
lower_builtin(abs, Lanes)(lambda context, builder, _, values: _call(builder, "fabs", values[0]))


def _width(width: Any) -> int | None:
    """A width is given as a constant, or as other lanes to match."""
    return getattr(width, "width", getattr(width, "literal_value", None))


def _pointer(context: Any, builder: Any, array: Any, values: Any, lanes: Lanes) -> Any:
    data, at = context.make_array(array)(context, builder, values[0]).data, values[1]
    return builder.bitcast(builder.gep(data, [at]), context.get_value_type(lanes).as_pointer())


@_intrinsic
def zeros(typing: Any, like: Any, width: Any) -> Any:
    """Zeros of the same dtype as `like`, an array or lanes."""
    if not (count := _width(width)):
        return None
    lanes = Lanes(like.dtype, count)
    return lanes(like, width), lambda context, *_: context.get_constant_null(lanes)


@_intrinsic
def like(typing: Any, array: Any, lanes: Any) -> Any:
    """The lanes in the array's dtype."""
    wanted = Lanes(array.dtype, lanes.width)
    return wanted(array, lanes), lambda c, builder, _, v: _convert(c, builder, v[1], lanes, wanted)


@_intrinsic
def load(typing: Any, array: Any, at: Any, width: Any) -> Any:
    if not (count := _width(width)):
        return None
    lanes = Lanes(array.dtype, count)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, values, lanes), align=1)

    return lanes(array, types.intp, width), emit


@_intrinsic
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    lanes = Lanes(array.dtype, value.width)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        converted = _convert(context, builder, values[2], value, lanes)
        builder.store(converted, _pointer(context, builder, array, values, lanes), align=1)

    return types.void(array, types.intp, value), emit


@_intrinsic
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, for numbers and lanes alike."""
    result = _common_type(yes, no)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        choices = zip(values[1:], (yes, no), strict=True)
        return builder.select(values[0], *(_convert(context, builder, *c, result) for c in choices))

    return result(condition, yes, no), emit


@_intrinsic
def shared_bits(typing: Any, lanes: Any, word: Any) -> Any:
    """How many bits each lane has in common with `word`. Floats have none."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if _is_float(values[0]):
            return context.get_constant_null(lanes)
        both = builder.and_(values[0], _convert(context, builder, values[1], word, lanes))
        return _call(builder, "ctpop", both)

    return lanes(lanes, word), emit


@_intrinsic
def shifted(typing: Any, lanes: Any, first: Any) -> Any:
    """Every lane moved up by one, with `first` in lane 0."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        incoming = _convert(context, builder, values[1], first, lanes)
        order = _order([lanes.width, *range(lanes.width - 1)])
        return builder.shuffle_vector(values[0], incoming, order)

    return lanes(lanes, first), emit


@_intrinsic
def smallest(typing: Any, lanes: Any) -> Any:
    """The least of the lanes, which hold no NaN."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        value, half = values[0], lanes.width
        while half := half // 2:
            halves = (_order(list(range(start, start + half))) for start in (0, half))
            value = _choice("<")(
                builder, *[builder.shuffle_vector(value, value, h) for h in halves]
            )
        return builder.extract_element(value, _INDEX(0))

    return lanes.dtype(lanes), emit


@_intrinsic
def plus(typing: Any, total: Any, lanes: Any, one: Any) -> Any:
    """`total + lanes`. Floats go through the multiplier, as some processors' adder also does `min`.

    `one` must not be a constant, or LLVM would take the multiplication out again.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        added = values[1]
        if _is_float(added):
            factor = _convert(context, builder, values[2], one, lanes)
            added = _arithmetic("mul")(builder, added, factor)
        return _arithmetic("add")(builder, values[0], added)

    return total(total, lanes, one), emit


@_intrinsic
def bitmask(typing: Any, flags: Any) -> Any:
    """64 flags as one word, with lane 0 in the lowest bit."""
    word = ir.IntType(64)
    return types.int64(flags), lambda context, builder, _, values: builder.bitcast(values[0], word)


@_intrinsic
def flags_of(typing: Any, word: Any) -> Any:
    """The reverse of `bitmask`."""
    flags = ir.VectorType(ir.IntType(1), 64)
    signature = Lanes(types.boolean, 64)(types.int64)
    return signature, lambda context, builder, _, values: builder.bitcast(values[0], flags)


@_intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that has one."""
    never_zero = ir.IntType(1)(1)
    return types.int64(types.int64), lambda _, builder, __, v: builder.cttz(v[0], never_zero)


@_intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])
