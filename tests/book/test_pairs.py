import pytest

from tests.book.checks import CHAPTERS, ROOT, pair_problems

each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.name)


@each_chapter
def test_the_pair_is_in_step(chapter):
    assert pair_problems(chapter) == [], "Run `make refresh`."


@each_chapter
def test_the_chapter_is_listed(chapter):
    for listing in ("_toc.yml", "chapters/index.md"):
        assert f"{chapter.name}.ipynb" in (ROOT / listing).read_text(encoding="utf-8")
