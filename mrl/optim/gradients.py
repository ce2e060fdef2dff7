"""The semi-gradient of the TD loss, and the per-sample gradients that a correction needs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from .checks import InputError

Tree = Any
ValueFunction = Callable[[Tree, Any], jax.Array]
"""``value(params, state)``: the value of one state, as a scalar."""


class Batch(NamedTuple):
    """Transitions, with the sample as the first axis of each field.

    ``discount`` multiplies the value of ``next_state``: it is gamma (to the power n, for n-step
    targets), and 0 where the next state is terminal.
    """

    state: Any
    reward: Any
    discount: Any
    next_state: Any


class Traced(NamedTuple):
    """The state of an optimiser with eligibility traces."""

    trace: Tree  # already decayed, ready for the next state's gradient to be added
    inner: Any


def values(value: ValueFunction, params: Tree, states: Any) -> jax.Array:
    return jax.vmap(value, (None, 0))(params, states)


def targets(value: ValueFunction, params: Tree, batch: Batch) -> jax.Array:
    return jnp.asarray(batch.reward + batch.discount * values(value, params, batch.next_state))


def with_fixed_targets(value: ValueFunction, params: Tree, batch: Batch) -> Batch:
    """The same batch as a regression on the targets that these parameters give."""
    return batch._replace(
        reward=targets(value, params, batch), discount=jnp.zeros_like(batch.discount)
    )


def td_errors(value: ValueFunction, params: Tree, batch: Batch) -> jax.Array:
    return targets(value, params, batch) - values(value, params, batch.state)


def semi_gradient(value: ValueFunction, params: Tree, batch: Batch) -> Tree:
    """The gradient of the mean squared TD error, with the targets held constant.

    Differentiating the result again does move the targets, which gives the Jacobian J.
    """
    deltas = td_errors(value, params, batch)
    return sum_of_gradients(value, params, batch.state, -2 / len(deltas) * deltas)


def sum_of_gradients(value: ValueFunction, params: Tree, states: Any, weights: jax.Array) -> Tree:
    """The weighted sum of the gradients of V at these states, in one backward pass."""
    predicted, pull_back = jax.vjp(lambda at: values(value, at, states), params)
    return pull_back(weights.astype(predicted.dtype))[0]


def td_gradients(value: ValueFunction, params: Tree, batch: Batch) -> tuple[Tree, dict[str, Any]]:
    r"""The gradient of the TD loss, and the extra arguments that the optimisers take.

    The loss is the batch mean of :math:`\delta^2`. The extra arguments are ``value_grads``, with
    a row :math:`\nabla V(s)` for each sample; ``error_grads``, with a row
    :math:`\nabla V(s) - \gamma\nabla V(s')`; the TD errors, ``deltas``; the ``batch``; the
    parameters, ``at``; and the gradient itself, ``unclipped``. Under ``jax.jit``, those that an
    optimiser ignores cost nothing.

    Args:
        value: ``value(params, state)``, the value of one state as a scalar.
        params: Any pytree of arrays.
        batch: The transitions.

    Example:
        >>> import jax.numpy as jnp
        >>> from mrl.optim import Batch, td_gradients
        >>> batch = Batch(jnp.array([1.0]), jnp.array([0.0]), jnp.array([0.5]), jnp.array([1.0]))
        >>> grads, extra = td_gradients(lambda w, s: w * s, jnp.array(3.0), batch)
        >>> float(grads), extra["error_grads"].tolist()
        (3.0, [0.5])
    """
    size = jnp.shape(jax.tree.leaves(batch.state)[0])[:1]
    for name in ("reward", "discount"):
        if (shape := jnp.shape(getattr(batch, name))) != size:
            raise InputError(f"batch.{name} must have shape {size}, one per state, not {shape}.")

    def error(params: Tree, sample: Batch) -> jax.Array:
        return value(params, sample.state) - sample.discount * value(params, sample.next_state)

    extra = {
        "value_grads": jax.vmap(jax.grad(value), (None, 0))(params, batch.state),
        "error_grads": jax.vmap(jax.grad(error), (None, 0))(params, batch),
        "deltas": td_errors(value, params, batch),
        "batch": batch,
        "at": params,
        "unclipped": semi_gradient(value, params, batch),
    }
    return extra["unclipped"], extra


def td_step(
    value: ValueFunction,
    optimiser: Any,
    params: Tree,
    state: Any,
    batch: Batch,
    *,
    truncated: Any = False,
) -> tuple[Tree, Any]:
    """One step of TD learning: the new parameters, and the optimiser's new state.

    ``truncated`` has a flag for each sample after which a trace must be cut, as at a time limit.
    """
    if any(_holds(outer.inner_opt_state, Traced) for outer in _holds(state, optax.MultiStepsState)):
        raise InputError(
            "MultiSteps would hide most transitions from the trace. Put it inside: "
            "with_traces(optax.MultiSteps(optimiser, k), trace_decay)."
        )
    grads, extra = td_gradients(value, params, batch)
    change, state = optimiser.update(grads, state, params, **extra, truncated=truncated)
    return optax.apply_updates(params, change), state


def _holds(state: Any, kind: type) -> list[Any]:
    parts = jax.tree.leaves(state, is_leaf=lambda part: isinstance(part, kind))
    return [part for part in parts if isinstance(part, kind)]
