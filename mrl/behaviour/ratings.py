"""Explain mood ratings by leaky averages of signals, beyond their own trend and autocorrelation.

rating = quadratic trend + weights @ leaky averages + autoregressive noise
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from mrl.actor_critic.rules import next_mood

DECAYS = np.linspace(0, 0.96, 25)
INERTIAS = np.array([-0.3, -0.15, 0, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 0.97])
FEWEST_RATINGS = 8
SHIFTS, SWAP_AMONG, FEWEST_TO_SWAP, PERMUTATIONS = 100, 20, 5, 1999
NOT_ANALYSED = (
    f"The ratings were not analysed: that needs {FEWEST_RATINGS} from one subject, not all equal, "
    "and a model with a prediction error."
)


class Rater(NamedTuple):
    """One subject's ratings. Each came ``after`` one of their choices, counted from 0.

    ``averages`` holds the leaky averages of each signal, with shape (choice, decay).
    """

    ratings: np.ndarray
    after: np.ndarray
    averages: Mapping[str, np.ndarray]


def raters_in(trials: pd.DataFrame, signals: pd.DataFrame) -> dict[str, Rater]:
    """Those with enough ratings that vary. ``signals`` has the rows on which a choice was made."""
    raters = {}
    for subject, own in trials.groupby("subject", sort=False):
        made, after = own[own.choice != ""], (own.choice != "").cumsum().to_numpy() - 1
        rated = own.rating.notna().to_numpy() & (after >= 0)
        if rated.sum() >= FEWEST_RATINGS and own.rating[rated].nunique() > 1:
            series, restart = (
                signals.loc[made.index].to_numpy(),
                made.session.diff().to_numpy() != 0,
            )
            levels = np.zeros((*series.shape, len(DECAYS)))
            for time, now in enumerate(series[..., None]):
                levels[time] = next_mood(0 if restart[time] else levels[time - 1], now, DECAYS)
            averages = dict(zip(signals.columns, levels.swapaxes(0, 1), strict=True))
            raters[str(subject)] = Rater(own.rating.to_numpy()[rated], after[rated], averages)
    return raters


def _residuals(rater: Rater, columns: np.ndarray, inertias: np.ndarray) -> np.ndarray:
    """For each autocorrelation, whiten the columns and take out a quadratic trend."""
    powers = np.vander(rater.after / (rater.after.max() + 1), 3)
    both, inertia = np.c_[powers, columns.reshape(len(columns), -1)], inertias[:, None, None]
    white = np.hstack([np.sqrt(1 - inertia**2) * both[:1], both[1:] - inertia * both[:-1]])
    trend, rest = np.linalg.qr(white[..., :3])[0], white[..., 3:]
    return (rest - trend @ (trend.mT @ rest)).reshape(len(inertias), *columns.shape)


def regress(rater: Rater, signals: list[str]) -> dict[str, float]:
    """Maximum likelihood, over a grid of inertias and decays. No signals give the baseline."""
    count = len(rater.ratings)
    columns = np.zeros((count, len(DECAYS), len(signals)))
    for place, name in enumerate(signals):
        columns[..., place] = rater.averages[name][rater.after]
    left, design = (_residuals(rater, each, INERTIAS) for each in (rater.ratings, columns))
    overlap = np.einsum("itdk,it->idk", design, left)
    gram = np.einsum("itdk,itdl->idkl", design, design) + 1e-12 * np.eye(len(signals))
    weights = np.linalg.solve(gram, overlap[..., None])[..., 0]
    variance = ((left**2).sum(axis=1)[:, None] - (weights * overlap).sum(axis=2)) / count
    variance = np.maximum(variance, 1e-12 * rater.ratings.var())
    deviance = count * (np.log(2 * np.pi * variance) + 1) - np.log(1 - INERTIAS**2)[:, None]
    best = np.unravel_index(deviance.argmin(), deviance.shape)
    parameters = 5 + len(signals) + bool(signals)  # trend, inertia, variance; weights; decay
    return {
        "n_ratings": count,
        "inertia": INERTIAS[best[0]],
        "decay": DECAYS[best[1]] if signals else np.nan,
        **dict(zip(("error_weight", "expectation_weight"), weights[best], strict=False)),
        "log_likelihood": -deviance[best] / 2,
        "bic": deviance[best] + parameters * np.log(count),
    }


def rating_fits(raters: Mapping[str, Rater], learners: list[str]) -> pd.DataFrame:
    """A row for each subject and signal. ``r_squared`` is the share of what the baseline leaves.

    An error is a reward less its expectation, so ``rutledge`` is any mixture of the three.
    """
    singly = {name: [name] for name in ("reward", *learners)}
    regressions = {"baseline": [], **singly, "rutledge": ["reward", "expectation"]}
    table = pd.DataFrame(
        {"subject": subject, "model": name} | regress(rater, columns)
        for subject, rater in raters.items()
        for name, columns in regressions.items()
    )
    gain = table.log_likelihood - table.groupby("subject").log_likelihood.transform("first")
    return table.assign(r_squared=1 - np.exp(-2 * gain / table.n_ratings))


def follow(raters: list[Rater], signal: str, random: np.random.Generator) -> tuple[float, float]:
    """The mean correlation of ratings with a signal's average at the best decay, and its p-value.

    It must beat two kinds of chance: the subject's own signal shifted in time, and, if there are
    subjects enough, someone else's at the same time, which shares any trend that the task causes.
    """
    raters = sorted(raters, key=lambda rater: len(rater.averages[signal]))
    series = [rater.averages[signal][:, ::3] for rater in raters]
    shifted = swapped = np.zeros((1 + PERMUTATIONS, series[0].shape[1]))
    for peers in np.array_split(np.arange(len(raters)), -(-len(raters) // SWAP_AMONG)):
        orders = np.tile(np.arange(len(peers)), (1 + PERMUTATIONS, 1))
        orders[1:] = random.permuted(orders[1:], axis=1)
        for person, donors in zip(peers, orders.T, strict=True):
            rater, own = raters[person], series[person]
            shifts = np.linspace(0, len(own), min(len(own), SHIFTS), endpoint=False).astype(int)
            candidates = [series[peer][rater.after % len(series[peer])] for peer in peers]
            candidates += [own[(rater.after + shift) % len(own)] for shift in shifts]
            found = _correlations(rater, np.stack(candidates, axis=1))
            drawn = np.r_[0, random.integers(len(shifts), size=PERMUTATIONS)]
            swapped, shifted = swapped + found[donors], shifted + found[len(peers) + drawn]
    sizes = np.abs([shifted, swapped] if len(raters) >= FEWEST_TO_SWAP else [shifted]).max(axis=2)
    p_value = (sizes >= sizes[:, :1] - 1e-9).mean(axis=1).max()
    return max(shifted[0], key=abs) / len(raters), p_value


def _correlations(rater: Rater, candidates: np.ndarray) -> np.ndarray:
    """Of the ratings with candidates of shape (rating, candidate, decay), beyond the baseline."""
    inertia = np.array([regress(rater, [])["inertia"]])
    left, columns = (_residuals(rater, each, inertia)[0] for each in (rater.ratings, candidates))
    lengths = np.linalg.norm(left) * np.linalg.norm(columns, axis=0)
    return np.tensordot(left, columns, 1) / (lengths + 1e-9 * rater.ratings.std())
