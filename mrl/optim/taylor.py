"""The dense and diagonal Taylor corrections of Bengio, Pineau and Precup (2021)."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import optax

from .checks import NOT_NEGATIVE, require
from .gradients import Tree
from .matrix import Matrix
from .recursion import ADAM, Correction, Optimiser, Rate, State, blend, corrected
from .samples import Sample, flat, rows, shaped_like


def _mean_row(leaf: jax.Array) -> jax.Array:
    """As a matrix product, which is quicker than ``mean`` for a wide layer."""
    return jnp.tensordot(jnp.full((1, len(leaf)), 1 / len(leaf), leaf.dtype), leaf, 1)


@dataclass(frozen=True)
class Taylor(Correction):
    """Averages the Jacobian J = (2/B) A'D of each batch's gradient, into the matrix C."""

    strength: float = 1.0
    batch_means: bool = False

    def __post_init__(self) -> None:
        require(NOT_NEGATIVE, strength=self.strength)

    def factors(self, sample: Sample) -> tuple[float, Tree, Tree]:
        """A number, A and D, such that J is the number times A'D."""
        a, d = sample.value_grads, sample.error_grads
        if self.batch_means:
            a, d = jax.tree.map(_mean_row, (a, d))
        count = len(jax.tree.leaves(a)[0])
        return 2 * self.strength / count, a, d


class Diagonal(Taylor):
    def init(self, params: Tree) -> Tree:
        return optax.tree.zeros_like(params)

    def drift(self, memory: Tree, step: Tree, sample: Sample) -> Tree:
        return jax.tree.map(jnp.multiply, memory, step)

    def remember(self, memory: Tree, sample: Sample, momentum: Rate) -> Tree:
        scale, a, d = self.factors(sample)
        diagonal = jax.tree.map(lambda a, d: scale * (a * d).sum(axis=0), a, d)
        return blend(memory, diagonal, momentum)


class Dense(Taylor):
    def init(self, params: Tree) -> Matrix:
        vector = jax.eval_shape(flat, params)
        return Matrix.zeros(vector.size, vector.dtype)

    def average(self, state: State, step: Tree, sample: Sample, momentum: Rate) -> Tree:
        _, a, _ = self.factors(sample)
        state = state._replace(memory=state.memory.with_room_for(len(rows(a))))
        return super().average(state, step, sample, momentum)

    def drift(self, memory: Matrix, step: Tree, sample: Sample) -> Tree:
        return shaped_like(step, memory.times(flat(step)))

    def remember(self, memory: Matrix, sample: Sample, momentum: Rate) -> Matrix:
        scale, a, d = self.factors(sample)
        return memory.plus(momentum, (1 - momentum) * scale, rows(a), rows(d))


def dense(
    step_size: optax.ScalarOrSchedule = 0.01,
    momentum: Rate = 0.9,
    *,
    strength: float = 1.0,
    batch_means: bool = False,
    weight_decay: Rate = 0.0,
) -> Optimiser:
    r"""Momentum with the full Taylor correction of Bengio, Pineau and Precup (2021).

    .. math::

        \mu_t &= (1-\beta) g_t + \beta (\mu_{t-1} + C_{t-1} u_{t-1}) \\
        C_t &= (1-\beta) J_t + \beta C_{t-1} \\
        u_t &= -\alpha \mu_t

    It keeps an n-by-n matrix, and diverges once the step size times the curvature exceeds 2.

    Args:
        step_size: A number or an Optax schedule.
        momentum: The share of both averages that is kept at each step.
        strength: A factor on J. The authors' code amounts to 0.5.
        batch_means: Form J from the batch's mean gradients, as one of the authors' optimisers does.
        weight_decay: Each step also takes step size times this share off the parameters.

    Example:
        >>> import jax.numpy as jnp
        >>> from mrl.optim import dense
        >>> optimiser = dense(0.5, momentum=0.5)
        >>> state, one = optimiser.init(jnp.zeros(1)), jnp.ones((1, 1))
        >>> for _ in range(2):
        ...     step, state = optimiser.update(jnp.ones(1), state, value_grads=one, error_grads=one)
        >>> step.tolist()
        [-0.3125]
    """
    return corrected(Dense(strength, batch_means), step_size, momentum, None, weight_decay)


def diagonal(
    step_size: optax.ScalarOrSchedule = 0.1,
    momentum: Rate = 0.9,
    *,
    strength: float = 1.0,
    batch_means: bool = False,
    adam: bool = False,
    weight_decay: Rate = 0.0,
) -> Optimiser:
    """The correction of :func:`dense`, keeping only the diagonal of C.

    With ``adam`` the step is scaled as Adam scales it, and the correction uses that scaled step.
    """
    scaling = ADAM if adam else None
    return corrected(Diagonal(strength, batch_means), step_size, momentum, scaling, weight_decay)
