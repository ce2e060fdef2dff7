"""The corrections inside ordinary Optax code."""

import re
import runpy

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from mrl import td
from mrl.book.files import CHAPTERS
from tests.reference.linear_td import SIZE, batches, follow, gradient

EXAMPLES = CHAPTERS / "included"


def ideal(rate=0.05):
    return td.oracle(rate, 0.9, jnp.dot, td.Batch(*(field[0] for field in batches())), 90)


@pytest.mark.usefixtures("double_precision")
@pytest.mark.parametrize("make", [lambda: td.dense(0.05), ideal], ids=["dense", "oracle"])
def test_a_clipped_batch_keeps_its_smaller_weight_when_it_is_refreshed(make):
    data, weights, shares = batches(), np.ones(SIZE), []
    for now in range(90):
        shares.append(min(1, 2 / np.linalg.norm(gradient(data, now, weights))))
        terms = (
            0.1 * 0.9 ** (now - t) * s * gradient(data, t, weights) for t, s in enumerate(shares)
        )
        weights = weights - 0.05 * sum(terms)
    assert np.median(shares) < 0.9
    np.testing.assert_allclose(
        follow(optax.chain(optax.clip_by_global_norm(2), make()))[-1], weights
    )


@pytest.mark.usefixtures("double_precision")
def test_a_schedule_chained_after_equals_one_given_as_the_step_size():
    schedule = optax.linear_schedule(0.1, 0.0, 60)
    chained = optax.chain(td.dense(1.0), optax.scale_by_schedule(schedule))
    np.testing.assert_allclose(follow(chained), follow(ideal(schedule)), atol=1e-9)


@pytest.mark.usefixtures("double_precision")
def test_weight_decay_is_decoupled_and_corrected_for():
    undamped = td.diagonal(0.05, strength=0, adam=True, weight_decay=0.3)
    adamw = optax.adamw(0.05, weight_decay=0.3)
    np.testing.assert_allclose(follow(undamped), follow(adamw), atol=1e-6)
    shrunk = optax.chain(ideal(), optax.add_decayed_weights(-0.05 * 0.3))
    np.testing.assert_allclose(follow(td.dense(0.05, weight_decay=0.3)), follow(shrunk))


def split_value(params, state):
    return state[:4] @ params["learnt"] + state[4:] @ params["frozen"]


@pytest.mark.usefixtures("double_precision")
@pytest.mark.parametrize("name", ["dense", "diagonal", "low_rank_adam", "oracle", "traced"])
def test_a_frozen_layer_is_as_if_it_were_part_of_the_reward(name):
    def make(value, example):
        if name == "oracle":
            return td.oracle(0.05, 0.9, value, example, 10)
        return td.with_traces(td.dense(0.05), 0.5) if name == "traced" else getattr(td, name)(0.05)

    def train(value, params, wrap):
        data = batches(steps=20)
        optimiser = wrap(make(value, td.Batch(*(field[0] for field in data))))

        def step(carry, batch):
            return td.td_step(value, optimiser, *carry, batch), None

        return jax.lax.scan(step, (params, optimiser.init(params)), data)[0][0]

    def freeze(inner):
        labels = {"learnt": "on", "frozen": "off"}
        return optax.multi_transform({"on": inner, "off": optax.set_to_zero()}, labels)

    params = {"learnt": jnp.ones(4), "frozen": jnp.ones(2)}
    masked = train(split_value, params, freeze)
    alone = train(
        lambda w, s: split_value(params | {"learnt": w}, s), jnp.ones(4), lambda each: each
    )
    np.testing.assert_allclose(masked["learnt"], alone, atol=1e-9)
    np.testing.assert_array_equal(masked["frozen"], 1)


@pytest.mark.usefixtures("double_precision")
@pytest.mark.parametrize("make", [td.dense, td.low_rank_tdprop])
def test_injected_hyperparameters_change_nothing(make):
    schedule = optax.linear_schedule(0.05, 0.0, 60)
    injected = optax.inject_hyperparams(make)(step_size=schedule)
    np.testing.assert_allclose(follow(injected), follow(make(schedule)), atol=1e-6)


def test_the_documented_example_learns_the_true_value(capsys):
    runpy.run_path(str(EXAMPLES / "own_network.py"))
    assert float(capsys.readouterr().out) == pytest.approx(1 - 0.9**6, abs=0.02)


@pytest.mark.parametrize("clip", ["clip_by_global_norm", "clip"])
def test_it_still_does_with_large_rewards_and_a_tight_clip(capsys, clip):
    source = (EXAMPLES / "own_network.py").read_text(encoding="utf-8")
    source = source.replace("jnp.full(16, 0.1)", "jnp.full(16, 10.0)")

    def miss(optimiser):
        schedule = "optax.cosine_decay_schedule(0.2, 500)"
        chained = f"optimiser = optax.chain(optax.{clip}(0.5), {optimiser}({schedule}))"
        exec(re.sub("optimiser = .*", chained, source), {})
        return abs(float(capsys.readouterr().out) / (100 * (1 - 0.9**6)) - 1)

    assert miss("td.low_rank_adam") < min(0.12, miss("optax.adam"))


def test_the_documented_dqn_balances_with_values_of_the_right_size():
    learnt = runpy.run_path(str(EXAMPLES / "dqn.py"))
    assert max(learnt["lengths"]) >= 200
    assert 50 < learnt["highest"] < 500
