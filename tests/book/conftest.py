import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.book.checks import ROOT, build


@pytest.fixture(scope="session")
def browser():
    names = [os.environ.get("MLBOOK_BROWSER", "chromium"), "chromium-browser", "google-chrome"]
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("No browser: put Chromium on the PATH, or name one in MLBOOK_BROWSER.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The book, freshly built outside the checkout."""
    output = tmp_path_factory.mktemp("book")
    done = build(ROOT, output)
    assert done.returncode == 0, done.stdout + done.stderr
    return output / "_build" / "html"
