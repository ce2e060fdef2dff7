"""Gather a stream's gradients, so that a costly step is taken once for several transitions."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from mrl.td.gradients import Batch, Tree
from mrl.td.optimisers.recursion import Optimiser
from mrl.td.optimisers.samples import flat, read_sample, rows, shaped_like


class Rows(NamedTuple):
    """What is kept of each transition until the next step. Its states and reward are not."""

    value_grads: Tree
    error_grads: Tree
    discount: jax.Array
    kept: jax.Array


class Waiting(NamedTuple):
    calls: jax.Array
    grads: Tree
    rows: Rows | None
    inner: Any


def waiting(optimiser: Optimiser, transitions: int) -> Optimiser:
    """Step by zero until no further batch would fit in this many transitions, then by all of them.

    The optimiser sees the parameters as one vector. If the size of the batches changes during a
    wait, that step's rows and gradient do not quite match.
    """

    def init(params: Tree) -> Waiting:
        vector = flat(params)

        def blank(*shape: int) -> jax.Array:
            return jnp.zeros((transitions, *shape), vector.dtype)

        a, d = (jax.tree.map(lambda leaf: blank(*leaf.shape), params) for _ in range(2))
        calls, grads = jnp.zeros((), jnp.int32), optax.tree.zeros_like(params)
        return Waiting(calls, grads, Rows(a, d, blank(), blank()), optimiser.init(vector))

    def update(updates: Tree, state: Any, params: Tree = None, **extra: Any) -> tuple[Tree, Any]:
        if params is None:
            raise ValueError("This optimiser needs params: update(grads, state, params, **extra)")

        def step_on(grads: jax.Array, held: Rows, inner: Any) -> tuple[Tree, Any]:
            here, batch = flat(params), Batch(None, None, held.discount, None)
            tables = {"value_grads": rows(held.value_grads), "error_grads": rows(held.error_grads)}
            step, inner = optimiser.update(
                grads, inner, here, at=here, batch=batch, kept=held.kept, **tables
            )
            return shaped_like(updates, step), inner

        new = _rows_of(updates, extra, state.rows.kept.dtype)
        size = len(new.kept)
        due = transitions // size
        if due <= 1:
            step, inner = step_on(flat(updates), new, state.inner)
            return step, state._replace(inner=inner)

        def put(held: jax.Array, latest: jax.Array) -> jax.Array:
            return jax.lax.dynamic_update_slice_in_dim(held, latest, state.calls * size, axis=0)

        held = jax.tree.map(put, state.rows, new)
        grads = optax.tree.cast_like(optax.tree.add(state.grads, updates), state.grads)

        def flush(carry: Any) -> Any:
            _, (calls, grads, _, inner) = carry
            filled = jax.tree.map(lambda field: field[: due * size], held)
            step, inner = step_on(flat(grads) / calls, filled, inner)
            return step, Waiting(0 * calls, optax.tree.zeros_like(grads), None, inner)

        # A loop that runs at most once: unlike a conditional, it does not copy the state.
        idle = (optax.tree.zeros_like(updates), Waiting(state.calls + 1, grads, None, state.inner))
        step, state = jax.lax.while_loop(lambda carry: carry[1].calls >= due, flush, idle)
        return step, state._replace(rows=held)

    return Optimiser(init, update)


def _rows_of(updates: Tree, extra: dict[str, Any], dtype: Any) -> Rows:
    sample = read_sample(updates, **extra)
    discount = jnp.asarray(extra["batch"].discount)
    kept = 0 * discount if sample.kept is None else sample.kept
    found = Rows(sample.value_grads, sample.error_grads, discount, kept)
    return optax.tree.cast(found, dtype)
