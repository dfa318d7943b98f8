"""A run folder: the files that a training run leaves, and the agent stored among them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from stl_gym.agents.algorithms import agent_class
from stl_gym.agents.base import TrainedAgent
from stl_gym.embeddings.encoding import load_encoding
from stl_gym.errors import StlGymError
from stl_gym.files import InUseError, PathLike, locked, remove_partial_files, require_unused_folder
from stl_gym.storage import load_arrays, load_description, reading, save_arrays
from stl_gym.world.suite import Suite


class RunFolder:
    """The paths of a run's files in the folder ``path``, which need not exist yet."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.record = self.path / "run.json"
        self.encoding = self.path / "encoding.safetensors"
        self.agent = self.path / "agent.safetensors"
        self.checkpoint = self.path / "checkpoint.safetensors"
        self.log = self.path / "log.csv"
        self.scores = self.path / "evaluation.json"
        self.curve = self.path / "learning_curve.png"
        self.gif = self.path / "rollouts.gif"

    @property
    def is_finished(self) -> bool:
        """The scores are the last result. The pictures only follow from the results, and may be missing."""
        return self.scores.exists()

    @contextmanager
    def claimed(self, resume: bool) -> Iterator[None]:
        """Hold the folder for one training run. The lock ends with the process, however that ends."""
        self._check_free(resume)
        with locked(self.path / ".lock", if_busy=f"Another run is training in {self.path}."):
            self._check_free(resume)  # a rival may have come and gone meanwhile
            remove_partial_files(self.path)
            yield

    def _check_free(self, resume: bool) -> None:
        if self.record.exists():
            if not resume:
                raise InUseError(f"{self.path} already holds a run. Choose another folder, or continue with --resume.")
        else:
            require_unused_folder(self.path)

    def save_agent(self, agent: TrainedAgent) -> None:
        """Write the agent's arrays, its kind and the digest of its encoding."""
        arrays, description = agent.to_stored()
        save_arrays(
            self.agent, "agent", arrays, {"kind": agent.kind, "encoding": agent.encoding.digest, "agent": description}
        )

    def load_suite(self) -> Suite:
        """The formulas, the world and the rules that the run records."""
        if not self.record.exists():
            raise StlGymError(f"{self.path} is not a run folder: it has no run.json.")
        record = load_description(self.record, "run")
        with reading(self.record):
            return Suite.from_data(record["suite"])

    def load_agent(self, policy: Any = None) -> TrainedAgent:
        """The stored agent. ``policy`` is a fresh instance of the user's own module, for a run that trained one."""
        suite = self.load_suite()
        if not self.agent.exists():
            raise StlGymError(
                f"{self.path} has no agent yet. Continue with `stl-gym train --resume --out {self.path}`."
            )
        arrays, description = load_arrays(self.agent, "agent")
        encoding = load_encoding(self.encoding)
        if description.get("encoding") != encoding.digest or suite.world != encoding.suite.world:
            raise StlGymError(f"The files in {self.path} do not match: they come from different runs.")
        stored = agent_class(description.get("kind", ""))
        if stored.takes_policy != (policy is not None):
            raise StlGymError(
                f"{self.path} holds the weights of a user's own module, but no code. Load it from Python with "
                "stl_gym.agents.load(folder, policy=YourModule())."
                if policy is None
                else f"{self.path} holds a built-in agent, which takes no policy."
            )
        with reading(self.agent):
            return stored.from_stored(suite, encoding, arrays, description["agent"], policy)


class FinishedRun:
    """The results in a run folder. The scores are those of `evaluate`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        scores = load_description(RunFolder(folder).scores, "evaluation")
        _, details = load_arrays(RunFolder(folder).checkpoint, "checkpoint")
        with reading(folder):
            self.mean_robustness, self.satisfied = float(scores["mean_robustness"]), float(scores["satisfied"])
            self.worst_spec = float(scores["worst_spec"]["mean_robustness"])
            self.log: list[dict[str, float]] = details["log"]
            self.seconds: dict[str, float] = details["seconds"]  # "planning", "embedding" and "training"

    @cached_property
    def agent(self) -> TrainedAgent:
        """The stored agent, named after its folder."""
        agent = RunFolder(self.folder).load_agent()
        agent.name = str(self.folder)
        return agent
