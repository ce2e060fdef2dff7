"""Everything that a chapter draws and displays. Each output carries the numbers behind it.

A chapter imports only ``mrl`` and this module, so the other tools that it needs are offered here.
"""

import inspect
import os
import re
import textwrap
from collections.abc import Callable, Container, Mapping, Sequence
from html import escape
from itertools import product
from typing import Any

import numpy as np
from IPython.display import publish_display_data
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from mrl.book import pictures, records
from mrl.book.claims import Claim, Effect, Within
from mrl.book.figures import (
    band,
    bands,
    colour,
    dots,
    heatmap,
    label,
    label_curves,
    legend,
    line,
    panels,
    ratio_of,
    regret_band,
    trail,
)
from mrl.book.files import DATA, VARIED
from mrl.book.pictures import NEUTRAL
from mrl.book.records import CHAOTIC, EXACT, SAMPLED, Series, Tolerance
from mrl.book.stored import rerun, stored, unstacked
from mrl.experiments import intervals
from mrl.experiments.intervals import Estimate, exact
from mrl.experiments.quantities import *  # noqa: F403 (the types of parameters, such as Momentum)

GLUE = "application/papermill.record/"


def _publish(
    name: str,
    data: dict[str, str],
    numbers: Mapping[str, Series],
    tolerance: Tolerance,
    words: object = "",
    **metadata: Any,
) -> None:
    record = {
        "name": name,
        "words": words,
        "numbers": {label: records.encode(series, tolerance) for label, series in numbers.items()},
        "digest": records.digest(data),
    }
    publish_display_data(data, {records.KEY: record, **metadata})


def _series(value: Any) -> Series:
    estimate = value if isinstance(value, Estimate) else exact(value)
    return Series(estimate, np.broadcast_to(estimate.half_width, np.shape(estimate)))


def _number(number: Any, spec: str) -> str:
    whole = np.asarray(number).dtype.kind in "iu"
    written = f"{int(number):,}" if whole else format(float(number), "z" + spec)
    return written.replace("-", "\N{MINUS SIGN}")


def _text(value: Any, spec: str) -> str:
    """A number, or an estimate with up to two more digits if its interval's ends need them."""
    if not isinstance(value, Estimate):
        return _number(value, spec)
    digits = re.search(r"(?<=\.)\d+", spec)
    finer = [spec.replace(digits[0], str(int(digits[0]) + n)) for n in (1, 2)] if digits else []
    for each in (spec, *finer):
        centre, low, high = (_number(number, each) for number in value)
        if low != high:
            return f"{centre} [{low}, {high}]"
    return _number(value.value, spec)


def glue(spec: str = ".2f", tolerance: Tolerance = EXACT, /, **values: Any) -> None:
    """Make numbers, or estimates with their intervals, available to the prose."""
    for name, value in values.items():
        # Quoted, or the renderer would read 0.50 as 0.5, and 1,200 as a pair of numbers.
        data = {GLUE + "text/plain": repr(_text(value, spec))}
        scrapbook = {"name": name, "mime_prefix": GLUE}
        _publish(name, data, {"value": _series(value)}, tolerance, scrapbook=scrapbook)


def _note_on_clipping(drawing: Figure, alt: str, clipped: str) -> str:
    """Refuse a figure that hides data, and return what its caption must add."""
    hidden, blank = pictures.off_axes(drawing)
    if os.environ.get(VARIED):  # the limits were chosen for other parameters
        return "With these parameters, some data lie off the axes." if hidden else ""
    if blank or (hidden and not clipped):
        advice = "Widen the limits" + ("" if blank else ", or say why in clipped='...'")
        raise AssertionError(f"Figure '{alt}' has data off its axes: {hidden[0]}. {advice}.")
    return clipped


