"""Run the workloads and print the results. Exit with 1 if an answer differs from the peer's."""

import argparse
from pathlib import Path

from benchmarks import report
from benchmarks.measure import N_RUNS, first_call, measure
from benchmarks.workloads import FIRST_CALLS, WORKLOADS

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
MARKER = "% The rest of this page is written by: python -m benchmarks --write\n"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="run the rows that hold this text")
    parser.add_argument("--runs", type=int, default=N_RUNS, help="timed runs of each side")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    args = parser.parse_args()
    chosen = [w for w in WORKLOADS if args.filter in f"{w.task} {w.description}"]
    first_calls = [call for call in FIRST_CALLS if args.filter in call[1]]
    if not (chosen or first_calls):
        parser.error(f"no workload holds {args.filter!r}")
    if args.write and args.filter:
        parser.error("--write needs a full run")

    lines = []

    def emit(text: str) -> None:
        lines.append(text)
        print(text, flush=True)

    emit(f"\n## Results\n\n{report.machine()}\n\n{report.table_head(report.RESULT_COLUMNS)}")
    results = []
    for workload in chosen:
        results.append(measure(workload, args.runs))
        emit(report.result_row(results[-1]))
    emit(f"\n## Summary\n\n{report.summary(results)}\n\n## Starting up\n")
    emit(report.table_head(["model", "import", "first call ever", "first call, later processes"]))
    for module, model, shape, note in first_calls:
        seconds = (f"{s:.1f} s" for s in first_call(module, model, shape))
        emit(report.table_row([f"`{model}` {note}".strip(), *seconds]))

    if args.write:
        method = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
        PAGE.write_text(method + MARKER + "\n".join(lines) + "\n", encoding="utf-8")
    return 0 if all(result.agree for result in results) else 1


if __name__ == "__main__":
    raise SystemExit(main())
