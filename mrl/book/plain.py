"""Copies of the chapters whose prose reads properly in any viewer of notebooks.

Only Sphinx can fill in a citation, an equation's number or a glued value, so a copy has each
written out in plain Markdown.
"""

import re
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
import pybtex.database
from pybtex.richtext import Text

from mrl.book.chapters import chapter_numbers, chapter_paths
from mrl.book.execution import as_bytes
from mrl.book.files import CHAPTERS
from mrl.book.ownership import replacing

EQUATION = re.compile(r"\$\$((?:(?!\$\$).)+?)\s*\$\$(?: *\(([^)\s]+)\))?", re.DOTALL)
ROLE = re.compile(r"\{([a-z:]+)\}`([^`]+)`")
DIRECTIVE = re.compile(r"(?ms)^(`{3,}|:{3,})\{([\w:-]+)\} *([^\n]*)\n(?::\w[^\n]*\n)*(.*?)^\1$")
TARGET = re.compile(r"(?m)^\([\w-]+\)=\n")
LINK_TO_MANUAL = re.compile(r"\[([^\]]+)\]\((?:[\w./-]+\.md(?:#[\w-]+)?|#[\w.-]+)\)")
WRITTEN_OUT = re.compile(r'<span title="glued: (\w+)">[^<]*</span>')


def _prose(notebook: Any) -> list[Any]:
    return [cell for cell in notebook.cells if cell.cell_type == "markdown"]


def _equation_numbers(notebook: Any, prefix: str) -> dict[str, str]:
    found = (match[2] for cell in _prose(notebook) for match in EQUATION.finditer(cell.source))
    return {label: f"{prefix}{count}" for count, label in enumerate(filter(None, found), 1)}


@cache
def book_equations() -> dict[str, str]:
    numbers: dict[str, str] = {}
    for name, chapter in chapter_numbers().items():
        numbers |= _equation_numbers(nbformat.read(CHAPTERS / f"{name}.ipynb", 4), f"{chapter}.")
    return numbers


def _glued(notebook: Any) -> dict[str, str]:
    return {
        scrap["name"]: output.data.get(scrap["mime_prefix"] + "text/plain", "").strip("'")
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if (scrap := output.get("metadata", {}).get("scrapbook")) and "mime_prefix" in scrap
    }


@cache
def _references() -> Any:
    return pybtex.database.parse_file(CHAPTERS / "references.bib").entries


def _citation(key: str, form: str) -> str:
    if key not in _references():
        return key
    entry = _references()[key]
    people = entry.persons["author"]
    names = [str(Text.from_latex(" ".join(p.prelast_names + p.last_names))) for p in people]
    authors = " and ".join(names) if len(names) < 3 else f"{names[0]} et al."
    text, doi = form.format(authors, entry.fields["year"]), entry.fields.get("doi")
    address = f"https://doi.org/{doi}" if doi else entry.fields.get("url")
    return f"[{text}](<{address}>)" if address else text


def plain(notebook: Any, in_book: bool) -> Any:
    """A chapter keeps its equations' numbers in the book; any other notebook counts from 1."""
    copy, glued = deepcopy(notebook), _glued(notebook)
    numbers = book_equations() | ({} if in_book else _equation_numbers(notebook, ""))

    def equation(match: re.Match[str]) -> str:
        return f"$${match[1]} \\tag{{{numbers[match[2]]}}}\n$$" if match[2] else match[0]

    def role(match: re.Match[str]) -> str:
        keys = [key.strip() for key in match[2].split(",")]
        match match[1]:
            case "glue" | "glue:text" if match[2] in glued:
                return f'<span title="glued: {match[2]}">{glued[match[2]]}</span>'
            case "eq" if match[2] in numbers:
                return f"({numbers[match[2]]})"
            case "cite:t":
                return ", ".join(_citation(key, "{} ({})") for key in keys)
            case "cite" | "cite:p":
                return f"({'; '.join(_citation(key, '{}, {}') for key in keys)})"
            case "func" | "class" | "py:func" | "py:class":
                return f"`{match[2]}`"
        return match[0]

    def quotation(match: re.Match[str]) -> str:
        lines = [f"**{match[3] or match[2].capitalize()}**", "", *match[4].strip().splitlines()]
        return "\n".join(f"> {line}".rstrip() for line in lines)

    for cell in _prose(copy):
        text = LINK_TO_MANUAL.sub(r"\1", TARGET.sub("", cell.source))
        cell.source = DIRECTIVE.sub(quotation, ROLE.sub(role, EQUATION.sub(equation, text)))
    for cell in copy.cells:
        _fold(cell)
    return copy


def _fold(cell: Any) -> None:
    """Ask JupyterLab to fold what the book's page folds."""
    tags = cell.metadata.get("tags", ())
    if "hide-input" in tags or "hide-cell" in tags:
        cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": "hide-cell" in tags}


def glue_again(notebook: Any) -> None:
    """When a copy is run, its prose must show the new values."""
    for cell in _prose(notebook):
        cell.source = WRITTEN_OUT.sub(r"{glue:text}`\1`", cell.source)


def write_copies(chapters: Sequence[Path], folder: Path) -> None:
    for path in chapters:
        (folder / path.name).write_bytes(as_bytes(plain(nbformat.read(path, 4), in_book=True)))


def copy_chapters(out: Path) -> None:
    with replacing(out, [path.name for path in chapter_paths()]) as draft:
        write_copies(chapter_paths(), draft)
