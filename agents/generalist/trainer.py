"""Train the generalist by DAgger (Ross, Gordon and Bagnell, arXiv 1011.0686), with the planner as the expert."""

import copy
import json
from typing import Any

import numpy as np
import torch

from stl_gym.agents.base import PlannedEncoding, TrainedAgent
from stl_gym.agents.generalist.agent import GeneralistAgent
from stl_gym.agents.generalist.demonstrations import Demonstrations, blank_observations, dagger_round, draw_formulas
from stl_gym.agents.generalist.policy import HEADS, GeneralistPolicy
from stl_gym.agents.generalist.settings import GeneralistSettings
from stl_gym.agents.loading import load
from stl_gym.agents.torch_state import (
    TorchTrainer,
    load_module_arrays,
    module_arrays,
    seeded_globals,
)
from stl_gym.compiled.devices import choose_device
from stl_gym.embeddings import program_layout as layout
from stl_gym.embeddings.encoding import Encoding
from stl_gym.embeddings.program.vectors import Tracker
from stl_gym.errors import JobError, StlGymError
from stl_gym.limits import require_memory
from stl_gym.logic.formula import Formula
from stl_gym.logic.syntax.parser import parse
from stl_gym.optim.soap import Soap
from stl_gym.seeds import stream
from stl_gym.storage import group, to_json, ungroup
from stl_gym.tasks.generation import generate_tasks
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.world import World, WorldLike

_STARTS_A_FORMULA = 2  # one of the world's own, and one anywhere
_OWN_SUITE_EVERY = 10  # rounds
_KEPT = {"passed": 8000, "failed": 24000}  # the latest demonstrations of each sort
_MISSED_KEPT = 1500
_ROUNDS_AHEAD = 8  # of a warm start, which would else replay its few failures too often
_INPUT_NOISE = 1.0  # the noise on the GRU's inputs in training, about two steps of travel
_WARMUP = 50  # updates
_ONE_IDLE_IN = 11  # demonstrations also teaches the steps at which nothing is left to do


def _earlier_network(suite: Suite, settings: GeneralistSettings) -> GeneralistPolicy:
    agent, sizes = load(settings.warm_start), {name: getattr(settings, name) for name in ("width", "layers", "memory")}
    if not isinstance(agent, GeneralistAgent) or agent.suite.world.dynamics != suite.world.dynamics:
        raise StlGymError(f"warm_start needs a generalist for the same vehicle, which {settings.warm_start} is not.")
    if agent.network.sizes != sizes:
        raise StlGymError(f"To start from {settings.warm_start}, use its settings: {agent.network.sizes}.")
    return agent.network


