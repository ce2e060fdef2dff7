"""What the newest batch says, as it reaches an optimiser through the rest of an Optax chain."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

from .checks import InputError
from .gradients import Batch, Tree


class Sample(NamedTuple):
    """What a correction is told about the newest batch.

    Attributes:
        grads: The gradient that the optimiser was given, shaped like the parameters.
        value_grads: A, with a row for each sample: the gradient of V(s), or its trace.
        error_grads: D, likewise: the gradient of V(s) less the discount times that of V(s').
        batch: The transitions.
        params: All the parameters, including any that a mask hides from this optimiser.
        weight: The share of the TD gradient that a clip has left. A'D is already scaled by it.
        added: What ``grads`` holds beside that share, such as a regulariser's gradient.
        older: With traces, the part of each row of A that comes from earlier states.
        kept: With traces, the share of the trace that outlives each sample.
    """

    grads: Tree
    value_grads: Tree
    error_grads: Tree
    batch: Batch | None = None
    params: Tree = None
    weight: Any = 1.0
    added: Tree = None
    older: Tree = None
    kept: Any = None


def read_sample(grads: Tree, extra: dict[str, Any]) -> Sample:
    """A clip gives a batch less weight, so its curvature must shrink with its gradient."""
    a, d = (unmasked(grads, rows) for rows in needed(extra, "value_grads", "error_grads"))
    weight, added = split(grads, extra.get("unclipped", grads))
    a, d = (optax.tree.scale(weight**0.5, rows) for rows in (a, d))
    batch, params, older, kept = map(extra.get, ("batch", "at", "older", "kept"))
    return Sample(grads, a, d, batch, params, weight, added, older, kept)


def needed(extra: dict[str, Any], *names: str) -> list[Any]:
    if missing := [name for name in names if name not in extra]:
        raise InputError(
            f"This optimiser needs {', '.join(missing)}. Use td_step, or call update(grads, state, "
            "params, **extra) after grads, extra = td_gradients(value, params, batch)."
        )
    return [extra[name] for name in names]


def split(grads: Tree, td_gradient: Tree) -> tuple[Any, Tree]:
    """A weight of at most 1, and the rest: grads = weight * td_gradient + rest."""
    if grads is td_gradient:
        return 1.0, optax.tree.zeros_like(grads)
    td_gradient = unmasked(grads, td_gradient)
    now, before = optax.tree.norm(grads), optax.tree.norm(td_gradient)
    weight = jnp.where(now < before, now / before, 1)
    return weight, optax.tree.add_scale(grads, -weight, td_gradient)


def is_masked(node: Any) -> bool:
    return isinstance(node, optax.MaskedNode)


def unmasked(grads: Tree, whole: Tree) -> Tree:
    """Optax masks the gradient but not the extra arguments, so leave out the same parts of them."""
    return jax.tree.map(lambda g, w: g if is_masked(g) else w, grads, whole, is_leaf=is_masked)


def weighted_sum(weights: jax.Array, per_sample: Tree) -> Tree:
    if len(weights) == 1:  # a plain product fuses with its neighbours, which a matrix's cannot
        return jax.tree.map(lambda rows: weights[0] * rows[0], per_sample)
    return jax.tree.map(lambda rows: jnp.tensordot(weights, rows, 1), per_sample)


def flat(tree: Tree) -> jax.Array:
    """One vector, in at least single precision, which linear algebra needs."""
    vector = ravel_pytree(tree)[0]
    return vector.astype(jnp.promote_types(vector.dtype, jnp.float32))


def rows(tree: Tree) -> jax.Array:
    """Per-sample gradients as a matrix, with a row for each sample."""
    return jax.vmap(flat)(tree)


def shaped_like(tree: Tree, vector: jax.Array) -> Tree:
    template, unravel = ravel_pytree(tree)
    return unravel(vector.astype(template.dtype))
