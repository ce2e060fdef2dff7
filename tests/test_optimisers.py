import pickle

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import mrl
from mrl import td
from mrl.book.files import CHAPTERS
from mrl.experiments.objects import call_with
from mrl.optim import taylor
from mrl.optim.implicit import LowRank
from mrl.optim.recursion import ADAM, TDPROP, corrected
from mrl.optim.samples import flat
from mrl.td.learning import own_defaults
from mrl.td.optimisers import OPTIMISERS
from tests.reference.linear_td import SIZE, batches, follow, gradient, jacobian

pytestmark = pytest.mark.usefixtures("double_precision")


def named(algorithm, momentum, data=None):
    example = td.Batch(*(field[0] for field in data or batches()))
    sizes = {"rank": 3, "horizon": 100, "value": jnp.dot, "example": example}
    return call_with(OPTIMISERS[algorithm], step_size=0.05, momentum=momentum, **sizes)


@pytest.mark.parametrize("size", [1, 5, 64, 70, 200])
def test_with_linear_features_dense_is_ideal_momentum(size):
    data, weights, expected = batches(size, steps=140 if size == 1 else 40), np.ones(SIZE), []
    for now in range(len(data.reward)):
        weights = weights - 0.05 * sum(
            0.2 * 0.8**k * gradient(data, now - k, weights) for k in range(now + 1)
        )
        expected.append(weights)
    np.testing.assert_allclose(follow(td.dense(0.05, 0.8), data), expected, atol=1e-12)
    if size == 5:
        np.testing.assert_allclose(follow(named("oracle", 0.8, data), data), expected, atol=1e-12)
        np.testing.assert_allclose(follow(named("dense_exact", 0.8), data), expected, atol=1e-12)


def test_dense_copes_with_batches_of_changing_size():
    optimiser, weights, expected = td.dense(0.05, 0.8), np.ones(SIZE), np.zeros((SIZE, SIZE))
    state = optimiser.init(weights)
    for size in (16, 100, 3, 64, 64, 200):
        data = batches(size, steps=1)
        grads, extra = td.td_gradients(jnp.dot, weights, td.Batch(*(field[0] for field in data)))
        _, state = optimiser.update(grads, state, weights, **extra)
        expected = 0.8 * expected + 0.2 * jacobian(data, 0)
    np.testing.assert_allclose(state.memory.settle().settled, expected)


def test_the_oracle_forgets_batches_beyond_its_horizon():
    data, weights = batches(), np.ones(SIZE)
    for now in range(90):
        ages = range(min(now + 1, 25))
        weights = weights - 0.05 * sum(
            0.1 * 0.9**k * gradient(data, now - k, weights) for k in ages
        )
    example = td.Batch(*(field[0] for field in data))
    np.testing.assert_allclose(follow(td.oracle(0.05, 0.9, jnp.dot, example, 25))[-1], weights)


@pytest.mark.parametrize(
    "method",
    ["diagonal", "dense_half", "dense_authors", "diagonal_authors", "diagonal_authors_adam"],
)
def test_variants_equal_the_papers_four_recursions(method):
    data, weights = batches(), np.ones(SIZE)
    mu, eta, zeta = np.zeros(SIZE), np.zeros(SIZE), np.zeros((SIZE, SIZE))
    squares, gain = np.zeros(SIZE), 0.05
    for now in range(90):
        a = data.state[now]
        d = a - data.discount[now, :, None] * data.next_state[now]
        z = np.outer(d.mean(0), a.mean(0)) if "authors" in method else d.T @ a / 4
        z = 2 * z if method == "diagonal" else z
        eta = 0.9 * eta + 0.05 * 0.9 * zeta.T @ (mu - eta)
        mu = 0.9 * mu + 0.1 * gradient(data, now, weights)
        zeta = 0.9 * zeta + 0.1 * (np.diag(np.diag(z)) if "diagonal" in method else z)
        if "adam" in method:  # only the step is scaled: eta still assumes the plain step size
            squares = 0.999 * squares + 0.001 * gradient(data, now, weights) ** 2
            spread = np.sqrt(squares / (1 - 0.999 ** (now + 1))) + 1e-8
            gain = 0.05 / (1 - 0.9 ** (now + 1)) / spread
        weights = weights - gain * (mu - eta)
    np.testing.assert_allclose(follow(named(method, 0.9))[-1], weights)


