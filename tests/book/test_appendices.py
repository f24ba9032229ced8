"""The appendices keep up with the chapters and the package."""

import re
from importlib import import_module
from pkgutil import iter_modules

import pytest
from sklearn.base import BaseEstimator

import mlbook
from tests.book.checks import CHAPTERS, ROOT
from tools import glossary


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def test_the_glossary_is_up_to_date():
    assert read(glossary.PAGE) == glossary.page(), "Run `make refresh`."
    assert "| Support vector | 支持向量 | [9](../chapters/09_svm.ipynb#support-v" in glossary.page()


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.name)
def test_the_bibliography_has_every_cited_title(chapter):
    further = read(chapter.with_suffix(".md")).partition("## Further reading")[2]
    titles, listed = re.findall(r'"[^"]+"|\*[^*]+\*', further), read("docs/bibliography.md")
    entries = "".join(line for line in listed.splitlines() if f"{chapter.name}.ipynb" in line)
    assert titles
    assert [title for title in titles if title not in entries] == []


def test_every_model_is_in_the_reference_with_an_example():
    names = [module.name for module in iter_modules(mlbook.__path__) if module.name[0] != "_"]
    modules = [import_module(f"mlbook.{name}") for name in names]
    public = [getattr(module, name) for module in modules for name in module.__all__]
    models = [kind for kind in public if isinstance(kind, type) and issubclass(kind, BaseEstimator)]
    assert len(models) > 30
    for model in models:
        assert f"autoclass:: {model.__name__}\n" in read("docs/api.md")
        assert ">>>" in model.__doc__
