"""The tasks and the network of the streaming comparison, as a practitioner would prepare them.

Pendulum was chosen before the method was designed, and no part of the design was tried on it.
"""

import jax.numpy as jnp
import numpy as np

from mrl import td


def swing(observation):
    """Push the way that the pendulum is already going."""
    return [2.0 * np.sign(observation[2])]


def rescaled(task, unit):
    """The same task, with its rewards and values in this unit."""

    def test(random):
        states, values = task.test(random)
        return states, values / unit

    def episodes(random):
        for states, rewards, terminal in task.episodes(random):
            yield states, rewards / unit, terminal

    return td.Task(test, task.discount, episodes)


def zero_start(width):
    """Layer normalisation, and a last layer that starts at zero."""
    network = td.networks.layer_norm(width)

    def init(key, state):
        *hidden, last = network.init(key, state)
        return [*hidden, tuple(map(jnp.zeros_like, last))]

    return network._replace(init=init)


# Each unit is the root mean square of the task's true values, to two figures.
mountain_car = rescaled(td.tasks.TASKS["mountain_car_online"], 1.5)
cartpole = rescaled(td.tasks.TASKS["cartpole"], 8.4)
acrobot = rescaled(td.tasks.TASKS["acrobot"], 3.7)
pendulum = rescaled(td.gymnasium_task("Pendulum-v1", swing, discount=0.9), 83)
