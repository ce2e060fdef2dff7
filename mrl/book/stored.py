"""The results of long runs, kept in ``data/`` beside the sweep files that made them."""

import json
from typing import Any

import xarray as xr

from mrl.book.files import DATA
from mrl.experiments.experiment import find, make_plan
from mrl.experiments.running import Runner
from mrl.experiments.storage import load


def stored(name: str) -> xr.Dataset:
    """By its chapter and name, as in ``"contest/cartpole"``."""
    return load(DATA / f"{name}.nc")


def rerun(comparison: xr.Dataset, **changes: Any) -> xr.Dataset:
    """Run a stored comparison's tuned settings again, with changes such as another seed."""
    settings = json.loads(comparison.attrs["chosen"])
    cases = [{n: v for n, v in case.items() if n not in changes} for case in settings["cases"]]
    result = Runner().run(
        make_plan(find(settings.pop("experiment")), settings | changes | {"cases": cases})
    )
    bare = result.reset_coords(drop=True).drop_vars("case").rename(case="algorithm")
    return bare.assign_coords(comparison.algorithm.coords)


def unstacked(result: xr.Dataset, *dimensions: str) -> xr.Dataset:
    """Turn the ``case`` dimension into these dimensions, whose grid the cases must fill."""
    if len(dimensions) == 1:
        return result.drop_vars("case").swap_dims(case=dimensions[0])
    return result.set_index(case=list(dimensions)).unstack("case")
