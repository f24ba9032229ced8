"""Short vectors that a kernel keeps in registers, for loops that Numba would not vectorise.

*Lanes* are 64 bytes of numbers of one type. They take ``+ - * /`` and ``< <= >``, with each other
or with a number on the right. In plain Python they are a NumPy array, so the functions below say
what is meant, and are what runs when compiling is turned off.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANE_BYTES = 64
WIDTH = LANE_BYTES // 8  # in 64-bit numbers
Lanes = Any


def aligned(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Space that begins a cache line, and shares none with another thread's."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.empty(n_bytes + 2 * LANE_BYTES, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(space.data))  # NumPy's ways are slower
    return np.ndarray(shape, dtype, space, -address % LANE_BYTES)


def load(array: NDArray[Any], start: int) -> Lanes:
    """The lanes from item `start` of a contiguous array, counted flat."""
    return array.flat[start + np.arange(LANE_BYTES // array.itemsize)]


def store(array: NDArray[Any], start: int, lanes: Lanes) -> None:
    """Write them there."""
    array.flat[start + np.arange(len(lanes))] = lanes


def spread(array: NDArray[Any], value: float) -> Lanes:
    """Lanes of the array's type that all hold this value."""
    return np.full(LANE_BYTES // array.itemsize, value, array.dtype)


def choose(condition: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    """Each lane from `yes` where a comparison holds, and from `no` elsewhere."""
    return np.where(condition, yes, no)


def count(condition: Lanes) -> int:
    """In how many lanes a comparison holds."""
    return int(np.count_nonzero(condition))


def root(lanes: Lanes) -> Lanes:
    """Square roots."""
    return np.sqrt(lanes)


def interleave(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """The first and the second half of a[0], b[0], a[1], b[1] and so on."""
    first, second = np.column_stack([a, b]).reshape(2, -1)
    return first, second


class _LanesType(types.Type):
    def __init__(self, dtype: Any, count: int = 0) -> None:
        self.dtype, self.count = dtype, count or 8 * LANE_BYTES // dtype.bitwidth
        super().__init__(f"lanes({dtype}, {self.count})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        item = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.count))


def _compile_as(function: Any, result_type: Callable[..., Any], *kinds: Any) -> Any:
    """Register what a function returns; the decorated function emits its instructions."""
    type_callable(function)(lambda _: result_type)
    return lower_builtin(function, *kinds)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    if isinstance(kind, _LanesType):
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    item, index = context.cast(builder, value, kind, lanes.dtype), ir.IntType(32)
    first = builder.insert_element(empty, item, index(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(index, lanes.count)(None))


def _pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    start = context.cast(builder, args[1], signature.args[1], types.intp)
    lanes = _LanesType(signature.args[0].dtype)
    if context.enable_boundscheck:
        for end in (start, builder.add(start, start.type(lanes.count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    kind = context.get_value_type(lanes).as_pointer()
    return builder.bitcast(builder.gep(array.data, [start]), kind)


@_compile_as(load, lambda array, start: _LanesType(array.dtype), types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_pointer(context, builder, signature, args), align=1)


@_compile_as(store, lambda array, start, lanes: types.none, types.Array, types.Integer, _LanesType)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _pointer(context, builder, signature, args), align=1)
    return context.get_dummy_value()


@_compile_as(spread, lambda array, value: _LanesType(array.dtype), types.Array, types.Number)
def _spread(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _as_lanes(context, builder, args[1], signature.args[1], signature.return_type)


@_compile_as(choose, lambda condition, yes, no: no, _LanesType, _LanesType, _LanesType)
def _choose(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.select(*args)


@_compile_as(count, lambda condition: types.intp, _LanesType)
def _count(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bits = builder.bitcast(args[0], ir.IntType(signature.args[0].count))
    return builder.ctpop(builder.zext(bits, context.get_value_type(types.intp)))


@_compile_as(root, lambda lanes: lanes, _LanesType)
def _root(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    lanes, kind = signature.args[0], ir.FunctionType(args[0].type, [args[0].type])
    name = f"llvm.sqrt.v{lanes.count}f{lanes.dtype.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@_compile_as(interleave, lambda a, b: types.UniTuple(a, 2), _LanesType, _LanesType)
def _interleave(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    n = signature.args[0].count
    halves = np.arange(2 * n).reshape(2, n).T.reshape(2, n).tolist()
    places = map(ir.VectorType(ir.IntType(32), n), halves)
    lanes = [builder.shuffle_vector(*args, half) for half in places]
    return context.make_tuple(builder, signature.return_type, lanes)


def _add_operator(function: Any, instruction: str) -> None:
    """The instruction is LLVM's name for it on integers, or the sign of a comparison."""
    compares = not instruction.isalpha()

    def result_type(left: Any, right: Any) -> Any:
        if not isinstance(left, _LanesType):
            return None
        return _LanesType(types.boolean, left.count) if compares else left

    @_compile_as(function, result_type, _LanesType, types.Any)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, kind = signature.args
        pair = args[0], _as_lanes(context, builder, args[1], kind, lanes)
        is_float = isinstance(lanes.dtype, types.Float)
        if compares:
            return (builder.fcmp_ordered if is_float else builder.icmp_signed)(instruction, *pair)
        return getattr(builder, "f" * is_float + instruction)(*pair)


for _function, _instruction in {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.truediv: "div",
    operator.lt: "<",
    operator.gt: ">",
    operator.le: "<=",
}.items():
    _add_operator(_function, _instruction)
