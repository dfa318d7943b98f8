"""Users of torch often make float64 its default."""

import pytest
import torch

import stl_gym


@pytest.fixture(autouse=True)
def double_by_default():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def test_the_shipped_generalist_drives():
    assert stl_gym.run("F r1 & G !r2", "generalist")["generalist"][0].satisfied


@pytest.mark.parametrize(
    "settings",
    [
        {"encoding": "none"},
        {"encoding": "none", "memory": False},
        {"algo": "generalist", "attempts": 8, "batch": 20, "width": 8, "layers": 1},
    ],
    ids=["fused", "autograd", "generalist"],
)
def test_training_gives_what_it_gives_in_single_precision(settings):
    def score():
        return stl_gym.train(["F r2"], updates=2, validations=1, **settings).log[-1]["mean_robustness"]

    found = score()
    torch.set_default_dtype(torch.float32)
    assert found == pytest.approx(score(), abs=1e-3)


@pytest.mark.parametrize("algo", ["ppo", "recurrent-ppo", "sac"])
def test_the_baselines_train(algo):
    pytest.importorskip("sb3_contrib")
    settings = {"updates": 1, "envs": 2, "batch": 40, "hidden": 8, "validations": 1}
    settings |= {"gradient_steps": 1, "replay": 100} if algo == "sac" else {}
    assert stl_gym.train(["F r2"], algo=algo, encoding="none", **settings).steps == 40
    assert torch.get_default_dtype() == torch.float64


def test_a_users_double_precision_policy_trains():
    policy = torch.nn.Linear(5, 2)
    before = policy.weight.detach().clone()
    agent = stl_gym.train(["F r2"], encoding="none", policy=policy, updates=2, validations=1).agent
    assert agent.policy.weight.dtype == torch.float64 and not torch.equal(policy.weight, before)
