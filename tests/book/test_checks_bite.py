"""Each check of the book fails when the thing that it guards is broken."""

import os
import re
import shutil
import subprocess
import sys

import jupytext
import nbformat
import pytest

from tests.book.checks import ROOT, build, page_problems, pair_problems
from tools.refresh import refresh

CHAPTER = """\
---
jupytext:
  text_representation:
    extension: .md
    format_name: myst
kernelspec: {display_name: Python 3, language: python, name: python3}
---

# A chapter

```{code-cell} ipython3
%time x = 0.25
print("accuracy",   x, "after 12 s")
```
"""


@pytest.fixture(scope="module")
def refreshed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    (folder / "01_test.md").write_text(CHAPTER)
    refresh(folder / "01_test")
    return folder


@pytest.fixture
def chapter(refreshed, tmp_path):
    return shutil.copytree(refreshed, tmp_path / "pair") / "01_test"


def replace(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def run_pytest(*arguments, **environment):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    environment = os.environ | environment
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("Wall time: ", "Wall time: 99", "1 passed"),
        ("accuracy 0.25", "accuracy 0.26", "1 failed"),
        ("after 12 s\\n", "after 13 s\\n", "1 failed"),
    ],
)
def test_nbval_ignores_timings_and_nothing_else(chapter, old, new, verdict):
    replace(chapter.with_suffix(".ipynb"), old, new)
    assert verdict in run_pytest("-p", "conftest", "--nbval", chapter.with_suffix(".ipynb"))


@pytest.mark.parametrize(
    ("half", "old", "new", "complaint"),
    [
        (".md", "0.25", "0.5", "differ"),
        (".ipynb", "# A chapter", "# Another", "differ"),
        (".ipynb", '"execution_count": 1', '"execution_count": null', "not all run"),
        (".ipynb", "x = 0.25", "x = 0.25  # NBVAL_IGNORE_OUTPUT", "exempted"),
    ],
)
def test_a_spoiled_pair_fails(chapter, half, old, new, complaint):
    assert pair_problems(chapter) == []
    replace(chapter.with_suffix(half), old, new)
    assert complaint in " ".join(pair_problems(chapter))


def test_a_stored_image_fails(chapter):
    notebook = nbformat.read(chapter.with_suffix(".ipynb"), as_version=4)
    notebook.cells[1].outputs.append(nbformat.v4.new_output("display_data", {"image/png": ""}))
    nbformat.write(notebook, chapter.with_suffix(".ipynb"))
    assert pair_problems(chapter) == ["an output is stored as more than text"]


@pytest.mark.parametrize("half", [".md", ".ipynb"])
def test_refresh_keeps_the_newer_half(chapter, half):
    replace(chapter.with_suffix(half), "x = 0.25", "x = 0.75")
    refresh(chapter)
    assert pair_problems(chapter) == []
    assert "accuracy 0.75" in chapter.with_suffix(".ipynb").read_text(encoding="utf-8")


def small_book(folder, pages):
    """Build these pages under the real book's configuration."""
    shutil.copy(ROOT / "_config.yml", folder)
    for part in ("tools", "docs/_static"):
        shutil.copytree(ROOT / part, folder / part, dirs_exist_ok=True)
    for name, text in pages.items():
        if text.startswith("---"):
            jupytext.write(jupytext.reads(text, "md:myst"), folder / f"docs/{name}.ipynb")
        else:
            (folder / f"docs/{name}.md").write_text(f"# {name}\n\n{text}\n")
    root, *others = (f"docs/{name}" for name in pages)
    listed = "".join(f"\n- file: {name}" for name in others)
    (folder / "_toc.yml").write_text(f"format: jb-book\nroot: {root}\nchapters:{listed}")
    return build(folder, folder)


BROKEN_REFERENCES = {
    "equation": "{eq}`no-equation`",
    "label": "{ref}`no-label`",
    "theorem": "{prf:ref}`no-theorem`",
    "file": "[a link](no-file.ipynb)",
}


def test_each_broken_reference_is_a_warning_that_fails_the_build(tmp_path):
    done = small_book(tmp_path, {"sound": "Fine.", **BROKEN_REFERENCES})
    assert done.returncode != 0
    report = done.stdout + done.stderr
    for name in BROKEN_REFERENCES:
        assert re.search(f"WARNING: .*no-{name}", report)


def test_a_failed_check_fails_the_build(tmp_path):
    broken = CHAPTER.replace("%time x = 0.25", "assert 'nowhere' == 0")
    done = small_book(tmp_path, {"sound": "Fine.", "broken": broken})
    assert done.returncode != 0
    assert "nowhere" in done.stdout + done.stderr


def test_each_build_shows_fresh_outputs_in_whole_lines(tmp_path):
    cell = "x = 0; print(open('../answer').read(), end='', flush=True); print(' whole')"
    for answer in ("41", "42"):
        (tmp_path / "answer").write_text(answer)
        done = small_book(
            tmp_path, {"sound": "Fine.", "cut": CHAPTER.replace("%time x = 0.25", cell)}
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert f"{answer} whole" in (tmp_path / "_build/html/docs/cut.html").read_text("utf-8")


# The request is for a closed port on this machine, and is stopped before it is sent.
SPOILED_PAGES = {
    "unknown_command": (r"$\alhpa$", "broken formula"),
    "open_brace": (r"$\frac{1}{2$", "broken formula"),
    "unpaired_dollar": (r"Let $\alpha be small.", "broken formula"),
    "script": ('<script src="http://127.0.0.1:8/a.js"></script>', "network request"),
    "wide": ('<div style="width: 420px">Wide.</div>', "390 px, scrolls sideways"),
    "wide_on_a_desktop": (
        '<div style="width: calc(200vw - 500px)">Wide.</div>',
        "1280 px, scrolls",
    ),
    "wide_when_open": (
        '<details><summary>More</summary><div style="width: 420px">Wide.</div></details>',
        "scrolls sideways",
    ),
    "image": ('<img src="../_static/file.png">', "no description"),
}


@pytest.fixture(scope="module")
def spoiled_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spoiled")
    pages = {name: text for name, (text, _) in SPOILED_PAGES.items()}
    done = small_book(folder, {"sound": r"$\alpha = \frac{1}{2}$", **pages})
    assert done.returncode == 0, done.stderr
    return folder / "_build/html/docs"


def test_a_sound_page_passes(browser, spoiled_site):
    assert page_problems(browser, spoiled_site / "sound.html") == []


@pytest.mark.parametrize("name", SPOILED_PAGES)
def test_a_spoiled_page_fails(browser, spoiled_site, name):
    problems = page_problems(browser, spoiled_site / f"{name}.html")
    assert SPOILED_PAGES[name][1] in " ".join(problems)


@pytest.mark.parametrize(("ci", "verdict"), [("", "1 skipped"), ("true", "1 error")])
def test_a_missing_browser_skips_for_a_user_and_fails_in_ci(ci, verdict):
    test = "tests/book/test_checks_bite.py::test_a_sound_page_passes"
    report = run_pytest(test, PATH="", MLBOOK_BROWSER="", CI=ci)
    assert verdict in report
    assert "No browser" in report
