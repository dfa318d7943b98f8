import weakref

import numpy as np
import torch

from stl_gym.planning.backends import CompiledBackend, TensorBackend
from stl_gym.planning.problems import Problems


def test_a_tensor_backend_is_freed_without_the_collector(small_suite):
    backend = TensorBackend(Problems(small_suite, np.arange(3), np.zeros((3, 3))), "cpu")
    recording = weakref.ref(backend._gradient)
    del backend
    assert recording() is None


def test_a_tensor_backend_works_in_inference_mode(small_suite):
    problems, actions = Problems(small_suite, np.arange(3), np.zeros((3, 3))), np.full((3, 20, 2), 0.1)
    with torch.inference_mode():
        backend = TensorBackend(problems, "cpu")
        found = backend.fetch(backend.gradient(backend.send(actions), 3.0))
    np.testing.assert_allclose(found, CompiledBackend(problems).gradient(actions, 3.0), atol=1e-9)
