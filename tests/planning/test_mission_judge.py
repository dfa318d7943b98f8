"""The judge of `python -m benchmarks.missions` refuses bad plans."""

from dataclasses import replace

from benchmarks.missions.duties import key_before_door, visit
from benchmarks.missions.mission import Mission

SCENE = {
    "dynamics": "single_integrator",
    "dt": 0.5,
    "horizon": 4,
    "radius": 0.2,
    "controls": {"vx": [-8, 8], "vy": [-8, 8]},
    "start": {"x": 0, "y": 0},
    "obstacles": {"wall": {"box": [1.9, 2.1, 1, 5]}},
    "regions": {"door": {"box": [1.9, 2.1, -1, 1]}, "key": {"disc": [0, 2, 0.5]}, "goal": {"box": [3.5, 4.5, -1, 3]}},
}
UP, DOWN, RIGHT, LEFT, REST = (0, 4), (0, -4), (8, 0), (-8, 0), (0, 0)


def test_the_judge_accepts_a_good_plan_and_names_each_fault():
    mission = Mission("keys", SCENE, [visit("goal", (0, 3)), key_before_door("key", "door")])
    good = [UP, DOWN, RIGHT, REST]
    assert mission.judge(good) == []
    assert mission.judge([UP, RIGHT, REST, REST]) == ["hits an obstacle at step 1"]
    assert mission.judge([UP, (0, -2.2), RIGHT, REST]) == ["hits an obstacle at step 2"]  # only with its radius
    assert mission.judge([RIGHT, LEFT, UP, REST]) == ["fails !door U key"]
    assert mission.judge([UP, DOWN, REST, RIGHT]) == ["fails F[0,3] goal"]
    assert mission.judge([UP, DOWN, RIGHT, (9, 0)]) == ["vx is out of bounds at step 3"]

    cart = {"disc": [2, -3, 0.1], "path": [[1, 0, 0], [1.25, 0, 3], [1.5, 0, 0]]}  # in and out between two samples
    busy = replace(mission, scene=SCENE | {"obstacles": {"cart": cart}})
    assert busy.judge(good) == ["hits cart, which moves"]
