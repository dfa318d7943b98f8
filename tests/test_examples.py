"""The examples, and the Python blocks of the README and the docs, run as they are written."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import stl_gym
from stl_gym.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


@pytest.fixture
def output_of(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name):
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def scores(text):
    return [float(score) for score in re.findall(r"[Rr]obustness (-?\d+\.\d+)", text)]


def test_the_random_agent_plays_three_episodes(output_of):
    assert len(scores(output_of("random_agent"))) == 3


@pytest.mark.parametrize("name", ["scripted_agent", "own_policy"])
def test_an_example_agent_drives_well(name, output_of):
    assert scores(output_of(name))[0] > 0.25


def test_the_pendulum_is_rewarded_for_swinging_up(output_of):
    swinging, idle = scores(output_of("pendulum_reward"))
    assert swinging > 0 > idle


def test_stable_baselines3_learns_to_satisfy_its_formula(output_of):
    [score] = scores(output_of("stable_baselines3_ppo"))
    assert score > 0 > stl_gym.evaluate("random", ["F[0,20] r2_2"]).mean_robustness


@pytest.mark.parametrize("name", ["warehouse", "doors"])
def test_an_example_mission_is_planned_and_drawn(name, output_of, tmp_path):
    assert scores(output_of(name))[0] > 0.1 and (tmp_path / f"{name}.png").exists()


def test_the_rendering_example_writes_its_pictures(output_of, tmp_path):
    assert scores(output_of("rendering"))[0] > 0.45
    assert {file.name for file in tmp_path.iterdir()} == {"last_frame.png", "episodes.gif", "overlay.png"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for number, world in enumerate(re.findall(r"```toml\n(.*?)```", text, re.DOTALL)):
        Path(f"world{number or ''}.toml").write_text(world)
        stl_gym.World.load(f"world{number or ''}.toml")
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(block, page.name, "exec"), names)
    assert "stl_gym" in names or "gym" in names


@pytest.mark.parametrize(
    "line", re.findall(r"^stl-gym (?!play|say)(.*?) +#", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
)
def test_a_readme_command_runs(line, tmp_path, monkeypatch):
    """`play` needs a person and `say` a model; their own tests run them."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert main(shlex.split(line)) == 0
