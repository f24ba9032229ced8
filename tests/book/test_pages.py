"""The built book, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.book.checks import CHAPTERS, PHONE, ROOT, inspected, layout_problems, page_problems

CHAPTER_PAGES = [f"chapters/{chapter.name}" for chapter in CHAPTERS]
OTHER_PAGES = [
    "chapters/index",
    *(
        page.relative_to(ROOT).with_suffix("").as_posix()
        for page in sorted(ROOT.glob("docs/**/*.md"))
    ),
    "search",
]


def test_the_book_builds_without_warnings(site):
    pages = ["index", *CHAPTER_PAGES, *OTHER_PAGES]
    assert [page for page in pages if not (site / f"{page}.html").exists()] == []


@pytest.mark.parametrize("name", OTHER_PAGES)
def test_page(browser, site, name):
    assert page_problems(browser, site / f"{name}.html") == []


@pytest.mark.parametrize("name", CHAPTER_PAGES)
def test_chapter_page(browser, site, name):
    """One test, because typesetting the page takes longer than all the checks."""
    with inspected(browser, site / f"{name}.html") as (page, problems):
        n_exercises = page.locator("div.exercise").count()
        assert n_exercises >= 6
        expect(page.locator("div.solution.toggle-hidden")).to_have_count(n_exercises)
        assert layout_problems(page) == []
        sliders = page.locator(".mlbook-slider").all()
        assert sliders
        for slider in sliders:
            assert_slider_works(slider)
        assert problems == []


def assert_slider_works(slider):
    last = slider.locator("img").count()
    control, seen = slider.get_by_role("slider"), {}
    for move, step in [
        (lambda: control.press("ArrowRight"), 2),
        (lambda: control.press("End"), last),
        (slider.get_by_label("Previous step").click, last - 1),
        (lambda: control.press("Home"), 1),
        (lambda: slider.get_by_label("Next step").press("Enter"), 2),
    ]:
        move()
        expect(slider.locator("[aria-live] > :visible")).to_contain_text(f"Step {step} of {last}.")
        image = slider.locator("img:visible")
        assert image.evaluate("image => image.naturalWidth") > 0
        seen[step] = image.get_attribute("src")
    assert seen[1] != seen[last]


def test_the_menu_opens_on_a_phone(browser, site):
    with browser.new_page(viewport=PHONE) as page:
        page.goto((site / "index.html").as_uri())
        page.locator("button.primary-toggle:visible").click()
        page.locator("nav").get_by_role("link", name="k-nearest neighbours").click()
        expect(page.locator("article h1")).to_contain_text("k-nearest neighbours")


@pytest.mark.parametrize(
    ("term", "chapter"),
    [
        ("backtracking", "k-nearest neighbours"),
        ("维数灾难", "k-nearest neighbours"),
        ("支持向量", "Support vector machines"),
        ("信息增益", "Decision trees"),
        ("特异点", "Glossary"),
    ],
)
def test_search_works_from_disk(browser, site, term, chapter):
    with browser.new_page() as page:
        page.goto(f"{(site / 'search.html').as_uri()}?q={term}")
        expect(page.locator("#search-results")).to_contain_text(chapter)
