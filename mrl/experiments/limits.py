"""Refuse work that cannot fit on this machine, before it starts."""

import os
from functools import cache
from math import prod
from typing import Any

import psutil

from mrl.experiments.quantities import InputError


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def memory_budget() -> float:
    return float(psutil.virtual_memory().total / 2)


def require_memory(what: str, needed: float, advice: str) -> None:
    if needed > memory_budget():
        raise InputError(
            f"{what} would need {needed / 1e9:,.1f} GB, and the limit here is "
            f"{memory_budget() / 1e9:.1f} GB, half of this machine's memory. {advice}"
        )


def bytes_in(arrays: Any) -> int:
    """The size of some arrays, or of their shapes alone."""
    return sum(prod(array.shape) * array.dtype.itemsize for array in arrays)
