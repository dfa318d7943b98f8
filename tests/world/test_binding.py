"""Checks, monitors and rewards give a world's own score."""

import copy
import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from stl_gym import Box, Disc, Monitor, StlGymError, StlReward, Suite, VectorStlReward, World, check, check_all
from stl_gym.cli import main
from stl_gym.world.world import BUILT_IN

YARD = World(
    "double_integrator",
    6,
    {"ax": (-4, 4), "ay": (-4, 4)},
    {"x": (1, 3), "y": (1, 3)},
    {"goal": Box(2, 6, 1, 6), "pond": Disc(1, 5, 1), "cart": Box(0, 1, -2, -1, path=[(0, 0, 0), (2, 4, 0)])},
    {"wet": "pond | cart"},
    dt=0.5,
    radius=0.25,
    limits={"x": (-2, 9), "y": (-2, 9), "vx": (-3, 3)},
    obstacles={"wall": Box(4.99, 5.01, 0, 3), "trolley": Disc(0, 0, 0.3, path=[(0.2, 8, 6), (2.7, 2, 6)])},
)
THROUGH = {"x": [3, 4, 6], "y": [2, 2, 2]}
HIT = "It hits the obstacle 'wall' from step 1 to 2, at (4.99"
INTERNAL = ("obstacle clearance", "limit margin", "vehicle's radius", "x@")


@pytest.mark.parametrize("rules", ["strict", "sampled"])
@pytest.mark.parametrize("formula", ["F[0.2s,2.8s] goal & G !wet", "F[0,4] goal & G (goal -> ax <= 2)"])
def test_a_monitor_and_a_check_give_the_scorers_value(formula, rules):
    generator, times = np.random.default_rng(0), 100 + 0.5 * np.arange(7)
    actions = generator.uniform(-0.7, 0.7, (30, 6, 2))
    states = YARD.simulate(YARD.sample_starts(generator, 30), actions)
    expected = Suite([formula], YARD, rules=rules).scorer.judge(states, 0, actions)
    assert 3 < expected.satisfied.sum() < 27
    traces = np.dstack([states, YARD.to_controls(actions)[:, [0, 1, 2, 3, 4, 5, 5]]])
    monitor = Monitor(formula, world=YARD, horizon=6, rules=rules)
    for number, (trace, robustness, satisfied) in enumerate(zip(traces, *expected, strict=True)):
        columns = dict(zip(YARD.vehicle.inputs, trace.T, strict=True)) | ({"time": times} if number % 2 else {})
        judgement = check(formula, columns, YARD, rules=rules)
        assert (judgement.robustness, judgement.satisfied) == (pytest.approx(robustness), satisfied)
        assert not any(name in json.dumps(judgement.summary()) for name in INTERNAL)
        monitor.reset()
        for step in range(3):
            monitor.step(trace[step, : len(monitor.signals)], times[step] if number % 2 else None)
        monitor = copy.deepcopy(monitor)
        lower, upper, verdict = monitor.feed({name: column[3:] for name, column in columns.items()})
        assert lower == upper == pytest.approx(robustness) and (verdict == "satisfied") == satisfied
        assert (monitor.collision and monitor.collision.describe()) == (
            judgement.collision and judgement.collision.describe()
        )
        assert not any(name in str(part.subformula) for part in monitor.parts() for name in INTERNAL)


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_plans_file_gets_the_plans_score(is_busy, tmp_path, capsys):
    world, log, text = tmp_path / "world.toml", tmp_path / "plan.csv", BUILT_IN["warehouse"].read_text()
    trolley = "[obstacles]\ntrolley = { disc = [0, 0, 0.4], path = [[0, 9, 9], [20, 2, 7]] }"
    world.write_text(text.replace("[obstacles]", trolley) + "slow = { box = [0, 9, 5, 7] }" if is_busy else text)
    formula = "F[0,60.2s] pick1 & G !zone" + " & G (slow -> v <= 0.5)" * is_busy
    results = []
    for command in (["plan", formula, "--csv", str(log)], ["check", formula, str(log)]):
        assert main([*command, "--world", str(world), "--json"]) == 0
        results.append(json.loads(capsys.readouterr().out)["robustness"])
    assert results[0] == pytest.approx(results[1], abs=1e-9)


def test_stamps_a_third_of_a_second_apart_are_the_worlds_steps():
    log = {"time": np.arange(5) / 3, "x": [1, 1, 2.5, 3, 3], "y": [2] * 5}
    assert check("F[0,2] goal & F[0,0.7s] goal", log, replace(YARD, dt=1 / 3)).robustness == 0.5


