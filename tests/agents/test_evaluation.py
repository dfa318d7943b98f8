import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

import stl_gym
from stl_gym import StlGymError
from stl_gym.seeds import stream


class Ahead:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.tile([0.0, 0.0], (len(observation), 1)), None


def test_the_benchmark_is_frozen():
    """If this fails, the task has changed, and the environment needs a new version of its id."""
    assert stl_gym.evaluate(Ahead).fingerprint == "e2e61c0c1f41-db6cc7b0"


def test_the_shipped_agent_meets_its_published_scores():
    summary = stl_gym.evaluate("stl2vec").summary()
    assert summary["episodes"] == 369 * 30 and summary["satisfied"] == 1
    assert summary["mean_robustness"] >= 0.495 and summary["worst_spec"]["mean_robustness"] >= 0.45
    sizes = [(family, scores["specs"]) for family, scores in summary["by_family"].items()]
    assert sizes == list(zip("abcdef", [16, 96, 144, 16, 96, 1], strict=True))


def test_scores_are_exact_robustness_from_starts_that_all_agents_share(small_suite):
    ahead, other = (
        stl_gym.evaluate(Ahead, ["G[20,20] (y > 15.35)"], starts=200),
        stl_gym.evaluate("random", small_suite),
    )
    np.testing.assert_allclose(ahead.robustness, ahead.states[:, :, 0, 1] - 0.35, atol=1e-12)
    low, high = ahead.intervals()["mean_robustness"]
    assert (high - low) / 2 == pytest.approx(
        1.96 * 0.7 / np.sqrt(12 * 200), rel=0.2
    ) and low < ahead.mean_robustness < high
    same = stl_gym.evaluate(Ahead, small_suite)
    np.testing.assert_array_equal(same.states[:, :, 0], other.states[:, :, 0])
    assert same.fingerprint.split("-")[0] == other.fingerprint.split("-")[0]
    assert stl_gym.evaluate(Ahead, small_suite, seed=1).fingerprint != same.fingerprint


def test_no_stream_repeats_anothers_starts():
    draws = [
        stream(0, *purpose).random(1000)
        for purpose in (["evaluation"], ["validation"], ["planning"], ["training", 0, 0])
    ]
    assert len(np.unique(draws)) == 4000


def test_the_reference_agents_rank_as_they_should(small_suite):
    random, replay, planner = (
        stl_gym.evaluate(name, small_suite, starts=10) for name in ("random", "replay", "planner")
    )
    assert random.mean_robustness < 0 < 0.2 < replay.mean_robustness < 0.35 < 0.495 < planner.mean_robustness
    assert np.ptp(replay.actions, axis=1).max() == 0


def test_an_agent_gets_its_keywords_its_formulas_and_its_state_back(small_suite):
    class Curious:
        env_kwargs = {"encoding": "one_hot", "specs": small_suite}  # noqa: RUF012

        def reset(self, formulas, world):
            self.positions = [small_suite.find(formula) for formula in formulas]

        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            assert observation[:, 5:].argmax(axis=1).tolist() == self.positions == [2, 2]
            assert deterministic and episode_start.all() == (state is None)
            return np.full((len(observation), 2), (state or 0) / 20), (state or 0) + 1

    evaluation = stl_gym.evaluate(Curious, [small_suite[2]], starts=2)
    np.testing.assert_allclose(evaluation.actions[0, 0, :, 0], np.arange(20) / 20)


@pytest.mark.parametrize(
    ("misbehave", "message"),
    [
        (lambda count: (np.zeros((count, 3)), None), r"shape \(6, 2\), not \(6, 3\)"),
        (lambda count: (np.full((count, 2), np.nan), None), "NaN"),
        (lambda count: np.zeros((count, 2)), r"must return \(action, state\)"),
        (lambda count: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_fault_names_the_agent_and_the_step(misbehave, message, small_suite):
    class Faulty(Ahead):
        def predict(self, observation, **options):
            return misbehave(len(observation)) if observation[0, 4] > 0.34 else super().predict(observation)

    with pytest.raises(StlGymError, match=f"agent Faulty failed at step 7.*{message}"):
        stl_gym.evaluate(Faulty, small_suite, starts=2)


def test_comparing_saves_every_episode_and_overwrites_nothing(tmp_path):
    specs = ["F r2", "-x > 1"]
    evaluations = stl_gym.compare([Ahead(), "random"], specs, starts=3, out=tmp_path)
    rows = list(csv.DictReader((tmp_path / "2-random" / "episodes.csv").open()))
    assert [float(row["robustness"]) for row in rows] == evaluations[1].robustness.ravel().tolist()
    assert rows[-1]["spec"] == "'-x > 1"  # or a spreadsheet would try to compute it
    np.testing.assert_array_equal(
        load_file(tmp_path / "1-Ahead" / "episodes.safetensors")["states"], evaluations[0].states
    )
    assert json.loads((tmp_path / "1-Ahead" / "evaluation.json").read_text())["agent"] == "Ahead"
    assert [row["agent"] for row in csv.DictReader((tmp_path / "comparison.csv").open())] == ["Ahead", "random"]
    assert (tmp_path / "comparison.png").stat().st_size > 10_000
    with pytest.raises(StlGymError, match="in use already"):
        stl_gym.compare([Ahead], specs, out=tmp_path)


def test_a_table_is_numbered_as_in_the_agents_own_environment():
    class Counting(Ahead):
        env_kwargs = {"encoding": "integer"}  # noqa: RUF012

        def predict(self, observation, **options):
            assert observation[:, 5].tolist() == [16]
            return super().predict(observation)

    assert list(stl_gym.run("F[0,20] r4_4", Counting)) == ["Counting"]


def test_one_table_never_mixes_worlds():
    slow, plain = Ahead(), Ahead()
    slow.env_kwargs = {"encoding": "none", "world": replace(stl_gym.World.load("paper"), horizon=25)}
    plain.env_kwargs = None
    assert len({each.fingerprint for each in stl_gym.compare([slow, "random"], starts=1)}) == 1
    assert stl_gym.compare(plain, starts=1)[0].suite.name == "paper369"
    with pytest.raises(StlGymError, match="different suites or worlds"):
        stl_gym.compare([slow, "stl2vec"])
