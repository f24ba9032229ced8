"""Print the built book to _build/mlbook.pdf: ``python -m tools.pdf``."""

import re
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

from bs4 import BeautifulSoup
from playwright.sync_api import Browser, sync_playwright

from tools.browser import NO_BROWSER, find_browser

ROOT = Path(__file__).parents[1]
STYLE = Path(__file__).with_name("print.css")
FOOTER = '<div class="pageNumber" style="font: 9px sans-serif; margin: auto"></div>'
# A sheet cannot scroll, so whatever is still too wide is shrunk.
FIT_TO_SHEET = """async () => {
  await MathJax.startup.promise;
  await document.fonts.ready;
  const boxes = [...document.querySelectorAll("div.math, .pst-scrollable-table-container")];
  const shares = boxes.map((box) => box.clientWidth / box.scrollWidth);
  boxes.forEach((box, n) => shares[n] < 1 && (box.style.zoom = 0.98 * shares[n]));
}"""


def contents() -> list[str]:
    """The pages in order, without their suffixes."""
    listed = (ROOT / "_toc.yml").read_text(encoding="utf-8")
    return [name.removesuffix(".ipynb") for name in re.findall(r"(?:root|file): (\S+)", listed)]


def joined(site: Path, names: list[str]) -> str:
    """The pages as one document, with every fold open and the links between them kept."""
    prefixes = {(site / f"{name}.html").as_uri(): f"p{n}-" for n, name in enumerate(names)}
    pages: list[Any] = [
        BeautifulSoup((site / f"{name}.html").read_text(encoding="utf-8"), "html.parser")
        for name in names
    ]
    head: dict[str, None] = {}
    for page, address in zip(pages, prefixes, strict=True):
        _relink(page, address, prefixes)
        _make_still(page.article)
        for tag in page.select("link[rel=stylesheet], script"):
            if tag.name == "link" or "mathjax" in (tag.get("src") or tag.text).lower():
                head[str(tag)] = None
    articles = "".join(str(page.article) for page in pages)
    return (
        '<!doctype html><html lang="en" data-theme="light"><meta charset="utf-8">'
        f"<title>mlbook</title>{''.join(head)}<style>{STYLE.read_text(encoding='utf-8')}</style>"
        f'<body><main class="bd-content">{articles}</main></body></html>'
    )


def _relink(page: Any, address: str, prefixes: dict[str, str]) -> None:
    """Pages share names such as "summary", so each page's anchors get a prefix."""
    for tag in page.article.select("[id]"):
        tag["id"] = prefixes[address] + tag["id"]
    page.article["id"] = prefixes[address]
    for selector, attribute in [("[src]", "src"), ("link", "href")]:
        for tag in page.select(selector):
            if not tag[attribute].startswith("data:"):
                tag[attribute] = urljoin(address, tag[attribute])
    for link in page.article.select("a[href]"):
        target, anchor = urldefrag(urljoin(address, link["href"]))
        if target in prefixes:
            link["href"] = f"#{prefixes[target]}{unquote(anchor)}"
        elif target.startswith("file:"):  # a path on this machine means nothing in the PDF
            del link["href"]


def _make_still(article: Any) -> None:
    """Leave out plotting code and controls. A slider shows its last frame, and every caption."""
    unwanted = "details.above-input, .headerlink, .viewcode-link, .mlbook-slider > :has(input)"
    for tag in article.select(f"{unwanted}, .mlbook-slider img:not(:last-child)"):
        tag.decompose()
    for tag in article.select(".mlbook-slider [data-frames] > *"):
        tag["style"] = tag["style"].replace("display:none", "display:block")


def print_book(browser: Browser, site: Path, names: list[str], output: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, browser.new_page() as page:
        document = Path(folder) / "book.html"
        document.write_text(joined(site, names), encoding="utf-8")
        page.set_default_timeout(0)  # thousands of formulas take minutes
        page.emulate_media(media="print")
        page.goto(document.as_uri())
        page.evaluate(FIT_TO_SHEET)
        page.pdf(
            path=output,
            prefer_css_page_size=True,
            print_background=True,
            display_header_footer=True,
            header_template="<span></span>",
            footer_template=FOOTER,
            outline=True,
            tagged=True,
        )


def main() -> None:
    site, output = ROOT / "_build" / "html", ROOT / "_build" / "mlbook.pdf"
    if not site.exists():
        sys.exit("Build the book first: make book")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser() or sys.exit(NO_BROWSER))
        print_book(browser, site, contents(), output)
    print(f"Wrote {output}")


if __name__ == "__main__":
    main()
