"""Adam (Kingma and Ba, arXiv 1412.6980) in plain arithmetic, so that planning and embedding need no torch."""

from collections.abc import Callable, Iterable
from typing import Any


class Adam:
    """The moments for parameters shaped like ``like``, which is an array or a tensor."""

    def __init__(self, like: Any, beta1: float = 0.9, beta2: float = 0.999) -> None:
        self.beta1, self.beta2, self.steps = beta1, beta2, 0
        self.mean, self.square = 0 * like, 0 * like

    def direction(self, gradient: Any) -> Any:
        """The next step along the gradient, for a learning rate of 1."""
        self.steps += 1
        self.mean += (1 - self.beta1) * (gradient - self.mean)
        self.square += (1 - self.beta2) * (gradient * gradient - self.square)
        correction = (1 - self.beta2**self.steps) ** 0.5 / (1 - self.beta1**self.steps)
        return correction * self.mean / (self.square**0.5 + 1e-9)

    def ascend(self, actions: Any, gradient: Callable[[Any, int], Any], rates: Iterable[Any]) -> Any:
        """Projected gradient ascent within [-1, 1]: a step for each rate, along ``gradient(actions, steps so far)``."""
        for rate in rates:
            actions = (actions + rate * self.direction(gradient(actions, self.steps))).clip(-1, 1)
        return actions

    def keep(self, rows: Any) -> None:
        """Forget all but these rows of a batch."""
        self.mean, self.square = self.mean[rows], self.square[rows]


def falling_rates(first: float, steps: int, power: int) -> list[float]:
    """Learning rates that fall polynomially from ``first`` towards 0."""
    return [first * (1 - step / steps) ** power for step in range(steps)]
