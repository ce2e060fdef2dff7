"""Tie a stored result to the code, by what the code computes rather than by how it is written.

A probe is a run of a few steps that exercises one thing that a result uses: an algorithm, a task,
a network or a switch. A result keeps its probes' numbers, and is out of date once they change.
"""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

import mrl
from mrl.behaviour import simulation
from mrl.behaviour.models import MODELS
from mrl.experiments.arguments import Setting, written
from mrl.experiments.comparison import Contest
from mrl.experiments.experiment import Plan, find, make_plan
from mrl.experiments.running import Runner
from mrl.td.learning import own_defaults

TOLERANCE = 5e-4  # above what another processor's rounding does to so short a run
_TD = {"steps": 30, "runs": 1, "seed": 0, "width": 6, "batch_size": 4, "momentum": 0.8, "rank": 3}
_ACTOR = {"steps": 30, "runs": 4, "seed": 0, "step_size": 0.3, "momentum": 0.6, "trace_decay": 0.5}
SMALL: dict[str, Setting] = {
    "evaluate_policy": _TD | {"horizon": 7},
    "evaluate_atari": _TD | {"buffer_size": 400, "pooling": 8},
    "measure_staleness": {"steps": 100, "runs": 1, "seed": 0, "width": 6, "momentum": 0.5},
    "learn_control": {"steps": 200, "runs": 1, "seed": 0, "momentum": 0.8, "width": 4, "rank": 3},
    "simulate_bandit": _ACTOR | {"critic_rate": 0.1, "arms": 4},
    "recover_models": {"trials": 10, "runs": 2, "seed": 0},
    "simulate_mdp": _ACTOR | {"critic_rate": 0.1},
}
SWITCHES = {  # a value at which each acts within a probe's few steps
    "online": True,
    "trace_decay": 0.7,
    "contexts": 3,
    "replay": 2,
    "replay_capacity": 20,
    "replay_size": 4,
    "target_period": 7,
    "averaging": 0.6,
    "decay": 0.5,
    "n_step": 2,
    "reverse_every": 7,
    "drift": 0.1,
    "condition": 10,
    "rbf_spread": 1.0,
}
CONTEXT = ("online", "trace_decay", "contexts")  # these change what everything else computes


TUNER = {"experiment": "compare"}


def probes_of(work: Plan | Contest) -> list[Setting]:
    """The arguments of each probe. Most are shared between results, and run only once."""
    if isinstance(work, Contest):
        grids = [each.fixed | each.search.grid for each in work.contestants.values()]
    else:
        grids = [work.arguments | case for case in work.cases or [{}]]
    found = [_with_step(grid, probe) for grid in grids for probe in _probes(work.experiment, grid)]
    found += [TUNER] * isinstance(work, Contest)
    return [*map(json.loads, dict.fromkeys(json.dumps(probe, sort_keys=True) for probe in found))]


def _with_step(grid: Setting, probe: Setting) -> Setting:
    """A result that gives its own step sizes does not depend on the defaults."""
    if "step_size" in probe or grid.get("step_size") is None:
        return probe
    experiment = find(probe["experiment"])
    algorithm = probe.get("algorithm", experiment.defaults["algorithm"])
    usual = own_defaults(experiment.checked({"algorithm": algorithm})["algorithm"])["step_size"]
    # At a very short step, one correction cannot be told from another.
    return probe | {"step_size": max(usual, min(round(10 * usual, 6), 0.1))}


def _probes(experiment: Any, grid: Setting) -> Iterator[Setting]:
    small = SMALL[experiment.name]
    usual = {name: each.default for name, each in experiment.arguments.items()}
    values = {name: each if isinstance(each, list) else [each] for name, each in grid.items()}
    used = {name: each for name, each in values.items() if name not in small and any(each)}
    base = {"experiment": experiment.name} | small
    if "momentum" in grid and grid["momentum"] is None:  # the result depends on the default
        del base["momentum"]
    base |= {name: SWITCHES[name] for name in CONTEXT if name in used}
    yield base
    for name, each in values.items():
        if name in used and name in SWITCHES and each != [usual[name]]:
            needed = {"replay": SWITCHES["replay"]} if name.startswith("replay") else {}
            yield base | needed | {name: SWITCHES[name]}
        elif name not in small and name not in SWITCHES and name != "step_size":
            for value in each:
                if (given := written(value)) != usual[name]:
                    yield base | {name: given}


def numbers_from(probe: Setting) -> list[float]:
    return _numbers(json.dumps(probe, sort_keys=True))


@cache
def _numbers(probe: str) -> list[float]:
    arguments = json.loads(probe)
    if (name := arguments.pop("experiment")) == TUNER["experiment"]:
        return _numbers_from_tuning(**arguments)
    experiment = find(name)
    result = Runner().run(make_plan(experiment, arguments))
    return [float(f"{result[name].mean().item():.7g}") for name in experiment.outputs]


def _landscape(algorithm: str, seed: int, step_size: float, momentum: float, depth: int) -> float:
    """A bowl that lies off the grid, with a cliff beside it; or the same beyond a noisy plateau."""
    luck = np.random.default_rng([seed, round(1e6 * step_size)]).normal()
    if step_size > 20 or (step_size > 10 and seed % 2):
        return np.nan
    distance = (
        np.log(step_size / 13) ** 2 + np.log((1.001 - momentum) / 0.03) ** 2 + (depth - 3) ** 2
    )
    return 100 + luck if algorithm == "plateau" and step_size < 1 else distance + 0.1 * luck


def _numbers_from_tuning(**held: float) -> list[float]:
    """What ``compare`` chooses, and how much it tries, on a budget below its grid and above it."""
    grid = {"step_size": [0.1, 0.2, 0.4], "momentum": [0.5, 0.8, 0.9], "depth": [1, 2, 3, 4]}
    numbers = []
    for budget, fixed in ((8, held), (25, held | {"momentum": 0.9, "depth": 3})):
        options: Any = {"budget": budget, "runs": 2, "tuning_runs": 4, "maximise": False}
        result = mrl.compare(_landscape, ["bowl", "plateau"], **grid | fixed, **options).result
        numbers += [float(x) for name in (*grid, "tried") for x in result.get(name, [])]
    return numbers


@cache
def numbers_from_fitting() -> list[float]:
    """One probe of the whole of ``mrl.fit``, for the results that scripts make with it."""
    table = simulation.participants(MODELS["eldar_niv"], people=6, trials=30)
    noise = np.random.default_rng(0).normal(size=len(table))
    table = table.assign(rating=table.reward + noise, group=table.subject % 2)
    columns = {name: name for name in ("subject", "choice", "reward", "rating", "group")}
    found = mrl.fit(table, models=["q_learning", "eldar_niv"], recover=0, **columns)
    scores = found.fits[["bic", "held_out_log_likelihood"]].mean()
    return [*scores, found.rating_fits.bic.mean(), found.findings.p_value.mean()]


def agree(first: list[float], second: list[float]) -> bool:
    return np.allclose(first, second, TOLERANCE, 1e-9)


def changed(stamp: list[dict[str, Any]]) -> Iterator[Setting]:
    """Those of a result's probes that no longer give its numbers."""
    for each in stamp:
        if not agree(numbers_from(each["probe"]), each["numbers"]):
            yield each["probe"]
