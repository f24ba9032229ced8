"""The system's browser, which checks the pages and prints the book."""

import os
import shutil

NO_BROWSER = "No browser: put Chromium on the PATH, or name one in MLBOOK_BROWSER."


def find_browser() -> str | None:
    names = [os.environ.get("MLBOOK_BROWSER", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)
