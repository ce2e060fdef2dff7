"""low_rank_stream with one part taken out, and peers with one of its parts put in."""

import jax.numpy as jnp
import optax

from mrl import td
from mrl.td.optimisers.peers import intentional
from mrl.td.optimisers.samples import flat, shaped_like
from mrl.td.optimisers.stream import WAIT, Stream
from mrl.td.optimisers.waiting import waiting


class Stale(Stream):
    def drift(self, memory, step, sample):
        return jnp.zeros_like(step)


class NothingCarried(Stream):
    def average(self, state, step, sample, momentum):
        return (1 - momentum) * sample.grads, state.memory


class EqualGains(Stream):
    def freedom(self, params):
        return jnp.ones_like(params)


def damping_only(step_size=2.0, momentum=0.98):
    return waiting(td.corrected(Stale(12), step_size, momentum), WAIT)


def nothing_carried(step_size=2.0, momentum=0.98):
    return waiting(td.corrected(NothingCarried(12), step_size, momentum), WAIT)


def equal_gains(step_size=2.0, momentum=0.98):
    return waiting(td.corrected(EqualGains(12), step_size, momentum), WAIT)


def adam_waiting(step_size=0.002, momentum=0.6):
    return optax.MultiSteps(optax.adam(step_size, momentum), WAIT).gradient_transformation()


def intentional_with_freedom(discount, step_size=0.5, trace_decay=0.0):
    def freed(step, params):
        return shaped_like(step, flat(step) * Stream(1).freedom(flat(params)))

    return optax.chain(intentional(discount, step_size, trace_decay), optax.stateless(freed))
