from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import stl_gym
from stl_gym import StlGymError, Suite
from stl_gym.agents.generalist.demonstrations import draw_formulas
from stl_gym.tasks.generation import signatures

TINY = {"algo": "generalist", "attempts": 64, "batch": 60, "width": 16, "layers": 1, "validations": 2}


@pytest.fixture(scope="module")
def generalist():
    return stl_gym.agents.load("generalist")


def drive(agent, env, observation, steps):
    state = None
    for _ in range(steps):
        action, state = agent.predict(observation, state)
        observation, *_, info = env.step(action)
    return info


def test_the_shipped_agent_satisfies_unseen_formulas(generalist):
    assert stl_gym.evaluate(generalist, "tasks-unseen", starts=1).share_satisfied > 0.96


def test_it_carries_on_after_a_switch(generalist):
    env = gym.make("STL2D-v0", specs=["F[0,10] r4"], encoding="program")
    generalist.check(env)
    drive(generalist, env, env.reset(seed=0)[0], 9)
    observation, info = env.unwrapped.switch("F[0,8] G[0,3] r1_2 & F r3_3 & G !r2")
    assert min(info["state"][:2]) > 6 and drive(generalist, env, observation, 20)["is_success"]


def test_episode_start_clears_its_memory_row_by_row(generalist):
    observations = gym.make_vec("STL2D-Hard-v0", 2, specs=["F r1"]).reset(seed=0)[0]
    fresh, state = generalist.predict(observations)
    actions = generalist.predict(observations, state, episode_start=[True, False])[0]
    assert (actions[0] == fresh[0]).all() and (generalist.predict(observations, state)[1] != state).any()


def test_it_refuses_other_vectors_and_other_maps(generalist, yard_file):
    with pytest.raises(StlGymError, match="stl2vec vectors are not those"):
        generalist.check(gym.make("STL2D-v0"))
    with pytest.raises(StlGymError, match="another world"):
        stl_gym.run("F goal", "generalist", yard_file)


@pytest.mark.parametrize("world", ["paper", "hard"])
def test_training_never_draws_a_formula_that_scores_like_a_test_one(world):
    drawn = signatures(Suite.load(draw_formulas(Suite(["F r1"], world), np.random.default_rng(0), 500), "paper"))
    assert not set(drawn) & set(signatures(Suite.load("tasks-unseen")))


def test_it_learns_a_users_world_and_resumes_exactly(yard_suite, tmp_path):
    settings = {**TINY, "updates": 150, "round_length": 15, "learning_rate": 0.02}
    whole = stl_gym.train(yard_suite, **settings)
    assert whole.evaluation.mean_robustness > stl_gym.evaluate("random", yard_suite).mean_robustness + 1

    def interrupt(stage, done, total):
        if stage == "Training" and done == 80:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stl_gym.train(yard_suite, out=tmp_path, progress=interrupt, **settings)
    stl_gym.train(out=tmp_path, resume=True)
    assert (stl_gym.evaluate(tmp_path).states == whole.evaluation.states).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algo": "generalist", "encoding": "one_hot"}, "its encoding is program"),
        ({"algo": "generalist", "width": 30}, "multiple of 4"),
        ({"algo": "generalist", "specs": ["F x > 3"]}, "formulas over regions"),
        ({"encoding": "program"}, "use --algo generalist"),
    ],
)
def test_what_cannot_be_trained_is_refused_before_a_folder_is_made(arguments, message, tmp_path):
    with pytest.raises(StlGymError, match=message):
        stl_gym.train(**{"specs": ["F r1"], **arguments}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("formula", "driver"),
    [("F[0,20] r2_2", "stl2vec"), ("F (r3 & F r1) & G !r2", "generalist"), ("F r1 & G y < 8", "planner")],
)
def test_run_takes_the_best_suited_driver(formula, driver):
    assert stl_gym.run(formula)[driver][0].satisfied


def test_run_turns_to_the_planner_where_the_generalist_falls_short(monkeypatch):
    formula, idle = "F (r3 & F r1) & G !r2", stl_gym.agents.load("generalist")
    for parameter in idle.network.parameters():
        parameter.data.zero_()  # it then drives straight on, however good the shipped weights are
    assert not stl_gym.run(formula, idle)["generalist"][0].satisfied
    shipped = {"generalist": idle, "stl2vec": stl_gym.agents.load("stl2vec")}
    monkeypatch.setattr("stl_gym.workflows.running._shipped", shipped.get)
    [(driver, [found])] = stl_gym.run(formula).items()
    assert driver in ("generalist+planner", "planner") and found.satisfied


def test_a_warm_start_keeps_the_skill_and_practises_variations(generalist):
    settings = {"algo": "generalist", "updates": 2, "attempts": 32, "batch": 20, "warm_start": "generalist"}
    run = stl_gym.train(["F (r3 & F r1) & G !r2"], variations=0.5, learning_rate=1e-4, **settings)
    assert run.evaluation.share_satisfied == 1
    with pytest.raises(StlGymError, match="use its settings"):
        stl_gym.train(["F r1"], width=16, **settings)
    parent, world = stl_gym.parse("F[3,18] G[0,2] r1_2"), generalist.suite.world
    varied = draw_formulas(Suite([parent], world), np.random.default_rng(0), 40, [parent] * 20, share=1)
    varied.check_drivable()
    assert set(varied.families) == {"F G _"} and len(set(varied)) > 15


def test_regions_in_another_order_are_another_map(generalist):
    paper = generalist.suite.world
    reordered = replace(paper, regions=dict(reversed(paper.regions.items())))
    with pytest.raises(StlGymError, match="another world"):
        stl_gym.evaluate(generalist, ["F r1"], reordered)
    with pytest.raises(StlGymError, match="another world"):
        gym.make("STL2D-v0", specs=["F r1"], world=reordered, encoding=generalist.encoding)
    assert list(stl_gym.run("F r1", world=reordered)) == ["planner"]


def test_a_stored_program_encoding_serves_neither_bptt_nor_similar(generalist):
    with pytest.raises(StlGymError, match="use --algo generalist"):
        stl_gym.train(["F r1"], encoding=generalist.encoding)
    with pytest.raises(StlGymError, match="no similarity"):
        generalist.encoding.similar("F r1")
