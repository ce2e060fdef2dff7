"""Refuse an impossible setting when an optimiser is made, not as a NaN many steps later."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import jax

try:
    from mrl import InputError as InputError
except ImportError:  # this folder has been copied out of mrl
    InputError = ValueError  # type: ignore[assignment, misc]

ALLOWED: dict[str, Callable[[Any], bool]] = {
    "a number above 0": lambda x: 0 < x < float("inf"),
    "a number of at least 0": lambda x: 0 <= x < float("inf"),
    "at least 0 and below 1": lambda x: 0 <= x < 1,
    "a number from 0 to 1": lambda x: 0 <= x <= 1,
    "a whole number from 1 to 100,000": lambda x: 1 <= x <= 100_000 and x == int(x),
}
POSITIVE, NOT_NEGATIVE, BELOW_ONE, FRACTION, SIZE = ALLOWED


def require(allowed: str, **settings: Any) -> None:
    """Schedules pass, and so do JAX's arrays, which may be traced or injected."""
    for name, value in settings.items():
        if callable(value) or isinstance(value, jax.Array):
            continue
        number = value.item() if getattr(value, "shape", None) == () else value
        if not (isinstance(number, Real) and ALLOWED[allowed](number)):
            raise InputError(f"{name} must be {allowed}, not {value!r}.")