def test_a_collision_is_named():
    judgement, monitor = check("F goal", THROUGH, YARD), Monitor("F goal", world=YARD)
    assert not judgement and judgement.summary()["collision"]["message"].startswith(HIT)
    assert judgement.trace.signals == ("x", "y") and "no column 'vx'" in judgement.notes[0]
    assert HIT in check_all(["F goal"], THROUGH, YARD).results[0].text
    assert [monitor.step({"x": x, "y": 2}).verdict for x in THROUGH["x"]] == ["undecided", "undecided", "violated"]
    assert monitor.collision.describe().startswith(HIT)
    fast = check("G vx > 0", {"vx": [1, 4]}, replace(YARD, obstacles={}))
    assert fast.robustness == -1 and fast.collision.describe() == "It leaves the limits of vx, [-3, 3], at step 1."


@pytest.mark.parametrize(("last", "is_hit"), [(0.7, False), (2.7, True)])
def test_shapes_move_by_the_logs_own_time(last, is_hit):
    log = {"time": 1000 + np.array([0, 0.1, last]), "x": [3, 3, 3], "y": [5.9] * 3}
    judgement, monitor = check("F[0,0.3s] goal", log, YARD), Monitor("F goal", world=YARD)
    monitor.feed(log)
    assert judgement.satisfied == bool(monitor.finish()) == (not is_hit)
    assert not is_hit or "'trolley'" in judgement.collision.describe() == monitor.collision.describe()


def test_a_monitor_counts_seconds_by_the_stamps_or_else_by_the_worlds_steps():
    monitor = Monitor("F[0,0.6s] goal", world=YARD, rules="sampled")
    for time, robustness in [(None, -1), ([0, 0.1, 0.2, 1], 1), (None, -1)]:
        monitor.reset()
        monitor.feed({"x": [1, 1, 3, 3], "y": [2] * 4}, time)
        assert monitor.finish().lower == robustness


def test_what_cannot_be_judged_is_refused():
    with pytest.raises(StlGymError, match="obstacles need a column 'y'"):
        check("G x > 0", {"x": [1]}, YARD)
    with pytest.raises(StlGymError, match="obstacles need a column 'y'"):
        Monitor("G x > 0", ["x"], world=YARD)
    with pytest.raises(StlGymError, match=r"G\[0,9\] !pond.*clear_of_obstacles"):
        Monitor("G[0,9] !pond", world=YARD, horizon=3)
    monitor = Monitor("F goal", world=replace(YARD, limits={}))
    monitor.step({"x": 1, "y": 1}, 0.0)
    with pytest.raises(StlGymError, match="x has no finite value at step 1"):
        monitor.step({"x": np.nan, "y": 1}, 0.5)
    with pytest.raises(StlGymError, match="of every sample or of none"):
        monitor.step({"x": 1, "y": 1})
    assert monitor.samples == 1


@pytest.mark.parametrize("reward", ["terminal", "dense"])
def test_a_reward_names_the_collision(reward):
    def position(seen):
        return {"x": seen[..., 0], "y": seen[..., 1]}

    empty = World("single_integrator", 2, {"vx": (-2, 2), "vy": (-2, 2)}, {"x": 2, "y": 2})
    settings = {"specs": ["x > 0"], "world": empty, "encoding": "none"}
    task = "F[0.2s,1.2s] goal", position, reward, 2
    env = StlReward(gym.make("STL2D-v0", **settings), *task, world=YARD)
    envs = VectorStlReward(gym.make_vec("STL2D-v0", 2, **settings), *task, world=YARD)
    env.reset(seed=0), envs.reset(seed=0)
    for _ in range(2):
        info, infos = env.step([1, 0])[4], envs.step(np.array([[1, 0], [0.2, 0]]))[4]
    assert info["collision"].startswith(HIT) and infos["collision"][0] == info["collision"]
    assert infos["is_success"].tolist() == [False, True] and infos["robustness"][0] == info["robustness"] < 0


@pytest.mark.parametrize("reward", ["terminal", "dense"])
@pytest.mark.parametrize(("speed", "equal", "flag"), [(1, 1, 1), (0.5, -0.5, -1)])
def test_an_infinite_robustness_pays_one(reward, speed, equal, flag):
    def flags(seen):
        return {"flag": seen[..., 0] > 1.5}

    def total(env, action):
        env.reset(seed=0)
        return sum(env.step(action)[1] for _ in range(2))

    world = World("single_integrator", 2, {"vx": (-1, 1), "vy": (-1, 1)})
    settings = {"specs": ["F x == 1.5" if speed < 1 else "F x == 1"], "world": world, "encoding": "none"}
    env, envs = gym.make("STL2D-v0", reward=reward, **settings), gym.make_vec("STL2D-v0", 1, **settings)
    assert total(env, [speed, 0]) == equal
    assert total(StlReward(env, "F flag", flags, reward, 2), [speed, 0]) == flag
    assert total(VectorStlReward(envs, "F flag", flags, reward, 2), np.array([[speed, 0]])) == [flag]
