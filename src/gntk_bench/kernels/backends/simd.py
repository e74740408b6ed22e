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
def transpose(typing: Any, source: Any, start: Any, target: Any, goal: Any, stride: Any) -> Any:
    """Copy a square of `LANES` rows, `stride` apart, from `start` to `goal`, transposed."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def quad(array: int, row: int, col: int) -> Any:
            index = builder.add(args[array + 1], builder.mul(args[4], args[4].type(row)))
            index = builder.add(index, index.type(col))
            return _address(context, builder, source, args[array], index, 4)

        for top in range(0, LANES, 4):
            for left in range(0, LANES, 4):
                a, b, c, d = (builder.load(quad(0, left + k, top), align=4) for k in range(4))
                for k, lanes in enumerate(([0, 4, 2, 6], [1, 5, 3, 7])):
                    halves = _shuffle(builder, a, b, lanes), _shuffle(builder, c, d, lanes)
                    for row, picks in ((k, [0, 1, 4, 5]), (k + 2, [2, 3, 6, 7])):
                        turned = _shuffle(builder, *halves, picks)
                        builder.store(turned, quad(2, top + row, left), align=4)

    return types.void(source, types.intp, source, types.intp, types.intp), emit


@intrinsic
def sqrt(typing: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda context, builder, _, args: _call(builder, "sqrt", lanes, args[0])


@intrinsic
def gap_to_one(typing: Any, lanes: Any) -> Any:
    """`1 - abs(lanes)`, or zero where that is within `rounding_gap`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0].type
        gap = builder.fsub(vector([1.0] * LANES), _call(builder, "fabs", lanes, args[0]))
        noise = vector([rounding_gap(lanes.dtype.bitwidth)] * LANES)
        return builder.select(builder.fcmp_ordered("<", gap, noise), vector(None), gap)

    return lanes(lanes), emit


@intrinsic
def angle_polynomial(typing: Any, root: Any) -> Any:
    """The polynomial of `angle_coefficients`, by Horner's rule."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        *lower, value = (args[0].type([c] * LANES) for c in angle_coefficients(root.dtype.bitwidth))
        for coefficient in reversed(lower):
            product = builder.fmul(value, args[0], flags=["contract"])
            value = builder.fadd(product, coefficient, flags=["contract"])
        return value

    return root(root), emit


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