def figure(
    drawing: Figure,
    alt: str,
    point: str,
    detail: str,
    tolerance: Tolerance = EXACT,
    *,
    draw: Callable[..., object] | None = None,
    sliders: Mapping[str, Sequence[Any]] | None = None,
    start: Mapping[str, Any] | None = None,
    play: str | None = None,
    clock: Sequence[Any] | None = None,
    stack: bool = True,
    clipped: str = "",
    glue: str | None = None,
) -> None:
    """Show a figure, which the reader may be able to drag or play.

    Args:
        point: The caption's first sentence, which holds at the book's parameters.
        detail: The rest of the caption, which holds at any.
        draw: Given a value of each slider, adds that frame's marks to the figure's axes.
        sliders: The values of each slider, by its name.
        start: The values at which sliders open and print; otherwise their last.
        play: The slider that a button plays. A new name adds one, along which trails grow.
        clock: That new slider's value at each point of the trails; otherwise 0, 1, 2...
        stack: Whether to put the panels in one column on a phone.
        clipped: Why data lie off the axes. Without a reason, that is an error.
        glue: A name by which another page can show the figure too.
    """
    sliders = {name: list(values) for name, values in (sliders or {}).items()}
    opening = {name: values[-1] for name, values in sliders.items()} | dict(start or {})
    places = [sliders[name].index(value) for name, value in opening.items()]
    unrecorded = _draw_frames(drawing, draw, sliders, opening) if draw else ()
    if draw:
        legend(drawing)
    note = _note_on_clipping(drawing, alt, clipped)
    numbers = dict(records.numbers_in(drawing, unrecorded))
    both = pictures.layouts(drawing, stack)
    if sliders or play:
        clock = range(pictures.longest_trail(drawing)) if clock is None else clock
        html = pictures.player(both, alt, sliders, places, play, clock)
    else:
        html = pictures.picture(both, alt)
    glued = {"scrapbook": {"name": glue, "mime_prefix": ""}} if glue else {}
    _publish(f"figure '{alt}'", {"text/html": html}, numbers, tolerance, **glued)
    lead = "" if os.environ.get(VARIED) or not point else f"<strong>{escape(point)}</strong> "
    caption = escape(f"{detail} {note}".strip())
    publish_display_data({"text/html": f'<p class="mrl-caption">{lead}{caption}</p>'})


def _draw_frames(
    drawing: Figure,
    draw: Callable[..., object],
    sliders: Mapping[str, Sequence[Any]],
    opening: Mapping[str, Any],
) -> Container[Artist]:
    """Return the marks that go unrecorded: all but the first, last and opening frames'."""

    def marks() -> set[Artist]:
        return {artist for axes in drawing.axes for artist in axes.get_children()}

    frames, unrecorded = list(product(*sliders.values())), set()
    for frame, values in enumerate(frames):
        before = marks()
        draw(*values)
        for artist in marks() - before:
            pictures.put_in_frame(artist, frame)
            if values not in (frames[0], frames[-1], tuple(opening.values())):
                unrecorded.add(artist)
    return unrecorded


