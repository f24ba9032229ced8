"""The results in docs/benchmarks.md, which is the only record of them."""

import re
from pathlib import Path

from benchmarks import chart, report

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
MARKER = "% The rest of this page is written by: python -m benchmarks --write\n"


def update(family: str, section: str, path: Path = PAGE) -> None:
    """Replace one family's tables, keep the others', and sum them all up again."""
    method, _, old = path.read_text(encoding="utf-8").partition(MARKER)
    parts = re.split(r"^## `(\w+)`$", old, flags=re.MULTILINE)[1:]
    sections = dict(zip(parts[::2], parts[1::2], strict=True)) | {family: section}
    body = "".join(f"\n## `{name}`\n\n{sections[name].strip()}\n" for name in sorted(sections))
    summary = report.summary(body.splitlines())
    chart.draw(report.speed_ups(body.splitlines()), path.with_suffix(".svg"))
    picture = f"![{chart.DESCRIPTION}]({path.stem}.svg)"
    text = f"{method}{MARKER}\n## Summary\n\n{picture}\n\n{summary}\n{body}"
    path.write_text(text, encoding="utf-8")
