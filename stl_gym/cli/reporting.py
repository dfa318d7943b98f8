"""What `run`, `plan` and `say` print and save."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stl_gym.cli import output
from stl_gym.errors import StlGymError
from stl_gym.files import require_writable

if TYPE_CHECKING:
    from stl_gym.world.trajectory import Trajectory

Named = Mapping[str, Sequence["Trajectory"]]


@dataclass(frozen=True)
class Files:
    """The files that a command was asked for."""

    gif: Path | None
    figure: Path | None
    csv: Path | None

    def check(self, several: bool = False) -> None:
        """Raise before any work if one could not be saved. ``several`` says that there will be many trajectories."""
        if self.csv and several:
            raise StlGymError("--csv holds one trajectory: of one formula, one start and one agent. --json holds more.")
        for path in (self.gif, self.figure, self.csv):
            require_writable(path)

    def save(self, drives: Named) -> None:
        """Write each one."""
        if self.csv:
            from stl_gym.workflows.trips import save_csv

            ((trajectory,),) = drives.values()
            save_csv(trajectory, self.csv)
        if self.gif:
            from stl_gym.rendering.animation import save_gif

            save_gif(drives, self.gif)
        if self.figure:
            from stl_gym.rendering.figures import plot, save_figure

            save_figure(plot(drives), self.figure)


def report(
    drives: Named, files: Files, as_json: bool, searched: bool = True, margin: float | None = None, **details: Any
) -> int:
    """Save and print trajectories by their drivers' names, and return the exit status.

    ``searched`` says that the planner had its turn, so a failure is the best that was found. ``margin`` is the
    robustness that was asked for, and ``details`` go into the JSON.
    """
    files.save(drives)
    named = [(name, trajectory) for name, group in drives.items() for trajectory in group]
    formula = str(named[0][1].formula)
    if as_json:
        episodes = [_episode(name, each, margin) for name, each in named]
        worst = min(episodes, key=lambda episode: (episode["satisfied"], episode["robustness"]))
        several = {"episodes": episodes} if len(episodes) > 1 else {}
        output.print_json({"formula": formula, **worst, **details, **several})
    else:
        print(formula)
        for name, trajectory in named:
            _print_verdict(name, trajectory, searched, margin)
            _print_trip(trajectory)
    return int(not all(meets(each, margin) for _, each in named))


def meets(trajectory: "Trajectory", margin: float | None) -> bool:
    """Whether it is satisfied, with a robustness of at least ``margin`` if that is given."""
    return trajectory.satisfied and (margin is None or trajectory.robustness >= margin)


def _episode(name: str, trajectory: "Trajectory", margin: float | None) -> dict[str, Any]:
    from stl_gym.logic.analysis.structure import region_roles
    from stl_gym.workflows.trips import Trip

    failure = trajectory.failure
    roles = region_roles(failure.crossed) if failure and failure.crossed is not None else None
    crossed = sorted(roles.forbidden | roles.triggers) if roles else []
    return {
        "agent": name,
        **{field: getattr(trajectory, field) for field in ("robustness", "satisfied", "rules", "states", "controls")},
        "failure": failure and failure.summary(),
        "crossings": [{"region": region, "step": failure and failure.step} for region in crossed],
        **Trip.of(trajectory)._asdict(),
        **({} if margin is None else {"meets_margin": meets(trajectory, margin)}),
    }


def _print_verdict(name: str, trajectory: "Trajectory", searched: bool, margin: float | None) -> None:
    score = f"robustness {trajectory.robustness:.4f}, by the {trajectory.rules} rules"
    if failure := trajectory.failure:
        print(f"Not satisfied by {name}: {score}. {failure.describe()}")
        if searched and not (failure.impossible or failure.is_plan):  # those say so themselves
            print("  No satisfying trajectory was found from this start; this is the best attempt.")
    else:
        print(f"Satisfied by {name}: {score}.")
        if not meets(trajectory, margin):
            print(f"  That is below the margin of {margin:g}. No plan that keeps it was found.")


def _print_trip(trajectory: "Trajectory") -> None:
    from stl_gym.workflows.trips import Trip

    trip, dt = Trip.of(trajectory), trajectory.world.dt

    def moment(seconds: float) -> str:
        return f"step {seconds:.0f}" if dt == 1 else f"{seconds:g} s"

    rest = "still moving at the end" if trip.rest_time is None else f"at rest from {moment(trip.rest_time)}"
    clearance = "" if trip.clearance is None else f"; least clearance {trip.clearance:.3g}"
    print(f"  Length {trip.length:.2f}; {rest}{clearance}.")
    if reached := [f"{name} at {moment(time)}" for name, time in trip.arrivals.items() if time is not None]:
        print(f"  Reaches {', '.join(reached)}.")
    if missed := [name for name, time in trip.arrivals.items() if time is None]:
        print(f"  Does not enter {', '.join(missed)}.")