def table(
    title: str,
    rows: Mapping[Any, Mapping[Any, Any]],
    spec: str = ".2f",
    tolerance: Tolerance = EXACT,
) -> None:
    """Show ``rows[row][column]``, each a number, an estimate or text."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    numbers, words = {}, []
    html = "<tr><th></th>" + "".join(f"<th>{escape(label(c))}</th>" for c in columns) + "</tr>"
    for name, row in rows.items():
        html += f'<tr><th scope="row">{escape(label(name))}</th>'
        for column in columns:
            cell = row.get(column, "")
            if isinstance(cell, str):
                words.append(cell)
            else:
                numbers[f"{name}, {column}"] = _series(cell)
                cell = _text(cell, spec).replace(
                    ", ", ",\N{NO-BREAK SPACE}"
                )  # keeps an interval whole
            html += f"<td>{escape(cell)}</td>"
        html += "</tr>"
    html = (
        f'<p class="mrl-caption">{escape(title)}</p>'
        f'<div class="mrl-table"><table>{html}</table></div>'
    )
    _publish(f"table '{title}'", {"text/html": html}, numbers, tolerance, " | ".join(words))


def columns(
    title: str,
    names: Any,
    values: Mapping[str, Any],
    spec: str = ".2f",
    tolerance: Tolerance = EXACT,
) -> None:
    """Show a table by its columns: each is an estimate or an array, with an entry for each name."""

    def entry(column: Any, place: int) -> Any:
        return column.at(place) if isinstance(column, Estimate) else np.asarray(column)[place]

    rows = {
        name: {heading: entry(column, place) for heading, column in values.items()}
        for place, name in enumerate(np.asarray(names).tolist())
    }
    table(title, rows, spec, tolerance)


def comparison(
    title: str,
    found: Any,
    measures: Sequence[str],
    spec: str = ".2f",
    tolerance: Tolerance = EXACT,
    more: Mapping[str, Any] | None = None,
) -> None:
    """Show some columns of a :class:`mrl.Comparison`, after each step size and momentum."""
    frame, values = found.table, {}
    for name, symbol in (("step_size", "α"), ("momentum", "β")):
        if name in found.result.coords:
            values[symbol] = [f"{x:g}".replace("nan", "") for x in found.result[name].values]
    for name in measures:
        ends = [name, f"{name}_low", f"{name}_high"]
        column = Estimate(*frame[ends].values.T) if ends[1] in frame else frame[name].values
        values[name.replace("_", " ")] = column  # type: ignore[assignment]
    columns(title, frame.index, {**values, **(more or {})}, spec, tolerance)


def claim(key: str, evidence: Claim, spec: str = ".2f", tolerance: Tolerance = EXACT) -> None:
    """Show a claim with its verdict, and enter it on the scorecard."""
    estimate, verdict = evidence.estimate, evidence.verdict
    finding = evidence.finding.replace("{}", "" if estimate is None else _text(estimate, spec))
    html = (
        f'<div class="mrl-claim" id="claim-{escape(key)}">'
        f'<span class="mrl-verdict mrl-{verdict.name.lower()}">{verdict}</span> '
        f"<strong>{escape(evidence.statement)}</strong> {escape(finding)}"
        f"<small>{escape(evidence.small_print)}</small></div>"
    )
    entry = {"key": key, "kind": evidence.kind, "verdict": str(verdict)}
    numbers = {} if estimate is None else {"estimate": _series(estimate)}
    words = f"{evidence.statement} {evidence.kind}: {verdict}"
    _publish(f"claim '{key}'", {"text/html": html}, numbers, tolerance, words, claim=entry)


def _confirm(statement: str, how: str, numbers: Mapping[str, Series]) -> None:
    html = f'<p class="mrl-check">✓ {escape(statement)} <span>({how})</span></p>'
    _publish(f"check '{statement}'", {"text/html": html}, numbers, EXACT)


def check(statement: str, computed: Any, expected: Any, within: float = 1e-9) -> None:
    """Stop the chapter unless two arrays agree, relative to the largest expected number."""
    computed, expected = np.asarray(computed, float), np.asarray(expected, float)
    scale = np.abs(expected).max() or 1
    np.testing.assert_allclose(computed, expected, 0, within * scale, False, statement)
    margin = re.sub(r"^1e-0?(\d+)", r"10<sup>&minus;\1</sup>", f"{within:g}")
    _confirm(statement, f"to within {margin}", {"expected": Series(expected.ravel()[:20])})


def identity(statement: str, left: Any, right: Any) -> None:
    """Stop the chapter unless SymPy finds two expressions equal."""
    import sympy

    if (difference := sympy.simplify(left - right)) != 0:
        raise AssertionError(f"{statement}: the two sides differ by {difference}")
    _confirm(statement, "by SymPy", {})


def source(*functions: Any) -> None:
    """Show code from the package itself, so that the page cannot fall out of step with it."""
    code = "\n".join(textwrap.dedent(inspect.getsource(function)) for function in functions)
    publish_display_data({"text/markdown": f"```python\n{code}```"})
