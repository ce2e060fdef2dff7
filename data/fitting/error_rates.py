"""How often each finding says yes, with and without an effect, and how often intervals cover.

Usage: python data/fitting/error_rates.py [PART]...

Each scenario is added to error_rates.json as it finishes, and skipped if it is there already.
"""

import json
import sys
from collections import Counter
from functools import cache, partial
from pathlib import Path

import numpy as np
import populations

from mrl.behaviour import findings, simulation
from mrl.behaviour.estimation import bic, in_threads, maximise
from mrl.behaviour.fitting import centres
from mrl.behaviour.likelihood import Likelihood, sequences
from mrl.behaviour.models import CONTROLS, MODELS
from mrl.behaviour.pooling import pool
from mrl.behaviour.trials import Layout, read_trials

RESULTS = Path(__file__).with_suffix(".json")
Q_LEARNING = MODELS["q_learning"]


def read(table):
    trials = read_trials(table, Layout("choice", "reward", "subject")).rows
    return trials, sequences(trials), np.zeros(trials.subject.nunique(), int)


def answers(*found):
    return {finding.question: [finding.answer == "yes"] for finding in found}


def outcomes(kind, people, trials, seed):
    population = populations.learners if kind == "plain" else populations.non_learners
    _, data, everyone = read(population(kind, people, trials, seed))
    return answers(findings.outcomes_shape_choices(data, everyone, seed))


def mood(source, people, trials, seed):
    """Rivals enter one at a time, since the answer stays no once any of them holds its own."""
    _, data, everyone = read(populations.choosers(source, people, trials, seed))

    def evidence_of(model):
        return pool(Likelihood(model, data), everyone, seed).log_evidence

    evidence = in_threads(evidence_of, [model for model in MODELS.values() if model.mood_decay])
    for rival in CONTROLS:
        evidence[rival] = evidence_of(rival)
        if (finding := findings.mood_shapes_choices(evidence)).answer != "yes":
            break
    return answers(finding)


@cache
def fitted_learners(people, trials, seed):
    table = populations.learners("plain", people, trials, seed)
    rows, data, everyone = read(table)
    estimates = pool(Likelihood(Q_LEARNING, data), everyone, seed).quantile(0.5)
    return table, rows, data, {Q_LEARNING: estimates}


def ratings(kind, people, trials, seed):
    table, rows, data, points = fitted_learners(people, trials, seed)
    rated = rows.assign(rating=populations.with_ratings(table, kind, seed).rating)
    return answers(*findings.about_ratings(rated, data, points, seed)[1])


def groups(kind, people, trials, seed):
    quirk, faster = ("plain", 0.25) if kind == "faster" else (kind, 0)
    _, data, _ = read(populations.learners(quirk, people, trials, seed, faster))
    p_values = findings.p_of_group_differences(Q_LEARNING, data, np.arange(people) % 2, seed)
    return {"groups_differ": [min(p_values) < findings.LEVEL]}


def coverage(name, people, trials, seed):
    model = MODELS[name]
    _, data, everyone = read(simulation.participants(model, people, trials, seed))
    truth = simulation.typical_parameters(model, range(people), seed)
    posterior = pool(Likelihood(model, data), everyone, seed)
    inside = (posterior.quantile(0.025) <= truth) & (truth <= posterior.quantile(0.975))
    given = centres(model, posterior, {"all": range(people)}).assign(
        truth=model.typical.mean(axis=0)
    )
    return dict(zip(model.parameters, inside.T, strict=True)) | {
        "subjects": inside.ravel(),
        "centres": given.dropna().eval("low <= truth <= high"),
    }


def one_person(source, people, trials, seed):
    """Whether BIC prefers mood to the plain actor-critic, for each participant."""
    _, data, _ = read(simulation.participants(MODELS[source], people, trials, seed))
    fits = maximise([MODELS["actor_critic"], MODELS["mood"]], data, seed)
    plain, moody = (bic(model, fit, data) for model, fit in fits.items())
    return {"mood_wins": moody < plain}


NO_MOOD = ("sticky", "autocorrelated", "drifting", "inattentive", "asymmetric", "momentum_habits")
NO_SIGNAL = ("noise", "drifting", "autocorrelated", "sticky", "inattentive")
SCENARIOS = [  # the part, its cases, subjects, trials and the number of studies
    (coverage, list(MODELS)[1:], 30, 90, 12),
    (outcomes, ("guessing", "sticky"), 20, 90, 40),
    (outcomes, ("autocorrelated", "biased", "biased_to_best", "plain"), 20, 90, 8),
    (ratings, (*NO_SIGNAL, "rewards", "errors", "mixed"), 20, 90, 12),
    (groups, ("sticky", "inattentive", "faster"), 30, 90, 12),
    (mood, (*NO_MOOD, "eldar_niv_habits", "mood_habits"), 30, 90, 8),
    (one_person, ("actor_critic", "mood"), 30, 90, 1),
    (one_person, ("actor_critic", "mood"), 30, 1440, 1),
]


def tally(one_study, studies):
    """For each question, how many times the answer was yes, and how many times it was asked."""
    yes, asked = Counter(), Counter()
    for seed in range(1000, 1000 + studies):
        for question, said in one_study(seed).items():
            yes[question] += int(np.sum(said))
            asked[question] += len(said)
    return {question: [yes[question], asked[question]] for question in asked}


def finished():
    return json.loads(RESULTS.read_bytes()) if RESULTS.exists() else {}


def main(parts):
    for part, cases, people, trials, studies in SCENARIOS:
        for case in cases if not parts or part.__name__ in parts else ():
            key = f"{part.__name__}/{case}/{people}x{trials}"
            if key not in finished():
                counts = tally(partial(part, case, people, trials), studies)
                print(key, counts, flush=True)
                results = sorted((finished() | {key: counts}).items())
                lines = [f" {json.dumps(name)}: {json.dumps(each)}" for name, each in results]
                RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
