"""The values that ``gymnasium_task`` calls true, against exact ones."""

import random

import gymnasium
import numpy as np
import pytest

import mrl
from mrl import td
from mrl.td.tasks.environments import _reseed


class Corridor(gymnasium.Env):
    """Every step pays 1, and ends the episode with a given chance."""

    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2)

    def __init__(self, hazard):
        self.hazard = hazard

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 1, 1.0, bool(self.np_random.random() < self.hazard), False, {}


@pytest.mark.parametrize("hazard", [0, 0.2])
def test_termination_ends_a_return_and_truncation_does_not(hazard):
    def make():
        return gymnasium.wrappers.TimeLimit(Corridor(hazard), 3)

    task = td.gymnasium_task(
        make, lambda seen: 0, 0.8, buffer_size=3000, test_states=40, rollouts=50
    )
    true = 1 / (1 - 0.8 * (1 - hazard))
    _, values = task.test(np.random.default_rng(0))
    assert values.mean() == pytest.approx(true, rel=0.03 if hazard else 1e-3)
    assert values.std() < 0.1 * true
    result = mrl.evaluate_policy(task, network="linear", steps=1500, runs=1, decay=1)
    assert result.error[0, -1] < 0.01 * result.zero_error[0]


def test_frozen_lake_agrees_with_solving_its_bellman_equation():
    moves, rewards = np.zeros((16, 16)), np.zeros(16)
    for state, actions in gymnasium.make("FrozenLake-v1").unwrapped.P.items():
        for chance, after, reward, terminal in (each for some in actions.values() for each in some):
            moves[state, after] += chance / 4 * (not terminal)
            rewards[state] += chance / 4 * reward
    exact = np.linalg.solve(np.eye(16) - 0.99 * moves, rewards)
    task = td.gymnasium_task("FrozenLake-v1", lambda seen, random: int(random.integers(4)))
    for seed in range(2):
        states, values = task.test(np.random.default_rng(seed))
        assert values.mean() == pytest.approx((states @ exact).mean(), abs=0.007)
        assert np.mean((values - states @ exact) ** 2) < 5e-4


class Lottery(gymnasium.Env):
    """One step pays 0 or 2, by the luck of a generator of its own. No state is met twice."""

    observation_space, action_space = gymnasium.spaces.Box(0, 1), gymnasium.spaces.Discrete(1)

    def __init__(self, make):
        self.make = make

    def reset(self, *, seed=None, options=None):
        self.parts = {"luck": self.make(seed)}
        return np.float32([self.parts["luck"].random()]), {}

    def step(self, action):
        return np.zeros(1, np.float32), 2.0 * (self.parts["luck"].random() < 0.5), True, False, {}


@pytest.mark.parametrize(
    "make",
    [
        np.random.default_rng,
        np.random.RandomState,
        random.Random,
        lambda seed: np.random.seed(seed) or np.random,
        lambda seed: random.seed(seed) or random,
    ],
)
def test_rollouts_differ_whatever_generator_the_environment_keeps(make):
    task = td.gymnasium_task(lambda: Lottery(make), lambda seen: 0, test_states=10, rollouts=64)
    before = random.getstate()
    _, values = task.test(np.random.default_rng(0))
    assert np.mean((values - 1) ** 2) < 3 / 64  # a single future would give 1
    assert random.getstate() == before


def test_an_atari_game_gets_new_luck_too():
    import ale_py

    gymnasium.register_envs(ale_py)
    game = gymnasium.make("ALE/Freeway-v5", obs_type="ram")

    def future(seed):
        game.reset(seed=0)
        start = game.unwrapped.ale.getRAM().copy()
        _reseed(game, np.random.default_rng(seed))
        np.testing.assert_array_equal(game.unwrapped.ale.getRAM(), start)
        return b"".join(game.step(time % 2)[0].tobytes() for time in range(30))

    assert future(1) == future(1) != future(2)


def test_an_environment_that_ignores_its_seed_is_refused():
    task = td.gymnasium_task(lambda: Lottery(lambda seed: random.Random()), lambda seen: 0)
    with pytest.raises(mrl.InputError, match="repeats itself"):
        task.test(np.random.default_rng(0))


@pytest.mark.parametrize(
    "policy",
    [
        lambda seen, luck: int(luck.integers(2)),
        lambda seen, random=None: int(random.integers(2)),
        lambda seen, bias=0.5, *, rng=None: int(rng.random() < bias),
        lambda seen, bias=0.0: int(seen[2] > bias),
    ],
)
def test_one_seed_gives_the_same_episodes(policy):
    task = td.gymnasium_task("CartPole-v1", policy)
    first, again = (next(task.episodes(np.random.default_rng(0))) for _ in range(2))
    np.testing.assert_array_equal(first.states, again.states)


def test_new_keywords_of_a_registered_environment_are_seen():
    def zero_error(hazard):
        options = {"kwargs": {"hazard": hazard}, "max_episode_steps": 3}
        gymnasium.registry.pop("Corridor-v0", None)
        gymnasium.register("Corridor-v0", Corridor, **options)
        task = tasks.setdefault(
            0, td.gymnasium_task("Corridor-v0", lambda seen: 0, 0.5, buffer_size=50)
        )
        return mrl.evaluate_policy(task, network="linear", steps=1, runs=1).zero_error.item()

    tasks = {}
    assert [zero_error(0), zero_error(1)] == pytest.approx([4, 1], rel=1e-3)
