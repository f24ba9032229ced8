"""Instructions and settings that Numba would not choose by itself.

The Python functions say what they do, and are what runs when compiling is turned off.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray


def add_pair(pairs: NDArray[np.complex128], i: int, pair: complex) -> None:
    """Add both parts in one instruction. The array is contiguous, and i is not checked."""
    pairs[i] += pair


def add_row(totals: NDArray[np.float64], i: int, rows: NDArray[np.float64], k: int) -> None:
    """The same for two rows of four numbers. Neither i nor k is checked."""
    totals[i] += rows[k]


def prefetch(array: NDArray[Any], i: int) -> None:
    """Start to load item i of a contiguous array, counted flat, ahead of its use."""


def keep_loops_short() -> None:
    """Do not unroll this kernel's loops: most run a few times, and unrolling is slow to compile."""


@lower_builtin(keep_loops_short)
def _optimise_for_size(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.function.attributes.add("optsize")
    return context.get_dummy_value()


def address_of(context: Any, builder: Any, signature: Any, args: Any, item: Any) -> Any:
    """A pointer, of this type, to the item that a call's array and index name."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    i = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [i]), item.as_pointer())


@lower_builtin(add_pair, types.Array, types.Integer, types.complex128)
def _add_pair(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    both = ir.Constant(ir.VectorType(ir.DoubleType(), 2), None)
    for part in range(2):
        value = builder.extract_value(args[2], part)
        both = builder.insert_element(both, value, ir.IntType(32)(part))
    place = address_of(context, builder, signature, args, both.type)
    builder.store(builder.fadd(builder.load(place, align=8), both), place, align=8)
    return context.get_dummy_value()


@lower_builtin(add_row, types.Array, types.Integer, types.Array, types.Integer)
def _add_row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    four, places = ir.VectorType(ir.DoubleType(), 4).as_pointer(), []
    for a in (0, 2):
        data = context.make_array(signature.args[a])(context, builder, args[a]).data
        i = context.cast(builder, args[a + 1], signature.args[a + 1], types.intp)
        places.append(builder.gep(builder.bitcast(data, four), [i]))
    total = builder.fadd(*(builder.load(place, align=8) for place in places))
    builder.store(total, places[0], align=8)
    return context.get_dummy_value()


@lower_builtin(prefetch, types.Array, types.Integer)
def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    to_read, keep_near, as_data = map(ir.IntType(32), (0, 3, 1))
    args = [
        address_of(context, builder, signature, args, ir.IntType(8)),
        to_read,
        keep_near,
        as_data,
    ]
    kind = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
    builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), args)
    return context.get_dummy_value()


type_callable(keep_loops_short)(lambda _: lambda: types.none)
type_callable(add_pair)(lambda _: lambda pairs, i, pair: types.none)
type_callable(add_row)(lambda _: lambda totals, i, rows, k: types.none)
type_callable(prefetch)(lambda _: lambda array, i: types.none)
