import re

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from mrl import InputError
from mrl.book.copies import copy_chapters, varied_copy, write_out
from mrl.book.files import CHAPTERS, chapter_names

WRITTEN = """(aside)=
As {cite:t}`polyak1964` and others {cite:p}`bengio2021,goh2017` say, see [a page](api.md#fit).

$$a = b$$

$$
c = d
$$ (mine)

```{note}
By {eq}`mine`.
```"""
READ = """As Polyak (1964) and others (Bengio et al., 2021; Goh, 2017) say, see a page.

$$a = b$$

$$
c = d \\tag{1}
$$

> **Note**
>
> By (1)."""


def test_prose_is_written_out_in_plain_markdown():
    (cell,) = write_out(new_notebook(cells=[new_markdown_cell(WRITTEN)]), in_book=False).cells
    assert re.sub(r"\[([^]]+)\]\(<http[^>]+>\)", r"\1", cell.source) == READ


def test_a_readers_copies_are_not_replaced_once_edited(tmp_path):
    copy_chapters(tmp_path)
    assert {path.stem for path in tmp_path.glob("*.ipynb")} == set(chapter_names())
    edited = tmp_path / f"{chapter_names()[0]}.ipynb"
    nbformat.write(new_notebook(), edited)
    with pytest.raises(InputError, match="has changed"):
        copy_chapters(tmp_path)


def test_other_parameters_drop_the_paragraphs_that_interpret_the_books_own_run():
    for seed in (0, 1):
        cells = varied_copy(CHAPTERS / "bandit.ipynb", {"seed": seed})[0].cells
        assert any("finding" in cell.metadata.get("tags", ()) for cell in cells) == (seed == 0)


def test_other_parameters_drop_the_answers_from_a_chapter_and_from_its_copy(tmp_path):
    copy_chapters(tmp_path)
    for name in chapter_names():
        for path in (CHAPTERS / f"{name}.ipynb", tmp_path / f"{name}.ipynb"):
            same, varied = (varied_copy(path, {"seed": seed})[0].cells for seed in (0, 1))
            assert not any(re.search(r"(\} |\*\*)Answer", cell.source) for cell in varied), path
            assert name != "bandit" or any("Answer" in cell.source for cell in same)
