"""Linear value functions, on which an optimiser's behaviour can be derived exactly."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mrl.optim import Batch, td_step
from mrl.optim.recursion import Optimiser


def path(optimiser: Optimiser, weights: Any, batches: Batch) -> jax.Array:
    """The weights after each batch, where the value of a state is its dot product with them."""

    def step(carry: Any, batch: Batch) -> tuple[Any, jax.Array]:
        weights, state = td_step(jnp.dot, optimiser, carry[0], carry[1], batch)
        return (weights, state), weights

    weights = jnp.asarray(weights)
    return jax.lax.scan(step, (weights, optimiser.init(weights)), batches)[1]


def on_quadratic(
    method: Callable[..., Optimiser],
    step_size: float,
    momentum: float,
    curvatures: Any,
    steps: int,
    **options: Any,
) -> np.ndarray:
    """The distance from the minimum after each step, on a noiseless quadratic, from all ones."""
    size = len(curvatures)
    features = np.tile(np.diag(np.sqrt(np.multiply(curvatures, size / 2))), (steps, 1, 1))
    batches = Batch(features, np.zeros((steps, size)), np.zeros((steps, size)), features)
    weights = path(method(step_size, momentum, **options), np.ones(size), batches)
    return np.asarray(jnp.linalg.norm(weights, axis=1))