NOT_MOMENTUM = {"muon", "obgd", "max_scaled", "intentional", "low_rank_stream"}


@pytest.mark.parametrize("method", [name for name in OPTIMISERS if name not in NOT_MOMENTUM])
def test_momentum_zero_reduces_to_the_plain_method(method):
    plain = "adam" if "adam" in method else "tdprop" if "tdprop" in method else None
    reference = named(plain, 0.0) if plain else optax.sgd(0.05)
    np.testing.assert_allclose(follow(named(method, 0.0)), follow(reference), atol=1e-6)


def test_nesterov_looks_ahead():
    data, weights, mu = batches(), np.ones(SIZE), np.zeros(SIZE)
    for now in range(90):
        g = gradient(data, now, weights)
        mu = 0.9 * mu + 0.1 * g
        weights = weights - 0.05 * (0.9 * mu + 0.1 * g)
    np.testing.assert_allclose(follow(named("nesterov", 0.9))[-1], weights)


@pytest.mark.parametrize("method", ["oracle_stale_targets", "dense_stale_targets"])
def test_stale_targets_are_those_of_their_own_time(method):
    data, weights, targets = batches(), np.ones(SIZE), []
    for now in range(90):
        targets.append(data.reward[now] + data.discount[now] * (data.next_state[now] @ weights))
        errors = np.array(targets) - data.state[: now + 1] @ weights
        shares = 0.1 * 0.9 ** np.arange(now, -1, -1)
        weights = weights + 0.05 / 2 * np.einsum(
            "t,ts,tsn->n", shares, errors, data.state[: now + 1]
        )
    np.testing.assert_allclose(follow(named(method, 0.9))[-1], weights)


def test_the_block_diagonal_correction_is_dense_within_one_block():
    np.testing.assert_allclose(
        follow(named("block_diagonal", 0.9)), follow(named("dense_half", 0.9))
    )


@pytest.mark.parametrize(("make", "signal"), [(td.low_rank_adam, "g"), (td.low_rank_tdprop, "J")])
def test_the_scaled_low_rank_methods_solve_their_equation(make, signal):
    data = batches(8)._replace(discount=np.zeros((90, 8)))  # regression has no negative curvature
    weights, (mu, step, squares), c = np.ones(SIZE), np.zeros((3, SIZE)), np.zeros((SIZE, SIZE))
    for now in range(90):
        g, j = gradient(data, now, weights), jacobian(data, now)
        mu, c = 0.1 * g + 0.9 * (mu + c @ step), 0.9 * c + 0.1 * j
        squares = 0.999 * squares + 0.001 * (g if signal == "g" else np.diag(j)) ** 2
        root = (
            np.sqrt(squares / (1 - 0.999 ** (now + 1))) + (ADAM if signal == "g" else TDPROP).floor
        )
        gain = 0.05 / (1 - 0.9 ** (now + 1)) / root
        step = -gain * np.linalg.solve(np.eye(SIZE) + 0.9 * c * gain, mu)
        weights = weights + step
    np.testing.assert_allclose(
        follow(make(0.05, 0.9, SIZE, caution=0), data)[-1], weights, atol=1e-6
    )


def test_with_traces_dense_is_still_ideal_momentum():
    dense, ideal = (follow(td.with_traces(named(name, 0.9), 0.7)) for name in ("dense", "oracle"))
    np.testing.assert_allclose(dense, ideal, atol=1e-12)
    assert abs(dense - follow(named("dense", 0.9))).max() > 0.01


@pytest.mark.parametrize("method", ["storm", "second_order", "transport", "tdprop"])
def test_baselines_equal_their_published_recursions(method):
    data, weights = batches(), np.ones(SIZE)
    mu, step, squares = np.zeros((3, SIZE))
    for now in range(90):
        g, scale = gradient(data, now, weights), 1
        if method == "storm":
            mu = g + 0.9 * (mu - gradient(data, now, weights - step))
        elif method == "second_order":
            mu = 0.9 * (mu + jacobian(data, now) @ step) + 0.1 * g
        elif method == "transport":
            mu = 0.9 * mu + 0.1 * gradient(data, now, weights + 9 * step)
        else:
            mu, squares = (
                0.9 * mu + 0.1 * g,
                0.999 * squares + 0.001 * np.diag(jacobian(data, now)) ** 2,
            )
            scale = (1 - 0.9 ** (now + 1)) * (np.sqrt(squares / (1 - 0.999 ** (now + 1))) + 1e-3)
        step = -0.05 * mu / scale
        weights = weights + step
    np.testing.assert_allclose(follow(named(method, 0.9))[-1], weights, atol=1e-6)


