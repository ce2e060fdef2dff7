"""Published optimisers that Optax lacks: three cheap corrections, and three for a stream.

Those for a stream are defined for one transition at a time, and go inside ``with_traces``. Given a
batch, they take the mean of its transitions' steps.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from mrl.optim.checks import BELOW_ONE, FRACTION, POSITIVE, require
from mrl.optim.gradients import Tree, ValueFunction, semi_gradient, td_errors
from mrl.optim.recursion import Correction, Optimiser, Rate, State, blend
from mrl.optim.samples import Sample, flat, is_masked, needed, rows, split, unmasked, weighted_sum

TINY = 1e-8  # the floor under each divisor, as in the authors' code


@dataclass(frozen=True)
class Reevaluating(Correction):
    """A correction that takes the newest batch's gradient at a second point."""

    value: ValueFunction

    def gradient_at(self, sample: Sample, distance: Rate, step: Tree) -> Tree:
        assert sample.batch is not None

        def moved(change: Any, weights: Any) -> Any:
            return weights if is_masked(change) else weights + distance * change

        point = jax.tree.map(moved, step, sample.params, is_leaf=is_masked)
        grads = unmasked(step, semi_gradient(self.value, point, sample.batch))
        if sample.older is not None:  # the earlier states are gone, so their part stays as it is
            deltas = td_errors(self.value, point, sample.batch)
            older = weighted_sum(-2 / len(deltas) * deltas, unmasked(step, sample.older))
            grads = optax.tree.add(grads, older)
        return optax.tree.add_scale(sample.added, sample.weight, grads)


class Storm(Reevaluating):
    """Cutkosky and Orabona (2019): old gradients drifted as the newest batch's did."""

    def drift(self, memory: Tree, step: Tree, sample: Sample) -> Tree:
        return optax.tree.sub(sample.grads, self.gradient_at(sample, -1, step))


class Transport(Reevaluating):
    """Arnold et al. (2019): take the new gradient so far ahead that the average lands on time."""

    def average(self, state: State, step: Tree, sample: Sample, momentum: Rate) -> Tree:
        ahead = self.gradient_at(sample, momentum / (1 - momentum), step)
        return blend(state.mean, ahead, momentum), ()


class SecondOrder(Correction):
    """Tran and Cutkosky (2022): the newest batch's Jacobian stands in for the average of all."""

    def drift(self, memory: Tree, step: Tree, sample: Sample) -> Tree:
        changes = rows(sample.error_grads) @ flat(step)
        return weighted_sum(2 / len(changes) * changes, sample.value_grads)


def _row_sums(per_sample: Tree) -> Any:
    return sum(leaf.reshape(len(leaf), -1).sum(axis=1) for leaf in jax.tree.leaves(per_sample))


def _mean_step(grads: Tree, extra: dict[str, Any], rates: jax.Array, deltas: jax.Array) -> Tree:
    """The mean of rate * delta * trace. Whatever was added to the gradient gets the mean rate."""
    weight, added = split(grads, *needed(extra, "unclipped"))
    step = weighted_sum(
        weight * rates * deltas / len(deltas), unmasked(grads, extra["value_grads"])
    )
    return (
        step
        if grads is extra["unclipped"]
        else optax.tree.add_scale(step, -rates.mean() / 2, added)
    )


def obgd(step_size: Rate = 1.0, kappa: float = 2.0) -> Optimiser:
    """Elsayed, Vasan and Mahmood (2024): shorten any step that might overshoot its target.

    ``step_size`` multiplies the step after it is shortened, whereas their learning rate cancels
    out of any shortened step. The two agree at 1; otherwise theirs is this with
    ``kappa * step_size`` for ``kappa``.
    """
    require(POSITIVE, step_size=step_size, kappa=kappa)

    def update(grads: Tree, state: Any, params: Tree = None, **extra: Any) -> tuple[Tree, Any]:
        traces, deltas = needed(extra, "value_grads", "deltas")
        trace_sizes = _row_sums(jax.tree.map(jnp.abs, unmasked(grads, traces)))
        overshoot = kappa * jnp.maximum(jnp.abs(deltas), 1) * trace_sizes
        return _mean_step(grads, extra, step_size / jnp.maximum(overshoot, 1), deltas), state

    return Optimiser(lambda params: (), update)


def max_scaled(step_size: Rate = 1e-3, fading: float = 0.99995) -> Optimiser:
    """The same authors' later optimiser: divide each entry by the fading maximum of its size."""
    require(POSITIVE, step_size=step_size)
    require(BELOW_ONE, fading=fading)

    def update(grads: Tree, largest: Any, params: Tree = None, **_: Any) -> tuple[Tree, Any]:
        ascent = optax.tree.scale(-0.5, grads)  # delta times the trace
        largest = jax.tree.map(lambda m, g: jnp.maximum(fading * m, jnp.abs(g)), largest, ascent)
        return jax.tree.map(lambda g, m: step_size * g / (m + TINY), ascent, largest), largest

    return Optimiser(optax.tree.zeros_like, update)


class Averages(NamedTuple):
    count: jax.Array  # type: ignore[assignment]
    squared_gradient: Tree
    gradient_size: jax.Array
    squared_error: jax.Array


def intentional(discount: float, step_size: Rate = 0.5, trace_decay: Rate = 0.0) -> Optimiser:
    """Sharifnassab et al. (2026): the step that would remove a set share of the recent errors.

    ``discount`` and ``trace_decay`` must be those of the trace that it is given.
    """
    require(POSITIVE, step_size=step_size)
    require(FRACTION, discount=discount, trace_decay=trace_decay)
    gradient_decay, error_decay, clip, size_decay = 0.999, 0.9998, 20, discount * trace_decay

    def init(params: Tree) -> Averages:
        zeros = optax.tree.zeros_like(params)
        return Averages(jnp.zeros((), jnp.int32), zeros, jnp.zeros(()), jnp.ones(()))

    def update(grads: Tree, old: Any, params: Tree = None, **extra: Any) -> tuple[Tree, Averages]:
        traces, deltas = needed(extra, "value_grads", "deltas")
        traces, count = unmasked(grads, traces), old.count + 1
        squares = jax.tree.map(jnp.square, unmasked(grads, extra.get("newest", traces)))
        mean_square = jax.tree.map(lambda rows: rows.mean(axis=0), squares)
        squared_gradient = blend(old.squared_gradient, mean_square, gradient_decay)
        unbiased = optax.tree.bias_correction(squared_gradient, gradient_decay, count)
        scales = jax.tree.map(lambda mean: 1 / (jnp.sqrt(mean) + TINY), unbiased)

        new_size = _row_sums(optax.tree.mul(squares, scales)).mean()
        share = jnp.where(size_decay < 1, (1 - size_decay) / (1 - size_decay**count), 1 / count)
        gradient_size = blend(old.gradient_size, new_size, 1 - share)  # a mean with no bias to zero
        trace_sizes = _row_sums(optax.tree.mul(traces, optax.tree.mul(traces, scales)))
        reach = jnp.sqrt(gradient_size * trace_sizes)

        squared_error = blend(old.squared_error, jnp.mean(deltas**2), error_decay)
        limit = clip * jnp.sqrt(squared_error / (1 - error_decay**count))
        rates = step_size / jnp.maximum(reach, TINY)
        step = optax.tree.mul(_mean_step(grads, extra, rates, deltas.clip(-limit, limit)), scales)
        return step, Averages(count, squared_gradient, gradient_size, squared_error)

    return Optimiser(init, update)
