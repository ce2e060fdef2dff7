"""Compute pieces on a Dask cluster. Results come back, so the workers need no shared disk."""

from collections.abc import Mapping
from typing import Any

from mrl.experiments.quantities import InputError
from mrl.experiments.running import Arrays, Finished, Piece, compute
from mrl.experiments.storage import code_hash


def _compute_with_same_code(piece: Piece, expected: str) -> Arrays:
    if code_hash(piece.jobs.values(), data=False) != expected:
        raise InputError(
            "A worker has another version of Python, mrl, JAX, NumPy, Optax or your own module "
            "than this process. Install the same, and restart the workers."
        )
    return compute(piece)


def on_cluster(pieces: Mapping[int, Piece], scheduler: str) -> Finished:
    try:
        import distributed
    except ImportError:
        raise InputError(
            'A scheduler needs the extra "cluster": pip install ".[cluster]"'
        ) from None
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        futures: dict[Any, int] = {}
        for number, piece in pieces.items():
            code = code_hash(piece.jobs.values(), data=False)
            futures[client.submit(_compute_with_same_code, piece, code, pure=False)] = number
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures.pop(future), future.result()
