"""Step-by-step records of a bandit agent, for measuring one rule against another."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from mrl.actor_critic.agents import Agent, actor_step, new_agent
from mrl.actor_critic.rules import RULES, Array, Rates, Rule
from mrl.actor_critic.simulation import Design, Moment, simulate
from mrl.experiments.compiling import program
from mrl.experiments.experiment import find, make_plan


def _everything(moment: Moment) -> Moment:
    return moment


def record(**arguments: Any) -> tuple[Moment, Rates]:
    """Every step of ``simulate_bandit(**arguments)``, with step the first axis and run the last."""
    plan = make_plan(find("simulate_bandit"), arguments)
    job: Any = plan.jobs[0]
    rates = job.rates._replace(**{n: plan.arguments[n] for n in ("momentum", "trace_decay")})
    job = replace(job, design=replace(job.design, observe=_everything), rates=rates)
    inputs = job.inputs(range(plan.runs))
    return jax.device_get(program(simulate, *inputs)(*inputs)[1]), inputs[1]


def replay(algorithm: str | Rule, rates: Rates, history: Moment) -> np.ndarray:
    """The updates that another rule would propose, given the recorded scores and TD errors."""
    inputs = (Design(RULES.resolve("algorithm", algorithm)), rates, history)
    return np.asarray(program(_replay, *inputs)(*inputs))


def _replay(design: Design, rates: Rates, history: Moment) -> Array:
    rule = design.rule

    def step(agent: Agent, now: Moment) -> tuple[Agent, Array]:
        agent = actor_step(rule.value, rates, agent, now.policy[None], now.score, now.delta)
        return agent._replace(moved=now.actor.update), agent.actor.update

    return jax.lax.scan(step, new_agent(rule.value, 0 * history.score[0]), history)[1]
