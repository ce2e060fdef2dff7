"""Momentum in reinforcement learning: the package behind the book.

Each name is loaded when it is first used, so that the command line starts at once.
"""

from importlib import import_module
from typing import Any


class InputError(ValueError):
    """Something that the user supplied cannot be used; the message says why."""


_HOMES = {
    "actor_critic.experiments": ("simulate_bandit", "simulate_mdp"),
    "actor_critic.mdp": ("MDP",),
    "behaviour.fitting": ("fit", "recover_models"),
    "experiments.comparison": ("compare",),
    "experiments.storage": ("load",),
    "experiments.summary": ("Comparison",),
    "experiments.sweeps": ("sweep",),
    "td.control": ("learn_control",),
    "td.prediction": ("evaluate_atari", "evaluate_policy", "measure_staleness"),
}
_PACKAGES = ("actor_critic", "behaviour", "experiments", "optim", "td")
__all__ = ["InputError", *(name for names in _HOMES.values() for name in names)]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"mrl.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"mrl.{home}"), name)
    raise AttributeError(f"module 'mrl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
