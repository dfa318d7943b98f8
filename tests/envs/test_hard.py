import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import stl_gym
from stl_gym import StlGymError, Suite


def test_it_passes_gymnasiums_checks():
    check_env(gym.make("STL2D-Hard-v0").unwrapped, skip_render_check=True)


def test_starts_are_anywhere_and_each_step_adds_the_stated_noise():
    envs = gym.make_vec("STL2D-Hard-v0", 4000, specs=["F r1"])
    before = envs.reset(seed=0)[1]["state"]
    assert np.allclose([before.min(axis=0), before.max(axis=0)], [[0, 0, -np.pi], [10, 10, np.pi]], atol=0.03)
    observations, *_, info = envs.step(np.tile([-1, 0], (4000, 1)))
    assert np.allclose(np.cov((info["state"] - before).T), 0.01 * np.eye(3), atol=0.001)
    assert np.allclose(observations[:, :5], envs.unwrapped.world.observation.observe(info["state"], 1))


def test_the_noise_of_an_evaluation_follows_its_seed():
    first, again, other = (stl_gym.evaluate("generalist", ["F r1"], "hard", seed=seed) for seed in (0, 0, 1))
    assert (first.states == again.states).all() and (first.states != other.states).any()
    assert not np.allclose(first.states, first.suite.world.simulate(first.states[:, :, 0], first.actions), atol=0.1)


def test_noise_is_read_from_a_world_file_and_stored(yard_file, tmp_path):
    path = tmp_path / "windy.toml"
    path.write_text("noise = { vx = 0.05 }\n" + yard_file.read_text())
    suite = Suite(["F goal"], path)
    assert Suite.from_data(suite.to_data()).world.noise == {"vx": 0.05}
    [[driven]] = stl_gym.run("F goal", world=path).values()
    assert not np.allclose(driven.states, suite.world.simulate(driven.states[0], driven.actions), atol=0.01)


@pytest.mark.parametrize("noise", ["{ vx = -1 }", "{ vx = nan }", "{ vx = [0, 1] }", "{ speed = 1 }", "0.1"])
def test_bad_noise_is_refused(noise, yard_file, tmp_path):
    (tmp_path / "windy.toml").write_text(f"noise = {noise}\n" + yard_file.read_text())
    with pytest.raises(StlGymError, match=r"noise|Unknown state 'speed'"):
        stl_gym.World.load(tmp_path / "windy.toml")


def test_mending_the_plan_beats_following_it_blindly():
    formulas = ["F[0,10] r2_2 & F[15,20] r4_4", "F G[0,3] r1 & F[15,20] r3_1"]
    blind, mended = (stl_gym.evaluate(name, formulas, "hard", starts=10) for name in ("planner", "replanner"))
    assert mended.share_satisfied > 0.8 and mended.mean_robustness > blind.mean_robustness + 0.2


def test_the_benchmark_is_frozen():
    evaluation = stl_gym.evaluate("generalist", "tasks-unseen", "hard", starts=3)
    assert evaluation.fingerprint == "32609a52dce7-01439372"
    assert evaluation.share_satisfied == pytest.approx(0.937, abs=0.005)
