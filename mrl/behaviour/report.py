"""The report of a fit: one page that needs no other file."""

from collections.abc import Sequence
from html import escape
from io import StringIO

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mrl.behaviour.findings import FEWEST_TO_GENERALISE
from mrl.behaviour.fits import WORKBOOK, Fits
from mrl.behaviour.models import MODELS
from mrl.experiments import intervals

CURVES = {  # what each is called in a sentence, and its axes
    "reward": ("the rewards earned", "trial", "reward, rescaled"),
    "stay": ("how often choices are repeated", "trial", "share of\nrepeated choices"),
    "outcome_effect": (
        "the effect of outcomes",
        "trials since the outcome",
        "extra repeats\nif it was good",
    ),
}
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")
DASHES = ("-", "--", ":", "-.", "--")
SMALL_GAP = 0.05  # between curves; rebuilding the task leaves this much even for the true model
STYLE = """body{font:1rem/1.5 system-ui,sans-serif;max-width:52rem;margin:auto;padding:1rem}
div{overflow-x:auto} table{border-collapse:collapse} svg{max-width:100%;height:auto}
th,td{text-align:left;padding:.2rem .6rem;border-bottom:1px solid #ccc} li{margin:.4rem 0}"""


def page(result: Fits) -> str:
    assert result.models is not None
    read = pd.DataFrame(result.summary.items(), columns=["Item", "As read from your table"])
    alerts = [f"Please check: {text}" for fact, text in result.summary.items() if "check" in fact]
    sections = {
        "Conclusions": _list([*result.conclusions, *alerts])
        + "<p><i>No evidence</i> does not mean no effect: a small study may miss one.</p>",
        "What was read": _table(read),
        "Which model?": _models(result.models),
        "Do the models behave like the subjects?": _behaviour(result),
        "Parameters": _parameters(result),
        "Could this design tell the models apart?": _recovery(result.model_recovery),
        "Files": _list([*(f"{name}.csv" for name in result.tables()), WORKBOOK], link="../"),
    }
    body = "".join(f"<h2>{title}</h2>\n{content}\n" for title, content in sections.items())
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Model fits</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{STYLE}</style><main><h1>Model fits</h1>\n{body}</main></html>\n"
    )


def _list(items: Sequence[str], link: str = "") -> str:
    texts = [f'<a href="{link}{text}">{text}</a>' if link else text for text in map(escape, items)]
    return f"<ul>{''.join(f'<li>{text}</li>' for text in texts)}</ul>"


def _table(table: pd.DataFrame, explanation: str = "") -> str:
    cells = table.to_html(index=False, border=0, na_rep="", float_format="{:z.2f}".format)
    return f'<p>{explanation}</p><div tabindex="0">{cells}</div>'


def _models(models: pd.DataFrame) -> str:
    headings = {
        "model": "Model",
        "behind": "Log evidence behind the leader, per subject",
        "behind_low": "95% interval, from",
        "behind_high": "to",
        "subjects_best": "Subjects fitted best",
    }
    explanation = """A model's <b>evidence</b> is its likelihood averaged over plausible parameters,
    so a needless parameter lowers it. Names that end in <code>habits</code> add stickiness and
    forgetting. The models with a mood are <code>eldar_niv</code> and <code>mood</code>."""
    return _table(models[list(headings)].rename(columns=headings), explanation)


