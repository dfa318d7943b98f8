from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

import stl_gym
from stl_gym import StlGymError
from stl_gym.agents.bptt.fused import FusedLearner
from stl_gym.agents.bptt.learners import GraphLearner, TorchLearner
from stl_gym.agents.bptt.network import Architecture
from stl_gym.agents.bptt.network_agent import NetworkAgent
from stl_gym.agents.bptt.policy import Policy
from stl_gym.agents.bptt.settings import BpttSettings
from stl_gym.agents.bptt.trainer import BpttTrainer
from stl_gym.agents.driving import Driver
from stl_gym.embeddings import load
from stl_gym.optim.soap import Soap

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def random_network(suite, vector=20, **sizes):
    generator, features = np.random.default_rng(0), suite.world.observation.size
    architecture = Architecture(features, vector, len(suite.world.controls), **sizes)
    weights = {name: 2 * matrix for name, matrix in architecture.initial_weights(generator).items()}
    return architecture, weights, generator.uniform(0.1, 0.5, (2, features + (vector or len(suite)))).astype(np.float32)


def gradients(learner, policy, suite, index):
    generator, like = np.random.default_rng(1), next(policy.parameters())
    starts, weights = suite.world.sample_starts(generator, len(index)), torch.tensor(generator.random(len(index)))
    noise = suite.world.vehicle.draw_noise(generator, len(index), suite.world.horizon)
    policy.zero_grad()
    scores = learner.backpropagate(index, starts, noise, 4.0, weights.to(like))
    return [scores.float().cpu(), *(parameter.grad.cpu().clone() for parameter in policy.parameters())]


def assert_close(found, expected):
    for one, other in zip(found, expected, strict=True):
        torch.testing.assert_close(one, other, rtol=0, atol=2e-4 * float(other.abs().max()))


@pytest.mark.parametrize(
    ("sizes", "starts"),
    [
        ({}, 70),
        ({"layers": 1, "hidden": 5}, 1),
        ({"layers": 3, "hidden": 9, "table": 4}, 5),
        ({"members": 3, "vector": 0}, 3),
    ],
)
def test_the_fused_loop_gives_autograds_gradient(small_suite, sizes, starts):
    policy, index = Policy(*random_network(small_suite, **sizes)), np.repeat(np.arange(3), starts)
    vectors = load("one_hot" if "members" in sizes else "random", small_suite).vectors
    fused, plain = (
        gradients(kind(policy, small_suite, vectors), policy, small_suite, index)
        for kind in (FusedLearner, TorchLearner)
    )
    assert_close(fused, plain)


@pytest.mark.parametrize("name", ["small_suite", "yard_suite"])
def test_the_fused_loop_drives_as_the_torch_rollout_at_every_step(name, request):
    suite, recorded = request.getfixturevalue(name), []
    policy, vectors, index = Policy(*random_network(suite)), load("random", suite).vectors, np.arange(6) % 2
    starts = suite.world.sample_starts(np.random.default_rng(0), len(index))

    def record(_, states):
        recorded.append(states[: len(index)].copy())
        return np.zeros_like(states)

    noise = np.empty((len(index), suite.world.horizon, 0))
    FusedLearner(policy, suite, vectors).backpropagate(index, starts, noise, 4.0, torch.ones(len(index)), record)
    plain = stl_gym.rollout(policy, starts, vectors[index], suite.world).detach().numpy()
    np.testing.assert_allclose(recorded[0], plain, atol=1e-4)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_all_learners_agree_in_another_world(yard_suite, device):
    policy, index = Policy(*random_network(yard_suite)), np.repeat(np.arange(2), 6)
    vectors = load("random", yard_suite).vectors
    expected = gradients(FusedLearner(policy, yard_suite, vectors), policy, yard_suite, index)
    policy.to(device)
    for learner in (TorchLearner(policy, yard_suite, vectors), GraphLearner(policy, yard_suite, vectors, index)):
        for _ in range(2):  # the second call replays the graph
            assert_close(gradients(learner, policy, yard_suite, index), expected)


def test_the_learners_agree_with_noise_obstacles_and_named_controls(yard_suite):
    noisy = replace(yard_suite.world, noise={"x": 0.1, "vy": 0.05})
    walled = replace(noisy, obstacles={"post": stl_gym.Disc(2, 3, 0.3)}, limits={"vx": (-0.1, 0.1)}, radius=0.1)
    index = np.repeat(np.arange(2), 6)
    for suite in (
        stl_gym.Suite(yard_suite, noisy),
        stl_gym.Suite(["G[2,9] ax < -0.2", "F (ay > y) & G x > 0"], walled),
    ):
        policy, vectors = Policy(*random_network(suite)), load("random", suite).vectors
        others = [TorchLearner(policy, suite, vectors)]
        others += [] if suite.world.has_walls else [GraphLearner(policy, suite, vectors, index)]
        expected = gradients(FusedLearner(policy, suite, vectors), policy, suite, index)
        for learner in others:
            assert_close(gradients(learner, policy, suite, index), expected)


