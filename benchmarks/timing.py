"""Stopwatches."""

import subprocess
import time
from statistics import median

from mrl.actor_critic import simulation
from mrl.book.files import ROOT
from mrl.experiments import compiling


def seconds(work, repeats=3):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return median(once() for _ in range(repeats))


def cold_and_warm(work, repeats=3):
    """The first call's extra time, which is mostly compiling, and a later call's time."""
    compiling._slot.cache_clear()
    simulation._program.cache_clear()
    first, later = seconds(work, 1), seconds(work, repeats)
    return max(first - later, 0), later


def process(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == status, done.stderr
    return done.stdout
