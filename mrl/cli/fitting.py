"""The command that fits models to a table of trials."""

import os
from pathlib import Path
from typing import Any

import click

from mrl.cli.paths import EXISTING_FILE, FOLDER

# Has XLA compile a loop over trials as one function, which is up to twice as quick. It holds for a
# whole process, so only the command sets it.
WHOLE_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option("--subject", metavar="COL", help="Who chose; by default, from the file's name.")
@click.option("--choice", metavar="COL", required=True, help="The option chosen.")
@click.option("--reward", metavar="COL", required=True, help="What it paid, or a sum: gain+loss.")
@click.option("--state", metavar="COL", help="Which of several interleaved problems was shown.")
@click.option("--options", metavar="COL,COL...", help="What was on offer, if that changes.")
@click.option("--extra", metavar="COL,COL...", help="More columns, for your own model to read.")
@click.option("--session", metavar="COL", help="Learning restarts where this changes.")
@click.option("--trial", metavar="COL", help="Orders the rows, if the file does not.")
@click.option("--group", metavar="COL", help="Groups of subjects, to be compared.")
@click.option("--rating", metavar="COL", help="A mood rating, made after the outcome.")
@click.option("--rating-where", metavar="COL=VALUE", help="Use only these rows' ratings.")
@click.option(
    "--rating-repeats",
    type=click.Choice(["first", "last", "keep"]),
    help="If a rating is copied onto a run of rows, the row on which it was given.",
)
@click.option("--where", metavar="COL=VALUE", multiple=True, help="Only these rows are trials.")
@click.option(
    "--missing", metavar="VALUE", multiple=True, help="A code for a missed choice or rating."
)
@click.option("--first-value", type=float, metavar="X", help="What an untried option is worth.")
@click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is in doubt."
)
@click.option("--encoding", default="utf-8", help="The text encoding, if not UTF-8.")
@click.option("--sheet", help="The sheet of a workbook that has several.")
@click.option("--models", metavar="NAME,...", help="Names or file.py:name; by default, all ours.")
@click.option(
    "--recover",
    type=click.IntRange(0, 100_000),
    metavar="N",
    help="Participants to simulate from each model; 0 for none.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Selects the random numbers."
)
@click.option("--out", type=FOLDER, required=True, help="Gets the tables and the report.")
def fit(
    files: tuple[Path, ...],
    out: Path,
    models: str | None,
    recover: int | None,
    seed: int,
    **layout: Any,
) -> None:
    """Fit learning models to CSV, TSV or Excel tables of trials."""
    os.environ["XLA_FLAGS"] = f"{WHOLE_LOOPS} {os.environ.get('XLA_FLAGS', '')}"
    from mrl.behaviour import fits, fitting, report
    from mrl.behaviour.models import look_up
    from mrl.behaviour.trials import Layout, read_trials
    from mrl.book.ownership import replacing

    trials, chosen = read_trials(files, Layout(**layout)), look_up(models)
    with replacing(out, [*fits.FILES, "report"], inputs=files) as draft:
        click.echo("\n".join(f"{fact}: {text}" for fact, text in trials.summary.items()))
        result = fitting.fit_trials(trials, chosen, True, recover, progress=True, seed=seed)
        click.echo("\n".join(["", *result.conclusions, ""]))
        fits.write_fits(result, draft)
        (draft / "report").mkdir()
        (draft / "report/index.html").write_text(report.page(result), encoding="utf-8")
    click.echo(out / "report/index.html")
