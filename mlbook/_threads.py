"""Run compiled loops on several cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import numba
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")

# Below about this many arithmetic operations, starting threads costs more than it saves.
_WORTH_THREADS = 1_000_000

_cpu_count = cache(joblib.cpu_count)
_thread_pools = cache(ThreadpoolController)
_blas_lock = threading.Lock()


def count_threads(n_jobs: int | None, work: float) -> int:
    """Threads for `work` operations. None means all cores, or our share in a joblib worker."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0; got {n_jobs!r}.")
    if work < _WORTH_THREADS:
        return 1
    if n_jobs is None:
        # joblib sets NUMBA_NUM_THREADS in its workers, so nested searches do not oversubscribe.
        return int(min(_cpu_count(), numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    return int(n_jobs) if n_jobs > 0 else max(1, _cpu_count() + 1 + int(n_jobs))


def blocks(n: int, longest: int, n_threads: int = 1) -> list[slice]:
    """Cut range(n) into near-equal slices of at most `longest`, as many for each thread."""
    n_blocks = min(n, n_threads * -(-n // (longest * n_threads)))
    return [slice(n * i // n_blocks, n * (i + 1) // n_blocks) for i in range(n_blocks)]


def run_all(
    function: Callable[[Task], Any], tasks: Sequence[Task], n_threads: int, *, blas: bool = True
) -> None:
    """Call `function` on every task, and drop the rest after an error or Ctrl-C.

    A function that can take more than a second should be a generator: it is stopped at a yield.
    `blas=False` promises that it makes no matrix products, which saves limiting their threads.
    """
    # On one thread too, or BLAS would bring its own, and round otherwise than it does on two.
    with one_blas_thread() if blas and len(tasks) > 1 else nullcontext():
        if n_threads > 1 and len(tasks) > 1:
            _share_out(function, tasks, n_threads)
            return
        for task in tasks:
            for _ in function(task) or ():
                pass


def map_all(
    function: Callable[[Task], Any], tasks: Sequence[Task], n_threads: int
) -> Iterator[Any]:
    """`run_all`, with no matrix products, and then the results in order. Each is let go in turn."""
    results: dict[int, Any] = {}

    def keep(i: int) -> None:
        results[i] = function(tasks[i])

    run_all(keep, range(len(tasks)), n_threads, blas=False)
    return map(results.pop, range(len(tasks)))


def _share_out(function: Callable[[Task], Any], tasks: Sequence[Task], n_threads: int) -> None:
    remaining, stop = iter(tasks), threading.Event()

    def work() -> None:
        try:
            for task in remaining:
                for _ in function(task) or [None]:
                    if stop.is_set():
                        return
        except BaseException:
            stop.set()
            raise

    # The caller works too, so a busy pool can delay nothing.
    helpers = [_helpers().submit(work) for _ in range(n_threads - 1)]
    try:
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        stop.set()
        wait([helper for helper in helpers if not helper.cancel()])


@cache
def _helpers() -> ThreadPoolExecutor:
    """Kept between calls, because a new thread is slow to reach its own core."""
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="mlbook")


if hasattr(os, "register_at_fork"):  # a forked child has the pool, but not its threads
    os.register_at_fork(after_in_child=_helpers.cache_clear)


def one_blas_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, so that its rounding is the same on any number of cores."""
    with _blas_lock:
        blas = _thread_pools().select(user_api="blas")
        # The limit is global. A caller that finds it set must not "restore" it later.
        if all(library["num_threads"] == 1 for library in blas.info()):
            return nullcontext()
        return blas.limit(limits=1)
