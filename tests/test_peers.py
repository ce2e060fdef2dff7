"""Eligibility traces and the published streaming optimisers, against plain NumPy loops."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from mrl import td
from mrl.experiments.quantities import InputError
from mrl.td.peers import intentional, max_scaled, obgd

SIZE, DISCOUNT, FLOOR = 5, 0.9, 1e-8
START = np.linspace(-0.5, 0.7, SIZE)


pytestmark = pytest.mark.usefixtures("double_precision")


def stream(steps=120):
    """Transitions in order, and where a time limit cut them. Episodes end in both ways."""
    random = np.random.default_rng(0)
    states, rewards = random.normal(size=(steps + 1, SIZE)), random.normal(size=steps)
    terminal, truncated = np.arange(steps) % 11 == 10, np.arange(steps) % 7 == 6
    return td.Batch(states[:-1], rewards, DISCOUNT * ~terminal, states[1:]), truncated


def value(params, state):
    """Two leaves, so that sums must cross them, and a gradient that moves with the weights."""
    return jnp.sinh(params[0]) @ state[:2] + params[1] @ state[2:]


def value_and_gradient(weights, state):
    slopes = np.concatenate([np.cosh(weights[:2]), np.ones(SIZE - 2)])
    return np.sinh(weights[:2]) @ state[:2] + weights[2:] @ state[2:], slopes * state


def follow(optimiser, trace_decay, transitions, truncated, batch_size=1):
    """The package's weights after each update."""
    traced = td.with_traces(optimiser, trace_decay)

    def step(carried, given):
        params, state = td.td_step(value, traced, *carried, given[0], truncated=given[1])
        return (params, state), jnp.concatenate(params)

    batches = jax.tree.map(
        lambda field: field.reshape(-1, batch_size, *field.shape[1:]), (transitions, truncated)
    )
    run = jax.jit(lambda params: jax.lax.scan(step, (params, traced.init(params)), batches)[1])
    return np.array(run((START[:2], START[2:])))


def loop(rule, trace_decay, transitions, truncated, batch_size=1):
    """TD(lambda), where ``rule(delta, trace, gradient)`` is a step and a batch takes their mean."""
    weights, trace, steps, path = START, np.zeros(SIZE), [], []
    for state, reward, discount, next_state, cut in zip(*transitions, truncated, strict=True):
        predicted, gradient = value_and_gradient(weights, state)
        delta = reward + discount * value_and_gradient(weights, next_state)[0] - predicted
        trace = DISCOUNT * trace_decay * trace + gradient
        steps.append(rule(delta, trace, gradient))
        if cut or discount == 0:
            trace = np.zeros(SIZE)
        if len(steps) == batch_size:
            weights, steps = weights + np.mean(steps, axis=0), []
            path.append(weights)
    return np.array(path)


def assert_agree(optimiser, rule, *setting):
    expected = loop(rule, *setting)
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(follow(optimiser, *setting), expected, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize(("trace_decay", "batch_size"), [(0.0, 1), (0.8, 1), (0.8, 4)])
def test_descent_with_traces_is_td_lambda(trace_decay, batch_size):
    def rule(delta, trace, _):
        return 0.01 * 2 * delta * trace  # the loss is the squared error, not half of it

    assert_agree(optax.sgd(0.01), rule, trace_decay, *stream(), batch_size)


@pytest.mark.parametrize("ending", [None, "terminal", "truncated"])
def test_a_reward_reaches_back_only_within_its_episode(ending):
    discounts = np.array([DISCOUNT * (ending != "terminal"), 0])
    batch = td.Batch(np.eye(2), np.array([0.0, 1.0]), discounts, np.eye(2)[::-1])
    flags = {"truncated": np.array([True, False])} if ending == "truncated" else {}
    traced = td.with_traces(optax.sgd(1.0), 0.5)

    @jax.jit
    def step(table):
        return td.td_step(jnp.dot, traced, table, traced.init(table), batch, **flags)[0]

    np.testing.assert_allclose(step(np.zeros(2)), [0 if ending else DISCOUNT * 0.5, 1])


@pytest.mark.parametrize("trace_decay", [-0.1, 1.1])
def test_a_trace_decay_outside_zero_to_one_is_refused(trace_decay):
    with pytest.raises(InputError, match="trace_decay"):
        td.with_traces(optax.sgd(0.1), trace_decay)


@pytest.mark.parametrize("batch_size", [1, 4])
def test_obgd_at_its_defaults(batch_size):
    def rule(delta, trace, _):
        return delta * trace / max(1, 2 * max(1, abs(delta)) * np.abs(trace).sum())

    assert_agree(obgd(), rule, 0.8, *stream(), batch_size)


def test_obgd_takes_any_published_learning_rate_through_kappa():
    rate, kappa, shortened = 0.04, 3.0, []

    def rule(delta, trace, _):
        longest = 1 / (kappa * max(1, abs(delta)) * np.abs(trace).sum())
        shortened.append(longest < rate)
        return min(rate, longest) * delta * trace

    assert_agree(obgd(rate, kappa * rate), rule, 0.8, *stream())
    assert any(shortened) and not all(shortened)


@pytest.mark.parametrize("options", [{}, {"fading": 0.9}])
def test_max_scaled_divides_by_a_fading_maximum(options):
    fading, sizes = options.get("fading", 0.99995), []

    def rule(delta, trace, _):
        sizes.insert(0, np.abs(delta * trace))
        faded = fading ** np.arange(len(sizes))[:, None] * sizes
        return 0.02 * delta * trace / (faded.max(axis=0) + FLOOR)

    assert_agree(max_scaled(0.02, **options), rule, 0.8, *stream())


def recent_mean(history, decay):
    return np.average(history, axis=0, weights=decay ** np.arange(len(history))[::-1])


@pytest.mark.parametrize("trace_decay", [0.0, 0.8])
def test_intentional_td_scales_its_step_and_clips_an_outlier(trace_decay):
    # An error enters its own limit, so none can be clipped in the first 400 steps.
    transitions, truncated = stream(600)
    transitions.reward[-1] = 1e4
    gradients, sizes, errors, clipped = [], [], [], []

    def rule(delta, trace, gradient):
        gradients.append(gradient**2)
        root = np.sqrt(recent_mean(gradients, 0.999)) + FLOOR
        sizes.append(np.sum(gradient**2 / root))
        reach = np.sqrt(recent_mean(sizes, DISCOUNT * trace_decay) * np.sum(trace**2 / root))
        errors.append(delta**2)
        left = 0.9998 ** len(errors)  # of the 1 at which the authors start this average
        limit = 20 * np.sqrt(recent_mean(errors, 0.9998) + left / (1 - left))
        clipped.append(abs(delta) > limit)
        return 0.1 * np.clip(delta, -limit, limit) * trace / root / reach

    optimiser = intentional(DISCOUNT, 0.1, trace_decay)
    assert_agree(optimiser, rule, trace_decay, transitions, truncated)
    assert np.flatnonzero(clipped).tolist() == [599]


@pytest.mark.parametrize("optimiser", [obgd(), max_scaled(), intentional(DISCOUNT, 0.5, 0.8)])
def test_a_gradient_of_zero_moves_nothing(optimiser):
    transitions, truncated = stream(3)
    path = follow(optimiser, 0.8, transitions._replace(state=0 * transitions.state), truncated)
    np.testing.assert_array_equal(path, [START] * 3)