class GeneralistTrainer(TorchTrainer):
    """Adds a `dagger_round` to its replay buffers every ``round_length`` updates, and fits a batch at each update."""

    settings: GeneralistSettings
    policy: GeneralistPolicy
    default_encoding = "program"

    def __init__(self, suite: Suite, encoding: Encoding, settings: GeneralistSettings, seed: int) -> None:
        super().__init__(suite, encoding, settings, seed)
        with seeded_globals(stream(seed, "weights")):
            self.policy = GeneralistPolicy(suite.world, settings.width, settings.layers, settings.memory)
        self.policy.to(choose_device(settings.device, True))
        self.optimizer = Soap(self.policy.parameters(), settings.learning_rate, refresh_every=20)
        self.demos: dict[str, Demonstrations] = {}
        self.missed: list[Formula] = []  # the latest generated formulas that the policy failed

    @staticmethod
    def default_specs(world: WorldLike | None) -> SuiteLike:
        world = World.load("paper" if world is None else world)
        try:
            return "tasks-train" if world.has_map_of(World.load("paper")) else generate_tasks(80, world)
        except JobError as error:
            raise StlGymError(f"{error} Give formulas of your own with --specs.") from None

    @staticmethod
    def check(suite: Suite, encoding: PlannedEncoding, settings: GeneralistSettings, policy: Any) -> None:
        if encoding.tracker is not Tracker:
            raise StlGymError("The generalist reads formulas, so its encoding is program.")
        if not suite.world.regions:
            raise StlGymError(f"The generalist learns about regions, and the world {suite.world.name} has none.")
        if settings.width % HEADS:
            raise StlGymError(f"width must be a multiple of {HEADS}.")
        choose_device(settings.device, False)
        if settings.warm_start:
            _earlier_network(suite, settings)
        width, layers = settings.width, settings.layers
        a_step = 8 * layout.SIZE * settings.attempts + 400 * width * (layers + 1) * settings.batch
        require_memory("Training with these settings", a_step * suite.world.horizon + 200 * width**2 * (layers + 2))

    def update(self) -> None:
        generator = stream(self.seed, "training", 0, self.done)
        try:
            if self.done == 0 and self.settings.warm_start:
                self._start_warm(generator)
            if self.done % self.settings.round_length == 0:
                self._collect(generator, own_suite=self.done // self.settings.round_length % _OWN_SUITE_EVERY == 0)
            self._fit(self._batch(generator), generator)
        except torch.linalg.LinAlgError as error:
            raise JobError(f"The loss is not a number at update {self.done + 1}. {error}") from None
        except torch.cuda.OutOfMemoryError:
            raise JobError("The GPU ran out of memory. Use a smaller batch.") from None
        self.done += 1

    def agent(self) -> TrainedAgent:
        return GeneralistAgent(self.suite, self.encoding, copy.deepcopy(self.policy).cpu())

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = super().snapshot() | {"missed": np.frombuffer(to_json(list(map(str, self.missed))).encode(), np.uint8)}
        for sort, demos in self.demos.items():
            arrays |= group(demos._asdict(), sort)
        return arrays

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        super().restore(snapshot)
        self.missed = list(map(parse, json.loads(snapshot["missed"].tobytes())))
        self.demos = {sort: Demonstrations(**arrays) for sort in _KEPT if (arrays := ungroup(snapshot, sort))}

    def _start_warm(self, generator: np.random.Generator) -> None:
        load_module_arrays(self.policy, module_arrays(_earlier_network(self.suite, self.settings)))
        for _ in range(_ROUNDS_AHEAD):
            self._collect(generator, own_suite=False)

    def _collect(self, generator: np.random.Generator, own_suite: bool) -> None:
        attempts, suite = self.settings.attempts, self.suite
        count = -(-attempts // _STARTS_A_FORMULA)
        if own_suite:
            suite = suite.subset(generator.permutation(len(suite))[:count])
        else:
            suite = draw_formulas(suite, generator, count, self.missed, self.settings.variations)
        demos, failed, missed = dagger_round(self.policy, suite, attempts, generator)
        self.missed = self.missed if own_suite else [*self.missed, *missed][-_MISSED_KEPT:]
        for sort, rows in (("passed", ~failed), ("failed", failed)):
            if rows.any():
                earlier = self.demos.get(sort, demos.take(slice(0)))
                self.demos[sort] = earlier.join(demos.take(rows)).take(slice(-_KEPT[sort], None))
        if not self.demos:
            raise JobError("The planner satisfied none of the first tasks, so there is nothing to learn from.")
        self.steps += attempts * suite.world.horizon

    def _batch(self, generator: np.random.Generator) -> Demonstrations:
        def draw(sort: str, other: str, count: int) -> Demonstrations:
            demos = self.demos.get(sort) or self.demos[other]
            return demos.take(generator.integers(len(demos.starts), size=count))

        failures = round(self.settings.batch * self.settings.failures)
        return draw("failed", "passed", failures).join(draw("passed", "failed", self.settings.batch - failures))

    def _fit(self, batch: Demonstrations, generator: np.random.Generator) -> None:
        settings, world = self.settings, self.suite.world
        states = world.simulate(batch.starts, batch.actions)[:, :-1]
        observed = world.observation.observe(states, np.arange(world.horizon))
        steps, episodes, shown = self._sample_steps(batch, states, observed)
        # With a sharp memory of its last move, the policy would learn to repeat it, and not to read the formula.
        history = observed.swapaxes(0, 1)
        hidden = self.policy.hidden_states(history, noise=generator.normal(0, _INPUT_NOISE, history.shape))
        mixture = self.policy(shown, hidden[steps, episodes])
        self.optimizer.zero_grad()
        mixture.negative_log_likelihood(mixture.logits.new_tensor(batch.actions[episodes, steps])).mean().backward()
        rate = settings.learning_rate * min((self.done + 1) / _WARMUP, 1 - self.done / self.updates)
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        with torch.no_grad():
            for parameter in self.policy.parameters():
                parameter.mul_(1 - rate * settings.weight_decay)

    def _sample_steps(
        self, batch: Demonstrations, states: np.ndarray, observed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some steps of each episode, with their episodes and observations. Adjacent steps would teach the same."""
        world, stride, picked = self.suite.world, min(self.settings.stride, len(states)), []
        for first in range(stride):
            episodes = np.arange((first + self.done) % stride, len(states), stride)
            tracker, shown = Tracker(world, len(episodes)), blank_observations(world, batch.nodes[episodes])
            tracker.record(states[episodes], 0)
            for t in range(first, world.horizon, stride):
                shown[:, : world.observation.size] = observed[episodes, t]
                tracker.write(t, shown)
                is_busy = shown[:, world.observation.size + layout.LEAVES_FROM :: layout.LEAF_COLUMNS].any(axis=1)
                is_busy |= episodes % _ONE_IDLE_IN == 0
                kept = np.flatnonzero(is_busy & (t >= batch.pushed_steps[episodes]))
                picked.append((np.full(len(kept), t), episodes[kept], shown[kept]))
        steps, episodes, shown = map(np.concatenate, zip(*picked, strict=True))
        return steps, episodes, shown
