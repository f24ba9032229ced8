"""How every loop in the package is compiled."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.extending import register_jitable

from mlbook._collector import collector_paused

Function = TypeVar("Function", bound=Callable[..., object])

# _nrt=False turns off reference counting, whose atomic updates cost more than the arithmetic of
# a short call. Compiled code therefore cannot allocate: its caller passes scratch space.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

# In compiled code int() leaves an unsigned number unsigned, and mixing the two gives a float.
signed = cast(Callable[[Any], int], np.intp)
# An index that is unsigned needs no test for counting from the end.
unsigned = cast(Callable[[Any], int], np.uintp)


# The files that each function's compiled code may come from, by the function's id.
_FILES: dict[int, set[str]] = {}


def _files_behind(function: Any) -> set[str]:
    callees = (_FILES.get(id(value), ()) for value in function.__globals__.values())
    return {function.__code__.co_filename}.union(*callees)


def _cached(function: Any, **options: Any) -> Any:
    # Numba's cache watches a kernel's own file only, and would keep a stale callee from another.
    # It is filed under the kernel's name, so that name gets a checksum of the other files.
    if others := sorted(_files_behind(function) - {function.__code__.co_filename}):
        function.__qualname__ += f"_{zlib.crc32(b''.join(Path(f).read_bytes() for f in others)):x}"
    compiled = partial(njit, function, **_OPTIONS, nogil=True, **options)
    try:
        dispatcher = compiled(cache=True)
    except RuntimeError:  # no folder can be written to, as in a read-only container
        dispatcher = compiled()
    if hasattr(dispatcher, "compile"):  # it has not, if compiling is turned off
        dispatcher.compile = collector_paused()(dispatcher.compile)
    return dispatcher


def _remembered(compiled: Any, function: Any) -> Any:
    _FILES[id(compiled)] = _files_behind(function)
    return compiled


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It rounds as Python would, on every processor."""
    return cast(Function, _remembered(_cached(function), function))


def rough_kernel(function: Function) -> Function:
    """Compile a loop whose sums may be reordered, so that they run on vector instructions.

    The last bits depend on the processor: use it only where a rounding bound absorbs them.
    """
    flags = {"reassoc", "contract", "nsz", "nnan"}
    return cast(Function, _remembered(_cached(function, fastmath=flags), function))


def subroutine(function: Function) -> Function:
    """Let kernels call this function. From Python it stays plain Python."""
    compiled = register_jitable(**_OPTIONS, forceinline=True)(function)
    return cast(Function, _remembered(compiled, function))


def inlined(function: Function) -> Function:
    """Paste this function into its caller before compiling.

    For long functions that are called from one or two places: a `subroutine` is optimised again
    at each level of nesting, which makes the first call slow.
    """
    return cast(Function, _remembered(njit(**_OPTIONS, inline="always")(function), function))
