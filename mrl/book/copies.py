"""Copies of a notebook that can be read apart from the book.

Only Sphinx can fill in a citation, an equation's number or a glued value, so a copy has each
written out in plain Markdown. A copy run with other parameters loses what they could make false.
"""

import mimetypes
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
import pybtex.database
from nbformat.v4 import new_markdown_cell
from pybtex.richtext import Text

from mrl.book.execution import as_bytes
from mrl.book.files import CHAPTERS, chapter_numbers, chapter_paths
from mrl.book.ownership import replacing
from mrl.book.parameters import parameters, set_parameters

EQUATION = re.compile(r"\$\$((?:(?!\$\$).)+?)\s*\$\$(?: *\(([^)\s]+)\))?", re.DOTALL)
ROLE = re.compile(r"\{([a-z:]+)\}`([^`]+)`")
DIRECTIVE = re.compile(r"(?ms)^(`{3,}|:{3,})\{([\w:-]+)\} *([^\n]*)\n(?::\w[^\n]*\n)*(.*?)^\1$")
TARGET = re.compile(r"(?m)^\([\w-]+\)=\n")
LINK_TO_MANUAL = re.compile(r"\[([^\]]+)\]\((?:[\w./-]+\.md(?:#[\w-]+)?|#[\w.-]+)\)")
WRITTEN_OUT = re.compile(r'<span title="glued: (\w+)">[^<]*</span>')
LINK_TO_PAGE = re.compile(r"\[([^\]]+)\]\([\w./-]+\.(?:ipynb|md)(?:#[\w-]+)?\)")
IMAGE = re.compile(r"(!\[[^\]]*\]\()([^)\s]+)")
ANSWER = re.compile(r"(?m)^:::\{admonition\} Answer\n(?s:.*?)^:::$|^> \*\*Answer\*\*(\n>.*)*")
ABOUT_FINDINGS = (
    " Its figures, tables and verdicts are new. The opening below is what was found before the"
    " change; the other paragraphs that interpret that run, and the answers, are left out."
)


def _prose(notebook: Any) -> list[Any]:
    return [cell for cell in notebook.cells if cell.cell_type == "markdown"]


def _tagged(cell: Any, tag: str) -> bool:
    return tag in cell.metadata.get("tags", ())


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


def write_out(notebook: Any, in_book: bool) -> Any:
    """A copy in plain Markdown. Outside the book, its equations are numbered from 1."""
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
    for cell in copy.cells:  # ask JupyterLab to fold what the book's page folds
        if _tagged(cell, "hide-input") or _tagged(cell, "hide-cell"):
            hidden = {"source_hidden": True, "outputs_hidden": _tagged(cell, "hide-cell")}
            cell.metadata["jupyter"] = hidden
    return copy


def write_copies(chapters: Sequence[Path], folder: Path) -> None:
    for path in chapters:
        (folder / path.name).write_bytes(as_bytes(write_out(nbformat.read(path, 4), in_book=True)))


def copy_chapters(out: Path) -> None:
    with replacing(out, [path.name for path in chapter_paths()]) as draft:
        write_copies(chapter_paths(), draft)


def varied_copy(path: Path, values: Mapping[str, Any]) -> tuple[Any, bool]:
    """A notebook ready to run as a page of its own, and whether any value has been changed."""
    notebook = nbformat.read(path, 4)
    set_parameters(notebook, values)
    changes: dict[str, list[str]] = {}  # each name's first value and its latest, over all runs
    for note in [cell for cell in notebook.cells if _tagged(cell, "changes")]:
        changes |= note.metadata.get("changes", {})
        notebook.cells.remove(note)
    for name, declared in parameters(path).items():
        if name in values and values[name] != declared.default:
            changes[name] = [changes.get(name, [repr(declared.default)])[0], repr(values[name])]
    if not "".join(cell.source for cell in _prose(notebook)).startswith("# "):
        notebook.cells.insert(0, new_markdown_cell(f"# {_escaped(path.stem)}", id="mrl-title"))
    if changes:
        whose = "the book's" if path.resolve().parent == CHAPTERS else "the notebook's"
        _note_changes(notebook, changes, whose)
    for cell in _prose(notebook):
        cell.source = WRITTEN_OUT.sub(r"{glue:text}`\1`", LINK_TO_PAGE.sub(r"\1", cell.source))
    return notebook, bool(changes)


def _escaped(text: object) -> str:
    """Escape whatever Markdown could take for markup."""
    return re.sub(r"([\\`*_\[\]<>&${}#|])", r"\\\1", str(text))


def _note_changes(notebook: Any, changes: Mapping[str, Sequence[str]], whose: str) -> None:
    said = ", ".join(f"{name} {now} ({whose} is {first})" for name, (first, now) in changes.items())
    findings = [cell for cell in _prose(notebook) if _tagged(cell, "finding")]
    note = f"> This page was run with {_escaped(said)}.{ABOUT_FINDINGS if findings else ''}"
    notebook.cells = [cell for cell in notebook.cells if cell not in findings]
    for cell in _prose(notebook):
        cell.source = ANSWER.sub("", cell.source)
    title = _prose(notebook)[0]
    title.source, _, opening = title.source.partition("\n")
    metadata = {"tags": ["changes"], "changes": changes}
    added = [new_markdown_cell(note, id="mrl-changes", metadata=metadata)]
    if opening.strip():
        added.append(new_markdown_cell(opening.strip(), id="mrl-opening"))
    after = notebook.cells.index(title) + 1
    notebook.cells[after:after] = added


def embed_images(cell: Any, folder: Path) -> None:
    """Put pictures that are attached to a cell, or lie beside the notebook, into its text."""

    def embedded(match: re.Match[str]) -> str:
        name = unquote(match[2])
        for kind, data in cell.get("attachments", {}).get(name.partition(":")[2], {}).items():
            return f"{match[1]}data:{kind};base64,{''.join(data.split())}"
        if ":" in name or not (folder / name).is_file():
            return match[0]
        data = b64encode((folder / name).read_bytes()).decode()
        return f"{match[1]}data:{mimetypes.guess_type(name)[0]};base64,{data}"

    cell.source = IMAGE.sub(embedded, cell.source)
    cell.pop("attachments", None)
