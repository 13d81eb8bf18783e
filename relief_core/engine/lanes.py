"""Explicit vectors for numba kernels. LLVM picks the instructions, so they run anywhere.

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
_BYTE_DIFFERENCES = [
    ("+avx512bw", "llvm.x86.avx512.psad.bw.512", 64),
    ("+avx2", "llvm.x86.avx2.psad.bw", 32),
]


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
    kinds = tuple(isinstance(each.dtype, types.Float) for each in (source, wanted))
    widens = source.dtype.bitwidth < wanted.dtype.bitwidth
    if kinds == (True, True):
        return (builder.fpext if widens else builder.fptrunc)(value, vector)
    if kinds == (False, True):
        return (builder.sitofp if source.dtype.signed else builder.uitofp)(value, vector)
    if kinds == (True, False):
        value = builder.fptosi(value, ir.VectorType(_INDEX, wanted.width))
        widens = wanted.dtype.bitwidth > _INDEX.width
    return (builder.zext if widens else builder.trunc)(value, vector)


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
_define_operator([operator.xor], lambda builder, a, b: builder.xor(a, b))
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
def registers(typing: Any, like: Any, size: Any) -> Any:
    """As many zeros of the array's dtype as fill `size` bytes, but no more than 64."""
    if not (count := _width(size)):
        return None
    lanes = Lanes(like.dtype, min(64, count * 8 // like.dtype.bitwidth))
    return lanes(like, size), lambda context, *_: context.get_constant_null(lanes)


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
def set_bits(typing: Any, lanes: Any) -> Any:
    """How many bits are set in a word, or in each lane."""
    if not isinstance(lanes, Lanes):
        return types.int64(types.int64), lambda context, builder, _, v: builder.ctpop(v[0])
    return lanes(lanes), lambda context, builder, _, values: _call(builder, "ctpop", values[0])


def _split(builder: Any, value: Any, size: int) -> list[Any]:
    firsts = range(0, value.type.count, size)
    return [builder.shuffle_vector(value, value, _order([*range(at, at + size)])) for at in firsts]


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        order = _order([*range(2 * parts[0].type.count)])
        parts = [
            builder.shuffle_vector(*parts[at : at + 2], order) for at in range(0, len(parts), 2)
        ]
    return parts[0]


def _fold(builder: Any, value: Any, combine: Emit, size: int) -> Any:
    while value.type.count > size:
        value = combine(builder, *_split(builder, value, value.type.count // 2))
    return value


def _viewed(builder: Any, value: Any, bits: int) -> Any:
    count = value.type.count * value.type.element.width // bits
    return builder.bitcast(value, ir.VectorType(ir.IntType(bits), count))


@_intrinsic
def copy_transposed(typing: Any, source: Any, at: Any, out: Any, to: Any) -> Any:
    """Eight rows of eight, from one matrix to another. Three perfect shuffles transpose them."""
    lanes = Lanes(source.dtype, 8)
    halves = [_order([half + at // 2 + at % 2 * 8 for at in range(8)]) for half in (0, 4)]

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        def rows_of(array: Any, matrix: Any, first: Any) -> list[Any]:
            width = builder.extract_value(
                context.make_array(array)(context, builder, matrix).shape, 1
            )
            starts = [builder.add(first, builder.mul(width, width.type(row))) for row in range(8)]
            return [_pointer(context, builder, array, (matrix, start), lanes) for start in starts]

        rows = [builder.load(row, align=1) for row in rows_of(source, *values[:2])]
        for _ in range(3):
            rows = [
                builder.shuffle_vector(*rows[at::4], half) for at in range(4) for half in halves
            ]
        for row, place in zip(rows, rows_of(out, *values[2:]), strict=True):
            builder.store(row, place, align=1)

    return types.void(source, types.intp, out, types.intp), emit


def _reduction(combine: Emit) -> Emit:
    def reduced(typing: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.extract_element(_fold(builder, values[0], combine, 1), _INDEX(0))

        return lanes.dtype(lanes), emit

    return _intrinsic(reduced)


summed, smallest = _reduction(_arithmetic("add")), _reduction(_choice("<"))


@_intrinsic
def byte_differences(typing: Any, words: Any, others: Any) -> Any:
    """In each lane of 64 bits, the sum of |a - b| over its eight bytes.

    x86 has one instruction for this, which LLVM does not find on its own.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        a, b = values[0], _convert(context, builder, values[1], others, words)
        a, b = _viewed(builder, a, 8), _viewed(builder, b, 8)
        features = context.codegen().magic_tuple()[2].split(",")
        for feature, name, size in _BYTE_DIFFERENCES:
            if feature in features:
                operand, sums = ir.VectorType(a.type.element, size), ir.IntType(64)
                declared = ir.FunctionType(ir.VectorType(sums, size // 8), [operand, operand])
                function = cgutils.get_or_insert_function(builder.module, declared, name)
                parts = zip(_split(builder, a, size), _split(builder, b, size), strict=True)
                return _join(builder, [builder.call(function, part) for part in parts])
        total = builder.sub(_choice(">")(builder, a, b), _choice("<")(builder, a, b))
        for bits in (16, 32, 64):
            count = total.type.count
            wider = ir.VectorType(ir.IntType(bits), count // 2)
            halves = (_order([*range(first, count, 2)]) for first in (0, 1))
            total = builder.add(
                *[builder.zext(builder.shuffle_vector(total, total, h), wider) for h in halves]
            )
        return total

    return words(words, others), emit


@_intrinsic
def interleaved(typing: Any, words: Any) -> Any:
    """64-bit lanes whose values fit 16 bits, as such: one from each quarter in turn.

    Keeping their order would take slower instructions.
    """
    narrow = Lanes(types.uint16, words.width)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        total, *others = _split(builder, values[0], words.width // 4)
        for at, other in enumerate(others, 1):
            shift = ir.Constant(other.type, [16 * at] * other.type.count)
            total = builder.or_(total, builder.shl(other, shift))
        return _viewed(builder, total, 16)

    return narrow(words), emit


@_intrinsic
def any_at_most(typing: Any, words: Any, limit: Any) -> Any:
    """Of 64-bit lanes whose values fit 32 bits, since AVX2 has a minimum only for those."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        least = _viewed(
            builder, _fold(builder, _viewed(builder, values[0], 32), _choice("<"), 8), 64
        )
        bound = _convert(context, builder, values[1], limit, Lanes(types.int64, 4))
        over = builder.bitcast(builder.icmp_signed(">", least, bound), ir.IntType(4))
        return builder.icmp_unsigned("!=", over, over.type(-1))

    return types.boolean(words, limit), emit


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
def keep_rolled(typing: Any) -> Any:
    """Stops LLVM from unrolling the loop around it, whose lanes would then not fit the registers.

    It is no instruction, marked as one that every pass of a loop must reach in the same way.
    """

    def emit(context: Any, builder: Any, *_: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent", "nounwind"))

    return types.void(), emit


@_intrinsic
def keep_apart(typing: Any) -> Any:
    """Stops LLVM from inlining the `helper` around it, so that its loop has all the registers."""

    def emit(context: Any, builder: Any, *_: Any) -> None:
        builder.function.attributes.add("noinline")

    return types.void(), emit


@_intrinsic
def bitmask(typing: Any, flags: Any) -> Any:
    """Up to 64 flags as one word, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(flags.width)), ir.IntType(64))

    return types.int64(flags), emit


@_intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that has one."""
    never_zero = ir.IntType(1)(1)
    return types.int64(types.int64), lambda _, builder, __, v: builder.cttz(v[0], never_zero)
