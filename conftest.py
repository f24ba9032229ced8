"""Settings for nbval, kept here so that a plain `pytest --nbval` has them."""

from pathlib import Path

# Stored notebooks keep only the text/plain form of each output. nbval itself skips images.
RICH_FORMATS = ("text/html", "text/latex", "text/markdown")


def pytest_configure(config):
    if not config.option.nbval_sanitize_with:
        config.option.nbval_sanitize_with = str(Path(__file__).parent / "tests/book/timings.cfg")


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += RICH_FORMATS
