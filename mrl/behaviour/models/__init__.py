"""The table of the book's models of behaviour."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from mrl.actor_critic.rules import RULES
from mrl.behaviour.models.actor_critics import MOMENTUM, MOOD
from mrl.behaviour.models.habits import sticky
from mrl.behaviour.models.model import Model
from mrl.behaviour.models.q_learners import ELDAR_NIV, Q_LEARNING
from mrl.experiments.objects import Catalogue
from mrl.experiments.quantities import InputError

HABITS = ("stickiness", "forgetting")


def as_model(given: Any) -> Model:
    """A user's functions are wrapped anew, so that they are compiled as they are now."""
    if not isinstance(given, Model):
        raise InputError(f"A model is a name or an mrl.behaviour.Model, not {given!r}.")
    if given in MODELS.values():
        return given
    wrapped: Any = {name: partial(getattr(given, name)) for name in ("start", "logits", "learn")}
    return replace(given, **wrapped)


_asymmetric = sticky(Q_LEARNING, "asymmetric_habits")
_q_learning = _asymmetric.without("asymmetry", name="q_learning_habits")
_eldar_niv = sticky(ELDAR_NIV, "eldar_niv_habits")
_momentum = sticky(MOMENTUM, "momentum_habits")
_mood = sticky(MOOD, "mood_habits")
_actor_critic = _momentum.without("momentum", name="actor_critic_habits")

CHANCE = _q_learning.without(*_q_learning.parameters, name="chance")
MODELS = Catalogue(as_model)
for model, label, colour in (
    (CHANCE, "chance", "#999999"),
    (_q_learning.without(*HABITS, name="q_learning"), "Q-learning", "#0072B2"),
    (_asymmetric.without(*HABITS, name="asymmetric"), "asymmetric", "#CC79A7"),
    (_eldar_niv.without(*HABITS, name="eldar_niv"), "Eldar & Niv", "#D55E00"),
    (_actor_critic.without(*HABITS, name="actor_critic"), *RULES.looks["actor_critic"]),
    (_momentum.without(*HABITS, name="momentum"), *RULES.looks["momentum"]),
    (_mood.without(*HABITS, name="mood"), *RULES.looks["mood"]),
    (_q_learning.without("forgetting", name="sticky_q_learning"), "sticky Q-learning", "#332288"),
    (_q_learning, "Q-learning + habits", "#0072B2"),
    (_asymmetric, "asymmetric + habits", "#CC79A7"),
    (_eldar_niv, "Eldar & Niv + habits", "#D55E00"),
    (_actor_critic, "actor-critic + habits", RULES.looks["actor_critic"].colour),
    (_momentum, "momentum + habits", RULES.looks["momentum"].colour),
    (_mood, "mood + habits", RULES.looks["mood"].colour),
):
    MODELS.add(model.name, model, label, colour)
CONTROLS = [model for model in MODELS.values() if model.parameters and not model.mood_decay]
"""Mood must beat all of these: the simple ones too, since needless parameters weaken a rival."""


def look_up(wanted: Iterable[Any] | str | Model | None) -> list[Model]:
    """Models, from their names, ``file.py:name`` or themselves. None gives all of the book's."""
    given = MODELS if wanted is None else [wanted] if isinstance(wanted, Model) else wanted
    given = given.split(",") if isinstance(given, str) else given
    models = [MODELS.resolve("model", item).value for item in given]
    names = [model.name for model in models]
    for model in models:
        if names.count(model.name) > 1 or MODELS.get(model.name, model) is not model:
            raise InputError(f"Two models are named {model.name!r}; give each a name of its own.")
    if not any(model.parameters for model in models):
        raise InputError("models needs at least one model with a parameter to fit.")
    return models
