"""Everything that a chapter displays. Each output carries the numbers behind it."""

import inspect
import os
import textwrap
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from IPython.display import publish_display_data
from matplotlib.figure import Figure

from mrl.book import clipping, figures, pictures, records, sliders, style
from mrl.book.claims import Claim, badge
from mrl.book.files import VARIED
from mrl.book.records import EXACT, Series, Tolerance
from mrl.experiments.intervals import Estimate, exact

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


def _text(value: Any, spec: str) -> str:
    def one(number: Any) -> str:
        whole = isinstance(number, int | np.integer) or np.asarray(number).dtype.kind == "i"
        written = f"{int(number):,}" if whole else format(float(number), "z" + spec)
        return written.replace("-", "\N{MINUS SIGN}")

    if not isinstance(value, Estimate):
        return one(value)
    interval = "" if value.low == value.high else f" [{one(value.low)}, {one(value.high)}]"
    return one(value.value) + interval


def glue(spec: str = ".2f", tolerance: Tolerance = EXACT, /, **values: Any) -> None:
    """Make numbers, or estimates with their intervals, available to the prose."""
    for name, value in values.items():
        # Quoted, or the renderer would read 0.50 as 0.5, and 1,200 as a pair of numbers.
        data = {GLUE + "text/plain": repr(_text(value, spec))}
        scrapbook = {"name": name, "mime_prefix": GLUE}
        _publish(name, data, {"value": _series(value)}, tolerance, scrapbook=scrapbook)


def _publish_figure(
    html: str, drawing: Figure, alt: str, point: str, detail: str, tolerance: Tolerance
) -> None:
    _publish(f"figure '{alt}'", {"text/html": html}, dict(figures.numbers_in(drawing)), tolerance)
    lead = "" if os.environ.get(VARIED) or not point else f"<strong>{escape(point)}</strong> "
    caption = f'<p class="mrl-caption">{lead}{escape(detail.strip())}</p>'
    publish_display_data({"text/html": caption})


def _finish(drawing: Figure, alt: str, clipped: str) -> str:
    """Refuse a figure that hides data, and return what its caption must add."""
    figures.plain_log_ticks(drawing)
    hidden, blank = clipping.off_axes(drawing)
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
    clipped: str = "",
) -> None:
    """Show a figure. ``point`` holds at the book's parameters, and ``detail`` at any.

    Data off the axes are an error, unless ``clipped``, which ends the caption, explains them.
    """
    note = _finish(drawing, alt, clipped)
    html = pictures.as_image(pictures.as_svg(drawing), alt)
    _publish_figure(html, drawing, alt, point, f"{detail} {note}", tolerance)


def glue_figure(
    name: str, drawing: Figure, alt: str, tolerance: Tolerance = EXACT, *, clipped: str = ""
) -> None:
    """Make a figure available to another page, without showing it here."""
    note = _finish(drawing, alt, clipped)
    image = pictures.as_image(pictures.as_svg(drawing), f"{alt} {note}".strip())
    data, scrapbook = {GLUE + "text/html": image}, {"name": name, "mime_prefix": GLUE}
    _publish(name, data, dict(figures.numbers_in(drawing)), tolerance, scrapbook=scrapbook)


def slider(
    drawing: Figure,
    control: str,
    values: Sequence[Any],
    draw: Callable[[Any], object],
    start: int,
    *,
    alt: str,
    point: str,
    detail: str,
    tolerance: Tolerance = EXACT,
    clipped: str = "",
) -> None:
    """Show a figure to which ``draw(value)`` adds the marks for each position of a slider."""
    sliders.draw_frames(drawing, values, draw)
    figures.legend(drawing)
    note = _finish(drawing, alt, clipped)
    html = sliders.slider_html(drawing, control, values, start, alt)
    _publish_figure(html, drawing, alt, point, f"{detail} {note}", tolerance)


def table(
    title: str,
    rows: Mapping[Any, Mapping[Any, Any]],
    spec: str = ".2f",
    tolerance: Tolerance = EXACT,
) -> None:
    """Show ``rows[row][column]``, each a number, an estimate or text."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    numbers, words = {}, []
    html = (
        "<tr><th></th>" + "".join(f"<th>{escape(style.label(c))}</th>" for c in columns) + "</tr>"
    )
    for name, row in rows.items():
        html += f'<tr><th scope="row">{escape(style.label(name))}</th>'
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
    measured = "" if estimate is None else _text(estimate, spec)
    reasoning = (
        f"{evidence.measure}: {measured}; {evidence.test}." if measured else evidence.measure
    )
    html = (
        f'<div class="mrl-claim" id="claim-{escape(key)}">{badge(verdict)} '
        f"<strong>{escape(evidence.statement)}</strong> ({escape(evidence.source)})"
        f"<p>{escape(reasoning)} {escape(evidence.qualification)}</p></div>"
    )
    entry = {
        "key": key,
        "statement": evidence.statement,
        "source": evidence.source,
        "evidence": f"{evidence.measure}: {measured}." if measured else evidence.measure,
        "qualification": evidence.qualification,
        "kind": evidence.kind.name,
        "verdict": verdict.name,
    }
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
    _confirm(statement, f"to within {within:g}", {"expected": Series(expected.ravel()[:20])})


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
