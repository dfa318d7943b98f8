"""The generalist's network: a graph neural network over the formula's live leaves, with attention pooling."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu, softplus

from stl_gym.agents.generalist.geometry import BEARING, PAIR_GEOMETRY, TOKEN_GEOMETRY, Geometry
from stl_gym.embeddings.program.tokens import PAIR_FEATURES, TOKEN_FEATURES, read_tokens
from stl_gym.world.world import World

HEADS, HIDDEN_SIZE = 4, 16
_COMPONENTS = 4
_DTYPE = torch.float32  # that of the observations, whatever torch's default is


class ActionMixture(NamedTuple):
    """The output of a mixture density network (Bishop, 1994). Where plans part ways, their mean would be no plan."""

    logits: Tensor  # (..., components)
    actions: Tensor  # (..., components, controls)
    scales: Tensor  # the same shape

    def mode(self) -> Tensor:
        """The centre of the most likely component, ``(..., controls)``, clipped to [-1, 1]."""
        return self.actions.take_along_dim(self.logits.argmax(dim=-1)[..., None, None], -2).squeeze(-2).clamp(-1, 1)

    def negative_log_likelihood(self, actions: Tensor) -> Tensor:
        """From actions ``(..., controls)`` to their loss ``(...)``, up to a constant.

        Its tails are linear, as the pseudo-Huber loss's, so that stray plans weigh little.
        """
        errors = ((self.actions - actions[..., None, :]) / self.scales).square().add(1).sqrt() + self.scales.log()
        return -(self.logits.log_softmax(dim=-1) - errors.sum(dim=-1)).logsumexp(dim=-1)


def _linear(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, dtype=_DTYPE)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    nn.init.zeros_(layer.bias)
    return layer


class MessagePassing(nn.Module):
    """One residual round of message passing (Gilmer et al., arXiv 1704.01212) among the tokens of each episode."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # The receiver's and the sender's layers, under the names that stored weights have.
        self.hear, self.speak = _linear(width, width), _linear(width, width)
        self.relate = _linear(PAIR_FEATURES + PAIR_GEOMETRY, width)
        self.mix, self.out = _linear(2 * width, width), _linear(width, width, 0.5)

    def forward(self, tokens: Tensor, pairs: Tensor, relations: Tensor) -> Tensor:
        """Update ``tokens`` ``(tokens, width)``.

        ``pairs`` ``(2, pairs)`` are the receivers and the senders, and ``relations`` ``(pairs, features)`` their edges.
        """
        receiver, sender, messages = self.hear, self.speak, self.relate(relations)
        messages += receiver(tokens).index_select(0, pairs[0])
        messages += sender(tokens).index_select(0, pairs[1])
        received = torch.zeros_like(tokens).index_add_(0, pairs[0], messages.relu_()).mul_(0.5)
        return tokens + self.out(silu(self.mix(torch.cat([tokens, received], dim=1))))


class GeneralistPolicy(nn.Module):
    """Tokens of ``width`` numbers, ``layers`` rounds of message passing, and with ``memory`` a GRU over the motion.

    The layers' names are keys of stored weights.
    """

    def __init__(self, world: World, width: int, layers: int, memory: bool) -> None:
        super().__init__()
        self.world, self.geometry = world, Geometry(world)
        self.sizes = {"width": width, "layers": layers, "memory": memory}
        self.embed = _linear(TOKEN_FEATURES + TOKEN_GEOMETRY + world.observation.size, 2 * width, 1.5)
        self.narrow = _linear(2 * width, width)
        self.exchanges = nn.ModuleList(MessagePassing(width) for _ in range(layers))
        self.attend = _linear(width, HEADS, 0.3)
        self.memory = nn.GRU(world.observation.size, HIDDEN_SIZE, dtype=_DTYPE) if memory else None
        self.gather = _linear(width + HEADS * (BEARING + 1) + world.observation.size + HIDDEN_SIZE, 2 * width)
        self.decide = _linear(2 * width, width)
        self.out = _linear(width, _COMPONENTS * (1 + 2 * len(world.controls)), 0.5)

    def hidden_states(
        self, observed: np.ndarray, state: Tensor | None = None, noise: np.ndarray | float = 0.0
    ) -> Tensor:
        """The GRU's state ``(steps, episodes, HIDDEN_SIZE)`` after each of ``observed`` ``(steps, episodes,
        observed)``.

        It goes on from ``state``, and ``noise`` is added to its inputs. It sums up only the motion so far: what
        that has
        achieved is in the program vector.
        """
        inputs = torch.from_numpy(self.geometry.on_map(observed) + noise).to(self.out.weight)
        if self.memory is None:
            return inputs.new_zeros((*inputs.shape[:2], HIDDEN_SIZE))
        return self.memory(inputs, None if state is None else state[None])[0]

    def forward(self, observations: np.ndarray, hidden: Tensor) -> ActionMixture:
        """A mixture for each of ``observations`` ``(batch, width)``, given the GRU's ``(batch, HIDDEN_SIZE)``."""
        features = silu(self.gather(torch.cat([self._encode(observations), hidden], dim=1)))
        result = self.out(silu(self.decide(features))).unflatten(1, (_COMPONENTS, -1))
        actions, scales = result[..., 1:].chunk(2, dim=-1)
        return ActionMixture(result[..., 0], actions, 0.1 + softplus(scales) / 2)

    @torch.inference_mode()
    def act(self, observations: np.ndarray, state: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """From observations ``(batch, width)`` and the GRU's state, None at first, to actions and its next state."""
        before = None if state is None else self.out.weight.new_tensor(state)
        after = self.hidden_states(observations[None, :, : self.world.observation.size], before)[0]
        return self(observations, after).mode().numpy(force=True), after.numpy(force=True)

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
        for layer in self.exchanges:
            tokens = layer(tokens, pairs, relations)
        # Each head attends to some tokens, or to none, and takes their bearings along unchanged.
        weights = (12 * torch.tanh(self.attend(tokens) / 12)).exp()[..., None]
        bearings = pad(inputs[:, None, :BEARING], (0, 1), value=1.0).expand(-1, HEADS, -1)
        offered = weights * torch.cat([tokens.unflatten(1, (HEADS, -1)), bearings], dim=2)
        pooled = offered.new_zeros((len(own), *offered.shape[1:])).index_add_(0, episodes, offered)
        return torch.cat([(pooled / (pooled[..., -1:] + 1)).flatten(1), vehicles], dim=1)
