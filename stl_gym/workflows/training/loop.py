"""The loop around any trainer: validate, log, keep the best agent, and checkpoint."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from stl_gym.agents.base import TrainedAgent, Trainer
from stl_gym.agents.driving import Driver
from stl_gym.agents.run_folder import RunFolder
from stl_gym.errors import JobError
from stl_gym.progress import Progress
from stl_gym.seeds import stream
from stl_gym.storage import group, load_arrays, reading, save_arrays, save_table, ungroup

# Every algorithm logs these. `seconds` counts planning and embedding, but not validation or saving.
LOG_COLUMNS = ("updates", "steps", "seconds", "mean_robustness", "satisfied", "worst_spec")
_SECONDS_BETWEEN_CHECKPOINTS = 30.0  # validations save one too


class TrainingLoop:
    """Runs a ``trainer``, from any checkpoint in ``folder``. ``seconds`` are those so far, by stage."""

    def __init__(self, trainer: Trainer, folder: RunFolder | None, seconds: dict[str, float]) -> None:
        self.trainer, self.folder, self.best = trainer, folder, trainer.agent()
        self.log: list[dict[str, float]] = []
        self.seconds = {"planning": 0.0, "embedding": 0.0, "training": 0.0, **seconds}
        suite, count = trainer.suite, min(trainer.settings.validations, trainer.updates)
        self._starts = suite.draw_starts(stream(trainer.seed, "validation"), trainer.settings.validation_starts)
        self._validate_at = {trainer.updates * number // count for number in range(1, count + 1)}
        self._board: Any = None
        if folder and folder.checkpoint.exists():
            self._restore(folder)

    def run(self, progress: Progress) -> TrainedAgent:
        """Train to the end, and return the agent that did best on the validation starts."""
        trainer, saved_at = self.trainer, time.monotonic()
        with self._resources():
            self._save()
            while trainer.done < trainer.updates:
                began = time.perf_counter()
                trainer.update()
                self.seconds["training"] += time.perf_counter() - began
                if trainer.done in self._validate_at:
                    self._validate()
                if trainer.done in self._validate_at or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save()
                    saved_at = time.monotonic()
                progress("Training", trainer.done, trainer.updates)
        return self.best

    @contextmanager
    def _resources(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self.trainer.own_threads:  # idle BLAS and OpenMP workers spin, and would take their cores
                import torch

                stack.callback(torch.set_num_threads, torch.get_num_threads())
                stack.enter_context(threadpool_limits(1))
                torch.set_num_threads(1)
            if self.folder and find_spec("tensorboard"):
                from stl_gym.workflows.training.tensorboard_events import Board

                self._board = Board(self.folder.path / "tensorboard")
            yield

    def _validate(self) -> None:
        trainer, agent = self.trainer, self.trainer.agent()
        self._require_finite(agent.to_stored()[0])
        result = Driver(agent.name, agent).drive(self._starts)
        best_score = max([result.mean_robustness, *(row["mean_robustness"] for row in self.log)])
        self.best = agent if result.mean_robustness == best_score else self.best
        trainer.on_validation(result.mean_robustness, best_score, self.best)
        seconds, worst = (sum(self.seconds.values()), float(result.robustness.mean(axis=1).min()))
        values = trainer.done, trainer.steps, seconds, result.mean_robustness, result.share_satisfied, worst
        self.log.append(dict(zip(LOG_COLUMNS, values, strict=True)))
        for axis, step in (("by_steps", trainer.steps), ("by_seconds", round(seconds))) if self._board else ():
            self._board.add((f"{axis}/{name}", self.log[-1][name], step) for name in LOG_COLUMNS[3:])

    def _require_finite(self, arrays: dict[str, np.ndarray]) -> None:
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise JobError(f"The loss is not a number by update {self.trainer.done}. Try a lower learning_rate.")

    def _save(self) -> None:
        if self.folder:
            snapshot, (best, description) = self.trainer.snapshot(), self.best.to_stored()
            self._require_finite(snapshot)
            arrays = group(snapshot, "trainer") | group(best, "best")
            details = {"log": self.log, "seconds": self.seconds, "best": description}
            details["encoding"] = self.best.encoding.digest
            # The checkpoint alone decides how a run resumes. The other files follow from it.
            save_arrays(self.folder.checkpoint, "checkpoint", arrays, details)
            self._publish()

    def _publish(self) -> None:
        if self.folder and self.log:
            self.folder.save_agent(self.best)
            save_table(self.folder.log, LOG_COLUMNS, (list(row.values()) for row in self.log))

    def _restore(self, folder: RunFolder) -> None:
        arrays, details = load_arrays(folder.checkpoint, "checkpoint")
        with reading(folder.checkpoint):
            blank = self.best
            if details["encoding"] != blank.encoding.digest:
                raise ValueError("it comes from a run with other vectors.")
            stored = ungroup(arrays, "best"), details["best"], getattr(blank, "policy", None)
            self.best = blank.from_stored(blank.suite, blank.encoding, *stored)  # first, as it checks the policy
            self.trainer.restore(ungroup(arrays, "trainer"))
            self.log, self.seconds = details["log"], details["seconds"]
