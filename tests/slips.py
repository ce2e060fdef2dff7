"""Break one equation at a time, in a copy of the project, and confirm that a check fails.

Usage: python tests/slips.py
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
RULES, TAYLOR, GRADIENTS = "actor_critic/rules.py", "optim/taylor.py", "optim/gradients.py"
ORACLE, IMPLICIT = "optim/recomputing.py", "optim/implicit.py"
STORED = "tests/test_stored_results.py::test_a_result_is_up_to_date"
HARMLESS = "a change that is no slip"
SLIPS = {
    HARMLESS: (RULES, "(1 - momentum) * (delta", "(1 - momentum) * (+delta", "mood"),
    "a lagged mood": (RULES, "next_mood(past.mood, delta, beta))", "past.mood)", "bandit"),
    "a missing 1/(1-m)": (RULES, "beta / (1 - beta) * next_mood", "beta * next_mood", "mood"),
    "mood learning at rate m": (RULES, "(1 - momentum) * (delta", "momentum * (delta", "mood"),
    "momentum subtracted": (
        RULES,
        "+ rates.momentum * past",
        "- rates.momentum * past",
        "low_pass",
    ),
    "a trace without gamma": (RULES, "rates.discount * rates.trace", "rates.trace", "actor_critic"),
    "a score without its mean": (
        "actor_critic/policy.py",
        "len(policy)) - policy",
        "len(policy)) - 0 * policy",
        "actor_critic",
    ),
    "a critic that never bootstraps": (
        "actor_critic/simulation.py",
        "next_value, rates.discount)",
        "next_value, 0)",
        "actor_critic",
    ),
    "mood without its tanh": (
        "actor_critic/eldar_niv.py",
        "jnp.tanh(history)",
        "history",
        "behaviour",
    ),
    "a transposed C": (
        TAYLOR,
        "rows(a), rows(d))\n",
        "rows(d), rows(a))\n",
        "stale_momentum",
    ),
    "J without its factor 2": (
        TAYLOR,
        "return 2 * self.strength",
        "return self.strength",
        "stale_momentum",
    ),
    "a dropped gamma term": (
        GRADIENTS,
        "- sample.discount * value",
        "- 0 * value",
        "stale_momentum",
    ),
    "a correction of the wrong sign": (
        "optim/recursion.py",
        "optax.tree.add(state.mean, drift)",
        "optax.tree.sub(state.mean, drift)",
        "stale_momentum",
    ),
    "an oracle without 1 - beta": (
        ORACLE,
        "(1 - momentum) * momentum**",
        "momentum**",
        "stale_momentum",
    ),
    "an unmasked terminal state": ("td/tasks/classic.py", "*= ~ended * np", "*= np", STORED),
    "a diagonal of the wrong matrix": (TAYLOR, "(a * d).sum", "(a * a).sum", "stale_momentum"),
    "an implicit step without beta": (
        IMPLICIT,
        "+ momentum * core",
        "+ core",
        "low_rank",
    ),
    "a sum of squares without the earlier trace": (
        "optim/stream.py",
        "- b[:-1] * earlier",
        "- 0 * earlier",
        "streaming",
    ),
    "an oracle that ignores its stale targets": (
        ORACLE,
        "if self.stale_targets",
        "if False",
        STORED,
    ),
    "Nesterov as plain momentum": (
        "td/optimisers.py",
        "momentum, nesterov)",
        "momentum)",
        "tests/test_optimisers.py::test_nesterov_looks_ahead",
    ),
    "held-out scores fitted on the held-out trials": (
        "behaviour/pooling.py",
        "pool(early, groups, seed)",
        "pool(Likelihood(model, data), groups, seed)",
        "tests/test_fitting.py::test_the_held_out_score_knows_nothing_of_the_held_out_choices",
    ),
    "evidence that does not pay for the population's centre": (
        "behaviour/pooling.py",
        "log_evidence -= charge",
        "log_evidence -= 0 * charge",
        "tests/test_fitting.py::test_the_evidence_equals_its_integral",
    ),
    "forced trials counted as choices": (
        "behaviour/estimation.py",
        "np.log(data.free_choices)",
        "np.log(data.length)",
        "tests/test_fitting.py::test_forced_trials_teach_but_are_not_scored",
    ),
    "tuning that ignores diverged runs": (
        "experiments/comparison.py",
        "int(lost.sum())",
        "0",
        "tests/test_compare.py::test_compare_and_show_prefer_a_stable_setting_to_a_better_capped_one",
    ),
    "low_rank_tdprop with Adam's scaling": (IMPLICIT, "momentum, TDPROP", "momentum, ADAM", STORED),
}


def is_caught(name):
    file, right, wrong, chapter = SLIPS[name]
    target = ["-x", chapter] if "::" in chapter else [f"chapters/{chapter}.ipynb"]
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(
            ROOT, Path(scratch) / "copy", ignore=shutil.ignore_patterns(".*", "_build")
        )
        source = (copy / "mrl" / file).read_text(encoding="utf-8")
        assert source.count(right) == 1, f"{name}: {file} has changed"
        (copy / "mrl" / file).write_text(source.replace(right, wrong), encoding="utf-8")
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "--nbval", "-q", *target],
            cwd=copy,
            env=os.environ | {"PYTHONPATH": str(copy)},
            capture_output=True,
            text=True,
        )
    # A changed listing of source also fails a chapter, but only a changed result counts here.
    caught = any(sign in done.stdout for sign in (f"Chapter {chapter}, ", "AssertionError"))
    print(f"{'caught' if caught else 'not caught'}: {name}, in {chapter}", flush=True)
    return caught


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        caught = dict(zip(SLIPS, pool.map(is_caught, SLIPS), strict=True))
    sys.exit(caught.pop(HARMLESS) or not all(caught.values()))
