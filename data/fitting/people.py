"""Fit two public data sets, and store only aggregate results in people.json.

Usage: python data/fitting/people.py ZOROWITZ.csv DERCON.csv (../README.md says where to get them)
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import mrl
from mrl.behaviour.findings import mood_shapes_choices
from mrl.behaviour.models import MODELS
from mrl.experiments.intervals import mean

COLUMNS = {"subject": "subject", "choice": "choice"}
PAIRS = COLUMNS | {
    "reward": "reward",
    "state": "type",
    "rating": "question_response",
    "rating_where": "question_type=happy",
}
SWAPS = 20


def listed(numbers):
    return [None if np.isnan(number) else round(float(number), 4) for number in numbers]


def wide(table, column):
    return table.pivot(index="subject", columns="model", values=column)


def numbers(finding):
    return listed([finding.estimate, finding.low, finding.high, finding.p_value])


def summary(result):
    """A finding is its estimate, interval and p-value; a model's gap has no p-value."""
    fits, evidence = result.fits, wide(result.hierarchical_fits, "log_evidence")
    per_choice = wide(fits, "held_out_log_likelihood") / wide(fits, "n_held_out")

    def mood_among(wanted):
        chosen = {MODELS[name]: evidence[name].to_numpy() for name in evidence if wanted(name)}
        return numbers(mood_shapes_choices(chosen))

    return {
        "people": len(evidence),
        "findings": {row.question: numbers(row) for row in result.findings.itertuples()},
        "mood_with_one_rate": mood_among(lambda name: "asymmetric" not in name),
        "mood_in_plain_models": mood_among(lambda name: name in ("q_learning", "eldar_niv")),
        "held_out_mood": listed(mean(per_choice.mood_habits - per_choice.q_learning_habits)),
        "evidence": {n: listed(mean(evidence[n] - evidence.q_learning_habits)) for n in evidence},
    }


def ratings(result):
    """Means over people, and in each group, for the regression on rewards and expectations."""
    table = result.rating_fits.query("model == 'rutledge'").set_index("subject")
    groups = result.fits.groupby("subject").group.first()
    return {
        "decay": listed(mean(table.decay)),
        "r_squared": table.r_squared.groupby(groups).mean().round(4).to_dict(),
    }


def with_swapped_ratings(table):
    """How often each question is answered yes, for ratings that someone else gave."""
    happy = table.question_response.where(table.question_type == "happy")
    ratings = happy.to_numpy().reshape(table.subject.nunique(), -1)
    random, found = np.random.default_rng(0), 0
    for seed in range(SWAPS):
        circle, swapped = random.permutation(len(ratings)), ratings.copy()
        swapped[circle] = ratings[np.roll(circle, 1)]
        others = table.assign(question_type="happy", question_response=swapped.ravel())
        result = mrl.fit(others, models=["q_learning"], hierarchical=False, seed=seed, **PAIRS)
        found += result.findings.set_index("question").answer == "yes"
    return {question: [int(count), SWAPS] for question, count in found.items()}


def main(zorowitz, dercon):
    reversal = mrl.fit(zorowitz, reward="outcome", recover=0, progress=True, **COLUMNS)
    table = pd.read_csv(dercon).query("excluded == 0")
    table["group"] = table.distanced.map({0: "control", 1: "distanced"})
    pairs = mrl.fit(table, group="group", recover=0, progress=True, **PAIRS)
    about_ratings = {"ratings": ratings(pairs), "swapped": with_swapped_ratings(table)}
    both = {"zorowitz": summary(reversal), "dercon": summary(pairs) | about_ratings}
    text = re.sub(r"\n {3,}|\n  (?=[]}])", "", json.dumps(both, indent=1)) + "\n"
    Path(__file__).with_suffix(".json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
