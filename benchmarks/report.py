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


def table_row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table_head(columns: Sequence[str]) -> str:
    return table_row(columns) + "\n" + table_row("---" for _ in columns)


def result_row(result: Result) -> str:
    return table_row(
        [
            result.workload.task,
            result.workload.description + (" (small)" if result.workload.small else ""),
            result.peer_name,
            _duration(result.our_seconds),
            _duration(result.peer_seconds),
            f"**{result.ratio:.1f}×**",
            f"{result.our_bytes / 1e6:.1f} / {result.peer_bytes / 1e6:.1f}",
            "same" if result.agree else "**DIFFERENT**",
        ]
    )


def summary(results: Sequence[Result]) -> str:
    """Geometric means over the medium and large workloads."""
    groups: dict[tuple[str, str], list[float]] = {}
    counted = [result for result in results if not result.workload.small]
    for result in counted:
        groups.setdefault((result.workload.task, result.peer_name), []).append(result.ratio)
    for result in counted:
        groups.setdefault(("all", result.peer_name), []).append(result.ratio)
    rows = [
        table_row([*key, len(x), f"**{statistics.geometric_mean(x):.1f}×**", f"{min(x):.1f}×"])
        for key, x in groups.items()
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


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
