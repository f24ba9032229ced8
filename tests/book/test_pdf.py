"""The printed book. Three pages stand for it, since all of it takes minutes."""

from playwright.sync_api import expect
from pypdf import PdfReader

from tests.book.checks import CHAPTERS
from tools import pdf


def test_every_chapter_is_printed_in_order():
    names = [f"chapters/{chapter.name}" for chapter in CHAPTERS]
    assert pdf.contents()[: len(names) + 1] == ["chapters/index", *names]


def test_the_pdf_has_bookmarks_page_numbers_solutions_and_stills(browser, site, tmp_path):
    names = ["chapters/index", "chapters/02_knn", "chapters/17_kmeans"]
    pdf.print_book(browser, site, names, tmp_path / "book.pdf")
    book = PdfReader(tmp_path / "book.pdf")
    titles = [entry.title for entry in book.outline if not isinstance(entry, list)]
    assert [title.split(". ")[-1] for title in titles] == [
        "mlbook",
        "k-nearest neighbours",
        "k-means",
    ]
    texts = [page.extract_text() for page in book.pages]
    assert all(text.endswith(str(number)) for number, text in enumerate(texts, 1))
    text = " ".join(" ".join(texts).split())
    assert "def lloyd_step_solution" in text
    assert "Step 13 of 13." in text
    assert "\\mathbf" not in text
    assert b"file:" not in (tmp_path / "book.pdf").read_bytes()


def test_a_tall_bracket_is_still_clipped_in_print(browser, site, tmp_path):
    (tmp_path / "page.html").write_text(pdf.joined(site, ["chapters/10_kernels"]), encoding="utf-8")
    with browser.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri())
        page.evaluate(pdf.FIT_TO_SHEET)
        expect(page.locator("mjx-stretchy-v > mjx-ext").first).to_have_css("overflow-y", "clip")
