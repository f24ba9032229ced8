"""Let threads share a job of many short steps, without leaving compiled code between them.

Waking a thread from Python takes longer than many steps do. So each member of a team calls one
kernel, which takes tasks from a shared *board*. Whoever finishes a step's last task plans the next
step, and offers its tasks. Nobody waits for a member that holds no task, so a late one delays
nothing.
"""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import lower_builtin, type_callable

from mlbook._compile import subroutine
from mlbook._instructions import address_of
from mlbook._threads import run_all
from mlbook._typing import Ints

# The places on a board.
UNTAKEN, UNFINISHED, IS_OVER = range(3)
NO_TASK = -1
# A member with no task looks this often, for a fraction of a millisecond, and then gives way.
PATIENCE = 1 if numba.config.DISABLE_JIT else 2**20  # type: ignore[attr-defined]

_lock = threading.Lock()


def atomic_add(counts: Ints, i: int, n: int) -> int:
    """Add to an item of a contiguous array, in a way that no other thread can interrupt."""
    with _lock:
        counts[i] += n
        return int(counts[i])


def atomic_write(counts: Ints, i: int, n: int) -> None:
    """A thread that sees this number also sees all that was written before it."""
    with _lock:
        counts[i] = n


def atomic_read(counts: Ints, i: int) -> int:
    """Read afresh each time, even in a loop."""
    return int(counts[i])


@lower_builtin(atomic_add, types.Array, types.Integer, types.Integer)
def _add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    item = address_of(context, builder, signature, args, args[2].type)
    return builder.add(builder.atomic_rmw("add", item, args[2], "seq_cst"), args[2])


@lower_builtin(atomic_write, types.Array, types.Integer, types.Integer)
def _write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    item = address_of(context, builder, signature, args, args[2].type)
    builder.atomic_rmw("xchg", item, args[2], "seq_cst")
    return context.get_dummy_value()


@lower_builtin(atomic_read, types.Array, types.Integer)
def _read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    item = address_of(context, builder, signature, args, args[1].type)
    return builder.load_atomic(item, "seq_cst", align=8, typ=args[1].type)


type_callable(atomic_add)(lambda _: lambda counts, i, n: counts.dtype)
type_callable(atomic_write)(lambda _: lambda counts, i, n: types.none)
type_callable(atomic_read)(lambda _: lambda counts, i: counts.dtype)


@subroutine
def take_task(board: Ints) -> int:
    """The number of a task in the present step, counting down, or NO_TASK if none comes soon."""
    for _ in range(PATIENCE):
        if atomic_read(board, UNTAKEN) > 0:
            task = atomic_add(board, UNTAKEN, -1)
            if task >= 0:  # or another member was quicker
                return task
        elif atomic_read(board, IS_OVER):
            break
    return NO_TASK


@subroutine
def finish_task(board: Ints) -> bool:
    """Whether it was the step's last. If so, the caller must make the next offer."""
    return atomic_add(board, UNFINISHED, -1) == 0


@subroutine
def offer_tasks(board: Ints, n_tasks: int) -> None:
    """Begin a step. With no tasks, end the job."""
    atomic_write(board, UNFINISHED, n_tasks)
    atomic_write(board, IS_OVER, int(n_tasks == 0))
    atomic_write(board, UNTAKEN, n_tasks)


def run_team(work: Callable[[Ints, int], None], n_threads: int) -> None:
    """Call `work(board, member)` on each thread until the job is over. It begins with one task.

    `work` returns when it gets NO_TASK, and between tasks now and then, to let Ctrl-C through.
    """
    board = np.array([1, 1, 0], np.intp)

    def join(member: int) -> Iterator[None]:
        work(board, member)
        while not board[IS_OVER]:
            time.sleep(1e-6)  # the member that we wait for may need our core
            yield
            work(board, member)

    run_all(join, range(n_threads), n_threads, blas=False)
