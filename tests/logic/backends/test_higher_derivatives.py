"""Every mode of torch's autograd, against finite differences of the compiled engine."""

import numpy as np
import pytest
import torch
from torch import func
from torch.autograd import functional
from torch.testing import assert_close

from stl_gym import Engine, StlGymError
from stl_gym.logic.backends.tensor_engine import indexed_scorer

ENGINE = Engine(["F[0,2] sin(p) > q | G p * q > 0", "p > -1 U[1,2] sqrt(q * q + 1) > max(p, 0)", "true"], ["p", "q"])
STATES = torch.tensor(np.random.default_rng(0).normal(size=(2, 3, 2)))
BETA = 3.0
every_index = pytest.mark.parametrize("index", [None, 1, torch.tensor([1, 0])], ids=["all", "one", "own"])


def scorer(index):
    return lambda states: ENGINE.robustness(states, index, BETA)[..., :2]


def gradient_of(loss, states):
    states = states.clone().requires_grad_()
    return torch.autograd.grad(loss(states), states)[0]


def differences(function):
    nudges = 1e-6 * torch.eye(STATES.numel(), dtype=STATES.dtype).view(-1, *STATES.shape)
    rises = torch.stack([function(STATES + nudge) - function(STATES - nudge) for nudge in nudges], dim=-1)
    return rises.unflatten(-1, STATES.shape) / 2e-6


@every_index
@pytest.mark.parametrize("outer", [torch.sum, lambda scores: scores.square().sum()], ids=["linear", "square"])
def test_hessians(index, outer):
    def loss(states):
        return outer(scorer(index)(states))

    expected = differences(lambda states: gradient_of(loss, states))
    assert expected.abs().max() > 0.1
    for found in (
        functional.hessian(loss, STATES),
        functional.hessian(loss, STATES, vectorize=True),
        func.hessian(loss)(STATES),
        func.jacrev(func.jacrev(loss))(STATES),
        func.jacfwd(func.jacfwd(loss))(STATES),
    ):
        assert_close(found, expected, atol=1e-6, rtol=0)


@every_index
def test_jacobians_and_their_products(index):
    score, tangent = scorer(index), STATES.cos()
    expected = differences(score)
    assert_close(functional.jacobian(score, STATES, vectorize=True), expected)
    assert_close(func.jacrev(score)(STATES), expected)
    product = (expected * tangent).sum((-3, -2, -1))
    assert_close(functional.jvp(score, STATES, tangent)[1], product)
    assert_close(func.jvp(score, (STATES,), (tangent,))[1], product)
    with torch.autograd.forward_ad.dual_level():
        dual = score(torch.autograd.forward_ad.make_dual(STATES, tangent))
        assert_close(torch.autograd.forward_ad.unpack_dual(dual).tangent, product)


@pytest.mark.parametrize("engine", ["compiled", "tensor"])
def test_a_gradient_penalty(engine):
    index = np.array([1, 0])
    on_device = indexed_scorer(ENGINE, 3, index, STATES)

    def penalised(states):
        states = states if states.requires_grad else states.clone().requires_grad_()
        total = (scorer(index)(states) if engine == "compiled" else on_device(states, BETA)[0]).sum()
        return total + torch.autograd.grad(total, states, create_graph=True)[0].square().sum()

    assert_close(gradient_of(penalised, STATES), differences(penalised))


@pytest.mark.parametrize("beta", [None, BETA])
def test_vmap_and_grad(beta):
    def score(states, index=None):
        return ENGINE.robustness(states, index, beta)

    index = torch.tensor([1, 0])
    assert_close(func.vmap(score, in_dims=1)(STATES.transpose(0, 1)), score(STATES))
    assert_close(func.vmap(score, in_dims=(None, 0))(STATES, index), score(STATES)[:, index].T)
    assert_close(func.vmap(func.grad(score))(STATES, index).numpy(), ENGINE.gradient(STATES.numpy(), index, beta)[1])


def test_transforms_check_their_input():
    def score(states, index=0):
        return Engine(["G sqrt(p) > 0"], ["p"]).robustness(states, index, BETA)

    for transform in (func.vmap, func.jacrev, func.jacfwd):
        with pytest.raises(StlGymError, match="no finite value"):
            transform(score)(-torch.ones(2, 3, 1))
        with pytest.raises(StlGymError, match="out of range"):
            transform(lambda states: score(states, 1))(torch.ones(2, 3, 1))
    with pytest.raises(StlGymError, match="vmap over the index"):
        func.vmap(func.hessian(score))(torch.ones(2, 3, 1), torch.tensor([0, 0]))


def test_a_trace_too_long_to_unroll_has_first_derivatives_and_refuses_the_second():
    def score(states):
        return Engine(["G F p > 0"], ["p"]).robustness(states, 0, BETA)

    states = torch.zeros(500_000, 1, dtype=torch.float64)
    assert func.grad(score)(states).sum() == pytest.approx(1)
    with pytest.raises(StlGymError, match="second or forward-mode"):
        functional.hvp(score, states, states)
