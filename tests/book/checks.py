"""What can be wrong with a chapter's pair or a built page. Each check returns its complaints."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import jupytext
import nbformat

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted({path.with_suffix("") for path in ROOT.glob("chapters/[0-9]*.*")})
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 900}


def pair_problems(chapter):
    """nbval passes cells that were never run, and jupytext --diff passes a drifted pair."""
    text, stored = chapter.with_suffix(".md"), chapter.with_suffix(".ipynb")
    if not (text.exists() and stored.exists()):
        return ["one half of the pair is missing"]
    notebook = nbformat.read(stored, as_version=4)
    problems = []
    if _contents(jupytext.read(text)) != _contents(notebook):
        problems.append("the .md and the .ipynb differ")
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if [cell.execution_count for cell in code] != list(range(1, len(code) + 1)):
        problems.append("the cells were not all run, once and in order")
    if {kind for cell in code for out in cell.outputs for kind in out.get("data", {})} - {
        "text/plain"
    }:
        problems.append("an output is stored as more than text")
    marks = [mark for cell in code for mark in (cell.source, *cell.metadata.get("tags", []))]
    if any(word in mark.lower() for mark in marks for word in ("nbval", "raises-exception")):
        problems.append("a cell is exempted from nbval")
    return problems


def _contents(notebook):
    return [(cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in notebook.cells]


def build(source, output):
    """Build as `make book` does."""
    jupyter_book = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    flags = ["--all", "-W", "-n", "--keep-going", "--path-output", output]
    return subprocess.run(
        [*jupyter_book, "build", source, *flags], capture_output=True, text=True, check=False
    )


@contextmanager
def inspected(browser, path):
    """A page, opened from disk with the network refused, and the list of its problems so far."""
    problems = []

    def refuse_the_network(route):
        problems.append(f"network request: {route.request.url}")
        route.abort()

    def note_error(error):
        if "THEBE_JS_URL" not in error.message:  # the theme declares it twice, to no effect
            problems.append(f"script error: {error.message}")

    with browser.new_context(viewport=PHONE) as context:
        context.route(re.compile("^(?!file:)"), refuse_the_network)
        page = context.new_page()
        page.on("requestfailed", lambda request: problems.append(f"not loaded: {request.url}"))
        page.on("pageerror", note_error)
        page.goto(path.as_uri(), wait_until="networkidle")
        page.wait_for_load_state("load")  # on a busy machine the network idles before parsing ends
        yield page, problems


def layout_problems(page):
    """With every fold open, at a phone's width and at a desktop's."""
    problems = []
    for viewport in PHONE, DESKTOP:
        page.set_viewport_size(viewport)
        found = page.evaluate((Path(__file__).parent / "inspect_page.js").read_text())
        problems += [f"at {viewport['width']} px, {problem}" for problem in found]
    return problems


def page_problems(browser, path):
    with inspected(browser, path) as (page, problems):
        return layout_problems(page) + problems
