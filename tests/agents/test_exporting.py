import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import stl_gym
from stl_gym.cli import main

LOOP = Path(__file__).parents[2] / "examples" / "onnx_loop.py"


def assert_same_trajectories(agent, path):
    expected = stl_gym.evaluate(agent, starts=1)
    states = runpy.run_path(str(LOOP))["drive"](str(path), expected.suite.texts, expected.states[:, 0, 0])
    np.testing.assert_allclose(states, expected.states[:, 0], atol=1e-4, rtol=0)


def test_the_shipped_agent_drives_the_same_with_only_onnxruntime(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["export", "stl2vec", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["inputs"] == {"observation": 25, "state": 128}
    onnx.checker.check_model("agent.onnx", full_check=True)
    assert_same_trajectories("stl2vec", "agent.onnx")
    assert b"network.py" not in Path("agent.onnx").read_bytes()

    alone = "import runpy, sys; sys.modules.update(torch=None, stl_gym=None); "
    alone += f"runpy.run_path({str(LOOP)!r}, run_name='__main__')"
    printed = subprocess.run([sys.executable, "-c", alone], capture_output=True, text=True, check=True).stdout
    assert len(printed.splitlines()) == 21


@pytest.mark.parametrize(
    "settings", [{"encoding": "one_hot", "separate": True, "layers": 1}, {"encoding": "learned", "memory": False}]
)
def test_other_architectures_drive_the_same(settings, small_suite, tmp_path):
    agent = stl_gym.train(small_suite, updates=10, **settings).agent
    stl_gym.export(agent, tmp_path / "a.onnx")
    assert_same_trajectories(agent, tmp_path / "a.onnx")


def test_what_cannot_be_exported_is_refused_and_nothing_is_overwritten(tmp_path, small_suite, monkeypatch):
    (tmp_path / "mine.onnx").write_text("mine")
    own = stl_gym.train(small_suite, encoding="none", policy=torch.nn.Linear(5, 2), updates=1).agent
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    for agent, name, message in [
        ("stl2vec", "mine.onnx", "exists already"),
        ("stl2vec", "a.pt", "must end in .onnx"),
        ("recurrent-ppo", "a.onnx", "Only those that bptt trains"),
        ("planner", "a.onnx", "Only those that bptt trains"),
        (own, "a.onnx", "your own module"),
        ("stl2vec", "a.onnx", r'pip install "\.\[export\]"'),
    ]:
        with pytest.raises(stl_gym.StlGymError, match=message):
            stl_gym.export(agent, tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
