"""Eligibility traces for any TD optimiser."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from .checks import FRACTION, require
from .gradients import Traced, Tree
from .recursion import Optimiser, Rate
from .samples import flat, needed, unmasked, weighted_sum


def with_traces(optimiser: optax.GradientTransformation, trace_decay: Rate) -> Optimiser:
    r"""TD(λ): the optimiser gets the trace wherever it would have got the gradient of V(s).

    .. math:: e_t = \gamma\lambda\, e_{t-1} + \nabla V(s_t)

    Transitions must come in order, within a batch and from one to the next. A discount of 0 clears
    the trace. Where a time limit ends an episode, pass ``truncated``, a flag for each sample, to
    ``update``.

    Anything that has been added to the gradient, such as a regulariser's, is passed on. If the
    gradient has only been clipped or rescaled, the earlier states' part is rescaled with it. To do
    both, put the clip inside: ``with_traces(optax.chain(clip, optimiser), trace_decay)``.

    Args:
        optimiser: Any Optax transformation.
        trace_decay: The share of the trace that is kept at each step, beside the discount (λ).
    """
    require(FRACTION, trace_decay=trace_decay)
    inner = optax.with_extra_args_support(optimiser)

    def init(params: Tree) -> Traced:
        return Traced(optax.tree.zeros_like(params), inner.init(params))

    def update(updates: Tree, state: Any, params: Tree = None, **extra: Any) -> tuple[Tree, Traced]:
        batch, deltas, own, newest = needed(extra, "batch", "deltas", "unclipped", "value_grads")
        newest = unmasked(updates, newest)
        kept = jnp.where(extra.get("truncated", False), 0, trace_decay * batch.discount)
        older, trace = _accumulate(state.trace, newest, kept)
        traces = optax.tree.add(older, newest)

        grads = traced = weighted_sum(-2 / len(deltas) * deltas, traces)
        if updates is not own:
            factor = _rescaling(flat(updates), flat(unmasked(updates, own)))
            grads = optax.tree.add(updates, weighted_sum(-2 / len(deltas) * factor * deltas, older))
        extra |= {"value_grads": traces, "newest": newest, "older": older, "kept": kept}
        step, inner_state = inner.update(
            grads, state.inner, params, **extra | {"unclipped": traced}
        )
        return step, Traced(trace, inner_state)

    return Optimiser(init, update)


def _accumulate(trace: Tree, newest: Tree, kept: jax.Array) -> tuple[Tree, Tree]:
    """The trace that each sample finds, and the one that the last leaves."""

    def step(trace: Tree, sample: Tree) -> tuple[Tree, Tree]:
        gradient, share = sample
        left = optax.tree.scale(share, optax.tree.add(trace, gradient))
        return optax.tree.cast_like(left, trace), trace

    left, found = jax.lax.scan(step, trace, (newest, kept), unroll=len(kept) == 1)
    return found, left


def _rescaling(given: jax.Array, own: jax.Array) -> jax.Array:
    """The factor by which a gradient was clipped or rescaled, or 1 if something was added to it."""
    factor = jnp.linalg.norm(given) / jnp.linalg.norm(own)
    clipped = jnp.all(given * (own - given) >= 0)  # no entry grew, or changed its sign
    rescaled = jnp.allclose(given, factor * own, atol=0)
    return jnp.where((clipped | rescaled) & jnp.isfinite(factor), factor, 1)
