"""The results of a finished training run."""

from functools import cached_property
from pathlib import Path

from stl_gym.agents.base import TrainedAgent
from stl_gym.agents.run_folder import RunFolder
from stl_gym.storage import load_arrays, load_description, reading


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
        agent = RunFolder(self.folder).load_agent()
        agent.name = str(self.folder)
        return agent
