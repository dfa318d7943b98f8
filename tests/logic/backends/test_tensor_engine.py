"""The accelerator's engine is plain torch, so the CPU can test its results, and the meta device that it never waits."""

import numpy as np
import pytest
import torch
from random_formulas import BOXES, SIGNALS, RandomFormulas

from stl_gym import Box, Engine, StlGymError
from stl_gym.logic.backends.tensor_engine import indexed_scorer, tensor_program
from stl_gym.logic.backends.torch_backend import on_device

REGIONS = {name: Box(*numbers).inside() for name, numbers in BOXES.items()}


@pytest.mark.parametrize("beta", [None, 3.0])
@pytest.mark.parametrize("own", [True, False])
def test_values_and_gradients_equal_the_compiled_engines(own, beta):
    source, generator = RandomFormulas(5), np.random.default_rng(0)
    engine = Engine([source.formula() for _ in range(60)], SIGNALS, REGIONS)
    length = int(engine.samples_needed.max()) + 1
    traces, index = generator.normal(size=(150, length, 3)), generator.integers(60, size=150) if own else None
    tensor = torch.tensor(traces, requires_grad=True)
    if own:
        scores, finite = indexed_scorer(engine, length, index, tensor)(tensor, beta)
    else:
        scores, finite = tensor_program(engine, length, None, tensor)(tensor[None], beta)
        scores = scores.T
    weights = generator.normal(size=scores.shape)
    scores.backward(torch.tensor(weights))
    expected, gradient = engine.gradient(traces, index, beta, weights)
    assert finite
    np.testing.assert_allclose(scores.detach(), expected, atol=1e-10)
    np.testing.assert_allclose(tensor.grad, gradient, atol=1e-8)


def test_a_large_batch_keeps_its_shape_and_type(paper369):
    states, index = 10 * torch.rand(369, 3, 21, 3), np.arange(369)[:, None]
    torch.testing.assert_close(on_device(paper369, states, index, 5.0), paper369.robustness(states, index, 5.0))
    torch.testing.assert_close(on_device(paper369, states, None, None), paper369.robustness(states))


def test_errors_are_left_to_the_compiled_engine():
    engine, states = Engine(["G (sqrt(p) > 0)"], ["p"]), torch.ones(2000, 4, 1)
    assert on_device(engine, states, None, None) is not None
    states[7, 2] = -1
    assert on_device(engine, states, None, None) is None
    with pytest.raises(StlGymError, match="out of range"):
        on_device(engine, states, np.ones(2000, int), None)


def test_nothing_is_read_back_from_the_device(paper369):
    states = torch.empty(738, 21, 3, device="meta", requires_grad=True)  # reading a value of it raises
    scores, _ = indexed_scorer(paper369, 21, np.repeat(np.arange(369), 2), states)(states, states.new_full((), 5.0))
    assert torch.autograd.grad(scores.sum(), states)[0].shape == states.shape


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("starts", [1, 8])
def test_a_cuda_tensor_gives_a_cuda_tensor_with_the_same_values(paper369, starts):
    states, index = 10 * torch.rand(369, starts, 21, 3), np.arange(369)[:, None]
    scores = paper369.robustness(states.cuda().requires_grad_(), index, 5.0)
    assert scores.is_cuda and scores.requires_grad
    torch.testing.assert_close(scores.cpu(), paper369.robustness(states, index, 5.0), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("text", "deciding"),
    [
        ("F p > 0", [(0, 0)]),
        ("G[1,2] q > 0", [(1, 1)]),
        ("q > 0 & p > 0", [(0, 1)]),
        ("p > 0 | q > 0", [(0, 0)]),
        ("min(q, p) > 0", [(0, 1)]),
        ("max(p, q) > 0", [(0, 0)]),
        ("min(p, 1) > 0", [(0, 0)]),
        ("max(1, p) > 0", []),
    ],
)
def test_at_a_tie_the_first_operand_gets_the_whole_gradient(text, deciding):
    engine, states, expected = Engine([text], ["p", "q"]), torch.ones(1, 3, 2, requires_grad=True), np.zeros((3, 2))
    for place in deciding:
        expected[place] = 1
    tensor_program(engine, 3, None, states)(states[None], None)[0].sum().backward()
    np.testing.assert_array_equal(states.grad[0], expected)


@pytest.mark.parametrize("index", [None, np.zeros(1024, int)])
def test_tables_cached_in_inference_mode_serve_a_later_gradient(index):
    engine, states = Engine(["F 2 * p > 0"], ["p"]), torch.rand(1024, 3, 1)
    with torch.inference_mode():
        on_device(engine, states, index, 3.0)
    on_device(engine, states.requires_grad_(), index, 3.0).sum().backward()
    torch.testing.assert_close(states.grad.sum((1, 2)), torch.full((1024,), 2.0))
