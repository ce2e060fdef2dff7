"""The TD optimisers, by name.

Each is a function that returns an Optax transformation. Its signature says which settings it
uses, and gives its defaults.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import optax

from mrl.experiments.objects import Catalogue, require_only, takes
from mrl.experiments.quantities import InputError
from mrl.optim import (
    dense,
    diagonal,
    low_rank,
    low_rank_adam,
    low_rank_stream,
    low_rank_tdprop,
    oracle,
    samples,
)
from mrl.optim.implicit import CAUTION, SCALED_CAUTION, LowRank
from mrl.optim.recomputing import Oracle
from mrl.optim.recursion import ADAM, TDPROP, Correction, Optimiser, Rate, Scaling, corrected
from mrl.optim.taylor import Dense
from mrl.td.ablations import AssumedStep, BlockDiagonal, DampingOnly, ExactJacobian, StaleTargets
from mrl.td.peers import SecondOrder, Storm, Transport, intentional, max_scaled, obgd

sys.modules[f"{__name__}.samples"] = samples  # ``Sample`` can be imported from here too

Factory = Callable[..., optax.GradientTransformation]
OFFERED = (
    *("step_size", "learning_rate", "momentum", "trace_decay"),
    *("rank", "horizon", "discount", "value", "example"),
)
EXPECTED = (
    "An algorithm is a name, an Optax transformation, a Correction, or a function that returns an "
    f"Optax transformation from some of: {', '.join(OFFERED)}."
)


def as_factory(given: Any) -> Factory:
    if isinstance(given, optax.GradientTransformation):
        return lambda: given
    if isinstance(given, Correction):
        return partial(corrected, given, step_size=0.05)
    if not callable(given) or isinstance(given, type):
        raise InputError(f"{EXPECTED} This is {given!r}.")
    require_only(given, OFFERED, EXPECTED)
    return given


def sgd(step_size: Rate = 0.1, momentum: Rate = 0.9, nesterov: bool = False) -> Optimiser:
    """Damped, so that the step size is the effective one."""
    return optax.sgd(step_size * (1 - momentum), momentum, nesterov)


def adam(step_size: Rate = 0.004, momentum: Rate = 0.6) -> Optimiser:
    return optax.adam(step_size, b1=momentum)


def muon(step_size: Rate = 0.003, momentum: Rate = 0.9) -> Any:
    return optax.contrib.muon(step_size, beta=momentum, adam_b1=momentum)


def _authors_adam(step_size: Rate = 0.001, momentum: Rate = 0.9) -> Optimiser:
    return corrected(AssumedStep(0.5, True, step_size), step_size, momentum, ADAM)


def _stale_oracle(value: Any, example: Any, horizon: int, step_size: Rate, momentum: Rate) -> Any:
    return corrected(Oracle(value, example, horizon, stale_targets=True), step_size, momentum)


def _fixed(
    correction: Correction, step_size: float, momentum: float = 0.9, scaling: Scaling | None = None
) -> Factory:
    return partial(corrected, correction, step_size=step_size, momentum=momentum, scaling=scaling)


def _given_value(make: Any, alpha: float, beta: float, scaling: Scaling | None = None) -> Factory:
    def factory(value: Any, step_size: Rate = alpha, momentum: Rate = beta) -> Optimiser:
        return corrected(make(value), step_size, momentum, scaling)

    return factory


def _given_rank(make: Any, alpha: float, scaling: Scaling | None = None, **options: Any) -> Factory:
    def factory(step_size: Rate = alpha, momentum: Rate = 0.9, rank: int = 12) -> Optimiser:
        return corrected(make(rank, **options), step_size, momentum, scaling)

    return factory


OPTIMISERS, CAUTIOUS = Catalogue(as_factory), Catalogue(as_factory)
AnyOptimiser = Annotated[Any, OPTIMISERS]
CautiousOptimiser = Annotated[Any, CAUTIOUS]
"""For control and for pixels, where the steps that suit small batches of states are too long."""


def add(name: str, factory: Factory, label: str, colour: str, streams: bool = False) -> None:
    OPTIMISERS.add(name, factory, label, colour)
    shorter = round(takes(factory)["step_size"].default / 10, 9)
    CAUTIOUS.add(name, factory if streams else partial(factory, step_size=shorter), label, colour)


AUTHORS: dict[str, Any] = {"strength": 0.5, "batch_means": True}

add("momentum", sgd, "momentum", "#E69F00")
add("nesterov", partial(sgd, nesterov=True), "Nesterov", "#DDCC77")
add("adam", adam, "Adam", "#999933")
add("muon", muon, "Muon", "#117733")
add("tdprop", _fixed(Correction(), 0.004, 0.6, TDPROP), "TDprop", "#CC6677")

add("oracle", partial(oracle, step_size=0.05), "oracle", "#222222")
add("oracle_adam", partial(oracle, step_size=0.006, adam=True), "oracle + Adam", "#555555")
add("dense", dense, "dense", "#0072B2")
add("dense_half", partial(dense, step_size=0.02, strength=0.5), "dense, half strength", "#332288")
add("dense_authors", partial(dense, step_size=0.02, **AUTHORS), "dense (authors')", "#56B4E9")
add("dense_tdprop", _fixed(Dense(0.5), 0.002, 0.9, TDPROP), "dense + TDprop", "#6699CC")
add("block_diagonal", _fixed(BlockDiagonal(0.5), 0.1), "block diagonal", "#CC79A7")
add("diagonal", diagonal, "diagonal", "#D55E00")
add("diagonal_authors", partial(diagonal, **AUTHORS), "diagonal (authors')", "#CC79A7")
add("diagonal_adam", partial(diagonal, step_size=0.004, adam=True), "diagonal + Adam", "#D55E00")
add("diagonal_authors_adam", _authors_adam, "diagonal + Adam (authors')", "#CC79A7")

add("obgd", obgd, "ObGD", "#D55E00", streams=True)
add("max_scaled", max_scaled, "max-scaled", "#E69F00", streams=True)
add("intentional", intentional, "Intentional TD", "#0072B2", streams=True)
add("low_rank_stream", low_rank_stream, "low-rank stream", "#44AA99", streams=True)

add("transport", _given_value(Transport, 0.02, 0.6), "gradient transport", "#777777")
add("transport_adam", _given_value(Transport, 0.001, 0.6, ADAM), "transport + Adam", "#777777")
add("storm", _given_value(Storm, 0.02, 0.6), "STORM", "#777777")
add("storm_adam", _given_value(Storm, 0.003, 0.6, ADAM), "STORM + Adam", "#777777")
add("second_order", _fixed(SecondOrder(), 0.02), "second-order", "#777777")
add("second_order_adam", _fixed(SecondOrder(), 0.004, 0.85, ADAM), "second-order + Adam", "#777777")

add("low_rank", partial(low_rank, step_size=0.4), "low rank", "#44AA99")
add("low_rank_adam", partial(low_rank_adam, step_size=0.02), "low rank + Adam", "#882255")
add(
    "low_rank_tdprop",
    partial(low_rank_tdprop, step_size=0.016, momentum=0.98),
    "low rank + TDprop",
    "#332288",
)

add("oracle_stale_targets", partial(_stale_oracle, step_size=0.01), "oracle, stale targets", "#888")
add("dense_stale_targets", _fixed(StaleTargets(), 0.002), "dense, stale targets", "#6699CC")
add("dense_exact", _given_value(ExactJacobian, 0.01, 0.9), "dense, exact Jacobian", "#332288")
add("low_rank_explicit", _given_rank(LowRank, 0.01, implicit=False), "explicit step", "#6699CC")
add("low_rank_unbraked", _given_rank(LowRank, 0.2), "no brake", "#117733")
add("low_rank_stale", _given_rank(DampingOnly, 0.5, caution=CAUTION), "damping only", "#AA4499")
add(
    "low_rank_stale_adam",
    _given_rank(DampingOnly, 0.005, ADAM, caution=SCALED_CAUTION),
    "damping only + Adam",
    "#AA4499",
)
