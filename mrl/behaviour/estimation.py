"""Maximum likelihood: each model's best parameters for each subject."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from mrl.behaviour.likelihood import Likelihood, Sequences
from mrl.behaviour.models.model import Model
from mrl.experiments.limits import cores
from mrl.experiments.quantities import InputError
from mrl.experiments.streams import stream

OPENING = 500  # trials, which are enough to tell where in a long sequence's likelihood to look
SAME_PEAK, ROUGH, FINE = 0.1, 0.01, 1e-6  # tolerances, in log-likelihood
MOST_ROUNDS, CLOUD = 10, 12  # of the search; the points in each of its starts


class Maximum(NamedTuple):
    point: np.ndarray
    log_likelihood: np.ndarray
    converged: np.ndarray


def in_threads(function: Callable[[Model], Any], models: Iterable[Model]) -> dict[Model, Any]:
    with ThreadPoolExecutor(cores()) as threads:
        return dict(threads.map(lambda model: (model, function(model)), dict.fromkeys(models)))


def from_logits(model: Model, logits: np.ndarray) -> np.ndarray:
    low, high = model.bounds
    return low + (high - low) * expit(logits)


def to_logits(model: Model, points: np.ndarray) -> np.ndarray:
    low, high = model.bounds
    return logit((points - low) / (high - low))


def wide_prior(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Each logit's mean and deviation before any data. An effect of either sign centres on none."""
    low, high = model.bounds
    centre = np.where((low < 0) & (high > 0), 0, model.typical.mean(axis=0))
    return to_logits(model, centre), np.minimum(2 * np.ptp(to_logits(model, model.typical), 0), 2)


def bic(model: Model, fit: Maximum, data: Sequences) -> np.ndarray:
    return len(model.parameters) * np.log(data.free_choices) - 2 * fit.log_likelihood


def maximise(
    models: Sequence[Model], data: Sequences, seed: int, done: Callable[[], object] = lambda: None
) -> dict[Model, Maximum]:
    """Simpler models go first and give starts, so that no model loses to one that it contains."""
    fits: dict[Model, Maximum] = {}

    def fit(model: Model) -> Maximum:
        simpler = [other for other in fits if set(other.parameters) < set(model.parameters)]
        nested = [_embedded(fits[other].point, other, model) for other in simpler]
        peaks, confirmed = _search(model, data.beginnings(OPENING), seed)
        likelihood, starts = Likelihood(model, data), np.hstack([peaks, *nested])
        found = climb(likelihood, _best(starts, likelihood(starts), 6), ROUGH, 40)
        found = climb(likelihood, _best(found.point, found.log_likelihood, 1), FINE, 400)
        point, height, converged = (part[:, 0] for part in found)
        if not np.isfinite(height).all():
            raise InputError(
                f"The model {model.name!r} gives some choices no probability, whatever its "
                "parameters. An empty cell of an --extra column is NaN, which it must allow for."
            )
        done()
        return Maximum(point, height, converged & confirmed)

    for size in sorted({len(model.parameters) for model in models}):
        fits |= in_threads(fit, [model for model in models if len(model.parameters) == size])
    return {model: fits[model] for model in models}


