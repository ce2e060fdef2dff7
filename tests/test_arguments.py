import subprocess
import sys

import numpy as np
import pytest

import mrl
from mrl.experiments.experiment import find, make_plan


@pytest.mark.parametrize("function", [mrl.simulate_bandit, mrl.simulate_mdp, mrl.evaluate_policy])
@pytest.mark.parametrize(
    "bad",
    [
        {"momentum": 1},
        {"momentum": [0.5, -0.1]},
        {"momentum": []},
        {"momentum": [0.5, 0.5]},
        {"step_size": float("nan")},
        {"step_size": 0},
        {"step_size": "0.1"},
        {"step_size": True},
        {"runs": 0},
        {"runs": 2.5},
        {"runs": [1, 2]},
        {"seed": -1},
    ],
    ids=str,
)
def test_an_impossible_value_is_refused_by_name(function, bad):
    with pytest.raises(mrl.InputError, match=next(iter(bad))):
        function(**bad)


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(mrl.InputError, match="Did you mean 'diagonal'"):
        mrl.evaluate_policy(algorithm="diagnol")


def test_work_that_cannot_fit_is_refused_with_its_size_and_a_way_out():
    with pytest.raises(mrl.InputError, match=r"need [\d,.]+ GB.*low_rank"):
        mrl.evaluate_policy(algorithm="dense", width=1024)


@pytest.mark.parametrize(
    "arguments",
    [
        {"task": "acrobot", "network": "rbf", "width": 24, "batch_size": 1},
        {"task": "acrobot", "network": "rbf", "width": 7, "batch_size": 100_000},
        {"algorithm": "diagonal", "width": 100_000},
    ],
)
def test_the_size_is_that_of_the_real_program(arguments, computed):
    with pytest.raises(mrl.InputError, match=r"need [\d,.]+ GB"):
        mrl.evaluate_policy(steps=1, runs=1, **arguments)
    assert not computed


def test_a_grid_is_counted_before_it_is_expanded():
    huge = {name: list(range(1, 1001)) for name in ("seed", "width", "batch_size", "rank")}
    with pytest.raises(mrl.InputError, match="1,000,000,000,000 settings"):
        make_plan(find("evaluate_policy"), {"cases": [huge]})
    with pytest.raises(mrl.InputError, match="too many"):
        mrl.simulate_bandit(seed=range(10**15))


def test_numpy_values_and_ranges_are_lists_and_1e4_is_whole():
    given = {"step_size": np.array([0.1, 0.2]), "seed": range(3), "runs": np.int64(5), "steps": 1e4}
    plan = make_plan(find("simulate_bandit"), given)
    assert plan.axes == {"step_size": [0.1, 0.2], "seed": [0, 1, 2]}
    assert repr(plan.arguments["steps"]) == "10000"


def test_an_argument_that_an_algorithm_ignores_is_not_computed_twice():
    plan = make_plan(find("evaluate_policy"), {"algorithm": ["adam", "low_rank"], "rank": [2, 4]})
    assert plan.cells == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("experiment", "arguments"),
    [
        ("simulate_bandit", {"noise": [1, 2], "payout": "bernoulli"}),
        ("simulate_bandit", {"momentum": [0.1, 0.2], "algorithm": "actor_critic"}),
        ("simulate_bandit", {"condition": [1, 2]}),
        ("evaluate_policy", {"rank": [1, 2]}),
        ("evaluate_policy", {"width": [1, 2], "network": "linear"}),
        ("evaluate_policy", {"n_step": [1, 2], "task": "regression"}),
        ("evaluate_policy", {"replay_size": [1, 2]}),
    ],
)
def test_a_swept_argument_that_changes_nothing_is_refused(experiment, arguments):
    for given in (arguments, {"cases": [arguments]}):
        with pytest.raises(mrl.InputError, match=f"{next(iter(arguments))} .*changes nothing"):
            make_plan(find(experiment), given)


def test_checking_arguments_loads_no_heavy_library():
    code = "import sys, mrl.cli; print(sorted({'jax', 'pandas', 'xarray'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