def test_an_update_on_an_accelerator_reads_nothing_back(small_suite, monkeypatch):
    # The meta device holds no values, so anything that would wait for a real device raises on it.
    monkeypatch.setattr("stl_gym.agents.bptt.trainer.choose_device", lambda *_: "meta")
    trainer = BpttTrainer(small_suite, load(), BpttSettings(starts=2, refresh_every=2), seed=0)
    trainer.update(), trainer.update()
    assert isinstance(trainer.learner, GraphLearner) and trainer.steps == 2 * 3 * 2 * 20


@pytest.mark.parametrize("sizes", [{}, {"memory": False}, {"table": 4}, {"members": 3, "vector": 0}])
def test_the_numpy_agent_in_the_environment_drives_as_the_torch_rollout(small_suite, sizes):
    network, encoding = (
        random_network(small_suite, **sizes),
        load("one_hot" if "members" in sizes else "random", small_suite),
    )
    starts = small_suite.draw_starts(np.random.default_rng(0), 4)
    driven = Driver("agent", NetworkAgent(small_suite, encoding, *network)).drive(starts)
    rolled = stl_gym.rollout(Policy(*network), starts.reshape(12, 3), encoding.vectors.repeat(4, axis=0))
    np.testing.assert_allclose(rolled.detach().reshape(3, 4, 21, 3), driven.states, atol=1e-4)


def test_the_rollouts_gradient_equals_finite_differences(small_suite):
    policy, starts = torch.nn.Sequential(torch.nn.Linear(6, 2), torch.nn.Tanh()).double(), torch.rand(3, 3).double()
    policy[0].weight.data *= 0.1

    def scores(starts, vectors):
        return small_suite.robustness(stl_gym.rollout(policy, starts, vectors), np.arange(3), beta=3.0)

    assert torch.autograd.gradcheck(scores, (starts.requires_grad_(), torch.rand(3, 1).double().requires_grad_()))


def test_soap_solves_an_ill_conditioned_problem_that_adam_cannot():
    generator = torch.Generator().manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(12, 12, generator=generator))[0] * torch.logspace(0, -2, 12)
    target, errors = torch.randn(8, 12, generator=generator), []
    for kind in (Soap, torch.optim.Adam):
        matrix = torch.zeros(8, 12, requires_grad=True)
        optimizer = kind([matrix], 0.1)
        for step in range(200):
            optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 200)
            optimizer.zero_grad()
            ((matrix - target) @ mixing).square().sum().backward()
            optimizer.step()
        errors.append(float((matrix.detach() - target).square().mean()))
    assert errors[0] < errors[1] / 10


def test_an_epoch_of_the_papers_batches_uses_each_specification_once():
    suite = stl_gym.Suite.load("paper194")
    trainer, batches = BpttTrainer(suite, load(), BpttSettings(batch=8, starts=3), seed=0), []
    for trainer.done in range(48):
        batches.append(trainer.specifications())
    assert [len(batch) for batch in batches] == ([8] * 23 + [10]) * 2
    assert sorted(np.concatenate(batches[:24])) == sorted(np.concatenate(batches[24:])) == list(range(194))
    assert not np.array_equal(batches[0], batches[24])


def test_the_shipped_agent_drives_the_plain_environment():
    agent, env, scores = stl_gym.agents.load("stl2vec"), gym.make("STL2D-v0"), []
    agent.check(env)
    state = None
    for spec in range(369):
        observation, _ = env.reset(seed=spec, options={"spec": spec})
        for t in range(20):
            action, state = agent.predict(observation, state, episode_start=np.array([t == 0]))
            observation, reward, *_ = env.step(action)
        scores.append(reward)
    assert np.mean(scores) >= 0.495 and min(scores) >= 0.45


def test_episode_start_clears_the_state_row_by_row():
    agent = stl_gym.agents.load("stl2vec")
    observations, _ = gym.make_vec("STL2D-v0", num_envs=3).reset(seed=0)
    fresh, state = agent.predict(observations)
    carried, mixed = (agent.predict(observations, state, start)[0] for start in (None, [False, True, False]))
    assert not np.allclose(fresh[1], carried[1])
    np.testing.assert_array_equal(mixed, [carried[0], fresh[1], carried[2]])


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_check_refuses_other_vectors_and_other_worlds(mode, yard_suite):
    agent = stl_gym.agents.load("stl2vec")
    agent.check(gym.make_vec("STL2D-v0", vectorization_mode=mode, specs=["F r1", "F[0,20] r2_2"]))
    for keywords in ({"encoding": "random"}, {"encoding": "one_hot"}, {"encoding": "none", "specs": yard_suite}):
        with pytest.raises(StlGymError, match="trained"):
            agent.check(gym.make_vec("STL2D-v0", vectorization_mode=mode, **keywords))
    with pytest.raises(StlGymError, match="observations of 25 numbers"):
        agent.predict(np.zeros(6))
