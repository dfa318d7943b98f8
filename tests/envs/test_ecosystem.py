"""Gymnasium's own tools, and Minari."""

import runpy
from pathlib import Path

import gymnasium as gym
import imageio_ffmpeg
import minari
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from sb3_contrib.common.wrappers import TimeFeatureWrapper

import stl_gym

ACTIONS = np.random.default_rng(0).uniform(-1, 1, (42, 2, 2)).astype(np.float32)
VECTOR_MODES = ["vector_entry_point", "sync"]


def play(env, actions, **reset):
    return [env.reset(seed=0, **reset), *(env.step(action) for action in actions)]


def assert_ends_on(last, folder):
    """Video is lossy, so the frames that show ``last`` are told by being nearer to it than the others."""
    (video,) = folder.glob("videos/*.mp4")
    reader = imageio_ffmpeg.read_frames(str(video))
    assert next(reader)["size"] == last.shape[1::-1]
    errors = [np.abs(np.frombuffer(frame, np.uint8).astype(np.int16) - last.ravel()).mean() for frame in reader]
    assert len(errors) in (21, 22)  # MoviePy 1 rounds the duration up, and so repeats the last frame
    assert max(errors[20:]) < min(errors[:20])


def test_spawned_workers_take_an_agents_keywords_and_equal_the_loop():
    agent = stl_gym.agents.load("stl2vec")
    keywords = {"num_envs": 2, "render_mode": "rgb_array", **agent.env_kwargs}
    spawned = gym.make_vec("STL2D-v0", vectorization_mode="async", vector_kwargs={"context": "spawn"}, **keywords)
    loop = gym.make_vec("STL2D-v0", vectorization_mode="sync", **keywords)
    agent.check(spawned)
    steps = play(spawned, ACTIONS)
    np.testing.assert_equal(steps, play(loop, ACTIONS))
    np.testing.assert_equal(spawned.render(), loop.render())
    assert [t for t, step in enumerate(steps[1:], 1) if step[2].all()] == [20, 41]
    spawned.close()


def test_a_video_holds_one_episode_to_its_last_state(tmp_path):
    env = gym.make("STL2D-v0", render_mode="rgb_array")
    recorder = gym.wrappers.RecordVideo(env, tmp_path / "videos", episode_trigger=lambda episode: episode == 0)
    play(recorder, ACTIONS[:20, 0])
    last = env.render()
    play(recorder, ACTIONS[:2, 1])
    recorder.close()
    assert_ends_on(last, tmp_path)


@pytest.mark.parametrize("mode", VECTOR_MODES)
def test_a_vector_video_tiles_the_copies(mode, tmp_path):
    envs = gym.make_vec("STL2D-v0", 2, mode, render_mode="rgb_array")
    recorder = gym.wrappers.vector.RecordVideo(envs, tmp_path / "videos", episode_trigger=lambda episode: episode == 0)
    play(recorder, ACTIONS[:20])
    last = np.hstack(envs.render())
    recorder.step(ACTIONS[20])
    recorder.close()
    assert_ends_on(last, tmp_path)


@pytest.mark.parametrize("reward", ["terminal", "dense"])
def test_an_episodes_return_is_its_robustness(reward):
    info = play(gym.wrappers.RecordEpisodeStatistics(gym.make("STL2D-v0", reward=reward)), ACTIONS[:20, 0])[-1][4]
    assert (info["episode"]["r"], info["episode"]["l"]) == (pytest.approx(info["robustness"]), 20)


@pytest.mark.parametrize("mode", VECTOR_MODES)
def test_vector_wrappers_stack_across_an_automatic_reset(mode):
    vector = gym.wrappers.vector
    envs = vector.NormalizeObservation(vector.RecordEpisodeStatistics(gym.make_vec("STL2D-v0", 2, mode)))
    steps = play(vector.DictInfoToList(envs), ACTIONS[:41])
    raw = np.array([step[0] for step in play(gym.make_vec("STL2D-v0", 2, mode), ACTIONS[:41])])
    np.testing.assert_allclose(steps[-1][0], (raw[-1] - raw.mean((0, 1))) / raw.std((0, 1)), atol=0.02)
    for info in steps[-1][4]:
        assert (info["episode"]["r"], info["episode"]["l"]) == (pytest.approx(info["robustness"]), 20)


