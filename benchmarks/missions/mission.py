"""A task in a scene, as the planner takes it and as the judge does."""

from dataclasses import dataclass, field, replace

import numpy as np

from benchmarks.missions.duties import Duty
from benchmarks.missions.judge import Drive
from stl_gym import World


@dataclass(frozen=True, eq=False)
class Mission:
    """
    Attributes:
        scene: the tables of a world file.
        duties: all must be done.
        witness: for a generated mission, controls that the judge accepts.
    """

    family: str
    scene: dict = field(repr=False)
    duties: list[Duty] = field(repr=False)
    witness: np.ndarray | None = field(default=None, repr=False)

    @property
    def formula(self):
        return " & ".join(f"({duty.text})" for duty in self.duties) if self.duties[1:] else self.duties[0].text

    @property
    def world(self):
        """A new `World` each time, so that nothing is cached in it."""
        world = World.from_data({key: value for key, value in self.scene.items() if key != "map"}, self.family)
        return replace(world, map=self.scene["map"]) if "map" in self.scene else world

    def judge(self, controls):
        """What is wrong with a plan's controls ``(horizon, 2)``, as a list of texts. It is empty if nothing is."""
        if not np.isfinite(controls).all():
            return ["a control is not finite"]
        drive = Drive(self.scene, controls)
        return [*drive.faults(), *(f"fails {duty.text}" for duty in self.duties if not duty.is_done(drive))]
