"""How every loop in the package is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., object])

# _nrt=False turns off reference counting, whose atomic updates cost more than the arithmetic of
# a short call. Compiled code therefore cannot allocate: its caller passes scratch space.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}

# In compiled code int() leaves an unsigned number unsigned, and mixing the two gives a float.
signed = cast(Callable[[Any], int], np.intp)


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It rounds as Python would, on every processor."""
    return cast(Function, njit(**_OPTIONS, cache=True, nogil=True)(function))


def rough_kernel(function: Function) -> Function:
    """Compile a loop whose sums may be reordered, so that they run on vector instructions.

    The last bits depend on the processor: use it only where a rounding bound absorbs them.
    """
    flags = {"reassoc", "contract", "nsz", "nnan"}
    return cast(Function, njit(**_OPTIONS, cache=True, nogil=True, fastmath=flags)(function))


def subroutine(function: Function) -> Function:
    """Let kernels in the same file call this function. From Python it stays plain Python."""
    return cast(Function, register_jitable(**_OPTIONS, forceinline=True)(function))


def inlined(function: Function) -> Function:
    """Paste this function into its caller before compiling.

    For long functions that are called from one or two places: a `subroutine` is optimised again
    at each level of nesting, which makes the first call slow.
    """
    return cast(Function, njit(**_OPTIONS, inline="always")(function))
