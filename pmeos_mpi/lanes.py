"""A numba type for 16 floats that move together, so that one formula serves 16 stars or frequencies.

Arithmetic and comparisons work as in NumPy, with numbers broadcast. Each is one LLVM vector instruction,
which becomes the widest SIMD that the processor has; a plain loop would depend on the auto-vectoriser's
whims. Single precision is twice as fast as double, and its rounding is a hundredth of the star integrator's
own error. The functions here exist only inside kernels.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from pmeos_mpi.jit import helper

WIDTH = 16

Lanes = Any  # for annotations
intrinsic: Any = extending.intrinsic  # whose stubs count the typing context as an argument

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)


class _Vector(types.Type):
    def __init__(self, name: str, llvm_type: ir.VectorType) -> None:
        super().__init__(name)
        self.llvm_type = llvm_type


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm_type)


_lanes = _Vector("lanes", _FLOATS)
_mask = _Vector("mask", _FLAGS)


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The values as vectors, with each number copied into every lane."""

    def spread(kind: Any, value: Any) -> Any:
        number = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return [v if isinstance(k, _Vector) else spread(k, v) for k, v in zip(kinds, values, strict=True)]


def _define(symbol: Any, emit: Callable[..., Any], result: _Vector = _lanes) -> None:
    @type_callable(symbol)
    def result_type(context: Any) -> Any:
        return lambda left, right: result if _lanes in (left, right) else None

    @lower_builtin(symbol, _Vector, _Vector)
    @lower_builtin(symbol, _Vector, types.Number)
    @lower_builtin(symbol, types.Number, _Vector)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature.args, values))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.lt, lambda builder, left, right: builder.fcmp_ordered("<", left, right), _mask)
_define(operator.gt, lambda builder, left, right: builder.fcmp_ordered(">", left, right), _mask)


def _function(signature: Any, emit: Callable[..., Any]) -> Any:
    """What an intrinsic returns, for one whose instructions are `emit(builder, *vectors)`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature.args, values))

    return signature, lower


def _llvm(name: str) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
        return builder.call(function, [value])

    return intrinsic(lambda context, value: _function(_lanes(value), emit))


sqrt, rounded = _llvm("sqrt"), _llvm("rint")


@intrinsic
def broadcast(context: Any, number: Any) -> Any:
    return _function(_lanes(number), lambda builder, value: value)


@intrinsic
def where(context: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    return _function(_lanes(mask, if_true, if_false), ir.IRBuilder.select)


@intrinsic
def any_lane(context: Any, mask: Any) -> Any:
    def emit(builder: Any, flags: Any) -> Any:
        bits = builder.bitcast(flags, ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return _function(types.boolean(mask), emit)


@intrinsic
def lane(context: Any, lanes: Any, index: Any) -> Any:
    """The number in one lane."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.fpext(builder.extract_element(*values), ir.DoubleType())

    return types.float64(lanes, types.intp), lower


@intrinsic
def with_lane(context: Any, lanes: Any, number: Any, index: Any) -> Any:
    """A copy with `number` in one lane."""
    signature = _lanes(lanes, types.float32, types.intp)
    return signature, lambda _, builder, __, values: builder.insert_element(*values)


@intrinsic
def lane_numbers(context: Any) -> Any:
    """0, 1, ... 15."""
    return _function(_lanes(), lambda builder: _FLOATS(list(map(float, range(WIDTH)))))


@intrinsic
def lane_sum(context: Any, lanes: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_FLOATS.element, [_FLOATS.element, _FLOATS])
        add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{WIDTH}f32")
        return builder.call(add, [_FLOATS.element(-0.0), value], fastmath=["reassoc"])

    return _function(types.float32(lanes), emit)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    assert kind.dtype == types.float32 and kind.layout == "C"
    first = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [index]), _FLOATS.as_pointer())


@intrinsic
def load(context: Any, array: Any, index: Any) -> Any:
    """From a float32 array in C order, at an index into its flat form. Nothing checks the bounds."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _lanes(array, types.intp), lower


@intrinsic
def store(context: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, lanes), lower


@intrinsic
def _nearest_doublings(context: Any, positive: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        # Less the bits of √½, what is left of the exponent is log₂, rounded.
        bits = builder.sub(builder.bitcast(value, _INTEGERS), _INTEGERS([0x3F3504F3] * WIDTH))
        return builder.sitofp(builder.ashr(bits, _INTEGERS([23] * WIDTH)), _FLOATS)

    return _function(_lanes(positive), emit)


@intrinsic
def _power_of_two(context: Any, whole: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        # Adding 2²³ leaves a whole number in the low bits; from there it is shifted into the exponent.
        biased = builder.bitcast(builder.fadd(value, _FLOATS([2.0**23 + 127] * WIDTH)), _INTEGERS)
        return builder.bitcast(builder.shl(biased, _INTEGERS([23] * WIDTH)), _FLOATS)

    return _function(_lanes(whole), emit)


@helper
def minimum(left: Lanes, right: Lanes) -> Lanes:
    return where(left < right, left, right)


@helper
def maximum(left: Lanes, right: Lanes) -> Lanes:
    return where(left > right, left, right)


@helper
def exponential(x: Lanes) -> tuple[Lanes, Lanes]:
    """e^x and e^x − 1, for |x| < 87. The C library's would go one lane at a time."""
    doublings = rounded(x * (1 / math.log(2)))
    r = x - doublings * math.log(2)
    scale, r2 = _power_of_two(doublings), r * r
    rest = scale * (r + r2 * ((1 / 2 + r * (1 / 6)) + r2 * (1 / 24 + r * (1 / 120) + r2 * (1 / 720))))
    return scale + rest, (scale - 1) + rest


@helper
def rough_power_of_two(x: Lanes) -> Lanes:
    """2^x to 4e-6, for |x| < 126, in two thirds of the steps of `exponential`."""
    doublings = rounded(x)
    r = x - doublings
    r2 = r * r
    return _power_of_two(doublings) * (
        (1 + 0.6931242 * r) + r2 * (0.2402410 + 0.0559064 * r + 0.0095829 * r2)
    )


@helper
def logarithm(x: Lanes) -> Lanes:
    """ln x, for x from 1e-37 to 1e37, by the series of artanh."""
    doublings = _nearest_doublings(x)
    scale = _power_of_two(doublings)
    r = (x - scale) / (x + scale)
    r2 = r * r
    return doublings * math.log(2) + r * (2 + r2 * (2 / 3 + r2 * (2 / 5 + r2 * (2 / 7))))
