"""Two agents that learn while they act, one transition at a time: Q(lambda) and an actor-critic.

Each has ``start``, ``act`` and ``learn``. The loop that calls them is in ``control``.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mrl.actor_critic import rules
from mrl.actor_critic.rules import Actor, Rates
from mrl.experiments.compiling import static
from mrl.experiments.objects import Named
from mrl.optim.gradients import Batch, Tree, td_errors, td_step
from mrl.optim.samples import flat, shaped_like
from mrl.td.learning import Method
from mrl.td.networks import Architecture

LEAST_EXPLORATION, EXPLORING_SHARE = 0.01, 0.2


class Transition(NamedTuple):
    """With the observations and the reward as the agent sees them, after scaling."""

    seen: jax.Array
    action: jax.Array
    reward: jax.Array
    discount: jax.Array  # 0 if the episode has terminated
    next_seen: jax.Array
    next_action: jax.Array
    ended: jax.Array  # by termination, or at a time limit


class Mind(NamedTuple):
    """What an agent has learnt. Only the actor-critic has the last two."""

    params: Tree
    optimiser: Any
    policy: Tree = None
    actor: Actor | None = None


def _batch_of_one(*fields: Any) -> Batch:
    return Batch(*jax.tree.map(lambda field: jnp.asarray(field)[None], fields))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class QLearning:
    """Watkins's Q(lambda). Exploration falls from 1 to 0.01 over the first fifth of training."""

    method: Method
    architecture: Architecture = static()

    def value(self, params: Tree, pair: tuple[jax.Array, jax.Array]) -> jax.Array:
        seen, action = pair
        return self.architecture.outputs_at(params, seen)[action]

    def start(self, key: jax.Array, seen: jax.Array) -> Mind:
        params = self.architecture.first_params(key, seen)
        example = _batch_of_one((seen, 0), 0.0, 0.0, (seen, 0))
        return Mind(params, self.method.optimiser(0, self.value, example).init(params))

    def act(self, mind: Mind, seen: jax.Array, time: Any, luck: jax.Array) -> tuple[Any, Any]:
        """An action, and the value of the state."""
        worth = self.architecture.outputs_at(mind.params, seen)
        exploration = jnp.maximum(
            1 - time / (EXPLORING_SHARE * self.method.updates), LEAST_EXPLORATION
        )
        random_action = (luck[1] * len(worth)).astype(jnp.int32)
        return jnp.where(luck[0] < exploration, random_action, worth.argmax()), worth.max()

    def learn(self, mind: Mind, step: Transition, time: Any) -> Mind:
        greedy = self.architecture.outputs_at(mind.params, step.next_seen).argmax()
        pair, next_pair = (step.seen, step.action), (step.next_seen, greedy)
        batch = _batch_of_one(pair, step.reward, step.discount, next_pair)
        cut = step.ended | (step.next_action != greedy)  # what follows is not the greedy policy's
        optimiser = self.method.optimiser(time, self.value, batch)
        return Mind(
            *td_step(self.value, optimiser, mind.params, mind.optimiser, batch, truncated=cut)
        )


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ActorCritic:
    """The critic learns by a TD optimiser, and a softmax actor by one of Part I's rules."""

    method: Method
    rates: Rates
    rule: Named = static()
    architecture: Architecture = static()
    policy_architecture: Architecture = static()

    def start(self, key: jax.Array, seen: jax.Array) -> Mind:
        params = self.architecture.first_params(key, seen)
        policy = self.policy_architecture.first_params(~key, seen)
        example = _batch_of_one(seen, 0.0, 0.0, seen)
        optimiser = self.method.optimiser(0, self.architecture.value, example)
        zeros = jnp.zeros_like(_as_table(policy))
        return Mind(params, optimiser.init(params), policy, Actor(0, zeros, zeros, zeros[0, 0]))

    def log_policy(self, policy: Tree, seen: jax.Array) -> jax.Array:
        return jax.nn.log_softmax(self.policy_architecture.outputs_at(policy, seen))

    def act(self, mind: Mind, seen: jax.Array, time: Any, luck: jax.Array) -> tuple[Any, Any]:
        """An action, and the value of the state, which is NaN if the policy has overflowed."""
        chances = jnp.exp(self.log_policy(mind.policy, seen))
        action = (chances.cumsum()[:-1] <= luck[0]).sum()
        return action, self.architecture.value(mind.params, seen) + 0 * chances.sum()

    def learn(self, mind: Mind, step: Transition, time: Any) -> Mind:
        assert mind.actor is not None
        value = self.architecture.value
        batch = _batch_of_one(step.seen, step.reward, step.discount, step.next_seen)
        delta = td_errors(value, mind.params, batch)
        optimiser = self.method.optimiser(time, value, batch)
        critic = td_step(value, optimiser, mind.params, mind.optimiser, batch, truncated=step.ended)

        score = jax.grad(lambda policy: self.log_policy(policy, step.seen)[step.action])(
            mind.policy
        )
        past = mind.actor._replace(preferences=_as_table(mind.policy))
        actor = rules.learn(self.rule.value, self.rates, past, _as_table(score), delta)
        policy = shaped_like(mind.policy, actor.preferences.ravel())
        trace = jnp.where(step.ended, 0, actor.trace)
        return Mind(
            *critic, policy, actor._replace(preferences=mind.actor.preferences, trace=trace)
        )


def _as_table(weights: Tree) -> jax.Array:
    """A rule takes arrays of shape (feature, action, run)."""
    return flat(weights)[:, None, None]
