"""The numbers behind an output, stored with it so that a later run can be checked against them."""

import json
from collections.abc import Container, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import Collection, PathCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mrl.experiments.intervals import Estimate

KEY = "mrl"
ROUNDING = 2e-4  # of the largest number in a series: ample for single precision


class Tolerance(NamedTuple):
    """How far a number may move between processors, beyond rounding."""

    half_widths: float
    relative: float = 0.0


EXACT = Tolerance(0.0)
SAMPLED = Tolerance(0.25)
"""The same random numbers, but rounding now and then tips one choice in one run."""
CHAOTIC = Tolerance(2.0, 0.1)
"""Training a network by TD, which amplifies rounding until two runs part."""


class Series(NamedTuple):
    values: Any
    half_width: Any = 0.0


NOTED: WeakKeyDictionary[Artist, dict[str, Series]] = WeakKeyDictionary()
"""The numbers behind those marks whose outlines do not tell their uncertainty."""


def note_estimate(centre: Artist, extent: Artist, at: Any, estimate: Estimate) -> None:
    width = estimate.half_width
    NOTED[centre] = {"position": Series(at), "value": Series(estimate.value, width)}
    NOTED[extent] = {"half-width": Series(width, width)}


def _numbers(artist: Artist) -> dict[str, Series]:
    if artist in NOTED:
        return NOTED[artist]
    if isinstance(artist, Line2D):
        return {
            "x": Series(artist.get_xdata(orig=False)),
            "y": Series(artist.get_ydata(orig=False)),
        }
    if isinstance(artist, QuadMesh | AxesImage):
        return {"cells": Series(artist.get_array())}
    if isinstance(artist, PathCollection):
        points = np.asarray(artist.get_offsets())
    elif isinstance(artist, Collection):
        points = np.vstack([np.empty((0, 2)), *(path.vertices for path in artist.get_paths())])
    elif isinstance(artist, Patch):
        points = artist.get_patch_transform().transform(artist.get_path().vertices)
    else:
        raise TypeError(f"The numbers behind a {type(artist).__name__} cannot be recorded.")
    return {"x": Series(points[:, 0]), "y": Series(points[:, 1])}


def numbers_in(figure: Figure, skipped: Container[Artist] = ()) -> Iterator[tuple[str, Series]]:
    """Read back every number that a figure shows."""
    plots = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    for panel, axes in enumerate(plots, 1):
        drawn = [*axes.lines, *axes.collections, *axes.patches, *axes.images]
        for order, artist in enumerate((mark for mark in drawn if mark not in skipped), 1):
            name = str(artist.get_label())
            which = f"mark {order}" if name.startswith("_") else f"mark {order} ({name})"
            for part, series in _numbers(artist).items():
                yield f"panel {panel}, {which}, {part}", series


def digest(data: Mapping[str, Any]) -> str:
    return sha256(json.dumps(dict(data), sort_keys=True).encode()).hexdigest()[:12]


def encode(series: Series, tolerance: Tolerance) -> dict[str, str]:
    values = np.ravel(np.asarray(series.values, float))
    sizes = np.abs(np.where(np.isfinite(values), values, 0))
    half_width = np.nan_to_num(np.ravel(series.half_width), posinf=0)
    # A series on a logarithmic scale is held to each number's own size.
    scale = np.minimum(sizes.max(initial=0), 100 * sizes + 1e-3 * sizes.max(initial=0))
    uncertain = tolerance.half_widths * half_width + tolerance.relative * sizes * (half_width > 0)
    margins = ROUNDING * scale + uncertain + 1e-9
    return {
        "values": " ".join(f"{value:.6g}" for value in values),
        "margins": " ".join(f"{margin:.2g}" for margin in margins),
    }


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    """Describe each way in which a new record departs from a stored one."""
    name = old["name"]
    for field in ("name", "words"):
        if old[field] != new[field]:
            yield f"{name}: stored {old[field]!r}, now {new[field]!r}"
    if set(old["numbers"]) != set(new["numbers"]):
        yield f"{name}: stored the series {list(old['numbers'])}, now {list(new['numbers'])}"
        return
    for label, series in old["numbers"].items():
        texts = (series["values"], series["margins"], new["numbers"][label]["values"])
        before, margins, now = (np.array(text.split(), float) for text in texts)
        if len(before) != len(now):
            yield f"{name}, {label}: stored {len(before)} numbers, now {len(now)}"
            continue
        wrong = np.flatnonzero(~np.isclose(now, before, rtol=0, atol=margins, equal_nan=True))
        if len(wrong):
            at = wrong[0]
            yield (
                f"{name}, {label}[{at}]: stored {before[at]:g}, now {now[at]:g}, "
                f"allowed ±{margins[at]:g} ({len(wrong)} of {len(now)} numbers differ)"
            )


def compare_outputs(stored: Sequence[Any], fresh: Sequence[Any]) -> list[str]:
    """Compare the outputs of one cell that carry records."""
    if len(stored) != len(fresh):
        names = [[output["metadata"][KEY]["name"] for output in side] for side in (stored, fresh)]
        return [f"stored the results {names[0]}, now {names[1]}"]
    problems = []
    for old, new in zip(stored, fresh, strict=True):
        record = old["metadata"][KEY]
        if record["digest"] != digest(old["data"]):
            problems.append(f"{record['name']}: the stored output was edited after it was computed")
        problems += differences(record, new["metadata"][KEY])
    return problems
