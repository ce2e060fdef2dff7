"""What a task of policy evaluation is, and how transitions are cut from its episodes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mrl.experiments.quantities import InputError
from mrl.optim import Batch

TEST_STATES = 500


class Episode(NamedTuple):
    """One more state than rewards. An episode cut short by a time limit is not ``terminal``."""

    states: np.ndarray
    rewards: np.ndarray
    terminal: bool


@dataclass(frozen=True)
class Task:
    """A fixed policy in an environment. Each run draws its own experience and test states.

    Attributes:
        test: ``test(random)``: some states, and their true values.
        discount: Gamma.
        episodes: ``episodes(random)``: the policy's episodes, without end, each as
            ``(states, rewards, terminal)``.
        draw: ``draw(random, count, n_step)``: a :class:`Batch` of fresh, independent transitions.
            Without it, batches come from a buffer of episodes.
        buffer_size: The steps in that buffer.
        n_step: The rewards in each target, by default.
        online: Whether transitions come in order, by default.
        frames: How many consecutive states are stacked into one, along a new last axis.
    """

    test: Callable[[Generator], tuple[np.ndarray, np.ndarray]]
    discount: float
    episodes: Callable[[Generator], Iterator[Episode]] | None = None
    draw: Callable[[Generator, int, int], Batch] | None = None
    buffer_size: int = 50_000
    n_step: int = 1
    online: bool = False
    frames: int | None = None


def returns(rewards: np.ndarray, discount: float) -> np.ndarray:
    """The discounted sum of rewards from each state, the last included."""
    sums = [0.0]
    for reward in rewards[::-1].tolist():
        sums.append(reward + discount * sums[-1])
    return np.array(sums[::-1])


def as_states(states: np.ndarray) -> np.ndarray:
    """Pixels stay as bytes."""
    states = np.asarray(states)
    return states if states.dtype == np.uint8 else states.astype(np.float32)


class Experience:
    """Just enough whole episodes to hold ``steps``. ``visits`` indexes the states acted in."""

    def __init__(
        self, episodes: Iterable[Episode], steps: int, discount: float, frames: int | None = None
    ) -> None:
        played = []
        for episode in map(Episode._make, episodes):
            if not len(episode.states) == len(episode.rewards) + 1 > 1:
                raise InputError("An episode needs a reward or more, and one more state than that.")
            played.append(episode)
            if (steps := steps - len(episode.rewards)) <= 0:
                break
        else:
            raise InputError(f"The task's episodes ran out {steps:,} steps short.")
        lengths = np.array([len(episode.states) for episode in played])
        self.discount, self.frames = discount, frames
        self.states = as_states(np.concatenate([episode.states for episode in played]))
        self.returns = np.concatenate([returns(np.asarray(e.rewards), discount) for e in played])
        self.last = np.repeat(lengths.cumsum() - 1, lengths)
        self.first = self.last - np.repeat(lengths - 1, lengths)
        self.terminal = np.repeat([bool(episode.terminal) for episode in played], lengths)
        self.visits = np.flatnonzero(np.arange(len(self.last)) < self.last)

    def observe(self, index: np.ndarray) -> np.ndarray:
        if self.frames is None:
            return self.states.take(index, axis=0)
        recent = (np.maximum(index - age, self.first[index]) for age in range(self.frames))
        return np.stack([self.states[at] for at in recent], axis=-1)

    def transitions(self, index: np.ndarray, n_step: int) -> Batch:
        """n-step transitions, shortened where the episode ends."""
        last = self.last[index]
        later = np.minimum(index + n_step, last)
        discount = (self.discount ** np.arange(n_step + 1))[later - index]
        reward = self.returns[index] - discount * self.returns[later]
        discount[(later == last) & self.terminal[index]] = 0
        reward, discount = reward.astype(np.float32), discount.astype(np.float32)
        return Batch(self.observe(index), reward, discount, self.observe(later))
