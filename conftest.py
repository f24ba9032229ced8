"""Settings for nbval and xdist, kept here so that a plain `pytest --nbval` has them."""

import os
import tempfile
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parent
# Stored notebooks keep only the text/plain form of each output. nbval itself skips images.
RICH_FORMATS = ("text/html", "text/latex", "text/markdown")


def pytest_configure(config):
    if not config.option.nbval_sanitize_with:
        config.option.nbval_sanitize_with = str(ROOT / "tests/book/timings.cfg")
    if not hasattr(config, "workerinput"):  # xdist's workers inherit the folder
        folder = tempfile.TemporaryDirectory()
        os.environ["MLBOOK_ALREADY_RUN"] = folder.name
        config.add_cleanup(folder.cleanup)


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += RICH_FORMATS


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Leave each chapter that passes nbval, figures and all, for the build of the book."""
    yield
    if hasattr(item, "test_outputs") and item.path.parent == ROOT / "chapters":
        chapter, item.cell.outputs = item.parent, item.test_outputs
        chapter.n_passed = getattr(chapter, "n_passed", 0) + 1
        if chapter.n_passed == sum(cell.cell_type == "code" for cell in chapter.nb.cells):
            path = Path(os.environ["MLBOOK_ALREADY_RUN"], item.path.name)
            nbformat.write(chapter.nb, path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process builds the book, and one runs each notebook's cells in order."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group(item)))
    items.sort(key=lambda item: item.path.suffix != ".ipynb")  # the build uses their outputs


def _group(item):
    if "site" in getattr(item, "fixturenames", ()):
        return "site"
    return f"{item.path.parent.name}-{item.path.stem}"
