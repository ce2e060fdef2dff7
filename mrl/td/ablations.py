"""Corrections with one part left out or put back, to find which part matters."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import optax

from mrl.optim.gradients import Tree
from mrl.optim.implicit import LowRank
from mrl.optim.recursion import Rate, State, blend
from mrl.optim.samples import Sample, flat, rows, shaped_like
from mrl.optim.taylor import Dense, Diagonal, Taylor
from mrl.td.peers import Reevaluating

BLOCK = 16  # parameters; the authors try 2 to 32


def _in_blocks(vectors: jax.Array) -> jax.Array:
    """Split the last axis into (block, place in it), padding with zeros."""
    *leading, size = vectors.shape
    padded = jnp.pad(vectors, [(0, 0)] * len(leading) + [(0, -size % BLOCK)])
    return padded.reshape(*leading, -1, BLOCK)


class BlockDiagonal(Taylor):
    """Keeps C only within blocks of consecutive parameters."""

    def init(self, params: Tree) -> jax.Array:
        blocks = _in_blocks(flat(params))
        return jnp.zeros((*blocks.shape, BLOCK), blocks.dtype)

    def drift(self, memory: jax.Array, step: Tree, sample: Sample) -> Tree:
        products = jnp.einsum("bij,bj->bi", memory, _in_blocks(flat(step)))
        return shaped_like(step, products.ravel()[: flat(step).size])

    def remember(self, memory: jax.Array, sample: Sample, momentum: Rate) -> Tree:
        scale, a, d = self.factors(sample)
        blocks = scale * jnp.einsum("sbi,sbj->bij", _in_blocks(rows(a)), _in_blocks(rows(d)))
        return blend(memory, blocks, momentum)


class StaleTargets(Dense):
    """Corrects for the movement of V(s), but not of V(s')."""

    def factors(self, sample: Sample) -> tuple[float, Tree, Tree]:
        own = sample.value_grads
        own = own if sample.older is None else optax.tree.sub(own, sample.older)
        return super().factors(sample._replace(error_grads=own))


class DampingOnly(LowRank):
    """Takes the implicit step, which damps steep directions, but leaves the average stale."""

    def drift(self, memory: Tree, step: Tree, sample: Sample) -> Tree:
        return optax.tree.zeros_like(step)


@dataclass(frozen=True)
class AssumedStep(Diagonal):
    """Assumes that the last step was -step_size * mean, as the authors' code does under Adam."""

    step_size: Rate = 0.0

    def average(self, state: State, step: Tree, sample: Sample, momentum: Rate) -> Tree:
        assumed = optax.tree.scale(-self.step_size, state.mean)
        return super().average(state, assumed, sample, momentum)


class ExactJacobian(Reevaluating):
    """Keeps the term in the Hessian of V, which the paper drops."""

    def init(self, params: Tree) -> jax.Array:
        return jnp.diag(jnp.zeros_like(flat(params)))

    def drift(self, memory: jax.Array, step: Tree, sample: Sample) -> Tree:
        return shaped_like(step, memory @ flat(step))

    def remember(self, memory: jax.Array, sample: Sample, momentum: Rate) -> Tree:
        def gradient(offset: jax.Array) -> jax.Array:
            return flat(self.gradient_at(sample, 1, shaped_like(sample.grads, offset)))

        return blend(memory, jax.jacfwd(gradient)(jnp.zeros_like(memory[0])), momentum)
