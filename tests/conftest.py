import subprocess
import sys
from pathlib import Path

import jax
import pytest

from mrl.experiments import running


@pytest.fixture
def double_precision():
    with jax.enable_x64():
        yield


@pytest.fixture(scope="session")
def executable():
    return Path(sys.executable).with_name("mrl")


@pytest.fixture
def command(executable, tmp_path):
    """Run mrl in a scratch folder, and return what it printed once its status is as expected."""

    def run(*arguments, status=0):
        done = subprocess.run(
            [executable, *arguments], capture_output=True, text=True, cwd=tmp_path
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as local:
        yield local


@pytest.fixture
def computed(monkeypatch):
    """The pieces that this process computes."""
    pieces, compute = [], running.compute
    monkeypatch.setattr(running, "compute", lambda piece: pieces.append(piece) or compute(piece))
    return pieces
