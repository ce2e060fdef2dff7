"""Time the fitting, and compare its optima with those of a loop over SciPy's optimiser.

Usage: python -m benchmarks.fitting   (on an otherwise idle machine)
       python -m benchmarks.fitting ZOROWITZ.csv   (how often the search misses, on real people)
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import mrl
from benchmarks import scipy_fit
from mrl.behaviour import simulation
from mrl.behaviour.estimation import climb, from_logits, maximise, wide_prior
from mrl.behaviour.likelihood import Likelihood, sequences
from mrl.behaviour.models import MODELS
from mrl.behaviour.trials import Layout, read_trials

COLUMNS = {"subject": "subject", "choice": "choice", "reward": "reward"}
PEOPLE, SAMPLED = 400, 20  # SciPy fits a sample, and its time is scaled up


def simulated(people, trials):
    return simulation.participants(MODELS["eldar_niv"], people, trials, seed=6)


def command_seconds(table):
    with TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "trials.csv"))
        options = [part for name in COLUMNS for part in (f"--{name}", name)]
        command = [Path(sys.executable).with_name("mrl"), "fit", "trials.csv", *options]
        start = time.perf_counter()
        subprocess.run([*command, "--out", "out"], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start


def against_scipy():
    table, start = simulated(PEOPLE, 90), time.perf_counter()
    fits = mrl.fit(table, hierarchical=False, **COLUMNS).fits.set_index(["subject", "model"])
    ours, start = time.perf_counter() - start, time.perf_counter()
    gaps = {name: [] for name, model in MODELS.items() if model.parameters}
    for person, own in table[table.subject < SAMPLED].groupby("subject"):
        trials = [(0, [0, 1, 2], row.choice, row.reward) for row in own.itertuples()]
        for name in gaps:
            gaps[name].append(
                fits.log_likelihood[str(person), name] - scipy_fit.fit(name, trials, 3)
            )
    theirs = (time.perf_counter() - start) * PEOPLE / SAMPLED
    work = f"maximum likelihood, {PEOPLE} subjects × 90 trials, compiling included"
    yield work, f"{theirs:.0f} s", f"{ours:.1f} s", f"{theirs / ours:.0f}", "20"
    sticky = {name: "stickiness" in MODELS[name].parameters for name in gaps}
    for kind, habits in (("without habits", False), ("with habits", True)):
        some = np.ravel([gaps[name] for name in gaps if sticky[name] == habits])
        better = (f"{np.sum(sign * some > 0.01)}" for sign in (-1, 1))
        work = f"fits that are better by over 0.01, of {len(some)} {kind}"
        yield work, *better, "", "1 in 100 for SciPy"


def whole_command():
    short, long = simulated(PEOPLE, 90), simulated(1, 20_000)
    for work, table, target in (
        (f"{PEOPLE} subjects × 90 trials", short, "60 s"),
        ("1 subject × 20,000 trials", long, "30 s"),
        ("both together", pd.concat([short, long.assign(subject=PEOPLE)]), "their sum"),
    ):
        yield f"`mrl fit`, {work}", "", f"{command_seconds(table):.0f} s", "", target


def fitting():
    yield "work", "SciPy", "mrl", "ratio", "target"
    yield from against_scipy()
    yield from whole_command()


def search(file, people=60):
    """On the last people of a table, count mood models' fits that other searches beat by 1 nat."""
    table = pd.read_csv(file)
    table = table[table.subject.isin(table.subject.unique()[-people:])]
    data = sequences(read_trials(table, Layout("choice", "outcome", "subject")).rows)
    ours = maximise([model for model in MODELS.values() if "momentum" not in model.name], data, 0)
    yield (
        "model",
        "converged",
        "beaten by 200 plain starts",
        "or by two more seeds",
        "yet converged",
    )
    for model in (model for model in ours if model.mood_decay):
        logits = np.random.default_rng(0).normal(0, 2, (people, 200, len(model.parameters)))
        logits[:, ::2] += wide_prior(model)[0]
        plain = climb(Likelihood(model, data), from_logits(model, logits), 0.01, 60)
        others = [plain.log_likelihood.max(axis=1)]
        others += [maximise([model], data, seed)[model].log_likelihood for seed in (1, 2)]
        missed, sure = np.array(others) > ours[model].log_likelihood + 1, ours[model].converged
        counts = (sure, missed[0], missed.any(axis=0), missed.any(axis=0) & sure)
        yield model.name, *(count.sum() for count in counts)


if __name__ == "__main__":
    for row in search(sys.argv[1]) if sys.argv[1:] else fitting():
        print(*row, sep=" | ", flush=True)
