"""The method: two calls on the same data, timed in turn, with their answers compared."""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.data import Input, n_bytes

N_RUNS = 5
SHORTEST_RUN = 0.05
# A peer's BLAS and OpenMP threads spin for a while after it returns, on the cores that we need.
SETTLE = 0.15


class Contest(NamedTuple):
    """Two calls that do the same job, and whether their results are equally good."""

    ours: Callable[[], Any]
    peer: Callable[[], Any]
    agree: Callable[[Any, Any], bool]
    peer_name: str = "scikit-learn"
    untraced_peer_bytes: Callable[[], int] = int


class Workload:
    """One row of the table. The options go to `contest`.

    A small workload should be level with the peer, and is left out of the means.
    """

    def __init__(
        self,
        task: str,
        contest: Callable[..., Contest],
        data: Input,
        small: bool = False,
        **options: Any,
    ) -> None:
        self.task, self.small, self.load = task, small, data.load
        self.contest = partial(contest, **options)
        self.description = ", ".join([data.label, *(f"`{k}={v}`" for k, v in options.items())])


class Result(NamedTuple):
    workload: Workload
    peer_name: str
    our_seconds: float
    peer_seconds: float
    our_bytes: int
    peer_bytes: int
    agree: bool

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.our_seconds


def measure(workload: Workload, n_runs: int = N_RUNS, memory: bool = True) -> Result:
    """The median of several warm runs of each side, taken in turn."""
    data = workload.load()
    contest = workload.contest(data)
    agree = bool(contest.agree(contest.ours(), contest.peer()))
    calls = contest.ours, contest.peer
    runs = [[seconds(call) for call in calls] for _ in range(n_runs)]
    our_seconds, peer_seconds = map(statistics.median, zip(*runs, strict=True))
    our_bytes = peer_bytes = 0
    if memory:
        input_bytes = sum(n_bytes(part) for part in data)
        our_bytes, peer_bytes = (input_bytes + peak_bytes(call) for call in calls)
        peer_bytes += contest.untraced_peer_bytes()
    return Result(
        workload, contest.peer_name, our_seconds, peer_seconds, our_bytes, peer_bytes, agree
    )


def first_call(module: str, model: str, shape: tuple[int, int]) -> tuple[float, float, float]:
    """Seconds to import, and to fit and predict with an empty and then a filled Numba cache."""
    is_miner = model.islower()
    call = "((40 * X).astype(int), 0.01)" if is_miner else "().fit(X, X[:, 0] > 0.5).predict(X)"
    program = (
        "import time; t0 = time.perf_counter()\n"
        f"import numpy; from mlbook.{module} import {model}; t1 = time.perf_counter()\n"
        f"X = numpy.random.default_rng(0).random({shape})\n"
        f"{model}{call}\n"
        "print(t1 - t0, time.perf_counter() - t1)"
    )
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-W", "ignore", "-c", program]  # the fit need not converge
        cold, warm = (subprocess.check_output(command, env=environment).split() for _ in range(2))
    return float(warm[0]), float(cold[1]), float(warm[1])


def fastest(calls: dict[str, Callable[[], Any]]) -> str:
    """The name of the quickest of several peers."""
    return min(calls, key=lambda name: min(seconds(calls[name]) for _ in range(2)))


def resident_bytes(call: Callable[[], Any]) -> int:
    """How far a call raises resident memory, which counts what C++ allocates. 0 outside Linux."""
    if sys.platform != "linux":
        return 0

    def peak() -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forget the earlier peak
    before = peak()
    call()
    return peak() - before


def seconds(call: Callable[[], Any]) -> float:
    time.sleep(SETTLE)
    start, n_calls = time.perf_counter(), 0
    while n_calls == 0 or time.perf_counter() - start < SHORTEST_RUN:
        call()
        n_calls += 1
    return (time.perf_counter() - start) / n_calls


def peak_bytes(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
