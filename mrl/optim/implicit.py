"""Our correction: C kept at low rank, and a step that allows for the change it will cause."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from .checks import NOT_NEGATIVE, SIZE, InputError, require
from .gradients import Tree
from .recursion import ADAM, TDPROP, Correction, Optimiser, Rate, corrected
from .samples import Sample, flat, rows, shaped_like

# Both were set by trial, on networks of width 16. Scaling already limits the step.
CAUTION, SCALED_CAUTION = 0.5, 0.05
LEAK = 0.1  # the share of the brake that the next correction treats as curvature; also by trial
KEEP_ALIVE = 1e-6  # of each old direction, so that the basis keeps its rank while C has less


class Factors(NamedTuple):
    """C is approximately left' right. Each has one row for each direction kept."""

    left: jax.Array
    right: jax.Array


def orthonormal(vectors: jax.Array) -> jax.Array:
    """Gram-Schmidt on the rows, through a Cholesky factor, which is far quicker than QR."""
    limits, identity = np.finfo(vectors.dtype), jnp.eye(len(vectors), dtype=vectors.dtype)
    products = vectors @ vectors.T
    lengths = jnp.sqrt(jnp.diag(products) + limits.tiny)
    cosines = products / jnp.outer(lengths, lengths)
    # Rounding can make this matrix indefinite when rows are nearly dependent; a ridge undoes it.
    shortfall = jnp.maximum(0, -jnp.linalg.eigvalsh(cosines)[0])
    factor = jnp.linalg.cholesky(cosines + (100 * limits.eps + 2 * shortfall) * identity)
    mixing = jax.scipy.linalg.solve_triangular(factor, identity / lengths, lower=True)
    return mixing @ vectors


def track(factors: Factors, a: jax.Array, d: jax.Array, gain: jax.Array, decay: Rate) -> Factors:
    """Project decay * C + a'd onto its leading directions, by one step of subspace iteration."""
    left = jnp.concatenate([factors.left, a])
    right = jnp.concatenate([decay * factors.right, d])  # the grown C is left' right
    overlaps = (factors.left * gain) @ right.T
    overlaps += KEEP_ALIVE * jnp.eye(len(overlaps), len(left), dtype=overlaps.dtype)
    images = overlaps @ left  # each old direction, multiplied by the grown C
    root = jnp.sqrt(gain)
    basis = orthonormal(images * root)
    coordinates = (basis * root) @ left.T
    return Factors(basis / root, coordinates @ right)


def implicit_step(
    factors: Factors, mean: jax.Array, gain: jax.Array, momentum: Rate
) -> tuple[jax.Array, Factors]:
    """Remove negative curvature from C, then solve step = -gain * (mean + momentum * C step)."""
    left, right = factors
    core = right @ (left * gain).T  # the scaled C, within the directions kept
    curvatures, directions = jnp.linalg.eigh((core + core.T) / 2)
    lift = (directions * jnp.maximum(0, -curvatures)) @ directions.T
    core, right = core + lift, right + lift @ left

    explicit = -gain * mean
    system = jnp.eye(len(core), dtype=core.dtype) + momentum * core
    overshoot = jnp.linalg.solve(system, momentum * (right @ explicit))  # Woodbury's identity
    return explicit - gain * (overshoot @ left), Factors(left, right)


def steepness(step: jax.Array, a: jax.Array, gain: jax.Array) -> jax.Array:
    """The step size times the newest batch's curvature along the step."""
    value_changes = a @ step
    squared_length = step @ (step / gain) + np.finfo(step.dtype).tiny
    return 2 * jnp.mean(value_changes**2) / squared_length


def first_factors(rank: int, params: Tree) -> Factors:
    """C starts at zero. Any orthonormal basis would do; cosines need no random numbers."""
    if isinstance(rank, jax.core.Tracer):
        raise InputError('rank fixes the size of the state: pass static_args="rank" to Optax.')
    vector = jax.eval_shape(flat, params)
    size, rank = vector.size, min(int(rank), vector.size)
    waves, places = (jnp.arange(count, dtype=vector.dtype) + 0.5 for count in (rank, size))
    cosines = jnp.cos(jnp.pi / size * jnp.outer(waves, places)) * (2 / size) ** 0.5
    return Factors(cosines, jnp.zeros_like(cosines))


