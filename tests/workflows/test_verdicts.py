"""One verdict everywhere: optimisers and learners find no way through a thin wall, and do find the doorway."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import ImageColor

import stl_gym
from stl_gym import Box, StlGymError, Suite, World, parse
from stl_gym.cli import main
from stl_gym.rendering import style
from stl_gym.rendering.frames import Renderer
from stl_gym.world.suite import SUITE_NAMES
from tests import path_judge

TASK = "F goal & G !(west | east | south | north)"
STORED = Path(__file__).parents[1] / "stored" / "format1-wall"


def pen(has_doorway):
    walls = {"west": Box(3, 3.01, -1.5, 0.5 if has_doorway else 1.5), "east": Box(6, 6.01, -1.5, 1.5)}
    walls |= {"south": Box(3, 6.01, -1.51, -1.5), "north": Box(3, 6.01, 1.5, 1.51)}
    controls, start = {"vx": (-1, 1), "vy": (-1, 1)}, {"x": (0, 0.3), "y": (-0.3, 0)}
    return World("single_integrator", 10, controls, start, {"goal": Box(4, 5, -1, 0), **walls})


def learned(world, **settings):
    return stl_gym.train([TASK], world, encoding="none", validations=2, **settings).evaluation.of(0)[0]


DRIVERS = {
    "plan": lambda world: stl_gym.plan(TASK, world, hops=3),
    "run": lambda world: stl_gym.run(TASK, world=world)["planner"][0],
    "say": lambda world: stl_gym.say("go to the goal and avoid west, east, south and north", world).trajectory,
    "bptt": lambda world: learned(world, updates=200),
    "ppo": lambda world: learned(world, algo="ppo", updates=30),
}


@pytest.mark.parametrize("has_doorway", [False, True])
@pytest.mark.parametrize("driver", DRIVERS)
def test_only_a_doorway_leads_into_a_pen(driver, has_doorway):
    trajectory = DRIVERS[driver](world := pen(has_doorway))
    judged = path_judge.accepts(parse(TASK), world.regions, dict(zip("xy", trajectory.states.T, strict=True)), 0)
    assert trajectory.satisfied == judged == has_doorway and trajectory.rules == "strict"


def test_a_plan_does_the_duty_that_it_triggers():
    states = stl_gym.plan("F r2 & G (r2 -> F[0,5] r4)").states
    in_r2, in_r4 = (
        np.flatnonzero(path_judge.depth(box, *states.T[:2]) > 0) for box in (Box(3, 5, 3, 5), Box(7, 9, 7, 9))
    )
    assert len(in_r2) and all(((step <= in_r4) & (in_r4 <= step + 5)).any() for step in in_r2)


def test_the_exit_status_json_and_pictures_agree(tmp_path, capsys):
    arguments = ["run", "F goal & G !wall", "--agent", str(STORED), "--json"]
    assert main([*arguments, "--figure", str(tmp_path / "run.svg")]) == 1
    result = json.loads(capsys.readouterr().out)
    assert not result["satisfied"] and result["rules"] == "strict" and result["robustness"] < 0
    assert result["failure"]["place"][0] == pytest.approx(2.505, abs=0.005) and result["failure"]["between_samples"]
    assert result["crossings"] == [{"region": "wall", "step": (step := result["failure"]["step"])}]
    assert all(words in (tmp_path / "run.svg").read_text() for words in ("not satisfied", f"from step {step} to"))
    assert main([*arguments, "--rules", "classic"]) == 0


def test_an_endless_patrol_of_two_places_is_explained(capsys):
    assert main(["run", "G F r1 & G F r4", "--agent", "generalist"]) == 1
    assert "No finite trace can satisfy this" in capsys.readouterr().out


@pytest.mark.parametrize("reward", ["terminal", "dense"])
@pytest.mark.parametrize(("rules", "is_success"), [(None, False), ("sampled", True)])
def test_an_episode_that_jumps_a_wall(reward, rules, is_success):
    keywords = {"reward": reward, "rules": rules, "render_mode": "rgb_array"}
    env = gym.make("STL2D-v0", specs=[TASK], world=pen(False), encoding="none", **keywords)
    env.reset(options={"start": [0.5, -0.5]})
    steps = [env.step([float(t < 4), 0.0]) for t in range(10)]
    assert steps[-1][4]["is_success"] == is_success == (sum(step[1] for step in steps) > 0)
    column, row = Renderer(pen(False)).to_pixels([3.005, -0.5]).round().astype(int)
    assert (tuple(env.render()[row, column - 7]) == ImageColor.getrgb(style.BAD)) != is_success


def test_published_suites_and_stored_runs_keep_the_classic_rules():
    assert {Suite.load(name).rules for name in SUITE_NAMES} == {"classic"}
    env = gym.make("STL2D-v0")
    env.reset(options={"spec": "G[0,2] (y < 1 | y > 1.1)", "start": [0, 0, 0]})
    assert [env.step([1.0, 0.0]) for _ in range(20)][-1][4]["is_success"]
    stored, strict = stl_gym.evaluate(STORED), stl_gym.evaluate(STORED, rules="strict")
    assert (stored.summary()["rules"], stored.share_satisfied, strict.share_satisfied) == ("classic", 1, 0)
    assert stored.fingerprint != strict.fingerprint


def test_a_new_run_records_its_rules(tmp_path):
    stl_gym.train(["F r1"], out=tmp_path, encoding="none", updates=1, rules="sampled")
    assert (
        stl_gym.evaluate(tmp_path).rules
        == stl_gym.train(["F r1"], out=tmp_path, resume=True).evaluation.rules
        == "sampled"
    )
    with pytest.raises(StlGymError, match="differ: rules"):
        stl_gym.train(out=tmp_path, resume=True, rules="strict")