def test_adams_scaling_without_a_correction_is_optaxs_adam():
    ours = corrected(taylor.Diagonal(strength=0), 0.05, 0.9, ADAM)
    np.testing.assert_allclose(follow(ours), follow(optax.adam(0.05)), atol=1e-6)


def test_the_correction_uses_the_step_really_taken():
    schedule, example = optax.linear_schedule(0.1, 0.0, 60), td.Batch(*(f[0] for f in batches()))
    ideal = td.oracle(schedule, 0.9, jnp.dot, example, 90, adam=True)
    np.testing.assert_allclose(
        follow(corrected(taylor.Dense(), schedule, 0.9, ADAM)), follow(ideal)
    )


@pytest.mark.parametrize("scaling", [None, ADAM])
def test_at_full_rank_the_explicit_form_is_dense(scaling):
    data = batches(8)
    full, dense = (
        follow(corrected(correction, 0.05, 0.9, scaling), data)
        for correction in (LowRank(SIZE, implicit=False), taylor.Dense())
    )
    np.testing.assert_allclose(full, dense, atol=1e-7)


def test_the_implicit_step_solves_its_equation():
    data = batches(8)._replace(discount=np.zeros((90, 8)))  # regression has no negative curvature
    weights, (mu, step), curvature = np.ones(SIZE), np.zeros((2, SIZE)), np.zeros((SIZE, SIZE))
    for now in range(90):
        mu = 0.1 * gradient(data, now, weights) + 0.9 * (mu + curvature @ step)
        curvature = 0.9 * curvature + 0.1 * jacobian(data, now)
        step = -3 * np.linalg.solve(np.eye(SIZE) + 3 * 0.9 * curvature, mu)
        weights = weights + step
    np.testing.assert_allclose(
        follow(td.low_rank(3.0, 0.9, SIZE, caution=0), data)[-1], weights, atol=1e-7
    )


@pytest.mark.parametrize("make", [td.dense, td.diagonal, td.low_rank_adam])
def test_pytrees_schedules_vmap_and_checkpoints(make):
    optimiser, data = make(optax.linear_schedule(0.05, 0.0, 5)), batches(steps=8)

    def value(params, state):
        return (
            state[:4] @ params["a"][0].ravel() + state[4] * params["a"][1] + state[5:] @ params["b"]
        )

    @jax.jit
    @jax.vmap
    def step(params, state, batch):
        grads, extra = td.td_gradients(value, params, batch)
        change, state = optimiser.update(grads, state, params, **extra)
        return optax.apply_updates(params, change), state

    params = {"a": (jnp.ones((2, 2, 2)), jnp.ones(2)), "b": jnp.ones((2, 1))}
    state = jax.vmap(optimiser.init)(params)
    for now in range(8):
        params, state = step(params, state, td.Batch(*(field[[now, now]] for field in data)))
        state = pickle.loads(pickle.dumps(state))
    vectors = jax.vmap(flat)(params)
    np.testing.assert_allclose(vectors, follow(optimiser, data)[[-1, -1]], atol=1e-6)


def test_mistakes_are_named():
    with pytest.raises(mrl.InputError, match="momentum"):
        td.dense(0.1, 1.0)
    with pytest.raises(mrl.InputError, match="caution"):
        td.low_rank(0.1, caution=-1)
    with pytest.raises(mrl.InputError, match="horizon"):
        td.oracle(0.1, 0.9, jnp.dot, None, horizon=0)
    with pytest.raises(mrl.InputError, match=r"GB.*low_rank"):
        td.dense(0.1).init(jnp.zeros(1_000_000))
    with pytest.raises(ValueError, match="reward"):
        td.td_gradients(
            jnp.dot,
            np.ones(2),
            td.Batch(np.ones((3, 2)), np.ones((3, 1)), np.ones(3), np.ones((3, 2))),
        )


def test_the_manual_lists_every_optimiser_with_its_defaults():
    page = (CHAPTERS / "methods.md").read_text(encoding="utf-8")
    for name in OPTIMISERS:
        own = own_defaults(OPTIMISERS.resolve("algorithm", name))
        momentum = own.get("momentum", "")
        assert f"| `{name}` | {own['step_size']:g} | {momentum} |" in page
