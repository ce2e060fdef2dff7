"""Simulated participants: on a reversal task or a study's own, and whether fitting finds them."""

from collections.abc import Mapping, Sequence

import jax
import numpy as np
import pandas as pd

from mrl.behaviour.estimation import in_threads
from mrl.behaviour.likelihood import Likelihood, Sequences, sequences
from mrl.behaviour.models.model import Model
from mrl.behaviour.pooling import pool
from mrl.experiments.streams import stream

ARMS, BLOCK, GOOD, POOR = 3, 15, 0.8, 0.2  # of the reversal task
NEIGHBOURS = 3  # earlier and later choices of an option, from which its outcomes are borrowed
LAGS, BINS = range(1, 7), 30
CURVE_TRIALS = 10_000  # a smaller study is played several times over, for smoother curves
RECOVERY_TRIALS, RECOVERY_LENGTH = 20_000, 360  # by default in all, and at most for each person


def reversal_task(trials: int, people: Sequence[int], seed: int) -> Sequences:
    """A three-armed bandit whose best arm changes every 15 trials."""
    luck, payouts = [], []
    for person in people:
        random = stream(seed, "reversals", person)
        best = np.repeat(random.integers(1, ARMS, trials // BLOCK + 1).cumsum() % ARMS, BLOCK)
        chances = np.where(np.arange(ARMS) == best[:trials, None], GOOD, POOR)
        payouts.append(1.0 * (random.random((trials, ARMS)) < chances))
        luck.append(random.random(trials))
    blank = pd.DataFrame({"reward": [0.0, 1.0], "offered": [range(ARMS)] * 2, "shown": [()] * 2})
    one = sequences(blank.assign(subject=0, session=0, state=0, choice=0)).arrays
    rows = np.arange(trials * len(people))
    arrays = jax.tree.map(lambda array: array[np.minimum(rows % trials, 1)], one)
    arrays |= {"luck": np.concatenate(luck), "payouts": np.concatenate(payouts)}
    return Sequences(arrays, rows[::trials], np.full(len(people), trials))


def rebuilt_task(data: Sequences, random: np.random.Generator) -> Sequences:
    """The option chosen pays what it did, and any other as on a nearby choice of it."""
    choice, reward, offered = (data.arrays[name] for name in ("choice", "reward", "offered"))
    session = data.arrays["restart"].cumsum()
    payouts = np.tile(reward[:, None], offered.shape[1])  # for an option that was never tried
    for option in np.unique(choice):
        tries = np.flatnonzero(choice == option)
        first, end = (np.searchsorted(session[tries], session, side) for side in ("left", "right"))
        nearby = np.searchsorted(tries, np.arange(len(choice)))
        nearby += random.integers(-NEIGHBOURS, NEIGHBOURS, len(choice))
        known = (end > first) & (choice != option)
        payouts[known, option] = reward[tries[nearby.clip(first, end - 1)[known]]]
    return data.with_arrays(luck=random.random(len(choice)), payouts=payouts)


def play(model: Model, task: Sequences, points: np.ndarray) -> Sequences:
    """The task's trials, with the choices and rewards of the model itself."""
    steps = Likelihood(model, task).history(points)
    arrays = {name: a for name, a in task.arrays.items() if name not in ("luck", "payouts")}
    arrays |= {"choice": steps.choice, "reward": steps.reward}
    return Sequences(arrays, task.first, task.length)


def typical_parameters(model: Model, people: Sequence[int], seed: int) -> np.ndarray:
    return np.array([stream(seed, "truth", person).uniform(*model.typical) for person in people])


def participants(model: Model, people: int, trials: int = 90, seed: int = 0) -> pd.DataFrame:
    """A table of the trials of typical participants on the reversal task."""
    task = reversal_task(trials, range(people), seed)
    arrays = play(model, task, typical_parameters(model, range(people), seed)).arrays
    subjects = np.arange(people).repeat(trials)
    return pd.DataFrame({"subject": subjects} | {key: arrays[key] for key in ("choice", "reward")})


def own_design(data: Sequences, models: int, people: int | None, seed: int) -> Sequences:
    """The task of some of the subjects, on which to try recovery."""
    design, random = data.beginnings(RECOVERY_LENGTH), stream(seed, "recovery")
    people = people or int(np.clip(RECOVERY_TRIALS / design.length.mean() / models, 5, 20))
    return rebuilt_task(design.of(np.resize(random.permutation(len(design)), people)), random)


def recovery(models: Sequence[Model], task: Sequences, seed: int) -> tuple[pd.DataFrame, ...]:
    """Simulate a group from each model on the task, and estimate it as real subjects are.

    The tables have the model with the most evidence for each participant, and their parameters.
    """
    people = len(task)

    def study_of(source: Model) -> tuple[pd.DataFrame, pd.DataFrame]:
        truth, group = typical_parameters(source, range(people), seed), np.zeros(people, int)
        simulated = play(source, task, truth)
        posteriors = {model: pool(Likelihood(model, simulated), group, seed) for model in models}
        evidence = pd.DataFrame({m.name: each.log_evidence for m, each in posteriors.items()})
        winners = {"n_trials": simulated.free_choices, "best_model": evidence.idxmax(axis=1)}
        estimates = {
            "model": source.name,
            "parameter": np.tile(list(source.parameters), people),
            "truth": truth.ravel(),
            "estimate": posteriors[source].quantile(0.5).ravel(),
        }
        return pd.DataFrame({"true_model": source.name} | winners), pd.DataFrame(estimates)

    winners, estimates = zip(*in_threads(study_of, models).values(), strict=True)
    return pd.concat(winners, ignore_index=True), pd.concat(estimates, ignore_index=True)


def curves(data: Sequences, points: Mapping[Model, np.ndarray], seed: int) -> pd.DataFrame:
    """The subjects' mean curves, and those of each fitted model playing the same task."""
    players = np.tile(np.arange(len(data)), min(-(-CURVE_TRIALS // data.length.sum()), 20))
    task = rebuilt_task(data.of(players), stream(seed, "replay"))
    sources = {"data": data} | {m.name: play(m, task, own[players]) for m, own in points.items()}
    tables = {name: _mean_curves(source) for name, source in sources.items()}
    return pd.concat(tables, names=["source"]).reset_index()


def _mean_curves(data: Sequences) -> pd.DataFrame:
    """``reward`` and ``stay`` run over trials. ``outcome_effect`` runs over lags: how much likelier
    a choice is to be repeated if it paid well than if it paid badly."""
    choice, reward, offered = (data.arrays[name] for name in ("choice", "reward", "offered"))
    rows, subject = np.arange(len(choice)), np.arange(len(data)).repeat(data.length)
    width = -(-data.length.max() // BINS)
    trial = (rows - data.first[subject]) // width * width + (width + 1) / 2
    visits = pd.Series(rows).groupby(
        [data.arrays["restart"].cumsum(), data.arrays["state"].argmax(1)]
    )
    repeats, effects = {}, {}
    for lag in LAGS:
        then = visits.shift(lag, fill_value=-1).to_numpy()
        could = (then >= 0) & offered[rows, choice[then]] & (offered.sum(axis=1) > 1)
        repeats[lag], good = (
            pd.Series(1.0 * (choice == choice[then])).where(could),
            reward[then] > 0.5,
        )
        after_good, after_bad = (
            repeats[lag].where(w).groupby(subject).mean() for w in (good, ~good)
        )
        effects[lag] = after_good - after_bad
    each = {
        "reward": pd.Series(reward).groupby([trial, subject]).mean(),
        "stay": repeats[1].groupby([trial, subject]).mean(),
        "outcome_effect": pd.concat(effects),
    }
    values = pd.concat(each, names=["measure", "at", "subject"]).dropna()
    return values.groupby(["measure", "at"]).agg(["mean", "std", "count"])
