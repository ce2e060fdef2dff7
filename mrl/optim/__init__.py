"""Corrected momentum for TD learning, as Optax transformations.

This folder needs only JAX, NumPy and Optax, and works wherever it is copied. Read it in this order:
``gradients``, ``recursion``, ``taylor``, ``implicit``, ``traces`` and ``stream``.
"""

from .gradients import Batch, td_gradients, td_step
from .implicit import low_rank, low_rank_adam, low_rank_tdprop
from .recomputing import oracle
from .recursion import Correction, corrected
from .samples import Sample
from .stream import low_rank_stream
from .taylor import dense, diagonal
from .traces import with_traces

__all__ = [
    "Batch",
    "Correction",
    "Sample",
    "corrected",
    "dense",
    "diagonal",
    "low_rank",
    "low_rank_adam",
    "low_rank_stream",
    "low_rank_tdprop",
    "oracle",
    "td_gradients",
    "td_step",
    "with_traces",
]
