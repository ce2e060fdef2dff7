"""The commands that make and show stored results."""

from pathlib import Path
from typing import Any

import click

from mrl.cli.paths import EXISTING_FILE, FOLDER


@click.command()
@click.argument("spec", type=EXISTING_FILE)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A NetCDF file.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
@click.option("--overwrite", is_flag=True, help="Replace a file that holds something else.")
def sweep(spec: Path, out: Path, **options: Any) -> None:
    """Run the grid in a YAML file. Run it again to resume."""
    from mrl.experiments import sweeps

    sweeps.sweep(spec, out, **options)
    click.echo(out)


@click.command()
@click.argument("result", type=EXISTING_FILE)
@click.option("--out", type=FOLDER, help="Gets table.csv and curves.png.")
def show(result: Path, out: Path | None) -> None:
    """Show a stored result's best settings, with intervals."""
    from mrl.book.ownership import replacing
    from mrl.experiments.storage import load
    from mrl.experiments.summary import Comparison

    comparison = Comparison.of(load(result))
    if out is not None:
        with replacing(out, ["table.csv", "curves.png"], inputs=[result]) as draft:
            # A label that a spreadsheet would run as a formula gets an apostrophe in front.
            table = comparison.table.rename(lambda name: "'" * (name[:1] in "=+-@") + name)
            table.to_csv(draft / "table.csv", lineterminator="\n")
            if "step" in comparison.result.dims:
                comparison.plot().savefig(draft / "curves.png", dpi=200)
    click.echo(str(comparison))
