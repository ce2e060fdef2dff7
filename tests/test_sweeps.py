import errno
import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import xarray as xr
from filelock import FileLock

import mrl
from mrl.experiments import running, storage

SMALL = {
    "experiment": "simulate_bandit",
    "algorithm": ["momentum", "mood"],
    "runs": 1500,
    "steps": 20,
}
LONG = {"experiment": "evaluate_policy", "step_size": [0.05, 0.1], "steps": 2000, "runs": 150}


@pytest.fixture(scope="module")
def unbroken():
    return mrl.evaluate_policy(step_size=[0.05, 0.1], steps=2000, runs=150)


def assert_same(stored, returned):
    xr.testing.assert_identical(stored, returned.assign_attrs(code=stored.code))


def wait_for_pieces(folder, count):
    deadline = time.monotonic() + 60
    while len(list(folder.glob("*.pieces/*/*.npz"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def fill_the_disk(monkeypatch, spec, out, after):
    writes = iter(range(after))

    def fsync(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            mrl.sweep(spec, out)


def test_a_sweep_file_gives_the_functions_result(command, tmp_path):
    text = "experiment: simulate_bandit\r\nstep_size: [1e-3, 0.1]  # é\r\nruns: 10\r\n"
    (tmp_path / "s.yaml").write_text(text, encoding="utf-8-sig")
    assert "100%" in command("sweep", "s.yaml", "--out", "new folder/s.nc")
    with xr.open_dataset(tmp_path / "new folder/s.nc") as result:
        assert_same(result, mrl.simulate_bandit(step_size=[0.001, 0.1], runs=10))
        assert result.attrs["format_version"] == 2
    assert [path.name for path in (tmp_path / "new folder").iterdir()] == ["s.nc"]


def test_recorded_settings_are_a_sweep_file_for_the_same_result(tmp_path):
    cases = [{"algorithm": "mood", "momentum": [0.2, 0.8]}, {"algorithm": "actor_critic"}]
    spec = {
        "experiment": "simulate_mdp",
        "steps": 30,
        "runs": 5,
        "cases": cases,
        "only_means": ["total_regret"],
    }
    result = mrl.sweep(spec, tmp_path / "a.nc")
    xr.testing.assert_identical(
        result, mrl.sweep(json.loads(result.attrs["settings"]), tmp_path / "b.nc")
    )
    second = mrl.simulate_mdp(momentum=0.8, steps=30, runs=5).total_regret
    assert result.total_regret[1].item() == pytest.approx(second.mean().item())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("runs: 3", "experiment"),
        ("experiment: bandit", "simulate_bandit"),
        ("experiment: simulate_bandit\nmomentun: 0.5", "Did you mean 'momentum'"),
        ("experiment: simulate_bandit\nmomentum: [0.5, 1]", "momentum must be"),
        ("experiment: simulate_bandit\nruns: 3\nruns: 4", "duplicate"),
        ("experiment: simulate_bandit\nruns: [", "line 2"),
        ("experiment: simulate_bandit\nseed: 2020-13-45", "not valid YAML"),
        ("experiment: evaluate_policy\nmethod: adam", "'method'.*algorithm"),
        ("experiment: simulate_bandit\ncases: [{runs: 3}]", "runs cannot differ"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(tmp_path, text, cause):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(mrl.InputError, match=cause):
        mrl.sweep(tmp_path / "s.yaml", tmp_path / "s.nc")
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_sweep_does_only_what_is_missing(
    executable, tmp_path, how, unbroken, computed
):
    (tmp_path / "s.yaml").write_text(json.dumps(LONG))
    with subprocess.Popen(
        [executable, "sweep", "s.yaml", "--out", "s.nc"],
        cwd=tmp_path,
    ) as process:
        wait_for_pieces(tmp_path, 3)
        process.send_signal(how)
    saved = len(list(tmp_path.glob("*.pieces/*/*.npz")))
    assert not (tmp_path / "s.nc").exists()
    assert_same(mrl.sweep(tmp_path / "s.yaml", tmp_path / "s.nc"), unbroken)
    assert len(computed) == 30 - saved


@pytest.mark.parametrize("after", [2, 6])
def test_a_full_disk_loses_no_finished_piece(tmp_path, monkeypatch, after):
    fill_the_disk(monkeypatch, SMALL, tmp_path / "s.nc", after)
    assert len(list(tmp_path.glob("*.pieces/*/*"))) == after
    assert not (tmp_path / "s.nc").exists()
    expected = mrl.simulate_bandit(["momentum", "mood"], runs=1500, steps=20)
    assert_same(mrl.sweep(SMALL, tmp_path / "s.nc"), expected)


@pytest.mark.parametrize("other", ["settings", "code"])
def test_pieces_and_results_of_other_work_are_left_alone(tmp_path, monkeypatch, computed, other):
    fill_the_disk(monkeypatch, SMALL, tmp_path / "s.nc", 6)
    mrl.sweep(SMALL, tmp_path / "kept.nc")
    before = (tmp_path / "kept.nc").read_bytes()
    spec = SMALL | {"seed": 1} if other == "settings" else SMALL
    if other == "code":
        monkeypatch.setattr(storage, "SOURCE_AS_LOADED", b"an edited mrl")
    computed.clear()
    mrl.sweep(spec, tmp_path / "s.nc")
    assert len(computed) == 6
    with pytest.raises(mrl.InputError, match=f"other {other}"):
        mrl.sweep(spec, tmp_path / "kept.nc")
    assert (tmp_path / "kept.nc").read_bytes() == before
    mrl.sweep(spec, tmp_path / "kept.nc", overwrite=True)
    assert (tmp_path / "kept.nc").read_bytes() != before


def test_a_finished_sweep_is_not_repeated_and_a_running_one_is_not_joined(tmp_path, computed):
    mrl.sweep(SMALL, tmp_path / "s.nc")
    mrl.sweep(SMALL, tmp_path / "s.nc")
    assert len(computed) == 6
    (tmp_path / "t.nc.pieces").mkdir()
    lock = FileLock(tmp_path / "t.nc.pieces" / ".mrl-lock")
    with lock, pytest.raises(mrl.InputError, match="Another sweep"):
        mrl.sweep(SMALL, tmp_path / "t.nc")


def test_overwrite_uses_neither_the_file_nor_pieces_from_before(tmp_path, monkeypatch, computed):
    fill_the_disk(monkeypatch, SMALL, tmp_path / "s.nc", 6)
    for _ in range(2):
        computed.clear()
        mrl.sweep(SMALL, tmp_path / "s.nc", overwrite=True)
        assert len(computed) == 6


def test_no_file_of_the_users_is_lost(tmp_path):
    (tmp_path / "s.nc.lock").write_text("mine")
    (tmp_path / "target.nc").write_text("old")
    (tmp_path / "s.nc").symlink_to("target.nc")
    with pytest.raises(mrl.InputError, match="something else"):
        mrl.sweep(SMALL, tmp_path / "s.nc")
    result = mrl.sweep(SMALL, tmp_path / "s.nc", overwrite=True)
    assert (tmp_path / "s.nc").is_symlink() and (tmp_path / "s.nc.lock").read_text() == "mine"
    xr.testing.assert_identical(mrl.load(tmp_path / "target.nc"), result)


def test_a_file_that_appears_during_a_sweep_is_not_replaced(tmp_path, monkeypatch):
    out, compute = tmp_path / "s.nc", running.compute
    monkeypatch.setattr(running, "compute", lambda p: out.write_text("mine") and compute(p))
    with pytest.raises(mrl.InputError, match="something else"):
        mrl.sweep(SMALL, out)
    assert out.read_text() == "mine"


def test_a_cluster_that_loses_a_worker_gives_the_local_result(tmp_path, unbroken, cluster):
    with ThreadPoolExecutor() as background:
        address = cluster.scheduler_address
        sweep = background.submit(mrl.sweep, LONG, tmp_path / "s.nc", scheduler=address)
        wait_for_pieces(tmp_path, 3)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert not sweep.done()
        assert_same(sweep.result(timeout=180), unbroken)
