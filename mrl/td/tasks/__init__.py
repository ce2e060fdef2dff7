"""Tasks of policy evaluation. ``TASKS`` holds ours, by name."""

from mrl.td.tasks.table import TASKS

__all__ = ["TASKS"]
