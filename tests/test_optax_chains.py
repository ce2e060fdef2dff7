"""The corrections inside ordinary Optax code."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from mrl import InputError, optim, td
from mrl.book.files import CHAPTERS
from mrl.experiments.objects import call_with
from mrl.td.optimisers import OPTIMISERS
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


def first_steps(optimiser, change, steps=1):
    """The step after these transitions, if ``change`` alters each gradient on its way."""
    weights = jnp.zeros(3)

    def update(state, place):
        batch = td.Batch(jnp.eye(3)[None, place], jnp.ones(1), jnp.ones(1), jnp.zeros((1, 3)))
        grads, extra = td.td_gradients(jnp.dot, weights, batch)
        return optimiser.update(change(grads), state, weights, **extra)[::-1]

    places = np.arange(steps) % 2 * 2
    return jax.jit(lambda: jax.lax.scan(update, optimiser.init(weights), places)[1][-1])()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda grads: grads, [1, 0, 2]),
        (lambda grads: grads + jnp.array([0, 5, 0]), [1, -5, 2]),
        (lambda grads: grads + jnp.array([0, 0.1, 1]), [1, -0.1, 1]),
        (lambda grads: grads.clip(-1, 1), [0.5, 0, 1]),
        (lambda grads: 3 * grads, [3, 0, 6]),
    ],
)
def test_traces_pass_on_what_is_added_to_a_gradient_and_follow_a_clip(change, expected):
    step = first_steps(td.with_traces(optax.sgd(1.0), 0.5), change, steps=2)
    np.testing.assert_allclose(step, expected, atol=1e-6)


@pytest.mark.parametrize(  # one for each way of forming a step
    "name",
    [
        "dense",
        "low_rank",
        "oracle",
        "storm",
        "transport",
        "obgd",
        "max_scaled",
        "intentional",
        "low_rank_stream",
    ],
)
def test_every_optimiser_follows_a_gradient_that_is_added(name):
    example = td.Batch(jnp.zeros((1, 3)), jnp.zeros(1), jnp.zeros(1), jnp.zeros((1, 3)))
    offered = {"momentum": 0.5, "horizon": 3, "value": jnp.dot, "example": example, "discount": 1.0}
    optimiser = td.with_traces(call_with(OPTIMISERS[name], **offered), 0.5)
    steps = 16 if name == "low_rank_stream" else 1
    step = first_steps(optimiser, lambda g: g + jnp.array([0, 5, 0]), steps)
    assert step[0] > 0 > step[1]


def test_accumulated_gradients_work_inside_traces_and_are_refused_outside():
    def learn(optimiser):
        weights, state = jnp.zeros(1), optimiser.init(jnp.zeros(1))
        for reward in (1.0, 1.0, 1.0, 0.0):
            batch = td.Batch(jnp.ones((1, 1)), jnp.array([reward]), jnp.zeros(1), jnp.ones((1, 1)))
            weights, state = td.td_step(jnp.dot, optimiser, weights, state, batch)
        return weights

    assert learn(td.with_traces(optax.MultiSteps(optax.sgd(0.5), 4), 0.8)) == 0.75
    with pytest.raises(InputError, match="Put it inside"):
        learn(optax.MultiSteps(td.with_traces(optax.sgd(0.5), 0.8), 4))


@pytest.mark.parametrize("make", [td.dense, td.low_rank, td.low_rank_stream])
def test_bfloat16_learns_as_single_precision_does(make):
    def learn(dtype):
        optimiser = td.with_traces(make(0.05), 0.5)
        data = jax.tree.map(lambda field: jnp.asarray(field, dtype), batches(steps=12))
        return jax.jit(lambda: td.linear.path(optimiser, jnp.ones(SIZE, dtype), data))()[-1]

    short, full = learn(jnp.bfloat16), learn(jnp.float32)
    assert short.dtype == jnp.bfloat16 and abs(full - 1).max() > 0.1
    np.testing.assert_allclose(short.astype(float), full, atol=0.03)


def test_misuse_is_named():
    batch, weights = td.Batch(*(field[0] for field in batches())), jnp.ones(SIZE)
    with pytest.raises(TypeError, match="reset"):
        td.td_step(jnp.dot, td.obgd(), weights, (), batch, reset=True)
    traced = td.with_traces(optax.sgd(0.1), 0.5)
    for optimiser in (traced, td.dense(), td.obgd(), td.intentional(0.9), td.low_rank_stream()):
        with pytest.raises(InputError, match=r"needs .*value_grads.*td_gradients"):
            optimiser.update(weights, optimiser.init(weights), weights)
    for settings in ((7.0, 0.5, 0.8), (0.9, -0.5, 0.8), (0.9, 0.5, 3.0)):
        with pytest.raises(InputError, match="must be"):
            td.intentional(*settings)


ALONE = """
import sys
class Bare:  # an environment with JAX, NumPy and Optax, and nothing else of ours or of mrl's needs
    def find_spec(self, name, *_):
        if name.partition(".")[0] in {absent}:
            raise ImportError(name)
sys.meta_path.insert(0, Bare())
import jax, jax.numpy as jnp
import {package} as optim
optimiser, weights = optim.with_traces(optim.low_rank_stream(), 0.8), jnp.zeros(1)
batch = optim.Batch(jnp.ones((16, 1)), jnp.ones(16), jnp.zeros(16), jnp.ones((16, 1)))
step = jax.jit(lambda: optim.td_step(jnp.dot, optimiser, weights, optimiser.init(weights), batch))
print(step()[0][0])
print([name for name in sys.modules if name.startswith("mrl.") and ".optim" not in name])
"""


@pytest.mark.parametrize("package", ["mrl.optim", "copied"])
def test_the_optimisers_stand_alone(package, tmp_path):
    """Sixteen equal transitions at a step size of 0.3 give an implicit step of 4.8 / 5.8."""
    shutil.copytree(Path(optim.__file__).parent, tmp_path / "copied")
    absent = ["pydantic", "psutil", "xarray", "pandas", *["mrl"] * (package == "copied")]
    code = ALONE.format(absent=absent, package=package)
    value, others = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).splitlines()
    assert float(value) == pytest.approx(4.8 / (1 + 4.8)) and others == b"[]"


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
