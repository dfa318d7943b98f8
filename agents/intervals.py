"""95% confidence intervals for a mean over independent episodes, of shape ``(specifications, starts)``.

The suite is the benchmark, not a sample, so this is stratified sampling: only the variance within each specification
counts. One start can't show that variance. The strata are then collapsed into one, which errs on the wide side.
"""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

_LEVEL = 0.975
_Z = float(ndtri(_LEVEL))


def mean_interval(scores: np.ndarray) -> tuple[float, float]:
    """Welch's t interval, extended on the side of the longer tail by Johnson's correction for skew."""
    if scores.size == 1:
        return -math.inf, math.inf
    variance, skew, freedom = _moments(scores)
    reach, shift = stdtrit(freedom, _LEVEL) * math.sqrt(variance), skew * (2 * _Z**2 + 1) / 6
    return scores.mean() - reach + min(shift, 0), scores.mean() + reach + max(shift, 0)


def share_interval(successes: np.ndarray) -> tuple[float, float]:
    """Agresti and Coull's interval, with the strata's variance and skew. It keeps a width at 0% and at 100%."""
    share, count = successes.mean(), successes.size
    variance, skew, _ = _moments(successes.astype(float))
    if variance:
        centre, reach = share + skew * _Z**2 / 2, _Z * math.sqrt(variance + (_Z / count) ** 2 / 2)
    else:  # no specification had both outcomes, which a few of either kind could have had
        centre, reach = share, _Z**2 / count
    return max(min(centre - reach, share), 0.0), min(max(centre + reach, share), 1.0)


def _moments(scores: np.ndarray) -> tuple[float, float, float]:
    """Of the mean: its variance, its third cumulant over that, and Satterthwaite's degrees of freedom."""
    strata = scores if scores.shape[1] > 1 else scores.T
    deviations, starts = strata - strata.mean(axis=1, keepdims=True), strata.shape[1]
    squares = (deviations**2).sum(axis=1)
    if not (total := squares.sum()):
        return 0.0, 0.0, 1.0
    variance = total * starts / (starts - 1) / scores.size**2
    skew = (deviations**3).sum() / total * starts / (starts - 2) / scores.size if starts > 2 else 0.0
    return variance, skew, (starts - 1) / ((squares / total) ** 2).sum()
