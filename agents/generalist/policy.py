"""The generalist's network: the live leaves of the formula decide together where to go."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu, softplus

from stl_gym.agents.generalist.geometry import BEARING, PAIR_GEOMETRY, TOKEN_GEOMETRY, Geometry
from stl_gym.embeddings.program.tokens import PAIR_FEATURES, TOKEN_FEATURES, read_tokens
from stl_gym.world.world import World

HEADS, MEMORY = 4, 16
_OPTIONS = 4
_DTYPE = torch.float32  # that of the observations, whatever torch's default is


class Options(NamedTuple):
    """A mixture over actions. Where plans part ways, their mean would be no plan at all."""

    odds: Tensor  # (..., options), as logits
    actions: Tensor  # (..., options, controls)
    spreads: Tensor

    def likeliest(self) -> Tensor:
        return self.actions.take_along_dim(self.odds.argmax(dim=-1)[..., None, None], -2).squeeze(-2).clamp(-1, 1)

    def surprise(self, actions: Tensor) -> Tensor:
        """The negative log-likelihood, up to a constant. Its tails are linear, so that stray plans weigh little."""
        misses = ((self.actions - actions[..., None, :]) / self.spreads).square().add(1).sqrt() + self.spreads.log()
        return -(self.odds.log_softmax(dim=-1) - misses.sum(dim=-1)).logsumexp(dim=-1)


def _linear(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, dtype=_DTYPE)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    nn.init.zeros_(layer.bias)
    return layer


class _Exchange(nn.Module):
    """Each token hears the others of its episode."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hear, self.speak = _linear(width, width), _linear(width, width)
        self.relate = _linear(PAIR_FEATURES + PAIR_GEOMETRY, width)
        self.mix, self.out = _linear(2 * width, width), _linear(width, width, 0.5)

    def forward(self, tokens: Tensor, pairs: Tensor, relations: Tensor) -> Tensor:
        messages = self.relate(relations)
        messages += self.hear(tokens).index_select(0, pairs[0])
        messages += self.speak(tokens).index_select(0, pairs[1])
        heard = torch.zeros_like(tokens).index_add_(0, pairs[0], messages.relu_()).mul_(0.5)
        return tokens + self.out(silu(self.mix(torch.cat([tokens, heard], dim=1))))


class GeneralistPolicy(nn.Module):
    def __init__(self, world: World, width: int, layers: int, memory: bool) -> None:
        super().__init__()
        self.world, self.geometry = world, Geometry(world)
        self.sizes = {"width": width, "layers": layers, "memory": memory}
        self.embed = _linear(TOKEN_FEATURES + TOKEN_GEOMETRY + world.observation.size, 2 * width, 1.5)
        self.narrow = _linear(2 * width, width)
        self.exchanges = nn.ModuleList(_Exchange(width) for _ in range(layers))
        self.attend = _linear(width, HEADS, 0.3)
        self.memory = nn.GRU(world.observation.size, MEMORY, dtype=_DTYPE) if memory else None
        self.gather = _linear(width + HEADS * (BEARING + 1) + world.observation.size + MEMORY, 2 * width)
        self.decide = _linear(2 * width, width)
        self.out = _linear(width, _OPTIONS * (1 + 2 * len(world.controls)), 0.5)

    def remember(self, observed: np.ndarray, state: Tensor | None = None, blur: np.ndarray | float = 0.0) -> Tensor:
        """The recurrent state after each of the vehicle's observations ``(steps, episodes, observed)``.

        It sums up the motion so far. What that has achieved is the monitor's to remember.
        """
        inputs = torch.from_numpy(self.geometry.on_map(observed) + blur).to(self.out.weight)
        if self.memory is None:
            return inputs.new_zeros((*inputs.shape[:2], MEMORY))
        return self.memory(inputs, None if state is None else state[None])[0]

    def forward(self, observations: np.ndarray, memories: Tensor) -> Options:
        features = silu(self.gather(torch.cat([self._encode(observations), memories], dim=1)))
        result = self.out(silu(self.decide(features))).unflatten(1, (_OPTIONS, -1))
        actions, spreads = result[..., 1:].chunk(2, dim=-1)
        return Options(result[..., 0], actions, 0.1 + softplus(spreads) / 2)

    @torch.inference_mode()
    def act(self, observations: np.ndarray, state: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """One step of a batch of episodes: the actions, and the next recurrent state."""
        before = None if state is None else self.out.weight.new_tensor(state)
        after = self.remember(observations[None, :, : self.world.observation.size], before)[0]
        return self(observations, after).likeliest().numpy(force=True), after.numpy(force=True)

    def _encode(self, observations: np.ndarray) -> Tensor:
        """The encoder of formulas: what is left to do, summed up as one row for each observation."""
        observed, vectors = np.split(observations, [self.world.observation.size], axis=1)
        read = read_tokens(vectors, self.world.horizon, self.world.floor.region_width)
        own, (places, between) = self.geometry.of_vehicle(observed), self.geometry.of_tokens(observed, read)
        arrays = np.hstack([places, read.features, own[read.episodes]]), np.hstack([read.relations, between]), own
        inputs, relations, vehicles, episodes, pairs = (
            torch.from_numpy(array).to(self.out.weight.device) for array in (*arrays, read.episodes, read.pairs)
        )
        tokens = self.narrow(silu(self.embed(inputs)))
        for exchange in self.exchanges:
            tokens = exchange(tokens, pairs, relations)
        # Each head attends to some tokens, or to none, and takes their bearings along unchanged.
        weights = (12 * torch.tanh(self.attend(tokens) / 12)).exp()[..., None]
        bearings = pad(inputs[:, None, :BEARING], (0, 1), value=1.0).expand(-1, HEADS, -1)
        offered = weights * torch.cat([tokens.unflatten(1, (HEADS, -1)), bearings], dim=2)
        pooled = offered.new_zeros((len(own), *offered.shape[1:])).index_add_(0, episodes, offered)
        return torch.cat([(pooled / (pooled[..., -1:] + 1)).flatten(1), vehicles], dim=1)
