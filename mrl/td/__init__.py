"""TD learning with corrected momentum: Optax transformations, networks and tasks."""

from mrl.td import linear, scores
from mrl.td.gradients import Batch, td_gradients, td_step
from mrl.td.networks import Network
from mrl.td.optimisers.implicit import low_rank, low_rank_adam, low_rank_tdprop
from mrl.td.optimisers.recomputing import oracle
from mrl.td.optimisers.recursion import Correction, corrected
from mrl.td.optimisers.stream import low_rank_stream
from mrl.td.optimisers.taylor import dense, diagonal
from mrl.td.optimisers.traces import with_traces
from mrl.td.tasks.environments import gymnasium_task
from mrl.td.tasks.task import Task

__all__ = [
    "Batch",
    "Correction",
    "Network",
    "Task",
    "corrected",
    "dense",
    "diagonal",
    "gymnasium_task",
    "linear",
    "low_rank",
    "low_rank_adam",
    "low_rank_stream",
    "low_rank_tdprop",
    "oracle",
    "scores",
    "td_gradients",
    "td_step",
    "with_traces",
]
