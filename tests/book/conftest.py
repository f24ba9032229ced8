import os

import pytest
from playwright.sync_api import sync_playwright

from tests.book.checks import ROOT, build
from tools.browser import NO_BROWSER, find_browser


@pytest.fixture(scope="session")
def browser():
    executable = find_browser()
    if executable is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(NO_BROWSER)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The book, freshly built outside the checkout."""
    output = tmp_path_factory.mktemp("book")
    done = build(ROOT, output)
    assert done.returncode == 0, done.stdout + done.stderr
    return output / "_build" / "html"
