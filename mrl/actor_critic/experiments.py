"""The actor-critic experiments that users call."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from mrl.actor_critic.agents import rates_for
from mrl.actor_critic.mdp import MDP, two_goals
from mrl.actor_critic.rules import RULES, Rates, Refreshed
from mrl.actor_critic.simulation import Design, Simulation
from mrl.actor_critic.worlds import Bandit, Episodes
from mrl.experiments.experiment import Scoring, experiment
from mrl.experiments.objects import is_reference, load
from mrl.experiments.quantities import (
    Arms,
    Fraction,
    InputError,
    Momentum,
    Period,
    Positive,
    Real,
    Runs,
    Seed,
    Size,
    Spread,
    Steps,
    StepSize,
)


def _as_mdp(given: Any) -> Any:
    if is_reference(given):
        return load(given)
    return two_goals() if given == "two_goals" else given


Payout = Literal["gaussian", "bernoulli", "bernoulli_logistic"]
AnyMDP = Annotated[MDP, BeforeValidator(_as_mdp), Field()]
AnyRule = Annotated[Any, RULES]

SCORING = Scoring(
    measures=lambda result: {  # format 1 has no final regret
        name: result[name] for name in ("total_regret", "final_regret") if name in result
    },
    tunable=("step_size", "momentum", "trace_decay", "critic_rate", "critic", "reset"),
    tuning_runs=1024,
    grid=lambda _: {"step_size": [0.025, 0.05, 0.1, 0.2, 0.4], "momentum": [0.2, 0.5, 0.7, 0.9]},
    curve=lambda result: result.regret,
)
REGRETS = {"regret": ("step",), "total_regret": (), "final_regret": (), "diverged": ()}
SHARED: dict[str, Any] = {"scoring": SCORING, "averaged": ("regret",), "jobs_per_piece": 20}


@experiment(REGRETS, **SHARED)
def simulate_bandit(
    algorithm: AnyRule = "mood",
    payout: Payout = "gaussian",
    *,
    step_size: StepSize = 0.1,
    momentum: Momentum = 0.5,
    trace_decay: Fraction = 0.1,
    critic_rate: Fraction = 0.01,
    arms: Arms = 10,
    steps: Steps = 500,
    runs: Runs = 2000,
    seed: Seed = 0,
    noise: Spread = 1.0,
    spread: Spread = 1.0,
    offset: Real = 0.0,
    drift: Fraction = 0.0,
    reverse_every: Period = 0,
    contexts: Size = 1,
    condition: Positive = 1.0,
    critic: Literal["constant", "running_mean"] = "constant",
    cost: Literal["gap", "mistake"] = "gap",
) -> Simulation:
    """Run an actor-critic on a many-armed bandit. The defaults are those of Bennett et al.

    A list in place of any argument but ``steps`` and ``runs`` becomes a dimension of the result.

    Args:
        algorithm: The update rule: a name from :doc:`methods`, or a function of your own from
            ``(rates, trace, delta, past)`` to the update. A mapping gives each its own label.
        payout: ``"gaussian"``, ``"bernoulli"`` or ``"bernoulli_logistic"``.
            Each arm has a quality, ``offset + spread * N(0, 1)``. It is the mean of a
            Gaussian payout. A Bernoulli payout's probability is its normal distribution function
            (so uniform by default), or its logistic function.
        step_size: How far each update moves the preferences (α; the paper's η).
        momentum: The share of the last update, or of the mood, that is kept (β; the paper's m).
        trace_decay: The share of the eligibility trace that is kept at each step (λ).
        critic_rate: The share of each TD error that the critic learns (κ; the paper's α).
        arms: The number of arms.
        steps: Pulls in each run.
        runs: Independent runs. Run i has the same arms and luck under every algorithm.
        seed: Selects all the random numbers.
        noise: The standard deviation of a Gaussian payout.
        spread: The standard deviation of the arms' qualities.
        offset: Their mean.
        drift: The size of each step of a stationary random walk in quality, in units of spread.
        reverse_every: Steps between reversals of the arms' order; 0 for none.
        contexts: If more than 1, each pull is in a random context with four features, in which
            qualities and preferences are both linear.
        condition: How badly those features are scaled: the ratio of largest to least variance.
        critic: ``"constant"`` learns at ``critic_rate``; ``"running_mean"`` keeps the mean of all
            rewards, starting from the first.
        cost: ``"gap"`` counts the payout lost as regret; ``"mistake"`` counts 1 for a wrong arm.

    Returns:
        An xarray Dataset.
        ``regret`` (step) and ``regret_sd`` (step) are the mean and standard deviation over runs of
        the policy's expected loss before each pull; ``total_regret`` (run); ``final_regret``
        (run), per step over the last fifth; and ``diverged`` (run), true where the preferences
        overflowed. A diverged run's regret is infinite from then on, and so is any mean of it.

    Example:
        >>> import mrl
        >>> result = mrl.simulate_bandit(["momentum", "mood"], steps=50, runs=100)
        >>> result.total_regret.dims
        ('algorithm', 'run')
    """
    running_mean = critic == "running_mean"
    if contexts > 1 and (running_mean or isinstance(algorithm.value, Refreshed)):
        culprit = 'critic="running_mean"' if running_mean else algorithm.name
        raise InputError(f"{culprit} is defined for contexts=1 only.")
    rates = Rates(step_size, momentum, trace_decay, 0 if running_mean else critic_rate)
    bandit = Bandit(
        payout,
        arms,
        steps,
        seed,
        noise=noise if payout == "gaussian" else None,
        spread=spread,
        offset=offset,
        drift=drift if spread else 0,
        reverse_every=reverse_every if reverse_every < steps else 0,
        contexts=contexts,
        condition=condition if contexts > 1 else 1,
        cost=cost,
    )
    design = Design(algorithm, running_mean)
    return Simulation(design, rates_for(algorithm, rates), bandit, single=runs == 1)


@experiment(REGRETS | {"policy": ("state", "action"), "value": ()}, maximised=("value",), **SHARED)
def simulate_mdp(
    mdp: AnyMDP = "two_goals",  # type: ignore[assignment]
    algorithm: AnyRule = "mood",
    *,
    step_size: StepSize = 0.1,
    momentum: Momentum = 0.5,
    trace_decay: Fraction = 0.1,
    critic_rate: Fraction = 0.1,
    reset: Literal["trace", "all", "nothing"] = "trace",
    steps: Steps = 2000,
    runs: Runs = 500,
    seed: Seed = 0,
) -> Simulation:
    """Run an actor-critic on any finite MDP. Other arguments are as in :func:`simulate_bandit`.

    Args:
        mdp: An :class:`MDP`, a mapping of its fields, or ``"two_goals"``.
        reset: What is cleared between episodes: ``"trace"``; ``"all"``, which is the trace,
            momentum and mood; or ``"nothing"``.

    Returns:
        The outputs of :func:`simulate_bandit`, where a step's regret is the optimal value
        of its state less the policy's mean optimal action value; the final ``policy``
        (run, state, action); and its ``value`` (run), the expected return from the start. A
        diverged run has a policy of zeros and a value of minus infinity.
    """
    if isinstance(algorithm.value, Refreshed):
        raise InputError(f"{algorithm.name} is defined for bandits only.")
    largest = max(abs(reward) for row in mdp.rewards for reward in row)
    # A return that never ends comes out near 1e9 times a reward; see MDP._discounted.
    if mdp.discount == 1 and abs(mdp.action_values()).max() > 1e7 * largest:
        raise InputError("mdp: with discount 1 its return is not finite. Use a discount below 1.")
    rates = rates_for(algorithm, Rates(step_size, momentum, trace_decay, critic_rate, mdp.discount))
    design = Design(algorithm, reset=reset if mdp.terminal else None)
    return Simulation(design, rates, Episodes(mdp, steps, seed), single=runs == 1)
