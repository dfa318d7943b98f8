"""SOAP: Adam in the eigenbases of each matrix's gradient covariances (Vyas et al., arXiv 2409.11321)."""

from collections.abc import Iterable
from typing import Any

import torch


class Soap(torch.optim.Optimizer):
    """The last two axes of a parameter are its matrix, and any before them are independent matrices.

    Args:
        parameters: the tensors to optimise.
        lr: the learning rate.
        beta1: Adam's decay of the first moment.
        beta2: the decay of the second moment and of the covariances.
        refresh_every: steps between new eigenbases.
        widest: a longer axis is not rotated, since that would cost too much.
    """

    def __init__(
        self,
        parameters: Iterable[torch.Tensor],
        lr: float,
        beta1: float = 0.9,
        beta2: float = 0.99,
        refresh_every: int = 10,
        widest: int = 1024,
    ) -> None:
        super().__init__(parameters, {"lr": lr})
        self.beta1, self.beta2, self.refresh_every, self.widest = beta1, beta2, refresh_every, widest

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update each parameter that has a gradient. ``closure`` is not called."""
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    direction = self._direction(torch.atleast_2d(parameter.grad), self.state[parameter])
                    parameter.sub_(direction.view_as(parameter), alpha=group["lr"])

    def _direction(self, gradient: torch.Tensor, state: dict[str, torch.Tensor]) -> torch.Tensor:
        if not state:
            state.update(step=torch.tensor(0.0, dtype=torch.float32))
            state.update(mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        step = int(state["step"].add_(1))
        for side, rows in (("left", gradient), ("right", gradient.mT)):
            if 1 < rows.shape[-2] <= self.widest:
                self._track(state, side, rows, step)
        state["mean"].lerp_(gradient, 1 - self.beta1)
        rotated, mean = _rotate(torch.stack([gradient, state["mean"]]), state)
        state["square"].lerp_(rotated * rotated, 1 - self.beta2)
        correction = (1 - self.beta2**step) ** 0.5 / (1 - self.beta1**step)
        return _rotate(mean / state["square"].sqrt().add_(1e-9), state, back=True).mul_(correction)

    def _track(self, state: dict[str, torch.Tensor], side: str, rows: torch.Tensor, step: int) -> None:
        """Follow one side's covariance, and now and then its eigenvectors."""
        name = f"{side}_covariance"
        state[name] = rows @ rows.mT if step == 1 else state[name].lerp_(rows @ rows.mT, 1 - self.beta2)
        if step == 1:
            state[side] = torch.linalg.eigh(state[name].double())[1].flip(-1).to(rows.dtype).contiguous()
        elif step % self.refresh_every == 0 or step in (2, 4, 8):
            # One step of orthogonal iteration. The second moments follow their eigenvectors' new order.
            product = state[name] @ state[side]
            order = (product * state[side]).sum(-2, keepdim=True).argsort(dim=-1, descending=True, stable=True)
            state[side] = torch.linalg.qr(product.take_along_dim(order, -1))[0].contiguous()
            axis, order = (-2, order.mT) if side == "left" else (-1, order)
            state["square"] = state["square"].take_along_dim(order, axis)


def _rotate(matrix: torch.Tensor, state: dict[str, torch.Tensor], back: bool = False) -> torch.Tensor:
    if "left" in state:
        matrix = (state["left"] if back else state["left"].mT) @ matrix
    if "right" in state:
        matrix = matrix @ (state["right"].mT if back else state["right"])
    return matrix
