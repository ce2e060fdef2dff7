"""Models that learn a value for each option, and choose by a softmax of the values."""

from typing import Any

import jax.numpy as jnp

from mrl.actor_critic.eldar_niv import Bias, biased_learning
from mrl.behaviour.models.habits import FORGETTING, STICKINESS, forget
from mrl.behaviour.models.model import Array, Model, Parameter, Trial

RATES = {
    "learning_rate": Parameter(0, 1, typical=(0.1, 0.8)),
    "inverse_temperature": Parameter(0, 50, typical=(2, 10)),
    "forgetting": FORGETTING,
}


def start(p: Any, trial: Trial) -> Array:
    return jnp.full_like(trial.offered, trial.first_value)


def logits(p: Any, values: Array) -> Array:
    return p.inverse_temperature * values


def learn(p: Any, values: Array, trial: Trial) -> Any:
    """A positive asymmetry slows learning from bad news, and a negative one from good news."""
    delta = trial.reward - (trial.chosen * values).sum()
    rate = p.learning_rate * (1 - jnp.maximum(-p.asymmetry * jnp.sign(delta), 0))
    return _faded(p, values + rate * delta * trial.chosen, trial), {"prediction_error": delta}


def _faded(p: Any, values: Array, trial: Trial) -> Array:
    passed_over = trial.offered - trial.chosen
    return forget(values, trial.first_value, p.forgetting * passed_over)


ASYMMETRY = {"asymmetry": Parameter(-1, 1, typical=(0.2, 0.8))}
Q_LEARNING = Model("q_learning", RATES | ASYMMETRY, start, logits, learn)


def _learn_with_mood(p: Any, memory: Any, trial: Trial) -> Any:
    """Eldar and Niv's model: mood multiplies each reward."""
    values, history = memory
    bias = Bias(p.learning_rate, p.mood_rate, jnp.exp(p.log_mood_bias))
    old = (trial.chosen * values).sum()
    new, history, delta = biased_learning(bias, old, history, trial.reward)
    values = _faded(p, jnp.where(trial.chosen, new, values), trial)
    return (values, history), {"prediction_error": delta, "mood": jnp.tanh(history)}


MOOD_BIAS = {
    "mood_rate": Parameter(0, 1, typical=(0.1, 0.5), neutral=0.2),
    "log_mood_bias": Parameter(-3, 3, typical=(0.5, 2)),
}
ELDAR_NIV = Model(
    "eldar_niv",
    RATES | MOOD_BIAS,
    start=lambda p, trial: (start(p, trial), 0.0),
    logits=lambda p, memory: logits(p, memory[0]),
    learn=_learn_with_mood,
    mood_decay=lambda p: 1 - p.mood_rate,
)


def _logits_with_history(p: Any, memory: Any) -> Array:
    """Counts let the model pick up a bias for any option, with no parameter for each."""
    values, recent, counts = memory
    return logits(p, values) + p.stickiness * recent + p.bias * jnp.log1p(counts)


def _learn_with_history(p: Any, memory: Any, trial: Trial) -> Any:
    values, recent, counts = memory
    values, signals = learn(p, values, trial)
    recent = forget(recent, trial.chosen, p.recency * trial.offered)
    return (values, recent, counts + trial.chosen * (trial.offered.sum() > 1)), signals


HISTORY = {
    "stickiness": STICKINESS,
    "recency": Parameter(0, 1, typical=(0.3, 0.9)),
    "bias": Parameter(-2, 2, typical=(0, 1)),
}
CHOICE_HISTORY = Model(
    "choice_history",
    RATES | HISTORY,
    start=lambda p, trial: (start(p, trial), 0 * trial.offered, 0 * trial.offered),
    logits=_logits_with_history,
    learn=_learn_with_history,
    held={"asymmetry": 0},
)
"""The learner that tests whether outcomes matter: it can also follow past choices alone."""
