"""Our correction for a stream: the past's curvature as a sum of squares, the newest exactly."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from mrl.experiments.quantities import Size
from mrl.td.gradients import Tree
from mrl.td.optimisers.recursion import Correction, Optimiser, Rate, blend, check_number, corrected
from mrl.td.optimisers.samples import Sample
from mrl.td.optimisers.waiting import waiting

# All four were set by trial, on Mountain Car and Cartpole at width 32.
WAIT = 16  # transitions to a step
MERGED = 4  # neighbouring transitions that share one row of the sketch
CARRIED = 0.5  # the share of what a step leaves unsolved that the next one inherits
LARGE = 4  # a weight whose square is this many times the mean has twice the gain


class Memory(NamedTuple):
    sketch: jax.Array  # W, such that W'W is the symmetric part of C
    trace: jax.Array  # the last trace, with its transition's discount and the share of it kept
    discount: jax.Array
    kept: jax.Array
    size: jax.Array  # the average squared length of a gradient, and the weight in that average
    weight: jax.Array
    drift: jax.Array


def square_roots(discount: jax.Array, kept: jax.Array) -> tuple[jax.Array, jax.Array]:
    """a and b, such that the rows a e(t) - b e(t-1) square to the symmetric part of sum(e d')."""
    total, difference = jnp.sqrt((1 + discount) * (1 + kept)), jnp.sqrt((1 - discount) * (1 - kept))
    return (total + difference) / 2, (total - difference) / 2


def compressed(rows: jax.Array, metric: jax.Array, rank: int) -> jax.Array:
    """The few rows whose squares come nearest to those of all. They never overstate them."""
    _, directions = jnp.linalg.eigh((rows * metric) @ rows.T)
    return directions.T[-rank:] @ rows


def solve(
    mean: jax.Array, gain: jax.Array, sketch: jax.Array, e: jax.Array, d: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Solve (1 / gain + W'W + e'd) step = -mean. Also give the part of the mean left unsolved."""
    left, right = jnp.concatenate([sketch, e]), jnp.concatenate([sketch, d]) * gain
    system = jnp.eye(len(left), dtype=mean.dtype) + right @ left.T
    unsolved = mean - jnp.linalg.solve(system, right @ mean) @ left  # Woodbury's identity
    step = -gain * unsolved

    # Where e'd curves the wrong way, go no further than the past alone would allow.
    descent, curvature = -step @ mean, jnp.sum((sketch @ step) ** 2) - step @ unsolved
    allowed = jnp.clip(descent / (curvature + np.finfo(mean.dtype).tiny), 0, 1)
    return allowed * step, allowed * unsolved


@dataclass(frozen=True)
class Stream(Correction):
    """For parameters that are one vector, and batches of consecutive transitions."""

    rank: int

    def __post_init__(self) -> None:
        check_number("rank", Size, self.rank)

    def init(self, params: jax.Array) -> Memory:
        sketch = jnp.zeros((self.rank, len(params)), params.dtype)
        trace, drift = (jnp.zeros_like(params) for _ in range(2))
        discount, kept, size, weight = (jnp.zeros((), params.dtype) for _ in range(4))
        return Memory(sketch, trace, discount, kept, size, weight, drift)

    def drift(self, memory: Memory, step: Tree, sample: Sample) -> Tree:
        return memory.drift

    def freedom(self, params: jax.Array) -> jax.Array:
        """Each weight's share of the gain. One that has grown large is freer to move."""
        return 1 + params**2 / (LARGE * jnp.mean(params**2) + np.finfo(params.dtype).tiny)

    def step(self, memory: Memory, sample: Sample, mean: Tree, gain: Tree, momentum: Rate) -> Tree:
        assert sample.batch is not None
        traces, discount, kept = sample.value_grads, sample.batch.discount, sample.kept
        share = 2 * (1 - momentum) / len(traces)  # of one transition, in both averages
        earlier = _shifted(memory.trace, traces)
        earlier_kept = _shifted(memory.kept, kept)

        freedom = self.freedom(sample.params)
        gradients = traces - earlier_kept[:, None] * earlier
        size = blend(memory.size, jnp.mean(gradients**2 @ freedom), momentum)
        weight = blend(memory.weight, 1, momentum)
        gain *= freedom * jnp.where(size > 0, weight / (share * size), 0)

        sketch = jnp.sqrt(momentum) * memory.sketch
        step, unsolved = solve(mean, gain, sketch, traces, share * sample.error_grads)

        a, _ = square_roots(discount, kept)
        _, b = square_roots(_shifted(memory.discount, discount), earlier_kept)
        roots = _merged(a[:, None] * traces - b[:, None] * earlier) * jnp.sqrt(share)
        sketch = compressed(jnp.concatenate([sketch, roots]), freedom, self.rank)
        drift = CARRIED * unsolved - mean
        new = Memory(sketch, traces[-1], discount[-1], kept[-1], size, weight, drift)
        return step, optax.tree.cast_like(new, memory)


def _shifted(before: jax.Array, values: jax.Array) -> jax.Array:
    """For each transition, the value of the one before it."""
    return jnp.concatenate([before[None], values[:-1]])


def _merged(rows: jax.Array) -> jax.Array:
    group = np.arange(len(rows)) // MERGED
    belongs = np.unique(group)[:, None] == group
    return belongs.astype(rows.dtype) / MERGED**0.5 @ rows


def low_rank_stream(
    step_size: optax.ScalarOrSchedule = 2.0, momentum: Rate = 0.98, rank: int = 12
) -> Optimiser:
    r"""Corrected momentum for a learner that meets each transition once, in order.

    It gathers the gradients of 16 transitions, returning steps of zero, and then solves

    .. math:: (G^{-1} + \beta W^\top W + (1-\beta) J)\, u = -\mu

    J is those transitions' Jacobian, W a sketch of the earlier ones', and G a gain for each weight.
    It keeps no state or reward, and needs ``params``. Wrap it in :func:`with_traces` for TD(λ).

    Args:
        step_size: Roughly the share of a TD error that would be removed if nothing resisted. The
            step is implicit, so it may exceed 1. A schedule counts steps, not transitions.
        momentum: The share of the past that is kept at each step.
        rank: The rows of W.
    """
    return waiting(corrected(Stream(rank), step_size, momentum), WAIT)
