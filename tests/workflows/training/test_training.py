import copy
import csv
import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import stl_gym
from stl_gym import JobError, StlGymError
from stl_gym.agents.run_folder import RunFolder

QUICK = {"updates": 30, "starts": 4, "validations": 3, "encoding": "random"}


@pytest.fixture(scope="module")
def finished(small_suite, tmp_path_factory):
    return stl_gym.train(small_suite, out=tmp_path_factory.mktemp("runs") / "run", updates=250, starts=16)


def stop_at(update):
    def progress(stage, done, total):
        if (stage, done) == ("Training", update):
            raise KeyboardInterrupt

    return progress


def assert_same_weights(one, other):
    np.testing.assert_equal(one.to_stored(), other.to_stored())


def test_a_run_learns_and_leaves_its_folder(finished):
    assert finished.evaluation.satisfied.all() and finished.evaluation.mean_robustness > 0.45
    assert {file.suffix for file in finished.folder.glob("[!.]*.*")} == {
        ".json",
        ".csv",
        ".safetensors",
        ".png",
        ".gif",
    }
    record = json.loads((finished.folder / "run.json").read_text())
    assert (record["format"], record["seed"], record["settings"]["updates"]) == (1, 0, 250)
    assert record["versions"]["numpy"] == np.__version__ and len(record["suite"]["formulas"]) == 3


def test_both_logs_hold_the_same_curve_against_steps_and_seconds(finished):
    rows = list(csv.DictReader((finished.folder / "log.csv").open()))
    events = EventAccumulator(str(finished.folder / "tensorboard")).Reload()
    assert [int(row["steps"]) for row in rows] == [event.step for event in events.Scalars("by_steps/mean_robustness")]
    assert int(rows[-1]["steps"]) == 250 * 3 * 16 * 20
    assert events.Scalars("by_seconds/satisfied")[-1].value == float(rows[-1]["satisfied"])


def test_an_agent_loaded_elsewhere_acts_the_same(finished, tmp_path):
    agent = stl_gym.agents.load(shutil.copytree(finished.folder, tmp_path / "moved"))
    np.testing.assert_array_equal(stl_gym.evaluate(agent).actions, finished.evaluation.actions)
    agent.check(gym.make("STL2D-v0", **agent.env_kwargs))
    with pytest.raises(StlGymError, match="not those that the agent"):
        agent.check(gym.make("STL2D-v0", specs=agent.suite))


@pytest.mark.parametrize(
    "settings",
    [
        {"encoding": "one_hot", "separate": True},
        {"encoding": "learned"},
        {"encoding": "integer", "shared_starts": True, "optimizer": "adam", "learning_rate": 0.01},
        {"memory": False, "learning_rate": 0.02},
    ],
)
def test_each_variant_learns_in_another_world(settings, yard_file):
    run = stl_gym.train(["F goal", "F[5,10] pond"], yard_file, updates=150, starts=8, **settings)
    assert run.evaluation.share_satisfied > 0.9


@pytest.mark.parametrize("settings", [{}, {"optimizer": "adam", "batch": 1}])
def test_a_resumed_run_ends_as_an_unbroken_one(settings, small_suite, tmp_path):
    unbroken = stl_gym.train(small_suite, **QUICK, **settings)
    with pytest.raises(KeyboardInterrupt):
        stl_gym.train(small_suite, out=tmp_path, progress=stop_at(3), **QUICK, **settings)
    with pytest.raises(KeyboardInterrupt):
        stl_gym.train(out=tmp_path, resume=True, progress=stop_at(14))
    with pytest.raises(StlGymError, match="these differ: seed, updates"):
        stl_gym.train(out=tmp_path, resume=True, updates=40, seed=1)
    resumed = stl_gym.train(out=tmp_path, resume=True)
    assert_same_weights(resumed.agent, unbroken.agent)
    assert [row["mean_robustness"] for row in resumed.log] == [row["mean_robustness"] for row in unbroken.log]


def test_a_run_whose_gif_fails_is_finished(small_suite, tmp_path, caplog):
    run = stl_gym.train(
        small_suite, out=tmp_path, progress=lambda *_: (tmp_path / "rollouts.gif").mkdir(exist_ok=True), **QUICK
    )
    assert RunFolder(tmp_path).is_finished and "lacks a picture" in caplog.text
    assert "rollouts.gif" in run.summary()["drawing_error"]


