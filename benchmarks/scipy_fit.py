"""The likelihoods as plain loops over trials, and a fit of one subject at a time with SciPy."""

from math import exp, log, tanh

import numpy as np
from scipy.optimize import minimize

from mrl.behaviour.models import MODELS

STARTS = {"inverse_temperature": (0, 12), "step_size": (0, 4), "stickiness": (-2, 2)}
"""Where searches start, for parameters whose bounds are far wider than people's values."""


def softmax(logits):
    top = max(logits)
    weights = [exp(logit - top) for logit in logits]
    total = sum(weights)
    return [weight / total for weight in weights]


def value_learner(
    trials,
    options,
    learning_rate=0,
    inverse_temperature=0,
    mood_rate=0,
    log_mood_bias=0,
    stickiness=0,
    forgetting=0,
    asymmetry=0,
    first_value=0.5,
):
    values, last, history, total = [first_value] * options, [0] * options, 0, 0
    for _, offered, choice, reward in trials:
        policy = softmax([inverse_temperature * values[o] + stickiness * last[o] for o in offered])
        total += log(policy[offered.index(choice)] + 1e-300)
        delta = reward * exp(log_mood_bias * tanh(history)) - values[choice]
        history += mood_rate * (delta - history)
        for option in offered:
            last[option] = option == choice
            if option == choice:
                deafness = max(asymmetry if delta < 0 else -asymmetry, 0)
                values[option] += learning_rate * (1 - deafness) * delta
            else:
                values[option] += forgetting * (first_value - values[option])
    return total


def actor_critic(
    trials,
    options,
    moody,
    step_size,
    critic_rate,
    trace_decay,
    momentum=0,
    stickiness=0,
    forgetting=0,
):
    preferences, trace, update, last = ([0.0] * options for _ in range(4))
    values, mood, total = {}, 0, 0
    for state, offered, choice, reward in trials:
        policy = softmax([preferences[o] + stickiness * last[o] for o in offered])
        total += log(policy[offered.index(choice)] + 1e-300)
        delta = reward - values.setdefault(state, 0.5)
        values[state] += critic_rate * delta
        mood += (1 - momentum) * (delta - mood)
        trace = [trace_decay * part for part in trace]
        for option, chance in zip(offered, policy, strict=True):
            last[option] = option == choice
            trace[option] += (option == choice) - chance
            preferences[option] *= 1 - forgetting
        push, kept = (delta + momentum / (1 - momentum) * mood, 0) if moody else (delta, momentum)
        update = [step_size * e * push + kept * u for e, u in zip(trace, update, strict=True)]
        preferences = [p + u for p, u in zip(preferences, update, strict=True)]
    return total


def log_likelihood(model, values, trials, options):
    """``trials`` is one session's list of (state, options on offer, choice, reward)."""
    parameters = dict(zip(MODELS[model].parameters, map(float, values), strict=True))
    if "step_size" in parameters:
        return actor_critic(trials, options, model in ("mood", "mood_habits"), **parameters)
    return value_learner(trials, options, **parameters)


def fit(model, trials, options, starts=10):
    """The best log-likelihood that L-BFGS-B finds."""
    bounds = {name: parameter[:2] for name, parameter in MODELS[model].parameters.items()}
    least, most = np.transpose([STARTS.get(name, ends) for name, ends in bounds.items()])
    return -min(
        minimize(
            lambda point: -log_likelihood(model, point, trials, options),
            start,
            method="L-BFGS-B",
            bounds=list(bounds.values()),
        ).fun
        for start in np.random.default_rng(0).uniform(least, most, (starts, len(bounds)))
    )
