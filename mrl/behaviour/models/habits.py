"""Stickiness and forgetting, which the models whose names end in ``_habits`` have."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp

from mrl.behaviour.models.model import Array, Model, Parameter, Trial

STICKINESS = Parameter(-10, 10, typical=(0.3, 1.5))
FORGETTING = Parameter(0, 1, typical=(0.05, 0.4))


def forget(weights: Array, resting: Array, rate: Array) -> Array:
    return weights + rate * (resting - weights)


def sticky(model: Model, name: str) -> Model:
    """The model with a bonus, ``stickiness``, for options that were chosen when last on offer."""

    def start(p: Any, trial: Trial) -> Any:
        return model.start(p, trial), jnp.zeros_like(trial.offered)

    def logits(p: Any, memory: Any, trial: Trial) -> Array:
        learnt, last_chosen = memory
        return model.logits_on(p, learnt, trial) + p.stickiness * last_chosen

    def learn(p: Any, memory: Any, trial: Trial) -> Any:
        learnt, last_chosen = memory
        learnt, signals = model.learn(p, learnt, trial)
        return (learnt, jnp.where(trial.offered, trial.chosen, last_chosen)), signals

    parameters = {**model.parameters, "stickiness": STICKINESS}
    return replace(model, name=name, parameters=parameters, start=start, logits=logits, learn=learn)
