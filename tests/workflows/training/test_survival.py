"""A run that is stopped from outside resumes to the weights of an unbroken one."""

import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import stl_gym
from stl_gym import JobError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals and /dev/full")

SPECS, SETTINGS = ["F[0,20] r2_2"], {"updates": 30, "starts": 4, "validations": 3, "encoding": "random"}
KILLED = f"""
import signal, sys, stl_gym

def progress(stage, done, total):
    if (stage, done) == ("Training", 14):
        signal.raise_signal(signal.SIGKILL)

stl_gym.train({SPECS}, out=sys.argv[1], progress=progress, **{SETTINGS})
"""


@pytest.fixture(scope="module")
def unbroken():
    return stl_gym.train(SPECS, **SETTINGS).agent.to_stored()


def assert_resumes(folder, unbroken):
    stl_gym.agents.load(folder)
    updates = []
    run = stl_gym.train(out=folder, resume=True, progress=lambda stage, done, _: updates.append((stage, done)))
    assert updates[0] == ("Training", 11)
    np.testing.assert_equal(run.agent.to_stored(), unbroken)
    assert not list(folder.glob(".partial-*"))


def test_after_ctrl_c(unbroken, tmp_path, request):
    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 14):
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with pytest.raises(KeyboardInterrupt):
        stl_gym.train(SPECS, out=tmp_path, progress=interrupt, **SETTINGS)
    assert_resumes(tmp_path, unbroken)


def test_after_a_kill(unbroken, tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == -signal.SIGKILL
    (tmp_path / ".partial-0a1b2c3d-checkpoint.safetensors").write_bytes(b"what a kill in mid-write leaves")
    assert_resumes(tmp_path, unbroken)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("first_to_fail", ["checkpoint", "events"])
def test_after_a_full_disk(first_to_fail, unbroken, tmp_path):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(stage, done, total):
        if (stage, done) == ("Training", 14) and first_to_fail == "events":
            [events] = (tmp_path / "tensorboard").iterdir()
            events.unlink()
            events.symlink_to("/dev/full")
        elif (stage, done) == ("Training", 14):
            half = (tmp_path / "checkpoint.safetensors").stat().st_size // 2
            resource.setrlimit(resource.RLIMIT_FSIZE, (half, limits[1]))

    try:
        with pytest.raises(JobError, match=f"Cannot write .*/{first_to_fail}.*checkpoint is kept"):
            stl_gym.train(SPECS, out=tmp_path, progress=fill, **SETTINGS)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    shutil.rmtree(tmp_path / "tensorboard")
    assert_resumes(tmp_path, unbroken)
