"""A time counts only if the answer is right."""

import numpy as np

TOLERANCE = 1e-4  # most peers work in float32


class MismatchError(Exception):
    """Two implementations gave different answers."""


def require_same(what, found, expected, tolerance=TOLERANCE):
    """Compare two arrays, or two tuples of values and gradients. NaN equals nothing."""
    if isinstance(expected, tuple):
        for part, *pair in zip(("values", "gradients"), found, expected, strict=True):
            require_same(f"{what}, {part}", *pair, tolerance)
        return
    found, expected = np.asarray(found), np.asarray(expected)
    if found.shape != expected.shape:
        raise MismatchError(f"{what}: shape {found.shape} against stl-gym's {expected.shape}.")
    if not np.allclose(found, expected, rtol=tolerance, atol=tolerance):
        raise MismatchError(f"{what}: off from stl-gym by up to {np.abs(found - expected).max():.3g}.")
