"""Settings for nbval and xdist, kept here so that a plain `pytest --nbval` has them."""

from pathlib import Path

import pytest

# Stored notebooks keep only the text/plain form of each output. nbval itself skips images.
RICH_FORMATS = ("text/html", "text/latex", "text/markdown")


def pytest_configure(config):
    if not config.option.nbval_sanitize_with:
        config.option.nbval_sanitize_with = str(Path(__file__).parent / "tests/book/timings.cfg")


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += RICH_FORMATS


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process builds the book, and one runs each notebook's cells in order."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group(item)))
    items.sort(key=lambda item: _group(item) != "site")  # the longest goes first


def _group(item):
    if "site" in getattr(item, "fixturenames", ()):
        return "site"
    return f"{item.path.parent.name}-{item.path.stem}"
