"""Tasks from the scripted control problems: their episodes, and values from rollouts."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from mrl.optim import Batch
from mrl.td.tasks.dynamics import EPISODE_LIMIT, Environment
from mrl.td.tasks.task import TEST_STATES, Episode, Task

EPISODES_AT_ONCE = 256
ROLLOUTS = 64  # from each test state, if the policy is random
NEGLIGIBLE = 1e-6  # a rollout stops once the discount has fallen to this


def _play(world: Environment, random: Generator) -> Iterator[Episode]:
    """Episodes whose states are the environment's own, not yet observed."""
    while True:
        states = [world.start(random, EPISODES_AT_ONCE)]
        lengths = np.zeros(EPISODES_AT_ONCE, int)  # zero until the episode has ended
        while not lengths.all() and len(states) <= EPISODE_LIMIT:
            state, ended = world.follow_policy(states[-1], random)
            lengths[ended & (lengths == 0)] = len(states)
            states.append(state)
        for path, ending in zip(np.stack(states).transpose(2, 0, 1), lengths, strict=True):
            length = ending or EPISODE_LIMIT
            rewards = world.rewards(np.arange(1, length + 1) == ending)
            yield Episode(path[: length + 1], rewards, bool(ending))


def episodes(world: Environment, random: Generator) -> Iterator[Episode]:
    for episode in _play(world, random):
        yield episode._replace(states=world.observe(episode.states.T).T)


def rollout_values(world: Environment, states: np.ndarray, random: Generator) -> np.ndarray:
    """The mean discounted return from each state (a row), with no time limit."""
    repeats = ROLLOUTS if world.random_actions else 1
    state = np.repeat(states, repeats, axis=0).T.copy()
    returns, running, weight = np.zeros(state.shape[1]), np.arange(state.shape[1]), 1.0
    sums = np.zeros(len(running))
    while len(running) and weight > NEGLIGIBLE:
        state, ended = world.follow_policy(state, random)
        sums += weight * world.rewards(ended)
        weight *= world.discount
        if ended.any():
            returns[running[ended]] = sums[ended]
            state, running, sums = state.compress(~ended, axis=1), running[~ended], sums[~ended]
    returns[running] = sums
    return np.asarray(returns.reshape(-1, repeats).mean(axis=1))


def test_on_starts(world: Environment, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    states = world.start(random, TEST_STATES)
    return world.observe(states).T, rollout_values(world, states.T, random)


def test_on_visits(world: Environment, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    played = zip(range(EPISODES_AT_ONCE), _play(world, random), strict=False)
    visited = np.concatenate([episode.states[:-1] for _, episode in played])
    states = random.choice(visited, TEST_STATES, replace=False)
    return world.observe(states.T).T, rollout_values(world, states, random)


def draw_from_starts(world: Environment, random: Generator, count: int, n_step: int) -> Batch:
    start = state = world.start(random, count)
    reward, discount = np.zeros_like(state[0]), np.ones_like(state[0])
    for _ in range(n_step):
        state, ended = world.follow_policy(state, random)
        reward += discount * world.rewards(ended)
        discount *= ~ended * np.float32(world.discount)
        if not discount.any():
            break
    return Batch(world.observe(start).T, reward, discount, world.observe(state).T)


def from_episodes(world: Environment, **options: Any) -> Task:
    """Trained and tested on the states that the policy visits."""
    return Task(partial(test_on_visits, world), world.discount, partial(episodes, world), **options)


def from_starts(world: Environment) -> Task:
    """Trained and tested on fresh starting states."""
    test, draw = partial(test_on_starts, world), partial(draw_from_starts, world)
    return Task(test, world.discount, partial(episodes, world), draw)
