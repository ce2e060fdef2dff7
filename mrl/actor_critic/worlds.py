"""Tasks as arrays for a block of runs, with all of their random numbers drawn beforehand."""

from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import jax
import numpy as np
from numpy.random import Generator

from mrl.actor_critic.mdp import MDP
from mrl.actor_critic.rules import Array
from mrl.experiments.streams import draws

CONTEXT_FEATURES = 4


class World(NamedTuple):
    """A finite MDP whose rewards may differ between runs and cycle through phases."""

    rewards: Array  # (phase, state, action, run)
    gaps: Array  # the same shape: what each action loses against the best
    period: Array  # steps in each phase
    features: Array  # (state, feature, run), with one run if all share them
    start: Array  # (state, 1)
    moves: Array  # (next state, state, action), or None if every step ends the episode
    terminal: Array  # (state,)
    bernoulli: Array


class Chance(NamedTuple):
    """Each has shape (step, run); the last two are None where there is nothing to decide."""

    action: Array
    reward: Array
    start: Array
    move: Array


def _chance(
    seed: int, runs: range, steps: int, noise: float | None, states: int, moves: bool
) -> Chance:
    def uniform(purpose: str) -> np.ndarray:
        return draws(Generator.random, seed, purpose, runs, steps)

    if noise is None:
        luck = uniform("reward")
    else:
        luck = np.float32(noise) * draws(Generator.standard_normal, seed, "reward", runs, steps)
    start = uniform("start") if states > 1 else None
    return Chance(uniform("action"), luck, start, uniform("move") if moves else None)


class Bandit(NamedTuple):
    """The arguments of ``simulate_bandit`` that shape the task rather than the agent."""

    payout: str
    arms: int
    steps: int
    seed: int
    noise: float | None
    spread: float
    offset: float
    drift: float
    reverse_every: int
    contexts: int
    condition: float
    cost: str

    def world(self, runs: range) -> tuple[World, Chance]:
        return bandit_world(self, runs)


class Episodes(NamedTuple):
    """Some steps in a finite MDP."""

    mdp: MDP
    steps: int
    seed: int

    def world(self, runs: range) -> tuple[World, Chance]:
        return mdp_world(self.mdp, self.seed, self.steps, runs)


def _qualities(bandit: Bandit, runs: range) -> tuple[np.ndarray, np.ndarray]:
    """Standard normal arm qualities (phase, state, arm, run), and the policy's features."""
    count = CONTEXT_FEATURES if bandit.contexts > 1 else 1
    shape = (bandit.steps if bandit.drift else 1, count, bandit.arms)
    weights = draws(Generator.standard_normal, bandit.seed, "arms", runs, *shape)
    for time in range(1, len(weights)):
        weights[time] = sqrt(1 - bandit.drift**2) * weights[time - 1] + bandit.drift * weights[time]
    if bandit.reverse_every:
        reversals = (
            np.arange(bandit.steps) // bandit.reverse_every if bandit.drift else np.arange(2)
        )
        weights = weights * np.array((-1) ** reversals, np.float32)[:, None, None, None]
    if count == 1:
        return weights, np.ones((1, 1, 1), np.float32)
    contexts = draws(
        Generator.standard_normal, bandit.seed, "contexts", runs, bandit.contexts, count
    )
    contexts /= np.linalg.norm(contexts, axis=1, keepdims=True)
    scales = bandit.condition ** -np.linspace(0, 0.5, count, dtype=np.float32)
    return np.einsum("sfr,pfar->psar", contexts, weights), scales[:, None] * contexts


@lru_cache(maxsize=4)
def bandit_world(bandit: Bandit, runs: range) -> tuple[World, Chance]:
    qualities, features = _qualities(bandit, runs)
    means = bandit.offset + bandit.spread * qualities
    if bandit.payout == "bernoulli":  # a normal's distribution function makes it uniform
        from scipy.special import ndtr  # slow to load, and only this payout needs it

        means = ndtr(means)
    elif bandit.payout == "bernoulli_logistic":
        means = (1 + np.tanh(means / 2)) / 2
    gaps = means.max(axis=2, keepdims=True) - means
    states, bernoulli = bandit.contexts, bandit.payout != "gaussian"
    world = World(
        means,
        gaps if bandit.cost == "gap" else np.float32(gaps > 0),
        np.int32(1 if bandit.drift else bandit.reverse_every or 1),
        features,
        np.full((states, 1), 1 / states, np.float32),
        None,
        None,
        np.bool_(bernoulli),
    )
    chance = _chance(bandit.seed, runs, bandit.steps, bandit.noise, states, False)
    return (world, chance) if len(runs) == 1 else jax.device_put((world, chance))  # for many uses


@lru_cache(maxsize=4)
def mdp_world(mdp: MDP, seed: int, steps: int, runs: range) -> tuple[World, Chance]:
    worth, states = mdp.action_values(), len(mdp.rewards)
    rewards, gaps = (
        np.repeat(table.astype(np.float32)[None, :, :, None], len(runs), axis=3)
        for table in (np.array(mdp.rewards), worth.max(axis=1, keepdims=True) - worth)
    )
    world = World(
        rewards,
        gaps,
        np.int32(1),
        np.array(mdp.features or np.eye(states), np.float32)[..., None],
        np.array(mdp.first_states, np.float32)[:, None],
        np.array(mdp.transitions, np.float32).transpose(2, 0, 1),
        np.isin(np.arange(states), mdp.terminal),
        np.False_,
    )
    return world, _chance(seed, runs, steps, mdp.noise, states, True)
