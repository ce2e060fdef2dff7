"""Render the book, or one notebook, to HTML or PDF. Old pages stay until new ones are whole."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mrl.book import copies
from mrl.book.execution import as_bytes, execute, folder_for_sockets, refresh, run_program
from mrl.book.files import CHAPTERS, ROOT, chapter_names
from mrl.book.ownership import replacing
from mrl.experiments.quantities import InputError

# With -P, a file in the current folder cannot stand in for a module.
JUPYTER_BOOK = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


@contextmanager
def _sources() -> Iterator[Path]:
    """A scratch folder that holds what every rendering needs."""
    with TemporaryDirectory(prefix="mrl-") as scratch:
        source = Path(scratch).resolve()
        (source / "chapters").mkdir()
        for name in ("_config.yml", "chapters/references.bib", "chapters/bibliography.md"):
            shutil.copyfile(ROOT / name, source / name)
        yield source


def _render(source: Path, pages: Path, builder: str, *options: str) -> None:
    command = [*JUPYTER_BOOK, "build", str(source), "-q", "--builder", builder, *options]
    status, messages = run_program(command, PYTHONUTF8="1", NO_COLOR="1", TMPDIR=str(source))
    messages = messages.replace(f"{source}/", "")
    if status:
        raise InputError(f"Rendering failed:\n{messages.partition('Traceback')[0] or messages}")
    sys.stderr.write(messages)
    shutil.move(source / "_build" / builder, pages)


def render_book(out: Path, rerun: bool = True, builder: str = "html") -> Path:
    """Render every page, from new runs or from the stored outputs."""
    with replacing(out, [builder]) as draft, _sources() as source:
        for name in ("index.md", "_toc.yml"):
            shutil.copyfile(ROOT / name, source / name)
        for path in CHAPTERS.rglob("*"):  # one by one, since an installed folder may be read-only
            if path.is_file():
                (source / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, source / path.relative_to(ROOT))
        chapters = [source / "chapters" / f"{name}.ipynb" for name in chapter_names()]
        if rerun:
            refresh(chapters)
        _render(source, draft / builder, builder, "-W", "-n", "--keep-going")
        if builder == "html":
            copies.write_copies(chapters, draft / "html/_sources/chapters")  # for download
    return out / builder / "index.html"


def run_notebook(path: Path, values: Mapping[str, Any], out: Path, progress: bool = True) -> Path:
    """Leave ``out/<name>.ipynb`` and ``out/<name>/index.html``, and return the second."""
    with replacing(out, [path.name, path.stem], inputs=[path]) as draft:
        write_notebook(path, values, draft, path.parent, progress)
    return out / path.stem / "index.html"


def write_notebook(
    path: Path, values: Mapping[str, Any], draft: Path, folder: Path, progress: bool = False
) -> None:
    """Run a notebook in ``folder``, and write ``<name>.ipynb`` and ``<name>/`` into ``draft``."""
    notebook, varied = copies.varied_copy(path, values)
    execute({path: notebook}, folder, lambda _, done: notebook.update(done), varied, progress)
    for cell in (cell for cell in notebook.cells if cell.cell_type == "markdown"):
        copies.embed_images(cell, path.parent)  # only now, since the run may have made them
    with _sources() as source:
        (source / "index.ipynb").write_bytes(as_bytes(notebook))
        cites = any("{cite" in cell.source for cell in notebook.cells)
        pages = {"chapters": [{"file": "chapters/bibliography"}]} if cites else {}
        (source / "_toc.yml").write_text(json.dumps({"format": "jb-book", "root": "index"} | pages))
        _render(source, draft / path.stem, "html")
    for copy in (draft / path.name, draft / path.stem / "_sources/index.ipynb"):
        copy.write_bytes(as_bytes(copies.write_out(notebook, in_book=False)))


def find_browser() -> str | None:
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def print_book(out: Path) -> Path:
    """Print the book from its stored outputs, with Chromium."""
    browser = find_browser()
    if browser is None:
        raise InputError(f"A PDF needs one of these on PATH: {', '.join(BROWSERS)}.")
    with replacing(out, ["book.pdf"]) as draft, folder_for_sockets() as private:
        page = render_book(draft, rerun=False, builder="singlehtml").resolve()
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        command = [browser, "--headless", "--disable-gpu", *OFFLINE, *["--no-sandbox"] * as_root]
        command += [f"--user-data-dir={private}/profile", "--virtual-time-budget=30000"]
        command += ["--no-pdf-header-footer", "--generate-pdf-document-outline"]
        command += [f"--print-to-pdf={private}/book.pdf", page.as_uri()]
        status, messages = run_program(command, TMPDIR=private)
        if status or not Path(private, "book.pdf").exists():
            raise OSError(f"{browser} could not print the book:\n{messages}")
        shutil.move(Path(private, "book.pdf"), draft)
    return out / "book.pdf"
