"""Tasks for the streaming comparison.

Pendulum was chosen before the method was designed, and no part of the design was tried on it.
"""

import numpy as np

from mrl import td
from mrl.td.tasks.table import TASKS


def swing(observation):
    """Push the way that the pendulum is already going."""
    return [2.0 * np.sign(observation[2])]


pendulum = td.gymnasium_task("Pendulum-v1", swing, discount=0.9)


def scaled(task, factor):
    """The same task with every reward multiplied by the factor."""

    def test(random):
        states, values = task.test(random)
        return states, factor * values

    def episodes(random):
        for states, rewards, terminal in task.episodes(random):
            yield states, factor * rewards, terminal

    return td.Task(test, task.discount, episodes)


car, pole = TASKS["mountain_car_online"], TASKS["cartpole"]
mountain_car_small, mountain_car_large = scaled(car, 0.01), scaled(car, 100)
cartpole_small, cartpole_large = scaled(pole, 0.01), scaled(pole, 100)
pendulum_small, pendulum_large = scaled(pendulum, 0.01), scaled(pendulum, 100)