@dataclass(frozen=True)
class LowRank(Correction):
    """The memory is the factors of C, and a diagonal that stands for the curvature they miss."""

    rank: int
    caution: Rate = 0.0
    implicit: bool = True

    def __post_init__(self) -> None:
        require(SIZE, rank=self.rank)
        require(NOT_NEGATIVE, caution=self.caution)

    def init(self, params: Tree) -> tuple[Factors, jax.Array]:
        factors = first_factors(self.rank, params)
        return factors, jnp.zeros_like(factors.left[0])

    def drift(self, memory: Tree, step: Tree, sample: Sample) -> Tree:
        (left, right), missed = memory
        along_directions = right @ flat(step)
        return shaped_like(step, along_directions @ left + missed * flat(step))

    def step(self, memory: Tree, sample: Sample, mean: Tree, gain: Tree, momentum: Rate) -> Tree:
        (factors, missed), gains = memory, flat(gain)
        metric = jnp.where(gains > 0, gains, 1)  # a schedule may reach zero
        a, d = rows(sample.value_grads), rows(sample.error_grads)
        factors = track(factors, a, 2 * (1 - momentum) / len(d) * d, metric, momentum)
        if not self.implicit:
            return super().step((factors, missed), sample, mean, gain, momentum)
        step, factors = implicit_step(factors, flat(mean), gains, momentum)
        brake = self.caution * steepness(step, a, metric)
        missed = LEAK * brake / metric
        return shaped_like(mean, step / (1 + momentum * brake)), (factors, missed)


def low_rank(
    step_size: optax.ScalarOrSchedule,
    momentum: Rate = 0.9,
    rank: int = 12,
    *,
    caution: Rate = CAUTION,
    weight_decay: Rate = 0.0,
) -> Optimiser:
    r"""The correction of :func:`dense` in O(n (rank + batch)) memory, with an implicit step.

    .. math::

        \mu_t &= (1-\beta) g_t + \beta (\mu_{t-1} + C_{t-1} u_{t-1}) \\
        u_t &= -\alpha (I + \alpha \beta C_t)^{-1} \mu_t

    Args:
        step_size: A number or an Optax schedule.
        momentum: The share of both averages that is kept at each step.
        rank: How many directions of C are kept. Negative curvature is removed from them.
        caution: How firmly to shorten a step that the newest batch finds steep; 0 for not at all.
        weight_decay: Each step also takes step size times this share off the parameters.
    """
    return corrected(LowRank(rank, caution), step_size, momentum, None, weight_decay)


def low_rank_adam(
    step_size: optax.ScalarOrSchedule = 1e-3,
    momentum: Rate = 0.95,
    rank: int = 12,
    *,
    caution: Rate = SCALED_CAUTION,
    weight_decay: Rate = 0.0,
) -> Optimiser:
    """:func:`low_rank` with Adam's step size for each parameter in place of alpha.

    The default step size is short enough for Q-learning with no target network. To learn the values
    of a fixed policy, 0.02 is near the best.
    """
    return corrected(LowRank(rank, caution), step_size, momentum, ADAM, weight_decay)


def low_rank_tdprop(
    step_size: optax.ScalarOrSchedule = 1e-4,
    momentum: Rate = 0.95,
    rank: int = 12,
    *,
    caution: Rate = SCALED_CAUTION,
    weight_decay: Rate = 0.0,
) -> Optimiser:
    """:func:`low_rank` with TDprop's step size for each parameter, set by the diagonal of J.

    As for :func:`low_rank_adam`, the default suits Q-learning. For a fixed policy, try 0.016.
    """
    return corrected(LowRank(rank, caution), step_size, momentum, TDPROP, weight_decay)
