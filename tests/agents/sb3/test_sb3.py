import json
import subprocess
import sys
import tempfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import stl_gym
from stl_gym import StlGymError, Suite
from stl_gym.agents import load
from stl_gym.embeddings.encoding import load_encoding
from stl_gym.errors import JobError
from stl_gym.settings import changed

pytest.importorskip("sb3_contrib")

from sb3_contrib.common.recurrent.buffers import RecurrentRolloutBuffer
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from stl_gym.agents.sb3 import StlVecEnv
from stl_gym.agents.sb3.recurrent import FusedLstmPolicy, GatheringBuffer
from stl_gym.agents.sb3.settings import ALGORITHMS
from stl_gym.agents.sb3.trainer import Sb3Trainer

SPECS = ["F[0,20] r2_2", "F[0,20] r3_1"]
TINY = {"updates": 2, "envs": 4, "batch": 40, "hidden": 8, "validations": 2}
OWN = {"recurrent-ppo": {"lstm_hidden": 8}, "ppo": {}, "sac": {"gradient_steps": 2, "replay": 1000}}
every_algorithm = pytest.mark.parametrize("algo", ALGORITHMS)


def train(algo, specs=SPECS, **changes):
    return stl_gym.train(specs, algo=algo, **{"encoding": "one_hot", **TINY, **OWN[algo], **changes})


def make_trainer(algo, seed=0):
    suite, settings = Suite(SPECS), changed(ALGORITHMS[algo], TINY | OWN[algo])
    return Sb3Trainer(suite, load_encoding("one_hot", suite), settings, seed)


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr("stl_gym.workflows.training.charts.draw_run", lambda *_: None)


def test_the_adapter_equals_dummy_vec_env_and_resets_in_the_same_step():
    keywords = {"specs": SPECS, "encoding": "one_hot", "reward": "dense"}
    ours, theirs = StlVecEnv(2, **keywords), DummyVecEnv([lambda: gym.make("STL2D-v0", **keywords)] * 2)
    for env in (ours, theirs):
        env.set_options([{"spec": 1, "start": [0.1, 0.2, 0]}, {"spec": 0, "start": [0.5, 0.3, 0]}])
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    assert [info["spec"] for info in ours.reset_infos] == SPECS[::-1]
    for t, actions in enumerate(np.random.default_rng(0).uniform(-1, 1, (20, 2, 2))):
        (observations, rewards, dones, infos), expected = ours.step(actions), theirs.step(actions)
        np.testing.assert_allclose(rewards, expected[1], atol=1e-6)
        assert dones.tolist() == [t == 19] * 2
        if t < 19:
            np.testing.assert_allclose(observations, expected[0], atol=1e-6)
    for info, reference in zip(infos, expected[3], strict=True):
        assert (info["spec"], info["is_success"]) == (reference["spec"], reference["is_success"])
        for name in ("terminal_observation", "robustness", "state"):
            np.testing.assert_allclose(info[name], reference[name], atol=1e-6)
    assert observations[:, 4].tolist() == [0, 0]
    assert ours.step(actions)[0][:, 4] == pytest.approx(1 / 20)


def test_the_adapter_is_seeded_once_and_renders():
    env = StlVecEnv(2, render_mode="rgb_array")
    env.seed(3)
    first, second = env.reset(), env.reset()
    env.seed(3)
    assert np.array_equal(env.reset(), first)
    assert not np.array_equal(first, second)
    assert env.render().ndim == 3
    env.close()


def test_the_adapter_refuses_to_change_one_copy_alone():
    env = StlVecEnv(2)
    assert env.get_attr("suite", 1) == [env.native.suite]
    with pytest.raises(StlGymError, match="all together"):
        env.env_method("switch", SPECS[0], indices=0)
    env.set_options([{"spec": 0}, {}])
    with pytest.raises(StlGymError, match="same reset options"):
        env.reset()


@pytest.mark.parametrize("later_start", [False, True])
def test_the_fused_lstm_equals_the_original(later_start):
    torch.manual_seed(0)
    lstm, features, states = torch.nn.LSTM(3, 4, 2), torch.randn(15, 3), tuple(torch.randn(2, 2, 3, 4))
    starts, calls, results = torch.zeros(3, 5), [], []
    starts[1, 0], starts[2, 3] = 1, later_start
    lstm.register_forward_hook(lambda *_: calls.append(1))
    for policy in (RecurrentActorCriticPolicy, FusedLstmPolicy):
        calls.clear()
        output, final = policy._process_sequence(features, states, starts.flatten(), lstm)
        results.append((output, final, torch.autograd.grad(output.square().sum(), list(lstm.parameters()))))
    torch.testing.assert_close(*results)
    assert len(calls) == (5 if later_start else 1)


def test_the_gathering_buffer_equals_the_original():
    trainer, batches = make_trainer("recurrent-ppo"), []
    trainer.update()
    buffer = trainer.model.rollout_buffer
    assert type(buffer) is GatheringBuffer
    for buffer.__class__ in (GatheringBuffer, RecurrentRolloutBuffer):
        np.random.seed(0)
        batches.append([*buffer.get(33), *buffer.get(7), *buffer.get()])
    torch.testing.assert_close(*batches, rtol=0, atol=0)


