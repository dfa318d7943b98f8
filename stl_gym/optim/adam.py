"""Adam in plain arithmetic, for arrays or tensors, so that planning and embedding need no torch."""

import numpy as np


class Adam:
    def __init__(self, like: np.ndarray, momentum: float = 0.9, memory: float = 0.999) -> None:
        self.momentum, self.memory, self.steps = momentum, memory, 0
        self.mean, self.square = 0 * like, 0 * like

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        """The next step along the gradient, for a learning rate of 1."""
        self.steps += 1
        self.mean += (1 - self.momentum) * (gradient - self.mean)
        self.square += (1 - self.memory) * (gradient * gradient - self.square)
        correction = (1 - self.memory**self.steps) ** 0.5 / (1 - self.momentum**self.steps)
        return correction * self.mean / (self.square**0.5 + 1e-9)

    def keep(self, rows: np.ndarray) -> None:
        self.mean, self.square = self.mean[rows], self.square[rows]
