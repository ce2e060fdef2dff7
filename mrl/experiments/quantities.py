"""The values that a setting may take, shared by functions, sweep files and chapters."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import Field, TypeAdapter, ValidationError

from mrl import InputError as InputError


def whole(least: int, most: int) -> Any:
    return Field(
        strict=True, ge=least, le=most, description=f"a whole number from {least:,} to {most:,}"
    )


def real(description: str, **bounds: Any) -> Any:
    return Field(strict=True, allow_inf_nan=False, description=description, **bounds)


Seed = Annotated[int, whole(0, 2**63 - 1)]
Runs = Annotated[int, whole(1, 10_000_000)]
SeveralRuns = Annotated[int, whole(2, 100_000)]
ManyRuns = Annotated[int, whole(10, 100_000)]
Steps = Annotated[int, whole(1, 10_000_000)]
Period = Annotated[int, whole(0, 10_000_000)]
Arms = Annotated[int, whole(2, 100_000)]
Size = Annotated[int, whole(1, 100_000)]
StepSize = Annotated[float, real("a number above 0 and at most 1e6", gt=0, le=1e6)]
Positive = StepSize
Spread = Annotated[float, real("a number from 0 to 1e6", ge=0, le=1e6)]
Real = Annotated[float, real("a number from -1e6 to 1e6", ge=-1e6, le=1e6)]
Momentum = Annotated[float, real("at least 0 and below 1 (0.999999 at most)", ge=0, le=0.999999)]
PositiveMomentum = Annotated[float, real("a number from 0.001 to 0.999", ge=0.001, le=0.999)]
Condition = Annotated[float, real("a number above 1 and at most 1e6", gt=1, le=1e6)]
Fraction = Annotated[float, real("a number from 0 to 1", ge=0, le=1)]
Flag = Annotated[bool, Field(strict=True, description="true or false")]
Text = Annotated[str, Field(coerce_numbers_to_str=True, description="text")]


def to_python(value: Any) -> Any:
    """Turn NumPy values, tuples and ranges into Python numbers and lists."""
    if hasattr(value, "values") and hasattr(value, "dims"):
        value = value.values
    if hasattr(value, "tolist"):
        return value.tolist()
    if type(value) in (list, tuple, range):  # not a named tuple, such as an optimiser
        return [to_python(item) for item in value]
    return value


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones."""
    names = list(known)
    close = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


_adapter = cache(TypeAdapter)


def checked(name: str, quantity: Any, value: Any) -> Any:
    """Return the value if the quantity allows it; otherwise raise an error that names it."""
    if get_origin(quantity) is Literal:
        if not isinstance(value, str) or value not in get_args(quantity):
            raise unknown(name, value, get_args(quantity))
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        value = int(value)  # so that 1e4 is a whole number
    try:
        return _adapter(quantity).validate_python(value)
    except ValidationError as error:
        allowed = get_args(quantity)[-1].description
        if allowed is None:
            first = error.errors()[0]
            where = ".".join(map(str, (name, *first["loc"])))
            raise InputError(f"{where}: {first['msg'].removeprefix('Value error, ')}.") from None
        raise InputError(f"{name} must be {allowed}, not {value!r}.") from None
