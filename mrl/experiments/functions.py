"""A user's function from an algorithm, settings and a seed to a score, as an experiment."""

from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Annotated, Any, ClassVar, get_origin

import numpy as np
from pydantic import Field

from mrl.experiments.arguments import ONE_VALUE, Argument
from mrl.experiments.experiment import Experiment, Scoring, find
from mrl.experiments.objects import Catalogue, Named, is_reference, takes
from mrl.experiments.quantities import Flag, InputError, Runs, Seed, checked, to_python
from mrl.experiments.streams import stream

NAME = "function"  # the experiment's name in a result
RUNS, TUNING_RUNS = 10, 5
ANY_VALUE = Annotated[Any, Field(description="any value")]
SHARE = Annotated[float, Field(ge=0, le=1, description="a number from 0 to 1")]


class _AnyName(Catalogue):
    """Only the user's function knows what its algorithms are, so any text is a name."""

    def resolve(self, argument: str, given: Any, label: object = None) -> Named:
        if isinstance(given, str) and not is_reference(given):
            return Named(hash(given), given, str(given if label is None else label), given)
        return super().resolve(argument, given, label)


@dataclass(frozen=True)
class Call:
    """The job of calling the function at one setting, once for each run."""

    function: Named
    algorithm: Named
    settings: tuple[tuple[str, Any], ...]
    seed: int
    worst: float
    block: ClassVar[int] = 1
    coordinates: ClassVar[Mapping[str, Any]] = {}

    def memory(self) -> float:
        return 0

    def identity(self, data: bool) -> Any:
        """Python cannot be traced, so the function is known by the score that it gives."""
        return self.run(range(1))["score"] if data else None

    def run(self, runs: range) -> dict[str, Any]:
        seed, began = int(stream(self.seed, NAME, runs[0]).integers(2**31)), perf_counter()
        score = self.function.value(self.algorithm.value, seed=seed, **dict(self.settings))
        if not isinstance(score := to_python(score), int | float):
            raise InputError(f"{self.function.name} must return one number, not {score!r}.")
        diverged = not np.isfinite(score)
        outputs = {"score": self.worst if diverged else float(score), "diverged": diverged}
        return {name: [x] for name, x in (outputs | {"seconds": perf_counter() - began}).items()}


def scored(maximise: bool, tunable: tuple[str, ...] = (), **fields: Any) -> Experiment:
    """With no other fields, just what is needed to read a stored result."""
    fields = {"make_job": None, "arguments": {}} | fields
    return Experiment(
        NAME,
        outputs={"score": (), "diverged": ()},
        scoring=Scoring(lambda result: {"score": result.score}, tunable, TUNING_RUNS),
        maximised=("score",) * maximise,
        threads=False,  # it may seed a global generator, as PyTorch programs do
        **fields,
    )


def as_experiment(given: Any, arguments: dict[str, Any]) -> tuple[Experiment, dict[str, Any]]:
    """The experiment to compare on, and its lines of a sweep file. It takes ``maximise`` out."""
    if hasattr(given, "experiment") or not (callable(given) or is_reference(given)):
        return find(given), {"compare": find(given).name}
    function = Catalogue().resolve("experiment", given)
    parameters = list(takes(function.value).values())[1:]
    if "seed" not in (each.name for each in parameters):
        raise InputError(f"{function.name} must take an algorithm first, and a seed by name.")
    if "maximise" not in arguments:
        raise InputError("Pass maximise=True if a higher score is better, or maximise=False.")
    maximise = checked("maximise", Flag, arguments.pop("maximise"))

    entries = arguments["algorithm"].values() if isinstance(arguments["algorithm"], Mapping) else ()
    sources = [arguments, *(entry for entry in entries if isinstance(entry, Mapping))]
    known = {"algorithm": Argument(None, catalogue=_AnyName()), "seed": Argument(0, Seed)}
    known["runs"] = Argument(RUNS, Runs)
    settings = [each for each in parameters if each.name not in known]
    for each in settings:
        values = [to_python(source[each.name]) for source in sources if each.name in source]
        known[each.name] = Argument(None, _quantity(each.annotation, values))

    def make_job(algorithm: Named, seed: int, runs: int, **setting: Any) -> Call:
        given = {name: value for name, value in setting.items() if value is not None}
        for each in settings:
            if each.default is each.empty and each.name not in given:
                raise InputError(f"{function.name} needs a value, or a list, for {each.name}.")
        return Call(function, algorithm, tuple(given.items()), seed, np.inf * (-1) ** maximise)

    tunable = tuple(each.name for each in settings if each.name not in ONE_VALUE)
    experiment = scored(maximise, tunable, make_job=make_job, arguments=known)
    return experiment, {"compare": function.source, "maximise": maximise}


def _quantity(annotation: Any, given: list[Any]) -> Any:
    """Without one of mrl's types, a list such as [0.9, 0.99] is taken for shares, and stays so."""
    if get_origin(annotation) is Annotated:
        return annotation
    values = [value for each in given if isinstance(each, list) for value in each]
    if values and all(type(value) in (int, float) for value in values):
        if all(type(value) is int for value in values):
            return Annotated[int, Field(description="a whole number")]
        is_share = min(values) >= 0 and 0.5 < max(values) < 1
        return SHARE if is_share else Annotated[float, Field(description="a number")]
    return ANY_VALUE
