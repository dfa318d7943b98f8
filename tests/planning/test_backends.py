import weakref

import numpy as np
import torch

from stl_gym.planning.backends import CompiledBackend, TensorBackend
from stl_gym.planning.problems import Problems


def test_a_tensor_slope_is_freed_without_the_collector(small_suite):
    slope = TensorBackend(Problems(small_suite, np.arange(3), np.zeros((3, 3))), "cpu")
    recording = weakref.ref(slope.slope)
    del slope
    assert recording() is None


def test_a_tensor_slope_works_in_inference_mode(small_suite):
    problems, actions = Problems(small_suite, np.arange(3), np.zeros((3, 3))), np.full((3, 20, 2), 0.1)
    with torch.inference_mode():
        slope = TensorBackend(problems, "cpu")
        found = slope.fetch(slope(slope.send(actions), 3.0))
    np.testing.assert_allclose(found, CompiledBackend(problems)(actions, 3.0), atol=1e-9)
