"""The results as Markdown tables."""

import os
import platform
import statistics
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info

from benchmarks.measure import Result

RESULT_COLUMNS = ["task", "data", "peer", "ours", "peer's", "speed-up", "memory, MB", "check"]
FIRST_CALL_COLUMNS = ["model", "import", "first call ever", "first call, later processes"]
SMALL = " (small)"


def table_row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table_head(columns: Sequence[str]) -> str:
    return table_row(columns) + "\n" + table_row("---" for _ in columns)


def result_row(result: Result) -> str:
    return table_row(
        [
            result.workload.task,
            result.workload.description + (SMALL if result.workload.small else ""),
            result.peer_name,
            _duration(result.our_seconds),
            _duration(result.peer_seconds),
            f"**{_ratio(result.ratio)}**",
            f"{result.our_bytes / 1e6:.1f} / {result.peer_bytes / 1e6:.1f}"
            if result.our_bytes
            else "",
            "same" if result.agree else "**DIFFERENT**",
        ]
    )


def speed_ups(lines: Iterable[str]) -> dict[tuple[str, str], list[float]]:
    """Those of the medium and large workloads among these lines of Markdown, by task and peer."""
    found: dict[tuple[str, str], list[float]] = {}
    for line in lines:
        if "×** |" in line and SMALL not in line:
            task, _, peer, _, _, speed_up, *_ = line.strip("| ").split(" | ")
            peer = peer.partition(":")[0]  # "fastest booster: xgboost"
            found.setdefault((task, peer), []).append(float(speed_up.strip("*×")))
    return found


def summary(lines: Iterable[str]) -> str:
    """Geometric means for each peer, and for each task."""
    by_task = speed_ups(lines)
    by_peer: dict[tuple[str, str], list[float]] = {}
    for (_, peer), ratios in by_task.items():
        by_peer.setdefault(("**all**", peer), []).extend(ratios)
    rows = [
        table_row([*key, len(x), f"**{statistics.geometric_mean(x):.1f}×**", _ratio(min(x))])
        for key, x in (by_peer | by_task).items()
    ]
    return "\n".join([table_head(["task", "peer", "workloads", "geometric mean", "worst"]), *rows])


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    blas = {
        f"{pool['internal_api']} ({pool.get('architecture', 'default')} kernel)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    packages = [f"{name} {version(name)}" for name in ("numpy", "numba", "scipy", "scikit-learn")]
    return (
        f"Measured on {os.cpu_count()} cores of {models[0] if models else platform.machine()} "
        f"under {platform.system()}, with Python {platform.python_version()}, "
        f"{', '.join([*packages, *sorted(blas)])}."
    )


def _ratio(ratio: float) -> str:
    return f"{ratio:.{1 if ratio >= 1 else 2}f}×"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
