"""Elementary functions as branch-free polynomials.

A call into the C library stops a loop from vectorising, and these calls are most of the work.
"""

import math
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from stl_gym.compiled.jit import Pointer, inline

# Adding this rounds a float to a whole number, which then stands in the low bits.
_ROUNDER = 1.5 * 2.0**52
# Constants split in two, so that whole multiples of the first part are exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_HALF_PI_HIGH, _HALF_PI_LOW = 1.5707963267341256, 6.077100506506192e-11

_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(19, 0, -2))
_SIN_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(7, -1, -1))
_COS_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))
_TANH_ABOVE = tuple(np.array([1.14203639e-05, 0.00295024688, 0.129249441, 1], np.float32))
_TANH_BELOW = tuple(np.array([2.45672389e-07, 0.00023856097, 0.0238123676, 0.462581735, 1], np.float32))
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


def _reinterpreter(source: Any, target: Any) -> Any:
    @intrinsic
    def reinterpret(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return reinterpret


_bits = _reinterpreter(types.float64, types.int64)
_from_bits = _reinterpreter(types.int64, types.float64)


@inline
def _polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    total = coefficients[0]
    for k in range(1, len(coefficients)):
        total = total * x + coefficients[k]
    return total


@inline
def exp_negative(x: float) -> float:
    """``exp(x)`` for ``x <= 0``. NaN gives 0, so that ``inf - inf`` carries no weight."""
    # The cut-off keeps products of a few weights clear of denormal numbers, which are slow.
    matters = x > -100.0
    x = x if matters else 0.0
    rounded = x * (1 / math.log(2)) + _ROUNDER
    power = rounded - _ROUNDER
    rest = (x - power * _LN2_HIGH) - power * _LN2_LOW
    value = _polynomial(rest, _EXP_SERIES) * _from_bits((_bits(rounded) + 1023) << 52)
    return value if matters else 0.0


@inline
def log(x: float) -> float:
    """The natural logarithm of a finite ``x >= 1``."""
    power = (_bits(x) - _SQRT_HALF_BITS) >> 52
    mantissa = _from_bits(_bits(x) - (power << 52))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    power_as_float = _from_bits(_bits(_ROUNDER) + power) - _ROUNDER
    return power_as_float * math.log(2) + ratio * _polynomial(ratio * ratio, _ATANH_SERIES)


@inline
def _sine_and_cosine(x: float) -> tuple[float, float]:
    """By Cody and Waite's reduction to a quarter turn."""
    rounded = x * (2 / math.pi) + _ROUNDER
    turns = rounded - _ROUNDER
    rest = (x - turns * _HALF_PI_HIGH) - turns * _HALF_PI_LOW
    quadrant = _bits(rounded)
    odd, even = rest * _polynomial(rest * rest, _SIN_SERIES), _polynomial(rest * rest, _COS_SERIES)
    sine, cosine = (even if quadrant & 1 else odd), (odd if quadrant & 1 else even)
    return (-sine if quadrant & 2 else sine), (-cosine if (quadrant + 1) & 2 else cosine)


@inline
def _is_inexact(x: float, sine: float, cosine: float) -> bool:
    """Whether the reduction lost digits: past 2^20 quarter turns, or right beside a zero, where tan has its poles."""
    return (abs(x) > 1e6) | (abs(sine * cosine) < 1e-11 * abs(x))


@inline
def sines_and_cosines(sines: Pointer, cosines: Pointer, x: Pointer, size: int) -> None:
    """Write the sines and the cosines of ``x[:size]``.

    The rare arguments that the polynomials cannot serve go to the C library, in a loop of their own.
    """
    inexact = 0
    for i in range(size):
        angle = x[i]
        sine, cosine = _sine_and_cosine(angle)
        sines[i], cosines[i] = sine, cosine
        inexact += _is_inexact(angle, sine, cosine)
    if inexact:
        for i in range(size):
            if _is_inexact(x[i], sines[i], cosines[i]):
                sines[i], cosines[i] = math.sin(x[i]), math.cos(x[i])


@inline
def tanh32(x: np.float32) -> np.float32:
    """``tanh`` in single precision, within 1e-6, as a ratio of polynomials fitted on [-8, 8]."""
    x = np.float32(8) if x > np.float32(8) else x
    x = np.float32(-8) if x < np.float32(-8) else x
    return x * _polynomial(x * x, _TANH_ABOVE) / _polynomial(x * x, _TANH_BELOW)  # type: ignore[arg-type]