@every_algorithm
def test_a_saved_agent_gives_the_same_actions_and_nothing_is_a_pickle(algo, tmp_path):
    run = train(algo, out=tmp_path, encoding="learned")
    agent = load(tmp_path)
    env = StlVecEnv(50, **agent.env_kwargs)
    agent.check(VecMonitor(env))
    observations = env.reset()
    actions = agent.predict(observations, deterministic=True)[0]
    np.testing.assert_array_equal(actions, run.agent.predict(observations, deterministic=True)[0])
    assert np.abs(agent.predict(observations * 100)[0]).max() <= 1
    assert agent.predict(observations[0])[0].shape == (2,)
    assert any(name.endswith(".table") and array.shape == (2, 20) for name, array in agent.to_stored()[0].items())
    assert run.steps == 2 * 4 * 20
    with pytest.raises(StlGymError, match="not those"):
        agent.check(StlVecEnv(1, specs=SPECS, encoding="integer"))
    for path in tmp_path.iterdir():
        if path.suffix == ".safetensors":
            load_file(path)
        elif path.suffix == ".json":
            json.loads(path.read_text())
        else:
            assert path.name in {"log.csv", "tensorboard", ".lock"}


@every_algorithm
def test_another_world_with_no_encoding(algo, tmp_path):
    world = tmp_path / "world.toml"
    world.write_text(
        'dynamics = "double_integrator"\nhorizon = 6\nstart = { x = [1, 1], y = [2, 2] }\n'
        "controls = { ax = [-0.5, 0.5], ay = [-0.5, 0.5] }\n[regions]\ngoal = { box = [2, 3, 2, 3] }\n"
    )
    assert train(algo, ["F goal"], world=world, encoding="none", table=3).steps == 2 * 4 * 6


def test_the_recurrent_state_is_reset_row_by_row():
    agent = load("recurrent-ppo")
    observations = StlVecEnv(2, **agent.env_kwargs).reset()
    fresh, state = agent.predict(observations, deterministic=True)
    carried = agent.predict(observations, state, deterministic=True)[1]
    actions, mixed = agent.predict(observations, state, np.array([True, False]), deterministic=True)
    np.testing.assert_allclose(actions[0], fresh[0], atol=1e-6)
    np.testing.assert_allclose(mixed[1][:, 0], state[1][:, 0], atol=1e-6)
    np.testing.assert_allclose(mixed[1][:, 1], carried[1][:, 1], atol=1e-6)
    assert not np.allclose(carried[1], state[1], atol=1e-3)


@every_algorithm
def test_the_seed_fixes_training_which_leaves_no_trace(algo, tmp_path, monkeypatch, capfd):
    make_trainer(algo)  # torch makes a cache folder of its own with its first optimiser
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    before = torch.get_rng_state(), np.random.get_state()[1:3]
    trainers = [make_trainer(algo, seed) for seed in (1, 1, 2)]
    for trainer in trainers:
        trainer.update()
        trainer.agent()
    assert same(trainers[0].snapshot(), trainers[1].snapshot())
    assert not same(trainers[0].snapshot(), trainers[2].snapshot())
    assert torch.equal(before[0], torch.get_rng_state())
    np.testing.assert_equal(before[1], np.random.get_state()[1:3])
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


@every_algorithm
def test_resume(algo, tmp_path):
    def interrupt(stage, done, total):
        if stage == "Training":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(algo, out=tmp_path, progress=interrupt)
    resumed = stl_gym.train(out=tmp_path, resume=True)
    assert [row["steps"] for row in resumed.log] == [80, 160]
    if algo != "sac":  # which has lost its replay buffer
        assert resumed.log[-1]["mean_robustness"] == train(algo).log[-1]["mean_robustness"]


def test_sac_restores_all_but_its_replay_buffer():
    first, second = make_trainer("sac"), make_trainer("sac")
    first.update()
    second.restore(first.snapshot())
    first.model.replay_buffer.reset()
    for trainer in (first, second):
        trainer.update()
    assert same(first.snapshot(), second.snapshot())


@every_algorithm
def test_learning_happens(algo):
    own = {"recurrent-ppo": {"lstm_hidden": 16}, "ppo": {}, "sac": {"gradient_steps": 25}}[algo]
    settings = {"updates": 12, "envs": 32, "batch": 320, "hidden": 32, "learning_rate": 0.01, **own}
    run = train(algo, ["F[0,20] r3"], encoding="none", **settings)
    assert run.evaluation.mean_robustness > 0  # driving straight on, as an untrained actor does, scores about -6.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gamma": 1.5}, "at most 1"),
        ({"envs": 0}, "envs"),
        ({"batch": 79}, "batch of one"),
        ({"hidden": 10**6}, "GiB"),
        ({"policy": torch.nn.Linear(1, 1)}, "Only bptt"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(changes, message, tmp_path):
    with pytest.raises(StlGymError, match=message):
        train("ppo", out=tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


@every_algorithm
def test_divergence_is_a_job_error(algo):
    with pytest.raises(JobError, match="not a number"):
        train(algo, learning_rate=1e30)


def test_the_settings_import_neither_torch_nor_the_library():
    code = "import sys, stl_gym.agents.sb3.settings; sys.exit(bool({'torch', 'stable_baselines3'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_shipped_agent():
    agent = load("recurrent-ppo")
    result = stl_gym.evaluate(agent, starts=3)
    assert result.share_satisfied > 0.95
    assert result.mean_robustness > 0.3
    env = VecMonitor(StlVecEnv(100, **agent.env_kwargs))
    env.seed(0)
    assert evaluate_policy(agent, env, 200)[0] == pytest.approx(result.mean_robustness, abs=0.06)
