"""The compiled loop of TD(lambda) actor-critic, on any finite MDP, for one block of runs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import ceil
from time import perf_counter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mrl.actor_critic.agents import actor_step, new_agent
from mrl.actor_critic.policy import one_hot, sample, score, softmax
from mrl.actor_critic.rules import Actor, Array, Rates, Refreshed, td_error
from mrl.actor_critic.worlds import Bandit, Chance, Episodes, World
from mrl.experiments.compiling import Program, program
from mrl.experiments.objects import Named


class Moment(NamedTuple):
    """One step of every run, for an observer to take what it needs from."""

    regret: Array
    policy: Array
    score: Array
    delta: Array
    actor: Actor


def _regret(moment: Moment) -> Array:
    return moment.regret


@jax.tree_util.register_static
@dataclass(frozen=True)
class Design:
    """The choices that shape the compiled loop."""

    rule: Named
    running_mean: bool = False
    reset: str | None = None
    observe: Callable[[Moment], Any] = _regret


def _pick(table: Array, index: Array) -> Array:
    """Each run's own entry along the first axis."""
    if len(table) == 1:
        return table[0]
    index = index.reshape(*[1] * (table.ndim - 1), -1)
    return jnp.take_along_axis(table, index, axis=0, mode="promise_in_bounds")[0]


def simulate(design: Design, rates: Rates, world: World, chance: Chance) -> tuple[Array, Any]:
    """The final preferences, and what the observer took from each step."""
    phases, states, actions, runs = world.rewards.shape
    rule = design.rule.value

    def step(carry: Any, luck: Chance) -> tuple[Any, Any]:
        agent, values, state, ended, time = carry
        if states > 1:
            state = jnp.where(ended, sample(world.start, luck.start), state).astype(jnp.int32)
        features = _pick(world.features, state)[:, None]
        policy = softmax((features * agent.actor.preferences).sum(axis=0))
        action = sample(policy, luck.action)

        phase = time // world.period % phases if phases > 1 else 0
        mean = _pick(_pick(world.rewards[phase], state), action)
        reward = jnp.where(world.bernoulli, luck.reward < mean, mean + luck.reward)
        regret = (policy * _pick(world.gaps[phase], state)).sum(axis=0)
        next_state, next_value = state, jnp.zeros_like(reward)
        if world.moves is not None:
            next_state = sample(world.moves[:, state, action], luck.move).astype(jnp.int32)
            ended = world.terminal[next_state]
            next_value = jnp.where(ended, 0, _pick(values, next_state))

        critic_rate = rates.critic_rate
        if design.running_mean:
            values, critic_rate = jnp.where(time == 0, reward, values), 1 / jnp.float32(time + 1)
        delta = td_error(reward, _pick(values, state), next_value, rates.discount)
        values += critic_rate * delta * one_hot(state, states)
        taken = features * score(policy, action)
        agent = actor_step(rule, rates, agent, policy[None], taken, delta)
        seen = design.observe(Moment(regret, policy, taken, delta, agent.actor))
        agent = agent._replace(actor=_between_episodes(agent.actor, ended, design.reset))
        return (agent, values, next_state, ended, time + 1), seen

    zeros = partial(jnp.zeros, dtype=world.rewards.dtype)
    agent = new_agent(rule, zeros((world.features.shape[1], actions, runs)))
    state, ended = jnp.zeros(runs, jnp.int32), jnp.ones(runs, bool)
    first = (agent, zeros((states, runs)), state, ended, jnp.int32(0))
    last, observed = jax.lax.scan(step, first, chance)
    return last[0].actor.preferences, observed


def _between_episodes(actor: Actor, ended: Array, reset: str | None) -> Actor:
    cleared = {"trace": ["trace"], "all": ["trace", "update", "mood"]}.get(reset or "", [])
    return actor._replace(**{name: jnp.where(ended, 0, getattr(actor, name)) for name in cleared})


@dataclass(frozen=True)
class Simulation:
    """The job of running one agent on one problem. A single run is computed alone."""

    design: Design
    rates: Rates
    problem: Bandit | Episodes
    single: bool

    @property
    def block(self) -> int:
        """Enough runs to fill the processor's vector lanes, and few enough to stay in its cache."""
        problem, drawn = self.problem, self.problem.steps
        if isinstance(problem, Episodes):
            rewards, features = problem.mdp.rewards, problem.mdp.features
            touched = len(rewards[0]) * max(len(rewards), len(features[0]) if features else 0)
        else:
            refreshed = isinstance(self.design.rule.value, Refreshed)
            touched = problem.arms * (problem.arms if refreshed else min(problem.contexts, 4))
            drawn *= touched if problem.drift else 1
        most_touched = {1024: 4, 256: 64, 64: 256, 32: 1024, 16: 2048}  # by block; found by trial
        fitting = (n for n, most in most_touched.items() if touched <= most and n * drawn <= 6e6)
        return 1 if self.single else next(fitting, 4)

    @property
    def coordinates(self) -> dict[str, Any]:
        steps = {"step": range(1, self.problem.steps + 1)}
        if isinstance(self.problem, Bandit):
            return steps
        states, actions = np.shape(self.problem.mdp.rewards)
        return steps | {"state": range(states), "action": range(actions)}

    def inputs(self, runs: range) -> tuple[Any, ...]:
        return self.design, Rates(*np.array(self.rates, np.float32)), *self.problem.world(runs)

    @property
    def program(self) -> Program:
        """Jobs that differ only in their rates and seeds share one."""
        shape = replace(self, rates=Rates(0), problem=self.problem._replace(seed=0))
        return _program(shape, jax.enable_x64.value)

    def memory(self) -> float:
        return self.program.bytes_needed

    def identity(self, data: bool) -> Any:
        return None if self.design.rule.built_in else self.program.digest

    def run(self, runs: range) -> dict[str, Any]:
        """A diverged run's regret is infinite from then on, so that no average can skip it."""
        size = self.block
        inputs, began = self.inputs(range(runs.start, runs.start + size)), perf_counter()
        preferences, regret = map(np.asarray, self.program(*inputs))
        seconds = (perf_counter() - began) / size
        diverged = ~np.isfinite(preferences).all(axis=(0, 1))
        if diverged.any():
            lost = np.logical_or.accumulate(~np.isfinite(regret))
            lost[-1] |= diverged
            regret = np.where(lost, np.float32(np.inf), regret)
        outputs = {
            "regret": regret.T,
            "total_regret": regret.sum(axis=0, dtype=float),
            "final_regret": regret[-ceil(len(regret) / 5) :].mean(axis=0, dtype=float),
            "diverged": diverged,
            "seconds": np.full(size, seconds),
            "bytes": np.full(size, 3 * preferences.nbytes // size),  # with the trace and the update
        }
        if isinstance(self.problem, Bandit):
            return outputs
        features, sound = inputs[2].features[..., 0], ~diverged
        logits = np.einsum("sf,far->asr", features, np.where(sound, preferences, 0))
        policy = np.asarray(softmax(logits)).T
        value = np.where(sound, self.problem.mdp.value(policy), -np.inf)
        return outputs | {"policy": policy * sound[:, None, None], "value": value}


@lru_cache(maxsize=256)
def _program(job: Simulation, double_precision: bool) -> Program:
    return program(simulate, *job.inputs(range(job.block)))
