"""A world's obstacles, limits, radius and clock bind in a check too."""

from dataclasses import replace

import pytest

from stl_gym import Box, Disc, StlGymError, World, check

WORLD = World("single_integrator", 4, {"vx": (-9, 9), "vy": (-9, 9)}, regions={"goal": Box(3, 5, -1, 1)}, dt=0.5)
RUN = {"time": [0, 0.5, 1], "x": [0, 2, 4], "y": [0, 0, 0]}


def test_a_run_of_the_world_counts_its_steps():
    untimed = {"x": RUN["x"], "y": RUN["y"]}
    for trace in (RUN, untimed):
        assert check("F[0,2] goal & F[0,1s] goal", trace, WORLD).robustness == 1
        assert not check("F[0,1] goal", trace, WORLD) and not check("F[0,0.5s] goal", trace, WORLD)
    with pytest.raises(StlGymError, match="could count time or rows"):
        check("F[0,2] goal", {**RUN, "time": [0, 0.1, 0.2]}, WORLD)


@pytest.mark.parametrize(
    ("changes", "robustness"),
    [
        ({"obstacles": {"post": Disc(1, 0.25, 0.5)}}, -0.25),
        ({"obstacles": {"post": Disc(1, 1, 0.5)}, "radius": 0.25}, 0.25),
        ({"limits": {"x": (-1, 3.5)}}, -0.5),
        ({"regions": {"goal": Box(3, 5, -1, 1, path=[(0, 0, 0), (1, 3, 0)])}}, -2),
    ],
)
def test_what_the_world_demands_unsaid(changes, robustness):
    judgement = check("F[0,1s] goal", RUN, replace(WORLD, **changes))
    assert judgement.robustness == pytest.approx(robustness) and judgement.summary()["formula"] == "F[0,1s] goal"
    assert len(judgement.violations) == (robustness < 0)
