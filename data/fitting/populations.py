"""Simulated studies whose truth is known, most of them with quirks that no fitted model has."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from mrl.behaviour import simulation
from mrl.behaviour.models import MODELS

RATED_EVERY = 3


def learners(quirk, people, trials, seed, faster=0.0):
    """Q-learners with no mood, on the reversal task. Group 1's learning rate is ``faster``."""
    random = np.random.default_rng([seed, 1])
    task = simulation.reversal_task(trials, range(people), seed)
    payouts = task.arrays["payouts"].reshape(people, trials, -1)
    everyone, group = np.arange(people), np.arange(people) % 2

    def trait(low, high, *owners):
        return random.uniform(low, high, (people, 1)) * (not owners or quirk in owners)

    rate, sharpness = trait(0.1, 0.7) + faster * group[:, None], trait(2, 10)
    stickiness = trait(0.5, 2.5, "sticky", "autocorrelated")
    lasting = trait(0.4, 0.9, "autocorrelated")  # a habit built over many trials
    drift = trait(-2, 1, "drifting")  # of the log of sharpness, over the session
    deafness = trait(0.2, 0.8, "asymmetric")  # to bad news
    absent = np.full(people, quirk == "guessing") | (trait(0, 1, "inattentive")[:, 0] > 0.75)
    values, habit = np.full((people, 3), 0.5), np.zeros((people, 3))
    lapsed, columns = np.zeros(people, bool), []
    for trial in range(trials):
        if quirk == "inattentive":
            lapsed = random.random(people) < np.where(lapsed, 0.8, 0.03)
        logits = sharpness * np.exp(drift * trial / trials) * values + stickiness * habit
        logits[absent | lapsed] = 0
        choice = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
        reward, chosen = payouts[everyone, trial, choice], np.eye(3)[choice]
        error = reward - values[everyone, choice]
        values += rate * (1 - deafness * (error < 0)[:, None]) * error[:, None] * chosen
        habit = lasting * habit + (1 - lasting) * chosen
        columns.append({"choice": choice, "reward": reward, "error": error})
    frames = [pd.DataFrame(c).assign(subject=everyone, group=group) for c in columns]
    return pd.concat(frames).sort_values("subject", kind="stable", ignore_index=True)


def choosers(source, people, trials, seed):
    """``source`` is a quirk, or one of the fitted models."""
    if source in MODELS:
        return simulation.participants(MODELS[source], people, trials, seed)
    return learners(source, people, trials, seed)


def non_learners(kind, people, trials, seed):
    """Sticky or biased choosers, paid by coin flips; or biased towards an arm that pays best."""
    table = learners(
        kind if kind in ("sticky", "guessing") else "autocorrelated", people, trials, seed
    )
    random = np.random.default_rng([seed, 3])
    if "biased" in kind:
        table["choice"] = table.choice.where(random.random(len(table)) < 0.5, 0)
    chances = np.where(table.choice == 0, 0.8, 0.2) if kind == "biased_to_best" else 0.7
    return table.assign(reward=1 * (random.random(len(table)) < chances))


def with_ratings(table, kind, seed):
    """Noise of unit variance, and whatever ``kind`` adds. A signal has a third of that variance."""
    random, people = np.random.default_rng([seed, 2]), table.subject.nunique()
    noise = random.standard_normal((people, len(table) // people))
    time = np.linspace(0, 1, noise.shape[1])
    decays = random.uniform(0.4, 0.8, people)

    def averaged(signal):
        series = signal.to_numpy().reshape(noise.shape)
        levels = np.array(
            [lfilter([1 - d], [1, -d], s) for d, s in zip(decays, series, strict=True)]
        )
        return levels / levels.std() / np.sqrt(3)

    added = {
        "noise": lambda: 0,
        "drifting": lambda: random.uniform(2, 8, (people, 1)) * np.exp(-8 * time),
        "autocorrelated": lambda: 0.5 * random.standard_normal(noise.shape).cumsum(axis=1),
        "sticky": lambda: 3 * noise[:, np.arange(len(time)) // 12] - 0.9 * noise,
        "inattentive": lambda: np.where(
            random.random(noise.shape) < 0.05, 10, -noise * (noise < 1)
        ),
        "rewards": lambda: averaged(table.reward - 0.5),
        "errors": lambda: averaged(table.error),
        "mixed": lambda: averaged(0.35 * (table.reward - table.error - 0.5) + 0.8 * table.error),
    }[kind]()
    rated = np.arange(len(time)) % RATED_EVERY == RATED_EVERY - 1
    return table.assign(rating=np.where(rated, noise + added, np.nan).ravel())
