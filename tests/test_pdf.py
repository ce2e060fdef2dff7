import re
import shutil
import subprocess

import pytest

from mrl.book.files import chapter_paths, read_cells
from mrl.book.rendering import find_browser


@pytest.mark.skipif(
    not (find_browser() and shutil.which("pdftotext")), reason="needs Chromium and pdftotext"
)
def test_the_pdf_is_laid_out_as_a_book(command, tmp_path, monkeypatch):
    (temporary := tmp_path / ("long" * 25)).mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    command("pdf", "--out", "out")
    assert list(temporary.iterdir()) == []
    text = subprocess.check_output(
        ["pdftotext", "-layout", tmp_path / "out/book.pdf", "-"]
    ).decode()
    pages = [" ".join(page.split()) for page in text.split("\f")[:-1]]
    footer = ["-x", "0", "-y", "795", "-W", "600", "-H", "50"]  # the bottom margin, in points
    numbers = subprocess.check_output(["pdftotext", *footer, tmp_path / "out/book.pdf", "-"])
    # A tall brace is drawn from a long stroke, clipped, and pdftotext reports the unseen part too.
    assert numbers.decode().replace("\N{CURLY BRACKET EXTENSION}", "").split() == [
        str(n + 1) for n in range(len(pages))
    ]

    chapters = [read_cells(path) for path in chapter_paths()]
    starts = []
    for cells in chapters:
        title = " ".join(re.findall(r"\w+", cells[0]["source"].partition("\n")[0]))
        opens = (re.match(rf"(\d+ )?{title}", " ".join(re.findall(r"\w+", p))) for p in pages[1:])
        starts.append(next((number for number, found in enumerate(opens, 2) if found), title))
    assert [start for start in starts if isinstance(start, str)] == [], "these start in mid-page"
    assert starts[0] <= 4
    printed = "".join(text.split())
    for solution in (cell for cells in chapters for cell in cells if "hide-cell" in cell["tags"]):
        assert "".join(solution["source"].partition("\n")[0].split()) in printed
    assert not re.search(r"\\[(\[]", text), "some mathematics was printed before it was typeset"
