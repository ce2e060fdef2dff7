"""What one transition costs low_rank_stream, beside Adam with traces."""

from functools import partial

import jax
import numpy as np
import optax

import mrl
from benchmarks.timing import cold_and_warm, seconds
from mrl import td
from mrl.experiments.compiling import FAST_TO_RUN
from mrl.td.networks import layer_norm


def alone(optimiser, width, steps):
    network, traced = layer_norm(width), td.with_traces(optimiser, 0.8)
    states = np.random.default_rng(0).normal(0, 0.05, (steps + 1, 1, 2)).cumsum(axis=0)
    stream = td.Batch(states[:-1], np.full((steps, 1), 0.1), np.full((steps, 1), 0.95), states[1:])
    params = network.init(jax.random.key(0), states[0, 0])

    def step(carry, batch):
        return td.td_step(network.value, traced, *carry, batch), None

    learn = jax.jit(partial(jax.lax.scan, step), compiler_options=FAST_TO_RUN)
    given = jax.device_put(((params, traced.init(params)), stream))
    return seconds(lambda: jax.block_until_ready(learn(*given)), 5) / steps


def through_mrl(algorithm, width, steps):
    setting = {"network": "layer_norm", "normalise": True, "batch_size": 1, "trace_decay": 0.8}
    sizes = {"width": width, "steps": steps, "runs": 20}
    call = partial(mrl.evaluate_policy, "mountain_car_online", algorithm, **setting, **sizes)
    return cold_and_warm(call)[1] / steps / 20


def stream():
    yield "width, and how it is run", "Adam", "`low_rank_stream`", "ratio"
    for width, steps in ((32, 8000), (128, 1600)):
        for words, measure, pair in (
            ("alone", alone, (optax.adam(0.0005), td.low_rank_stream())),
            ("through mrl", through_mrl, ("adam", "low_rank_stream")),
        ):
            theirs, ours = (measure(each, width, steps) for each in pair)
            times = (f"{time * 1e6:,.1f} µs" for time in (theirs, ours))
            yield f"{width}, {words}", *times, f"{ours / theirs:.1f}"
