"""The oracle: ideal momentum, found by recomputing the gradients of past batches."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from .checks import SIZE, require
from .gradients import Batch, Tree, ValueFunction, sum_of_gradients, td_errors, with_fixed_targets
from .recursion import ADAM, Correction, Optimiser, Rate, State, blend, corrected
from .samples import Sample, unmasked

BATCHES_AT_ONCE = 20  # more would spill out of the processor's cache


class Remembered(NamedTuple):
    """One batch; in the oracle's memory, a ring of them."""

    batch: Batch
    weight: jax.Array
    kept: jax.Array


def usual_horizon(momentum: float) -> int:
    """The paper's oracle looks back 2 / (1 - momentum) batches."""
    return ceil(round(2 / (1 - momentum), 6))  # rounded, so that 0.9 gives 20 and not 21


@dataclass(frozen=True)
class Oracle(Correction):
    value: ValueFunction
    example: Batch
    horizon: int
    stale_targets: bool = False

    def init(self, params: Tree) -> Tree:
        """The ring of batches, and the average of whatever was added to their gradients."""
        one = Remembered(self.example, jnp.ones(()), jnp.asarray(self.example.reward, float))
        ring = jax.tree.map(lambda x: jnp.zeros_like(x, shape=(int(self.horizon), *x.shape)), one)
        return ring, optax.tree.zeros_like(params)

    def average(self, state: State, step: Tree, sample: Sample, momentum: Rate) -> Tree:
        assert sample.batch is not None
        batch, traced = sample.batch, sample.kept is not None
        if self.stale_targets:
            batch = with_fixed_targets(self.value, sample.params, batch)
        history, added = state.memory
        horizon, size = history.kept.shape
        newest = Remembered(batch, sample.weight, sample.kept if traced else jnp.zeros(size))
        slot = state.count % horizon
        history = jax.tree.map(lambda ring, new: ring.at[slot].set(new), history, newest)
        known = jnp.minimum(horizon, state.count + 1)

        def add_older(group: jax.Array, carry: Tree) -> Tree:
            total, later = carry
            ages = group * BATCHES_AT_ONCE + jnp.arange(BATCHES_AT_ONCE)[::-1]
            slots = (slot - jnp.minimum(ages, known - 1)) % horizon
            old = jax.tree.map(lambda ring: ring[slots], history)
            samples = jax.tree.map(lambda field: jax.lax.collapse(field, 0, 2), old.batch)
            weights = (1 - momentum) * momentum**ages * old.weight
            credits = jnp.repeat(weights, size) * td_errors(self.value, sample.params, samples)
            if traced:
                credits = _through_traces(credits, old.kept.ravel(), later)
            counted = -2 / size * credits * jnp.repeat(ages < known, size)
            fresh = sum_of_gradients(self.value, sample.params, samples.state, counted)
            return optax.tree.add(total, unmasked(total, fresh)), credits[0]

        nothing = (optax.tree.zeros_like(sample.grads), jnp.zeros(()))
        mean, _ = jax.lax.fori_loop(0, -(-known // BATCHES_AT_ONCE), add_older, nothing)
        added = blend(added, sample.added, momentum)  # it cannot be recomputed, so it stays stale
        return optax.tree.add(mean, added), (history, added)


def _through_traces(errors: jax.Array, kept: jax.Array, after: jax.Array) -> jax.Array:
    """Each state's credit: its own error, and the later ones that its trace lives to meet."""

    def step(later: jax.Array, now: Tree) -> tuple[jax.Array, jax.Array]:
        error, share = now
        return error + share * later, error + share * later

    return jax.lax.scan(step, after, (errors, kept), reverse=True)[1]


def oracle(
    step_size: optax.ScalarOrSchedule,
    momentum: Rate,
    value: ValueFunction,
    example: Batch,
    horizon: int,
    *,
    adam: bool = False,
    weight_decay: Rate = 0.0,
) -> Optimiser:
    r"""Ideal momentum: the last ``horizon`` batches' gradients, recomputed at every step.

    .. math:: \mu_t = (1-\beta) \sum_{k < \text{horizon}} \beta^k g_{t-k}(\theta_t)

    As in the paper, the weights are not renormalised. ``example`` is any batch of the right shape.
    With traces, they too are recomputed, as far back as the horizon.
    """
    require(SIZE, horizon=horizon)
    scaling = ADAM if adam else None
    return corrected(Oracle(value, example, horizon), step_size, momentum, scaling, weight_decay)
