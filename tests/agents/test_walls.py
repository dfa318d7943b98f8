"""Learning in worlds with obstacles, limits, noise, moving regions and formulas that name controls."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import shapely
import torch

import stl_gym
from stl_gym import Box, Disc, StlGymError, Suite, World
from stl_gym.agents.base import input_scaling
from stl_gym.agents.bptt.guidance import Guidance, limit_barrier
from stl_gym.agents.bptt.learners import TorchLearner
from stl_gym.agents.bptt.settings import BpttSettings
from stl_gym.agents.bptt.trainer import BpttTrainer
from stl_gym.embeddings import load

ROOMS = World(
    "differential_drive",
    40,
    {"v": (0, 1), "omega": (-1.5, 1.5)},
    start={"x": (0.8, 1.6), "y": (0.8, 1.6)},
    regions={"near": Box(0.5, 2.0, 4.0, 5.5), "beyond": Box(4.0, 5.5, 0.5, 2.0)},
    noise={"x": 0.01, "y": 0.01, "yaw": 0.01},
    dt=0.5,
    radius=0.2,
    limits={"x": (0, 6), "y": (0, 6)},
    obstacles={"wall": Box(2.9, 3.1, 0, 3.5)},
)


def test_bptt_learns_the_way_round_a_wall():
    run = stl_gym.train(["F near", "F beyond"], ROOMS, updates=250, starts=16, encoding="one_hot")
    places = run.evaluation.states[..., :2]
    assert run.evaluation.satisfied.all() and 0 < places.min() < places.max() < 6
    assert shapely.distance(shapely.linestrings(places), shapely.box(2.9, 0, 3.1, 3.5)).min() > 0.2
    assert shapely.contains(shapely.box(4, 0.5, 5.5, 2), shapely.points(places[1])).any(axis=1).all()


def test_each_side_of_a_wall_gets_a_plan_of_its_own():
    suite = Suite(["F near"], replace(ROOMS, start={"x": (1.2, 4), "y": 1}))
    starts = np.array([[2.0, 1, 0], [3.31, 1, 0]])  # both are nearest to the middle, at 2.6
    pulls = Guidance(suite, 0).gradient(1.0, np.zeros(2, int), np.repeat(starts[:, None], 41, axis=1))
    assert (pulls[:, 0, 0] > 0).all()


def test_training_draws_the_worlds_noise():
    def recent(world):
        trainer = BpttTrainer(suite := Suite(["F near"], world), load("none", suite), BpttSettings(guidance=0), 0)
        trainer.update()
        return float(trainer.recent)

    assert recent(ROOMS) == recent(ROOMS) != recent(replace(ROOMS, noise={}))


def test_an_accelerator_gets_no_graph_where_the_host_derives_signals(monkeypatch):
    monkeypatch.setattr("stl_gym.agents.bptt.trainer.choose_device", lambda *_: "meta")
    suite = Suite(["F near"], ROOMS)
    assert isinstance(BpttTrainer(suite, load("none", suite), BpttSettings(), 0).learner, TorchLearner)


@pytest.mark.parametrize("options", [{}, {"memory": False, "learning_rate": 0.02}])
def test_bptt_learns_a_limit_on_a_control(options):
    world = World("single_integrator", 10, {"vx": (0, 1), "vy": (-1, 1)}, regions={"goal": Box(1, 9, -2, 2)})
    run = stl_gym.train(["F goal & G vx < 0.3"], world, updates=100, starts=8, embedding={"epochs": 5}, **options)
    assert run.evaluation.satisfied.all() and world.to_controls(run.evaluation.actions)[..., 0].max() < 0.3


def test_an_embedding_places_formulas_that_name_controls(tmp_path):
    encoding = stl_gym.embed(["F near", "F beyond & G v < 0.9"], ROOMS, epochs=5, trajectories=2)
    encoding.save(tmp_path / "own.safetensors")
    new = ["F near & G v < 0.5"]
    np.testing.assert_array_equal(load(tmp_path / "own.safetensors").encode(new), encoding.encode(new))
    with pytest.raises(StlGymError, match="stores no controls"):
        load("stl2vec").encode(["F r1 & G v < 0.5"])


def test_training_pushes_a_speed_away_from_its_limits():
    world = World("double_integrator", 3, {"ax": (-1, 1), "ay": (-1, 1)}, limits={"x": (0, 1), "vx": (-1, 1)})
    states = np.tile(np.array([0, 0.85, 0.99, -0.95])[None, :, None], 4)
    pushes = limit_barrier(Suite(["F x > 0.5"], world), states)[0]
    np.testing.assert_allclose(pushes, np.outer([0, 0, -2.25, 1.25], [0, 0, 1, 0]))


def test_limits_scale_the_inputs():
    world = World("double_integrator", 5, {"ax": (-1, 1), "ay": (-1, 1)}, limits={"x": (0, 300), "vx": (0, 2)})
    scaling = input_scaling(suite := Suite(["F x > 1"], world), load("none", suite), 4.5, 1.5)
    np.testing.assert_allclose(scaling[:, [0, 2]], [[150, 1], [0.03, 2]])


def test_the_generalist_refuses_moving_regions_before_it_writes(tmp_path):
    world = replace(ROOMS, regions={"cart": Disc(1, 4, 1, path=((0, 0, 0), (9, 1, 0)))})
    with pytest.raises(StlGymError, match="no regions that move"):
        stl_gym.train(["F cart"], world, algo="generalist", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"algo": "ppo", "encoding": "one_hot", "envs": 4},
        {"algo": "generalist", "attempts": 4, "batch": 4, "width": 16, "layers": 1},
        {"policy": torch.nn.Linear(5, 2), "encoding": "none", "starts": 2},
    ],
)
def test_other_learners_start(options):
    if options.get("algo") == "ppo":
        pytest.importorskip("sb3_contrib")
    assert np.isfinite(stl_gym.train(["F near"], ROOMS, updates=1, **options).evaluation.robustness).all()


def test_a_run_reopens_without_its_map_files(tmp_path):
    (folder := tmp_path / "map").mkdir()
    cells = np.full((12, 12), 254, np.uint8)
    cells[5:, 6] = 0
    (folder / "floor.pgm").write_bytes(b"P5 12 12 255\n" + cells.tobytes())
    (folder / "floor.yaml").write_text(
        "image: floor.pgm\nresolution: 0.5\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"
    )
    world = replace(ROOMS, obstacles={}, map=folder / "floor.yaml")
    run = stl_gym.train(["F near"], world, updates=2, embedding={"epochs": 2, "trajectories": 1}, out=tmp_path / "run")
    shutil.rmtree(folder)
    again = stl_gym.evaluate(tmp_path / "run")
    assert again.suite.world.map == world.map and again.fingerprint == run.evaluation.fingerprint
    np.testing.assert_array_equal(again.robustness, run.evaluation.robustness)
