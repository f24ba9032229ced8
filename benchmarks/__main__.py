"""Run the workloads and print the results. Exit with 1 if an answer differs from the peer's."""

import argparse
from itertools import groupby

from benchmarks import families, growth, page, report
from benchmarks.measure import N_RUNS, first_call, measure

NAMES = [*families.NAMES, "growth"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("families", nargs="*", help=f"some of {', '.join(NAMES)}")
    parser.add_argument("-k", default="", metavar="TEXT", help="run the rows that hold this text")
    parser.add_argument("--runs", type=int, default=N_RUNS, help="timed runs of each side")
    parser.add_argument("--quick", action="store_true", help="time each task's first row, once")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    args = parser.parse_args()
    if unknown := sorted(set(args.families) - set(NAMES)):
        parser.error(f"there is no family {unknown[0]!r}; use -k to choose rows by their text")
    if args.write and (args.k or args.quick):
        parser.error("--write needs whole families")

    agreements = []
    for name in args.families or (families.NAMES if args.k or args.quick else NAMES):
        if name == "growth":
            print(section := "\n".join(growth.table()))
        else:
            section, agreed = run_family(name, args.k, 1 if args.quick else args.runs, args.quick)
            agreements += agreed
        if args.write:
            page.update(name, section)
    return 0 if all(agreements) else 1


def run_family(name: str, text: str, n_runs: int, quick: bool) -> tuple[str, list[bool]]:
    """Print a family's tables row by row. Return them, and whether each row's answers agreed."""
    family, lines, agreements = families.load(name), [], []

    def emit(line: str) -> None:
        lines.append(line)
        print(line, flush=True)

    chosen = [w for w in family.WORKLOADS if text in f"{w.task} {w.description}"]
    if quick:
        chosen = [next(rows) for _, rows in groupby(chosen, lambda workload: workload.task)]
    if chosen:
        emit(f"{report.machine()}\n\n{report.table_head(report.RESULT_COLUMNS)}")
        for workload in chosen:
            result = measure(workload, n_runs, memory=not quick)
            agreements.append(result.agree)
            emit(report.result_row(result))
        print(f"\n{report.summary(lines)}")
    if first_calls := [call for call in family.FIRST_CALLS if text in call[1] and not quick]:
        emit("\n" + report.table_head(report.FIRST_CALL_COLUMNS))
        for module, model, shape, note in first_calls:
            seconds = (f"{s:.1f} s" for s in first_call(module, model, shape))
            emit(report.table_row([f"`{model}` {note}".strip(), *seconds]))
    return "\n".join(lines), agreements


if __name__ == "__main__":
    raise SystemExit(main())