def test_observations_are_normalised_by_their_running_moments():
    steps = play(gym.wrappers.NormalizeObservation(gym.make("STL2D-v0")), ACTIONS[:20, 0])
    raw = np.array([step[0] for step in play(gym.make("STL2D-v0"), ACTIONS[:20, 0])])[:, :5]
    np.testing.assert_allclose(steps[-1][0][:5], (raw[-1] - raw.mean(0)) / raw.std(0), atol=0.01)
    assert np.isfinite(steps[-1][0]).all()  # the vector never varies within an episode


@pytest.mark.parametrize("name", ["STL2D-v0", "STL2D-Hard-v0"])
def test_a_refused_first_reset_leaves_the_environment_usable(name):
    env = gym.make(name, specs=["F r1"])
    with pytest.raises(stl_gym.StlGymError, match="r9"):
        env.reset(options={"spec": "F r9"})
    assert play(env, ACTIONS[:20, 0])[-1][2]


@pytest.mark.parametrize("mode", [None, *VECTOR_MODES])
def test_tensors_go_in_and_come_out(mode):
    if mode:
        plain, actions = gym.make_vec("STL2D-v0", 2, mode), ACTIONS[:22]
        env = gym.wrappers.vector.NumpyToTorch(stl_gym.VectorNumericInfo(plain))
    else:
        plain, actions = gym.make("STL2D-v0"), ACTIONS[:20, 0]
        env = gym.wrappers.NumpyToTorch(stl_gym.NumericInfo(plain))
    steps, expected = play(env, torch.tensor(actions), options={"spec": 7}), play(plain, actions, options={"spec": 7})
    assert torch.equal(steps[-1][0], torch.tensor(expected[-1][0]))
    assert steps[20][4]["robustness"].tolist() == pytest.approx(expected[20][4]["robustness"])


@pytest.mark.parametrize("keywords", [{}, {"id": "STL2D-Hard-v0"}, {"world": "yard"}])
def test_time_wrappers_learn_the_horizon_and_nothing_is_truncated(keywords, yard_suite):
    own = {"specs": yard_suite, "encoding": "none"} if "world" in keywords else {"specs": ["F r1"]}

    def make():
        return stl_gym.DeclareHorizon(gym.make(keywords.get("id", "STL2D-v0"), **own))

    aware, horizon = gym.wrappers.TimeAwareObservation(make(), normalize_time=True), make().unwrapped.world.horizon
    for env, last in [(aware, 1), (gym.make(aware.spec), 1), (TimeFeatureWrapper(make()), 0)]:
        observation, _, terminated, truncated, _ = play(env, ACTIONS[:horizon, 0])[-1]
        assert (observation[-1], terminated, truncated) == (last, True, False)


def test_only_a_known_horizon_can_be_declared():
    env = stl_gym.StlReward(gym.make("Pendulum-v1"), "F up > 0", lambda seen: {"up": seen[0]}, horizon=30)
    assert stl_gym.DeclareHorizon(env).spec.max_episode_steps == 30
    with pytest.raises(stl_gym.StlGymError, match="with a horizon"):
        stl_gym.DeclareHorizon(gym.make("Pendulum-v1"))


def test_a_portable_spec_survives_json_with_its_world_and_vectors(yard_suite):
    own = {"specs": yard_suite, "encoding": lambda formula: [len(str(formula))], "reward": "dense"}
    for keywords in (own, {"specs": ["F r1"], "world": "hard", "encoding": "program"}, {}):
        stored = gym.make(stl_gym.portable_spec(**keywords)).spec.to_json()
        copy = gym.make(EnvSpec.from_json(stored), render_mode="rgb_array")
        np.testing.assert_equal(play(copy, ACTIONS[:10, 0]), play(gym.make("STL2D-v0", **keywords), ACTIONS[:10, 0]))


def test_a_portable_spec_refuses_an_unknown_keyword():
    with pytest.raises(stl_gym.StlGymError, match="Did you mean 'reward'"):
        stl_gym.portable_spec(rewrd="dense")


@pytest.mark.filterwarnings("ignore:`(author|code_permalink|eval_env)")
def test_the_minari_example_records_episodes_that_replay(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "minari_dataset.py"))
    dataset = minari.load_dataset("stl2d/expert-v0")
    assert dataset.total_steps == 400 and min(episode.rewards.sum() for episode in dataset) > 0.4
    env, first = dataset.recover_environment(), dataset[0]
    stl_gym.agents.load("stl2vec").check(env)
    steps = play(env, first.actions)
    np.testing.assert_array_equal([step[0] for step in steps], first.observations)
    assert steps[-1][1] == first.rewards[-1] and first.terminations[-1]
