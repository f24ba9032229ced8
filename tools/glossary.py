"""The glossary, gathered from the places where the chapters give a term its Chinese name."""

import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "glossary.md"
MARKER = "% The rest of this page is written by: make refresh\n"
CHINESE = r"[^()|\n]*[\u4e00-\u9fff][^()|\n]*"
# "**entropy** (熵)", or a box with the title "Gibbs' inequality, 吉布斯不等式".
IN_PROSE = re.compile(rf"\*\*([^*]+)\*\*(?: fitting)? \(({CHINESE})\)")
IN_A_TITLE = re.compile(rf"^`+\{{prf:\w+\}} (?:The )?(.+), ({CHINESE})$")


def terms(chapter: Path) -> Iterator[tuple[str, str, str]]:
    """Each term, its Chinese name, and the anchor of its section."""
    anchor = ""
    for line in chapter.read_text(encoding="utf-8").splitlines():
        if heading := re.match(r"#{2,3} (.+)", line):
            anchor = "#" + re.sub(r"\$.*?\$|[^\w -]", "", heading[1].lower()).replace(" ", "-")
        for english, chinese in IN_PROSE.findall(line) + IN_A_TITLE.findall(line):
            yield english, chinese, anchor


def page() -> str:
    """The page as it should be. What is above the marker is written by hand."""
    rows: dict[tuple[str, str], tuple[str, list[str]]] = {}
    for chapter in sorted(ROOT.glob("chapters/[0-9]*.md")):
        for english, chinese, anchor in terms(chapter):
            is_name = english.startswith(("k-", "kd-"))
            term = english if is_name else english[0].upper() + english[1:]
            _, links = rows.setdefault((term.casefold(), chinese), (term, []))
            links.append(f"[{int(chapter.stem[:2])}](../chapters/{chapter.stem}.ipynb{anchor})")
    table = "".join(
        f"| {english} | {chinese} | {', '.join(links)} |\n"
        for (_, chinese), (english, links) in sorted(rows.items())
    )
    by_hand = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    head = "## From A to Z\n\n| English | Chinese | chapter |\n| --- | --- | --- |\n"
    return f"{by_hand}{MARKER}\n{head}{table}"
