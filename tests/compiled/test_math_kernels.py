"""The polynomials against NumPy."""

import numba
import numpy as np
from numpy.testing import assert_allclose

from stl_gym import Engine
from stl_gym.compiled.math_kernels import exp_negative, log, sines_and_cosines, tanh32


def tabulate(function, points):
    """Only compiled code can call these functions."""
    call = numba.njit(lambda point: function(point))
    return np.array([call(point) for point in points])


def test_decay():
    points = np.concatenate([np.linspace(-99.9, 0, 5000), -np.logspace(-300, 0, 100)])
    values = tabulate(exp_negative, [*points, -101.0, -1e300, -np.inf, np.nan])
    assert_allclose(values[:-4], np.exp(points), rtol=2e-15)
    assert values[-4:].tolist() == [0, 0, 0, 0]


def test_log():
    points = np.concatenate([np.linspace(1, 4, 5000), np.logspace(0, 308, 500), 1 + np.logspace(-15, 0, 50)])
    assert_allclose(tabulate(log, points), np.log(points), rtol=2e-15)


def test_sines_and_cosines():
    large = np.concatenate([np.logspace(0, 20, 2000), np.logspace(20, 308, 200), np.arange(0, 10**6, 999) * np.pi / 2])
    points = np.concatenate([np.linspace(-10, 10, 5000), np.arange(-20, 20) * np.pi / 4, large, -large])
    angles = np.append(points, [np.nan, np.inf])
    values = np.empty((2, len(angles)))
    numba.njit(lambda out, x: sines_and_cosines(out[0], out[1], x, len(x)))(values, angles)
    assert_allclose(values[:, :-2], [np.sin(points), np.cos(points)], rtol=2e-15)
    assert np.isnan(values[:, -2:]).all()


def test_formulas_and_their_gradients_at_large_angles():
    engine, angles = Engine(["sin(a) > 0", "cos(a) > 0", "tan(a) > 0"], ["a"]), np.array([0.5, 1.7e18, np.pi / 2])
    assert_allclose(engine.robustness(angles[:, None, None]).T, [np.sin(angles), np.cos(angles), np.tan(angles)])
    assert_allclose(engine.gradient(angles[:, None, None], 0)[1].ravel(), np.cos(angles))


def test_tanh32():
    points = np.array([*np.linspace(-12, 12, 20_001), 1e30, -np.inf, np.nan], np.float32)
    assert_allclose(tabulate(tanh32, points), np.tanh(points.astype(float)), rtol=0, atol=1e-6)