def _figure(curves: pd.DataFrame, names: list[str]) -> str:
    figure, svg = Figure((7, 6.5), layout="constrained"), StringIO()
    for axes, (measure, (_, across, up)) in zip(figure.subplots(3), CURVES.items(), strict=True):
        data = _curve(curves, "data", measure)
        band = data[["low", "high"]].clip(0, 1) if measure == "stay" else data
        axes.fill_between(data.index, band.low, band.high, color="0.5", alpha=0.25, linewidth=0)
        axes.plot(data["mean"], color="black", label="data")
        for name, colour, dashes in zip(names, COLOURS, DASHES, strict=False):
            mean = _curve(curves, name, measure)["mean"]
            axes.plot(mean, color=colour, linestyle=dashes, label=name.replace("$", r"\$"))
        axes.set(xlabel=across, ylabel=up)
    figure.legend(handles=list(axes.lines), loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format")))
    drawing = svg.getvalue().partition("<svg")[2]
    return f'<svg role="img" aria-label="Curves of the data and of the leading models"{drawing}'


def _curve(curves: pd.DataFrame, source: str, measure: str) -> pd.DataFrame:
    curve = curves[(curves.source == source) & (curves.measure == measure)].set_index("at")
    _, low, high = intervals.from_moments(curve["mean"], curve["std"], curve["count"].to_numpy())
    return curve.assign(low=low, high=high)


def resemblance(curves: pd.DataFrame, name: str) -> str:
    """A model misses a curve if over a fifth of its points lie clearly off the data."""
    misses = []
    for measure, (words, *_) in CURVES.items():
        data = _curve(curves, "data", measure)
        gap = _curve(curves, name, measure)["mean"].reindex(data.index) - data["mean"]
        off = gap.abs() > np.maximum(data.high - data["mean"], SMALL_GAP)
        if off.mean() > 0.2:
            misses.append(
                f"{words} (at {off.sum()} of {len(off)} points, by {gap[off].abs().mean():.2f})"
            )
    if misses:
        return f"No for {name}: it departs from them in {' and '.join(misses)}."
    return f"Yes for {name}: it stays close to all three of their curves."


def _behaviour(result: Fits) -> str:
    curves, models = result.simulations, result.models
    assert curves is not None and models is not None
    played = list(models.model[models.model.isin(curves.source)])
    names = played[:3] + [name for name in played[3:] if name not in MODELS][:2]
    answers = [resemblance(curves, name) for name in names]
    if result.fits.subject.nunique() < FEWEST_TO_GENERALISE:
        answers = ["There are too few subjects to judge, since one person's curves are noisy."]
    if unplayed := sorted(set(result.fits.model) - set(played)):
        answers.append(
            f"Not simulated, since --extra records only what happened: {', '.join(unplayed)}."
        )
    return f"""{_list(answers)}<p>Each fitted model plays the whole task by itself. Where it chooses
    what the subject did not, it is paid as the subject was on a nearby choice of that option. A
    point is off if it lies outside the data's 95% band, and over {SMALL_GAP} from their mean.</p>
    {_figure(curves, names)}"""


def _parameters(result: Fits) -> str:
    if result.parameters is None:
        return "<p>None are given, because no model came through the tests above.</p>"
    table, recovered = result.parameters, result.parameter_recovery
    name, shown = table.model[0], table[["parameter", "group", "centre", "low", "high"]]
    shown = shown.set_axis(["Parameter", "Group", "Centre", "95% interval, from", "to"], axis=1)
    if recovered is not None:
        pairs = recovered[recovered.model == name].groupby("parameter")
        agreement = {key: own.truth.corr(own.estimate, "spearman") for key, own in pairs}
        shown["Recovery"] = table.parameter.map(agreement)
    explanation = f"""These belong to <b>{escape(name)}</b>, the best model that has not lost. The
    <b>centre</b> is the population's median, and is blank if the choices say little about it.
    <b>Recovery</b> is the rank correlation of true with estimated values in simulation; below 0.5,
    do not rely on one subject's value."""
    return _table(shown, explanation)


def _recovery(winners: pd.DataFrame | None) -> str:
    if winners is None:
        return "<p>No participants were simulated.</p>"
    rows = []
    for name, own in winners.groupby("true_model", sort=False):
        others = own.best_model[own.best_model != name]
        rows.append((name, f"{len(own) - len(others)} of {len(own)}", ", ".join(others.mode())))
    explanation = f"""Typical participants of each model were simulated on your task, with
    {winners.n_trials.mean():.0f} choices each. This counts those for whom the true model has the
    most evidence. It is about one person at a time, so is not the power of the tests above."""
    return _table(
        pd.DataFrame(rows, columns=["True model", "Found", "Most often taken for"]), explanation
    )
