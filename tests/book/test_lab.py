"""A chapter in a real JupyterLab, which the test starts on loopback."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from tests.book.checks import ROOT, pair_problems
from tests.book.test_pages import assert_slider_works


@pytest.fixture
def lab(tmp_path):
    """The address of a server on a copy of the chapters, with settings of its own."""
    chapters = shutil.copytree(ROOT / "chapters", tmp_path / "chapters")
    for text in chapters.glob("*.md"):
        text.touch()  # or Jupytext may take a slowly copied notebook for an edited one
    settings = tmp_path / "settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    folders = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
    }
    environment = os.environ | {name: str(tmp_path / folder) for name, folder in folders.items()}
    token = environment["JUPYTER_TOKEN"] = secrets.token_hex()
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", chapters, *options], env=environment
    )
    try:
        for _ in range(600):
            time.sleep(0.1)
            files = list(tmp_path.glob("runtime/jpserver-*.json"))
            if files and list(tmp_path.glob("runtime/jpserver-*-open.html")):
                break
        url = json.loads(files[0].read_text())["url"]
        yield f"{url}lab/tree/02_knn.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait(60)


def test_a_chapter_runs_in_jupyterlab(browser, lab, tmp_path):
    with browser.new_page() as page:
        page.goto(lab)
        expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible(timeout=120_000)
        page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")

        expect(page.get_by_text("box_distance: wrong for this input")).to_be_visible()
        expect(page.get_by_text("box_distance: right on all")).to_be_visible()
        # Running a cell opens its output, but a solution's code must stay folded.
        expect(page.get_by_text("np.maximum(lower - x")).to_be_hidden()
        expect(page.get_by_text("np.maximum(inside.min(axis=0) - x")).to_be_visible()
        expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
        assert_slider_works(page.locator(".mlbook-slider"))
        prose = "".join(page.locator(".jp-MarkdownCell .myst").all_inner_texts())
        assert "The search is exact" in prose
        assert "Unknown Directive" not in prose

        # Saving rewrites both halves, and they must still say the same.
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    assert "the .md and the .ipynb differ" not in pair_problems(tmp_path / "chapters/02_knn")
