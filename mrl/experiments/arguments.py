"""Check an experiment's arguments one at a time, and write them back as a sweep file would."""

import inspect
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from mrl.experiments.objects import Catalogue, Named, is_reference
from mrl.experiments.quantities import InputError, checked, to_python

Setting = dict[str, Any]
"""Checked arguments, by name."""
MOST_SETTINGS = 100_000
ONE_VALUE = ("steps", "runs", "mdp")  # these fix the shape of a result, so they cannot be lists


class Argument(NamedTuple):
    """It takes the values that its quantity allows, or those of its catalogue, or either."""

    default: Any
    quantity: Any = None
    catalogue: Catalogue | None = None

    def check(self, name: str, given: Any) -> Any:
        if given is None and self.default is None:
            return None
        if isinstance(given, range) and given[MOST_SETTINGS:]:
            raise InputError(f"{name} has too many values; the limit is {MOST_SETTINGS:,}.")
        given = to_python(given)
        if self.catalogue is not None and isinstance(given, Mapping):
            values = [self.catalogue.resolve(name, each, key) for key, each in given.items()]
        elif isinstance(given, list) and name not in ONE_VALUE:
            values = [self._one(name, each) for each in given]
        else:
            return self._one(name, given)
        labels = [*map(label, values)]
        if not labels or len(set(labels)) < len(labels):
            advice = ' To label them yourself, pass {"first": ..., "second": ...}.'
            raise InputError(
                f"The list for {name} must hold one or more distinct values, not {labels}."
                + advice * any(isinstance(value, Named) for value in values)
            )
        return values

    def _one(self, name: str, given: Any) -> Any:
        is_object = callable(given) or isinstance(given, Named) or is_reference(given)
        if self.catalogue is not None and (self.quantity is None or is_object):
            return self.catalogue.resolve(name, given)
        return checked(name, self.quantity, given)


def from_parameter(parameter: inspect.Parameter) -> Argument:
    """From an annotation such as ``Momentum``, ``Size | None`` or ``Annotated[Any, RULES]``."""
    annotation = parameter.annotation
    annotation = get_args(annotation)[0] if get_origin(annotation) is Union else annotation
    kind, *notes = get_args(annotation)
    if not notes or not isinstance(notes[-1], Catalogue):
        return Argument(parameter.default, annotation)
    return Argument(parameter.default, Annotated[kind, notes[0]] if notes[1:] else None, notes[-1])


def label(value: Any) -> Any:
    """A value as a result's coordinates show it."""
    if isinstance(value, Named):
        return value.name
    return float("nan") if value is None else value


def written(value: Any) -> Any:
    """A value as a sweep file would give it."""
    if isinstance(value, Named):
        return value.source
    if isinstance(value, list) and isinstance(value[0], Named):
        by_label = {each.name: each.source for each in value}
        return list(by_label) if list(by_label) == list(by_label.values()) else by_label
    return value.model_dump() if hasattr(value, "model_dump") else value


def as_written(arguments: Setting, labelled: bool = False) -> dict[str, Any]:
    """Within a case, an object with a label of its own is written as a mapping of one."""

    def needs_label(value: Any) -> bool:
        return labelled and isinstance(value, Named) and value.name != value.source

    return {name: written([v] if needs_label(v) else v) for name, v in arguments.items()}
