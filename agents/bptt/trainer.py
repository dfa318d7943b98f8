"""The training loop's one update: roll out, backpropagate the smooth robustness, step."""

import copy
from contextlib import nullcontext
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import torch

from stl_gym.agents.base import PlannedEncoding, TrainedAgent, input_scaling
from stl_gym.agents.bptt.fused import FusedLearner
from stl_gym.agents.bptt.guidance import Guidance, limit_barrier, needs_guidance
from stl_gym.agents.bptt.learners import GraphLearner, Guide, Learner, TorchLearner
from stl_gym.agents.bptt.module_agent import ModuleAgent
from stl_gym.agents.bptt.network import Architecture
from stl_gym.agents.bptt.network_agent import NetworkAgent
from stl_gym.agents.bptt.policy import Policy
from stl_gym.agents.bptt.rollout import rollout
from stl_gym.agents.bptt.settings import BpttSettings
from stl_gym.agents.torch_state import TorchTrainer, load_module_arrays, module_arrays, seeded_globals
from stl_gym.compiled.devices import choose_device
from stl_gym.embeddings.encoding import Encoding
from stl_gym.errors import JobError, StlGymError
from stl_gym.limits import require_memory
from stl_gym.logic.engine import NotFiniteError
from stl_gym.logic.rules import Rules
from stl_gym.optim.soap import Soap
from stl_gym.seeds import stream
from stl_gym.storage import group, ungroup
from stl_gym.world.suite import Suite
from stl_gym.world.world import World

_COLLAPSE = 0.25  # a fall in mean robustness, in region widths, that is more than noise
_LONGEST_GRADIENT = 1.0
_SHORTEST_WARMUP = 50  # updates; a quicker rise can saturate the actions' tanh, and then nothing is learned
_ROLLOUTS_FOR_AN_ACCELERATOR = 4096  # an update; below this, launching its many small kernels takes longer


