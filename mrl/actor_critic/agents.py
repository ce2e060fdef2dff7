"""The actor's step under any rule, whether or not it refreshes its old scores."""

from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mrl.actor_critic.rules import Actor, Array, Rates, Refreshed, Rule, learn
from mrl.experiments.objects import Named, first_line
from mrl.experiments.quantities import InputError

EXPECTED = (
    "A rule is a function (rates, trace, delta, past) -> update, in plain arithmetic or jax.numpy. "
    "trace and the update have shape (feature, action, run), and delta has shape (run,)."
)


class Agent(NamedTuple):
    """An actor. One that refreshes also keeps its scores' responses, its last policy and move."""

    actor: Actor
    responses: Any = None
    policy: Array = None
    moved: Array = None


def new_agent(rule: Rule | Refreshed, zeros: Array) -> Agent:
    actor = Actor(zeros, zeros, zeros, zeros[0, 0])
    if not isinstance(rule, Refreshed):
        return Agent(actor, moved=zeros)
    none = jnp.zeros_like(rule.refresh.response(zeros))
    return Agent(actor, Actor(none, none, none, actor.mood), zeros, zeros)


def actor_step(
    rule: Rule | Refreshed, rates: Rates, agent: Agent, policy: Array, score: Array, delta: Array
) -> Agent:
    if not isinstance(rule, Refreshed):
        actor = learn(rule, rates, agent.actor, score, delta)
        return Agent(actor, moved=actor.update)
    past, responses, refresh = agent.actor, agent.responses, rule.refresh
    change = (policy - agent.policy, agent.moved)
    trace = past.trace + refresh.drift(responses.trace, *change)
    update = past.update + refresh.drift(responses.update, *change)
    actor = learn(rule.rule, rates, past._replace(trace=trace, update=update), score, delta)
    responses = learn(rule.rule, rates, responses, refresh.response(policy), delta)
    return Agent(actor, responses, policy, actor.update)


def rates_for(rule: Named, rates: Rates) -> Rates:
    """The same rates, with zero for those on which this rule's update cannot depend."""
    unread = {"step_size", "momentum", "trace_decay"} - _rates_read(rule)
    return rates._replace(**dict.fromkeys(unread, 0))


@lru_cache(maxsize=256)
def _rates_read(named: Named) -> frozenset[str]:
    """Check a rule, and find the rates on which its update can depend."""
    rule = named.value.rule if isinstance(named.value, Refreshed) else named.value
    table, by_run, number = (jax.ShapeDtypeStruct(s, "float32") for s in ((2, 3, 5), (5,), ()))
    arguments = (Rates(*[number] * 5), table, by_run, Actor(table, table, table, by_run))
    try:
        traced, update = jax.make_jaxpr(lambda *given: rule(*given), return_shape=True)(*arguments)
    except Exception as error:
        raise InputError(f"{EXPECTED} {named.name} stopped with {first_line(error)}") from error
    if getattr(update, "shape", None) != table.shape:
        found = f"shape {update.shape}" if hasattr(update, "shape") else type(update).__name__
        raise InputError(f"{EXPECTED} For a trace of {table.shape}, {named.name} gave {found}.")
    program = traced.jaxpr
    used = {id(each) for step in program.eqns for each in step.invars} | {id(program.outvars[0])}
    # The trace is made with the trace decay, and the mood with the momentum.
    inputs = (*Rates._fields, "trace_decay", "", "", "trace_decay", "", "momentum")
    return frozenset(name for name, v in zip(inputs, program.invars, strict=True) if id(v) in used)
