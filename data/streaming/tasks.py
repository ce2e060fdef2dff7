"""Tasks for the streaming comparison.

Pendulum was chosen before the method was designed, and no part of the design was tried on it.
"""

import numpy as np

from mrl import td


def swing(observation):
    """Push the way that the pendulum is already going."""
    return [2.0 * np.sign(observation[2])]


pendulum = td.gymnasium_task("Pendulum-v1", swing, discount=0.9)
