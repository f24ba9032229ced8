"""Run compiled loops on several cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib
import numba
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")

# Below about this many arithmetic operations, starting threads costs more than it saves.
_WORTH_THREADS = 1_000_000

_cpu_count = cache(joblib.cpu_count)
_thread_pools = cache(ThreadpoolController)


def count_threads(n_jobs: int | None, work: float) -> int:
    """Threads for `work` operations. None means all cores, or our share in a joblib worker."""
    if work < _WORTH_THREADS:
        return 1
    if n_jobs is None:
        # joblib sets NUMBA_NUM_THREADS in its workers, so nested searches do not oversubscribe.
        return int(min(_cpu_count(), numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    return n_jobs if n_jobs > 0 else max(1, _cpu_count() + 1 + n_jobs)


def blocks(n: int, longest: int, n_threads: int = 1) -> list[slice]:
    """Cut range(n) into near-equal slices of at most `longest`, as many for each thread."""
    n_blocks = min(n, n_threads * -(-n // (longest * n_threads)))
    return [slice(n * i // n_blocks, n * (i + 1) // n_blocks) for i in range(n_blocks)]


def run_all(function: Callable[[Task], object], tasks: Sequence[Task], n_threads: int) -> None:
    """Call `function` on every task. Ctrl-C waits only for the tasks that have begun."""
    if n_threads == 1 or len(tasks) == 1:
        for task in tasks:
            function(task)
        return
    # A new pool each time: a kept one would have no threads in a forked child.
    with _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(n_threads) as pool:
        try:
            list(pool.map(function, tasks))
        finally:
            pool.shutdown(cancel_futures=True)