def _batch_shape(suite: Suite, settings: BpttSettings) -> tuple[int, int]:
    """The specifications an update, and the starts for each."""
    batch = min(settings.batch or len(suite), len(suite))
    rollouts = 64 if suite.world.floor.obstacles else 256  # plans show the way there, and episodes are long
    return batch, settings.starts or (4 if settings.separate else max(rollouts // batch, 1))


def _device(suite: Suite, settings: BpttSettings) -> str:
    batch, starts = _batch_shape(suite, settings)
    # With a new choice of formulas at each update, the device's tables would be rebuilt each time.
    is_large = batch == len(suite) and batch * starts >= _ROLLOUTS_FOR_AN_ACCELERATOR
    return choose_device(settings.device, is_large and not suite.scorer.derived.names)


def _try_policy(policy: Any, world: World, vector_size: int) -> None:
    if not (isinstance(policy, torch.nn.Module) and list(policy.parameters())):
        raise StlGymError("The policy must be an instance of torch.nn.Module that has parameters.")
    try:
        with torch.no_grad():
            rollout(policy.eval(), world.sample_starts(stream(0, "training"), 2), np.zeros((2, vector_size)), world)
    except Exception as error:
        width = world.observation.size + vector_size
        raise StlGymError(f"The policy fails on a batch of observations of {width} numbers: {error}") from error


class BpttTrainer(TorchTrainer):
    """Gradient ascent on the smooth robustness of closed-loop rollouts, with a rising β.

    It trains the user's ``policy`` if there is one, and else the built-in network.
    """

    settings: BpttSettings
    takes_policy = True

    def __init__(
        self, suite: Suite, encoding: Encoding, settings: BpttSettings, seed: int, policy: torch.nn.Module | None = None
    ) -> None:
        super().__init__(suite, encoding, settings, seed)
        self.retreats: list[int] = []  # the updates at which a collapse was undone
        device = _device(suite, settings)
        self.recent = torch.zeros(len(suite), device=device)  # each specification's exact robustness of late
        self.batch, self.starts = _batch_shape(suite, settings)
        self.policy = (self._built_in_policy() if policy is None else policy).to(device).train()
        self.learner = self._quickest_learner(device)
        self.own_threads = isinstance(self.learner, FusedLearner)
        parameters, betas = self.policy.parameters(), (settings.momentum, settings.second_momentum)
        if settings.optimizer == "soap":
            self.optimizer = Soap(parameters, settings.learning_rate, *betas, settings.refresh_every)
        else:
            self.optimizer = torch.optim.Adam(parameters, settings.learning_rate, betas, eps=1e-9, fused=True)

    @cached_property
    def guidance(self) -> Guidance | None:
        """The plans that guide early updates, or None if no formula needs them."""
        return Guidance(self.suite, self.seed) if len(needs_guidance(self.suite)) else None

    @cached_property
    def guided_learner(self) -> FusedLearner | TorchLearner:
        """The guidance comes from the host, so it cannot be part of a CUDA graph."""
        if isinstance(self.learner, FusedLearner | TorchLearner):
            return self.learner
        return TorchLearner(self.policy, self.suite, self.encoding.encode(self.suite))

    @staticmethod
    def check(suite: Suite, encoding: PlannedEncoding, settings: BpttSettings, policy: Any) -> None:
        if encoding.tracker:
            raise StlGymError("bptt needs a vector that stays fixed. For the program encoding, use --algo generalist.")
        batch, starts = _batch_shape(suite, settings)
        is_own = policy is not None
        if settings.separate and (encoding.name != "one_hot" or batch < len(suite) or settings.table or is_own):
            raise StlGymError("separate=true needs the one_hot encoding, the built-in network, batch=0 and table=0.")
        if is_own:
            _try_policy(policy, suite.world, encoding.size)
        device = _device(suite, settings)
        weights = (len(suite) if settings.separate else 1) * settings.layers * 8 * settings.hidden**2
        # The fused loop keeps the history of one chunk a thread; autograd keeps that of the whole batch.
        recorded = 192 if settings.memory and policy is None else batch * starts * (device == "cpu")
        history = recorded * suite.world.horizon * settings.layers * 32 * settings.hidden
        require_memory("Training with these settings", 64 * weights + history + 64 * batch * starts * settings.hidden)

    def update(self) -> None:
        settings, share = self.settings, self.done / self.updates
        generator, chosen = stream(self.seed, "training", 0, self.done), self.specifications()
        starts = self.suite.world.sample_starts(generator, 1 if settings.shared_starts else len(chosen), self.starts)
        starts = np.resize(starts, (len(chosen) * self.starts, starts.shape[2]))
        index = np.repeat(chosen, self.starts)
        noise = self.suite.world.vehicle.draw_noise(generator, len(index), self.suite.world.horizon).clip(-1, 1)
        beta = settings.beta_start * (settings.beta_end / settings.beta_start) ** share / self.suite.margin_scale
        self.optimizer.param_groups[0]["lr"] = self._learning_rate(share)

        self.optimizer.zero_grad()
        rows = slice(None) if self.batch == len(self.suite) else torch.tensor(chosen)
        try:
            with nullcontext() if type(self.policy) is Policy else seeded_globals(generator):
                if guide := self._guide(share):
                    scores = self.guided_learner.backpropagate(index, starts, noise, beta, self._weights(rows), guide)
                else:
                    scores = self.learner.backpropagate(index, starts, noise, beta, self._weights(rows))
            if (
                self.suite.world.floor.obstacles
            ):  # on a long route, one wild rollout would swamp the optimiser's moments
                torch.nn.utils.clip_grad_norm_(self.policy.parameters(), _LONGEST_GRADIENT)
            self.optimizer.step()
        except (NotFiniteError, torch.linalg.LinAlgError) as error:
            raise JobError(f"The loss is not a number at update {self.done + 1}. {error}") from None
        except torch.cuda.OutOfMemoryError:
            raise JobError("The GPU ran out of memory. Use fewer starts.") from None
        self.recent[rows] += 0.05 * (scores.view(len(chosen), -1).mean(dim=1).float() - self.recent[rows])
        self.done += 1
        self.steps += len(index) * self.suite.world.horizon

    def on_validation(self, score: float, best_score: float, best: TrainedAgent) -> None:
        # At a high learning rate the closed loop can turn chaotic, and gradients never lead it back.
        if self.settings.retreat and score < best_score - _COLLAPSE * self.suite.margin_scale:
            arrays = best.to_stored()[0]
            if isinstance(best, NetworkAgent):
                arrays = group(best.weights, "weights") | {"scaling": best.scaling}
            load_module_arrays(self.policy, arrays)
            self.optimizer.state.clear()
            self.retreats.append(self.done)

    def agent(self) -> TrainedAgent:
        if type(self.policy) is not Policy:
            return ModuleAgent(self.suite, self.encoding, copy.deepcopy(self.policy).cpu())
        arrays = module_arrays(self.policy)
        return NetworkAgent(
            self.suite, self.encoding, self.policy.architecture, ungroup(arrays, "weights"), arrays["scaling"]
        )

    def snapshot(self) -> dict[str, np.ndarray]:
        counts = np.array([self.done, self.steps, *self.retreats])
        return super().snapshot() | {"counts": counts, "recent": self.recent.numpy(force=True).copy()}

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        super().restore(snapshot)
        self.retreats = snapshot["counts"][2:].tolist()
        self.recent.copy_(torch.tensor(snapshot["recent"]))

    def _guide(self, share: float) -> Guide | None:
        """What is added to the gradient of robustness, once this share of the updates is done."""
        guides: list[Guide] = []
        if share < self.settings.guidance and self.guidance:
            guides.append(partial(self.guidance.gradient, 1 - share / self.settings.guidance))
        if self.suite.world.limits.keys() - {"x", "y"}:
            guides.append(lambda _, states: limit_barrier(self.suite, states))
        return (lambda index, states: np.sum([each(index, states) for each in guides], axis=0)) if guides else None

    def _learning_rate(self, share: float) -> float:
        settings = self.settings
        warmup = max(settings.warmup * self.updates, _SHORTEST_WARMUP) if settings.warmup else 1
        rising = min((self.done + 1) / warmup, 1)
        if self.retreats:  # the optimiser has started afresh
            rising *= min((self.done + 1 - self.retreats[-1]) / _SHORTEST_WARMUP, 1) / 2 ** len(self.retreats)
        return settings.learning_rate * rising * (1 - share * settings.decay)

    def _quickest_learner(self, device: str) -> Learner:
        policy, suite, vectors = self.policy, self.suite, self.encoding.encode(self.suite)
        if type(policy) is Policy and device == "cpu" and policy.architecture.memory:
            return FusedLearner(policy, suite, vectors)
        if type(policy) is Policy and device != "cpu" and self.batch == len(suite) and not suite.scorer.derived.names:
            return GraphLearner(policy, suite, vectors, np.repeat(np.arange(len(suite)), self.starts))
        return TorchLearner(policy, suite, vectors)

    def _weights(self, rows: slice | torch.Tensor) -> torch.Tensor:
        """Specifications that lag behind the best by more than is usual weigh more, up to ``emphasis`` times."""
        gaps = (self.recent.sort().values[len(self.recent) * 95 // 100] - self.recent).clamp(min=0)
        weights = (gaps[rows] / (gaps.mean() + 1e-9)).clamp(1, max(self.settings.emphasis, 1))
        # A large gradient drowns the epsilon that keeps SOAP from amplifying noise. Classic runs resume as they began.
        unit = 1 if self.suite.rules is Rules.CLASSIC else self.suite.margin_scale
        return (weights / (weights.sum() * self.starts * unit))[:, None].expand(-1, self.starts).flatten()

    def specifications(self) -> np.ndarray:
        """The positions of the formulas in the next update."""
        count, batch = len(self.suite), self.batch
        if batch == count:
            return np.arange(count)
        epoch, position = divmod(self.done, count // batch)
        stop = count if position == count // batch - 1 else (position + 1) * batch
        return _shuffled(self.seed, epoch, count)[position * batch : stop]

    def _built_in_policy(self) -> Policy:
        settings, world = self.settings, self.suite.world
        architecture = Architecture(
            features=world.observation.size,
            vector=0 if settings.separate else self.encoding.size,
            actions=len(world.controls),
            layers=settings.layers,
            hidden=settings.hidden,
            memory=settings.memory,
            table=settings.table,
            members=len(self.suite) if settings.separate else 1,
        )
        scaling = input_scaling(self.suite, self.encoding, settings.position_scale, settings.vector_scale)
        if not settings.scale_inputs:
            scaling[0], scaling[1] = 0, 1
            scaling[1, world.observation.clock] = 0
        return Policy(architecture, architecture.initial_weights(stream(self.seed, "weights")), scaling)


@lru_cache(maxsize=1)
def _shuffled(seed: int, epoch: int, count: int) -> np.ndarray:
    return stream(seed, "training", 1, epoch).permutation(count)