def test_a_run_is_never_overwritten_nor_shared(finished, small_suite, tmp_path):
    with pytest.raises(StlGymError, match="already holds a run"):
        stl_gym.train(small_suite, out=finished.folder, **QUICK)
    with RunFolder(tmp_path).claimed(resume=False), pytest.raises(StlGymError, match="Another run is training"):
        stl_gym.train(small_suite, out=tmp_path, **QUICK)
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(StlGymError, match="in use already"):
        stl_gym.train(small_suite, out=tmp_path, resume=True, **QUICK)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algo": "ppo2"}, "Did you mean 'ppo'"),
        ({"update": 3}, "Did you mean 'updates'"),
        ({"updates": 0}, "at least 1"),
        ({"learning_rate": "fast"}, "must be a number"),
        ({"separate": True}, "needs the one_hot encoding"),
        ({"hidden": 10**5}, "GiB"),
        ({"specs": ["true"]}, "infinite robustness"),
        ({"policy": torch.nn.Linear(5, 2)}, "observations of 25 numbers"),
        ({"policy": torch.nn.Linear}, "instance of torch.nn.Module"),
        ({"encoding": "one_hot", "embedding": {"rule": "paper"}}, "only to the stl2vec"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(arguments, message, tmp_path):
    with pytest.raises(StlGymError, match=message):
        stl_gym.train(out=tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()


class OwnPolicy(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.lstm, self.head = torch.nn.LSTM(8, 12, num_layers=2), torch.nn.Linear(12, 2)

    def forward(self, observation, state):
        output, state = self.lstm(observation[None] / 3, state)
        return self.head(output[0]).tanh(), state


def test_a_users_own_module_is_trained_stored_and_reset_row_by_row(small_suite, tmp_path):
    run = stl_gym.train(
        small_suite, out=tmp_path, policy=OwnPolicy(), encoding="one_hot", updates=40, starts=4, learning_rate=0.02
    )
    assert run.evaluation.mean_robustness > run.log[0]["mean_robustness"] + 0.5
    with pytest.raises(StlGymError, match="policy=YourModule"):
        stl_gym.agents.load(tmp_path)
    with pytest.raises(StlGymError, match=r"^This Linear does not fit the run, which trained a OwnPolicy"):
        stl_gym.agents.load(tmp_path, policy=torch.nn.Linear(8, 2))
    with pytest.raises(StlGymError, match=r"^This Linear does not fit"):
        stl_gym.train(out=tmp_path, resume=True, policy=torch.nn.Linear(8, 2))
    with pytest.raises(StlGymError, match=r"^policy must be an instance"):
        stl_gym.agents.load(tmp_path, policy=OwnPolicy)
    agent = stl_gym.agents.load(tmp_path, policy=OwnPolicy())
    assert_same_weights(agent, run.agent)
    observations, _ = gym.make_vec("STL2D-v0", num_envs=2, **agent.env_kwargs).reset(seed=0)
    fresh, state = agent.predict(observations)
    carried, next_state = agent.predict(observations, state)
    mixed, mixed_state = agent.predict(observations, state, [True, False])
    np.testing.assert_array_equal(mixed, [fresh[0], carried[1]])
    torch.testing.assert_close(mixed_state[1], torch.stack([state[1][:, 0], next_state[1][:, 1]], dim=1))


def test_a_loss_that_turns_nan_stops_the_run_and_keeps_the_last_good_checkpoint(small_suite, tmp_path):
    policy = OwnPolicy()

    def spoil(stage, done, total):
        if (stage, done) == ("Training", 14):
            policy.head.bias.data[:] = torch.nan

    with pytest.raises(JobError, match=r"not a number at update 15.*checkpoint is kept"):
        stl_gym.train(small_suite, out=tmp_path, policy=policy, progress=spoil, **QUICK | {"encoding": "one_hot"})
    assert stl_gym.train(out=tmp_path, policy=OwnPolicy(), resume=True).log[-1]["updates"] == 30


def test_the_seed_fixes_a_memoryless_policy_with_dropout_and_options(small_suite):
    class Noisy(torch.nn.Linear):
        def forward(self, observation, deterministic=False):
            return super().forward(torch.dropout(observation, 0.3, self.training)).tanh()

    policy = Noisy(25, 2)
    assert_same_weights(*(stl_gym.train(small_suite, policy=copy.deepcopy(policy), **QUICK).agent for _ in range(2)))


def test_a_collapse_is_undone_and_the_learning_rate_halved(small_suite, tmp_path):
    settings = {"encoding": "random", "updates": 400, "starts": 4, "learning_rate": 0.3, "validations": 40}
    assert stl_gym.train(small_suite, retreat=False, **settings).log[-1]["mean_robustness"] < 0
    guarded = stl_gym.train(small_suite, **settings)
    assert guarded.log[-1]["mean_robustness"] > 0.45
    with pytest.raises(KeyboardInterrupt):
        stl_gym.train(small_suite, out=tmp_path, progress=stop_at(205), **settings)
    assert_same_weights(stl_gym.train(out=tmp_path, resume=True).agent, guarded.agent)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("agent.safetensors", truncate, "agent.safetensors is truncated or damaged"),
        ("encoding.safetensors", truncate, "encoding.safetensors is truncated or damaged"),
        ("run.json", truncate, "run.json is truncated or damaged"),
        ("run.json", lambda path: path.write_text(path.read_text().replace('"format": 1', '"format": 2')), "newer"),
        ("run.json", lambda path: path.write_text(path.read_text().replace('"suite"', '"sweet"')), "lacks 'suite'"),
        ("run.json", lambda path: path.unlink(), "not a run folder"),
        ("encoding.safetensors", lambda path: stl_gym.embeddings.load().save(path), "different runs"),
        ("agent.safetensors", lambda path: stl_gym.embeddings.load().save(path), "holds a saved encoding"),
    ],
)
def test_a_damaged_folder_says_what_is_wrong(name, damage, message, finished, tmp_path):
    folder = shutil.copytree(finished.folder, tmp_path / "run")
    damage(folder / name)
    with pytest.raises(StlGymError, match=message):
        stl_gym.agents.load(folder)
