"""A vector type for Numba.

Numba vectorises only simple loops over memory. `Lanes` is an LLVM vector held in registers, so a
sparse sum, the ReLU formula and the pooling fuse into one loop. LLVM maps it to the CPU at hand.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from gntk_bench.kernels.engine.relu import angle_coefficients, rounding_gap

LANES = 16
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_value_type(kind.dtype), count)
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(picks)), picks)
    return builder.shuffle_vector(first, second, mask)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    scalar = context.cast(builder, value, kind, lanes.dtype)
    vector = builder.insert_element(context.get_value_type(lanes)(None), scalar, _INDEX(0))
    return _shuffle(builder, vector, vector, [0] * LANES)


def _call(builder: Any, name: str, lanes: Lanes, value: Any) -> Any:
    symbol = f"llvm.{name}.v{LANES}f{lanes.dtype.bitwidth}"
    signature = ir.FunctionType(value.type, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, symbol), [value])


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array.flat[index : index + LANES]`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], LANES), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array.flat[index : index + LANES] = lanes`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], LANES), align=4)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def zeros(typing: Any, like: Any) -> Any:
    """Zeros with the element type of the array `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return Lanes(like.dtype)(like), emit


@intrinsic
def store_columns(typing: Any, array: Any, index: Any, stride: Any, columns: Any) -> Any:
    """Store four `Lanes` side by side, in `LANES` rows that start at `index`, `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def swap(first: Any, second: Any, run: int) -> tuple[Any, Any]:
            """Trade the odd runs of lanes of `first` for the even ones of `second`."""
            lower = [LANES + k - run if k & run else k for k in range(LANES)]
            upper = [k + run for k in lower]
            return _shuffle(builder, first, second, lower), _shuffle(builder, first, second, upper)

        a, b, c, d = cgutils.unpack_tuple(builder, args[3])
        (a, b), (c, d) = swap(a, b, 1), swap(c, d, 1)
        (a, c), (b, d) = swap(a, c, 2), swap(b, d, 2)
        for row in range(LANES):
            turned, first = (a, b, c, d)[row % 4], row - row % 4
            quad = _shuffle(builder, turned, turned, list(range(first, first + 4)))
            place = builder.add(args[1], builder.mul(args[2], args[2].type(row)))
            builder.store(quad, _address(context, builder, array, args[0], place, 4), align=4)

    return types.void(array, types.intp, types.intp, types.UniTuple(Lanes(array.dtype), 4)), emit


@intrinsic
def successor(typing: Any, index: Any) -> Any:
    """`index + 1`, hidden from LLVM, which would unroll a loop that runs about three times."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        following = builder.add(args[0], kind(1))
        return builder.asm(ir.FunctionType(kind, [kind]), "", "=r,0", [following], False)

    return index(index), emit


@intrinsic
def sqrt(typing: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda context, builder, _, args: _call(builder, "sqrt", lanes, args[0])


@intrinsic
def absolute(typing: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda context, builder, _, args: _call(builder, "fabs", lanes, args[0])


@intrinsic
def gap_to_one(typing: Any, lanes: Any) -> Any:
    """`1 - lanes`, or zero where that is below `rounding_gap`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0].type
        gap = builder.fsub(vector([1.0] * LANES), args[0])
        noise = vector([rounding_gap(lanes.dtype.bitwidth)] * LANES)
        return builder.select(builder.fcmp_ordered("<", gap, noise), vector(None), gap)

    return lanes(lanes), emit


@intrinsic
def lanes_above(typing: Any, lanes: Any, bound: Any) -> Any:
    """An integer with a bit set for each lane that is above `bound`, the first lane's lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        above = builder.fcmp_ordered(
            ">", args[0], _as_lanes(context, builder, args[1], bound, lanes)
        )
        bits = builder.bitcast(above, ir.IntType(LANES))
        return builder.zext(bits, context.get_value_type(types.intp))

    return types.intp(lanes, bound), emit


def _angle_polynomial(close: bool) -> Any:
    """The polynomial of `angle_coefficients`. Its even and odd terms do not wait for each other."""

    @intrinsic
    def evaluate(typing: Any, gap: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def horner(terms: list[Any], x: Any) -> Any:
                *lower, value = terms
                for term in reversed(lower):
                    product = builder.fmul(value, x, flags=["contract"])
                    value = builder.fadd(product, term, flags=["contract"])
                return value

            coefficients = angle_coefficients(gap.dtype.bitwidth, close)
            terms = [args[0].type([c] * LANES) for c in coefficients]
            square = builder.fmul(args[0], args[0])
            return horner([horner(terms[::2], square), horner(terms[1::2], square)], args[0])

        return gap(gap), emit

    return evaluate


angle_polynomial, close_angle_polynomial = _angle_polynomial(False), _angle_polynomial(True)


@intrinsic
def where_negative(typing: Any, test: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        negative = builder.fcmp_ordered("<", args[0], args[0].type(None))
        return builder.select(negative, args[1], args[2])

    return test(test, test, test), emit


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Give `Lanes` an arithmetic operator. Either operand may be a scalar."""

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, Lanes) else right

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = zip(args, signature.args, strict=True)
            vectors = [_as_lanes(context, builder, *operand, lanes) for operand in operands]
            return getattr(builder, instruction)(*vectors, flags=["contract"])

        return lanes(left, right), emit

    @overload(operation, strict=False)
    def select(left: Any, right: Any) -> Any:
        if isinstance(left, Lanes) or isinstance(right, Lanes):
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
