"""Run a sweep file: a grid, or a comparison."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from mrl.experiments.comparison import Contest, make_contest
from mrl.experiments.experiment import Plan, find, make_plan
from mrl.experiments.files import parse_yaml
from mrl.experiments.objects import files_beside
from mrl.experiments.quantities import InputError
from mrl.experiments.storage import File, produce

Spec = Mapping[str, Any] | File


def read_spec(spec: Spec) -> Plan | Contest:
    """Check a whole sweep file, or the same as a mapping."""
    if not isinstance(spec, Mapping):
        content = parse_yaml(Path(spec).read_bytes(), spec)
        with files_beside(Path(spec)):
            return read_spec(content if isinstance(content, Mapping) else {})
    arguments = dict(spec)
    if "compare" in arguments:
        return make_contest(arguments.pop("compare"), arguments)
    if "experiment" not in arguments:
        raise InputError("A sweep needs a line such as 'experiment: simulate_bandit'.")
    return make_plan(find(arguments.pop("experiment")), arguments)


def sweep(
    spec: Spec,
    out: File,
    *,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Run a sweep into a NetCDF file, and return its contents as an xarray Dataset.

    Finished pieces are kept in ``<out>.pieces`` until the file is whole, so the same call after
    an interruption computes only what is missing. If ``out`` already holds this very result,
    nothing is computed.

    Args:
        spec: A YAML file or a mapping, as :doc:`sweeps` describes.
        out: The file to write.
        scheduler: The address of a Dask scheduler. By default this machine's cores are used.
        overwrite: Whether to compute afresh, and replace whatever the file holds.
        progress: Whether to show progress and the time left.
    """
    return produce(read_spec(spec), out, scheduler, overwrite, progress)
