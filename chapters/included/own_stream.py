import jax
import jax.numpy as jnp

from mrl import td


def value(weights, place):  # a corridor of ten places, each of which pays 0.1
    return weights[place]


optimiser = td.with_traces(td.low_rank_stream(), trace_decay=0.8)
weights = jnp.zeros(10)
state = optimiser.init(weights)
learn = jax.jit(td.td_step, static_argnums=(0, 1))

for time in range(1000):
    place = jnp.array([time % 10])  # a batch of one
    seen = td.Batch(place, jnp.array([0.1]), jnp.where(place < 9, 0.9, 0), (place + 1) % 10)
    weights, state = learn(value, optimiser, weights, state, seen)

print(value(weights, 0))  # the true value is 1 - 0.9**10 = 0.65
