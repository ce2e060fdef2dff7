"""The commands that run and render notebooks."""

from pathlib import Path

import click

from mrl.book import files, parameters
from mrl.cli.paths import FOLDER
from mrl.experiments.quantities import InputError


@click.command()
@click.option("--out", type=FOLDER, default="_build", show_default=True, help="Gets html/.")
def reproduce(out: Path) -> None:
    """Re-execute every chapter and render the book."""
    from mrl.book.rendering import render_book

    click.echo(render_book(out))


@click.command()
@click.argument("chapter", required=False, metavar="[CHAPTER | FILE.ipynb]")
@click.option("-p", "typed", nargs=2, multiple=True, metavar="NAME VALUE", help="Set a parameter.")
@click.option("--out", type=FOLDER, help="Gets NAME.ipynb and NAME/index.html.")
@click.option("--list", "listing", is_flag=True, help="List chapters and parameters instead.")
def run(chapter: str | None, typed: list[tuple[str, str]], out: Path | None, listing: bool) -> None:
    """Run a chapter, or a notebook of your own, with other parameters."""
    if listing or chapter is None:
        for path in [files.find_notebook(chapter)] if chapter else files.chapter_paths():
            click.echo(path.stem)
            for name, parameter in parameters.parameters(path).items():
                click.echo(f"  {f'{name} = {parameter.default!r}':<26}{parameter.meaning}")
        return
    path = files.find_notebook(chapter)
    values = parameters.checked_parameters(path, typed)
    if out is None:
        raise click.UsageError("Missing option '--out'.")
    from mrl.book.rendering import run_notebook

    click.echo(run_notebook(path, values, out))


@click.command()
@click.argument("names", nargs=-1, metavar="[CHAPTER]...")
def refresh(names: list[str]) -> None:
    """Re-execute chapters in a checkout, and store their outputs."""
    if files.INSTALLED:
        raise InputError(f"Refreshing needs a checkout; it would write into {files.CHAPTERS}.")
    paths = [files.find_chapter(name) for name in names or files.chapter_names()]
    from mrl.book import execution

    click.echo(f"Changed: {', '.join(path.stem for path in execution.refresh(paths)) or 'nothing'}")


@click.command()
@click.option("--out", type=FOLDER, default="_build", show_default=True, help="Gets book.pdf.")
def pdf(out: Path) -> None:
    """Print the book, from its stored outputs, with Chromium."""
    from mrl.book.rendering import print_book

    click.echo(print_book(out))


@click.command()
@click.option("--out", type=FOLDER, default="notebooks", show_default=True, help="Gets the copies.")
def notebooks(out: Path) -> None:
    """Copy the chapters, to read and change in JupyterLab."""
    from mrl.book.copies import copy_chapters

    copy_chapters(out)
    click.echo(out)
