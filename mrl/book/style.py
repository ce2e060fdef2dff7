"""One name and one colour for each method, throughout the book. Each comes from its table."""

from mrl.actor_critic.rules import RULES
from mrl.behaviour.models.catalogue import MODELS
from mrl.experiments.objects import Look
from mrl.td.networks import NETWORKS
from mrl.td.optimisers.table import OPTIMISERS
from mrl.td.tasks.table import TASKS

OTHERS = {  # not in any table
    "descent": Look("no momentum", "#009E73"),
    "Adam with replay": Look("Adam with replay", "#D55E00"),
    "online": TASKS.looks["mountain_car_online"],
    "pendulum": Look("Pendulum"),
    "gaussian": Look("Gaussian"),
    "bernoulli": Look("Bernoulli"),
    "bernoulli_logistic": Look("Bernoulli, logistic"),
}
NEUTRAL = ("#1B2A49", "#4F7CAC", "#B5651D", "#8C8C8C")
"""For series that are not methods."""


def _look(name: object) -> Look:
    looks = OTHERS | MODELS.looks | TASKS.looks | NETWORKS.looks | OPTIMISERS.looks | RULES.looks
    return looks.get(str(name), Look(str(name)))


def label(name: object) -> str:
    return _look(name).label


def colour(name: object) -> str | None:
    return _look(name).colour