def _search(model: Model, data: Sequences, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's best few peaks, and whether many fresh starts have reached the highest.

    Until they have, each round tries more starts: half fresh, and half around the best peaks.
    """
    size, random, (centre, spread) = (
        len(model.parameters),
        stream(seed, "starts"),
        wide_prior(model),
    )
    fresh = size + 2
    points = np.zeros((len(data), MOST_ROUNDS, 2 * fresh, size))
    heights, active = np.full(points.shape[:3], -np.inf), np.arange(len(data))
    for number in range(MOST_ROUNDS):
        clouds = np.tile(random.normal(0, spread, (2 * fresh, CLOUD, size)), (len(active), 1, 1, 1))
        clouds[:, :fresh:2] += centre
        if number:
            peaks = to_logits(model, _peaks(points[active], heights[active], fresh)).clip(-4, 4)
            clouds[:, fresh:] *= random.uniform(0.15, 1, (fresh, 1, 1))
            clouds[:, fresh:] += peaks[:, :, None]
        likelihood = Likelihood(
            model, replace(data, first=data.first[active], length=data.length[active])
        )
        found = climb(likelihood, _evolved(likelihood, clouds, size + number, random), ROUGH, 30)
        points[active, number], heights[active, number] = found.point, found.log_likelihood
        at_top = heights >= heights.max(axis=(1, 2), keepdims=True) - SAME_PEAK
        confirmations = at_top[..., :fresh].sum(axis=(1, 2)) + at_top[:, 0, fresh:].sum(axis=1)
        if not len(active := np.flatnonzero(confirmations < 3 * size)):
            break
    return _peaks(points, heights, 4), confirmations >= 3 * size


def _evolved(likelihood: Likelihood, clouds: Any, generations: int, random: Any) -> np.ndarray:
    """The best point of each cloud after differential evolution, which passes over small peaks.

    The clouds are logits, of shape (subject, cloud, member, parameter).
    """
    heights = likelihood(from_logits(likelihood.model, clouds))
    for _ in range(generations):
        leaders = _best(clouds, heights, CLOUD // 4)[:, :, random.integers(CLOUD // 4, size=CLOUD)]
        one, other = (clouds[:, :, random.permutation(CLOUD)] for _ in range(2))
        moved = clouds + random.uniform(0.2, 0.9, (CLOUD, 1)) * (leaders - clouds + one - other)
        new = likelihood(from_logits(likelihood.model, moved))
        clouds, heights = (
            np.where((new > heights)[..., None], moved, clouds),
            np.maximum(new, heights),
        )
    return from_logits(likelihood.model, _best(clouds, heights, 1)[:, :, 0])


def _peaks(points: np.ndarray, heights: np.ndarray, count: int) -> np.ndarray:
    """Each subject's highest points, preferring those whose heights differ."""
    heights = heights.reshape(len(heights), -1).clip(-1e300)
    points = _best(points.reshape(*heights.shape, points.shape[-1]), heights, heights.shape[1])
    drops = np.diff(np.sort(-heights), prepend=-np.inf)
    return _best(points, 1.0 * (drops > SAME_PEAK), count)


def _best(points: np.ndarray, heights: np.ndarray, count: int) -> np.ndarray:
    order = np.argsort(-heights, axis=-1, kind="stable")
    return np.take_along_axis(points, order[..., :count, None], axis=-2)


def _embedded(points: np.ndarray, other: Model, model: Model) -> np.ndarray:
    given = dict(zip(other.parameters, points.T, strict=True))
    zeros = np.zeros(len(points))
    columns = [given.get(name, zeros + p.neutral) for name, p in model.parameters.items()]
    return np.clip(np.transpose(columns), *model.bounds)[:, None]


def climb(likelihood: Likelihood, starts: np.ndarray, tolerance: float, steps: int) -> Maximum:
    """Starts have shape (subject, start, parameter). Steps are measured in typical ranges."""
    count, each, size = starts.shape
    unit, bounds = np.ptp(likelihood.model.typical, axis=0), likelihood.model.bounds

    def objective(lanes: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, ...]:
        total, gradient, information = likelihood.derivatives(lanes // each, at * unit)
        return total, gradient * unit, information * np.outer(unit, unit)

    found = newton(
        objective, starts.reshape(count * each, size) / unit, bounds / unit, tolerance, steps
    )
    found = found._replace(point=np.clip(found.point * unit, *bounds))
    return Maximum(*(part.reshape(count, each, *part.shape[1:]) for part in found))


def newton(objective: Any, start: np.ndarray, bounds: Any, tolerance: float, steps: int) -> Maximum:
    """A quasi-Newton ascent within a box, for many problems at once; SciPy's takes one at a time.

    ``objective(problems, points)`` gives values, gradients and a positive first guess at the
    curvature, which BFGS then refines. A step that fails is tried again, shorter. A problem has
    converged when a step promises to gain less than the tolerance.
    """
    (low, high), point, active = bounds, start.copy(), np.arange(len(start))
    value, gradient, curvature = _finite(*objective(active, point))
    reach, converged = np.ones(len(start)), np.zeros(len(start), bool)
    for _ in range(steps):
        at, slope = point[active], gradient[active]
        free = ~((at <= low) & (slope <= 0) | (at >= high) & (slope >= 0))
        system = curvature[active] * free[:, None] * free[:, :, None]
        ridge = 1e-4 + 1e-12 * np.abs(np.einsum("pii->p", system))
        system += ridge[:, None, None] * np.eye(len(low))
        step = np.linalg.solve(system, (slope * free)[..., None])[..., 0]
        converged[active] = (slope * step).sum(axis=1) < tolerance
        going = ~converged[active] & (reach[active] > 1e-8)
        active, at, slope, step = active[going], at[going], slope[going], step[going]
        if not len(active):
            break
        share = reach[active] / np.maximum(np.linalg.norm(step, axis=1), 1)
        trial = np.clip(at + share[:, None] * step, low, high)
        new_value, new_slope, _ = _finite(*objective(active, trial))
        better = new_value > value[active]
        moved = active[better]
        curvature[moved] = _bfgs(
            curvature[moved], (trial - at)[better], (slope - new_slope)[better]
        )
        point[moved], value[moved] = trial[better], new_value[better]
        gradient[moved] = new_slope[better]
        reach[active] = np.minimum(reach[active] * np.where(better, 10, 0.25), 1)
    return Maximum(point, value, converged)


def _bfgs(hessian: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """With Powell's damping, to keep the Hessian positive."""
    expected = np.einsum("pij,pj->pi", hessian, step)
    predicted = np.maximum((step * expected).sum(axis=1), 1e-30)
    seen = (step * change).sum(axis=1)
    trust = 0.8 * predicted / np.maximum(predicted - seen, 0.8 * predicted)
    change = expected + trust[:, None] * (change - expected)
    seen = np.maximum((step * change).sum(axis=1), 1e-30)
    gained = change[:, None] * change[:, :, None] / seen[:, None, None]
    lost = expected[:, None] * expected[:, :, None] / predicted[:, None, None]
    return hessian + gained - lost


def _finite(value: np.ndarray, gradient: np.ndarray, curvature: np.ndarray) -> Any:
    """A point at which the derivatives have overflowed is the worst possible."""
    overflowed = ~((np.abs(curvature) < 1e30).all(axis=(1, 2)) & np.isfinite(value))
    value[overflowed], gradient[overflowed], curvature[overflowed] = -np.inf, 0, 0
    return value, gradient, curvature
