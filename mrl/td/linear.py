"""Linear value functions, on which an optimiser's behaviour can be derived exactly."""

from typing import Any

import jax
import jax.numpy as jnp

from mrl.optim import Batch, td_step
from mrl.optim.recursion import Optimiser


def path(optimiser: Optimiser, weights: Any, batches: Batch) -> jax.Array:
    """The weights after each batch, where the value of a state is its dot product with them."""

    def step(carry: Any, batch: Batch) -> tuple[Any, jax.Array]:
        weights, state = td_step(jnp.dot, optimiser, carry[0], carry[1], batch)
        return (weights, state), weights

    weights = jnp.asarray(weights)
    return jax.lax.scan(step, (weights, optimiser.init(weights)), batches)[1]
