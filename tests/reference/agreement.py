"""Check that a plain bandit loop, given mrl's random numbers, gives mrl's results."""

import numpy as np

import mrl
from mrl.experiments.experiment import find, make_plan


def check_bandit(simulate, algorithm, payout, arms=10):
    arguments = {"algorithm": algorithm, "payout": payout, "arms": arms, "runs": 100}
    world, chance = make_plan(find("simulate_bandit"), arguments).jobs[0].problem.world(range(100))
    parts = (world.rewards[0, 0].T, chance.action, chance.reward)
    given = [np.asarray(part, float) for part in parts]
    theirs = simulate(algorithm, payout, arms=arms, runs=100, given=given).sum(axis=0)
    ours = mrl.simulate_bandit(**arguments).total_regret.values
    # Single precision can tip one choice, and so change a whole run.
    assert np.isclose(ours, theirs, rtol=1e-4).mean() >= 0.97, (algorithm, payout)
