"""The online monitor, with a world's regions."""

from collections.abc import Sequence

from stl_gym.logic.analysis.structure import region_names, signals_read
from stl_gym.logic.formula import Formula
from stl_gym.logic.monitor.online import Formulas, SignalMonitor, named_formulas
from stl_gym.logic.rules import Rules
from stl_gym.world.world import World, WorldLike


def world_for(formula: Formula, world: WorldLike | None) -> World | None:
    """The world given, or else the paper's if the formula names a region."""
    if world is None and not region_names(formula):
        return None
    return World.load("paper" if world is None else world)


def rules_for(world: World | None, rules: str | None) -> Rules:
    """The rules given. By default the path counts if there is a world, since only then are x and y a position."""
    return Rules.named(rules or (Rules.SAMPLED if world is None else Rules.STRICT))


class Monitor(SignalMonitor):
    """Judges a trace one state at a time.

    `step` returns bounds on the final robustness and a verdict, which never changes once it is not "undecided".
    `parts` gives the same for each subformula, and `status` holds the latest result.

    Args:
        signals: the order of the numbers in a state; by default that of the world's states, if there is a world.
            A state may always be a mapping from names to numbers.
        world: where the regions come from; the paper's by default.
        horizon: the trace's last step. Without one, the trace ends when `finish` is called.
        rules: by default ``"strict"`` if there is a world, and otherwise ``"sampled"``.
    """

    def __init__(
        self,
        formula: Formulas,
        signals: Sequence[str] | None = None,
        *,
        world: WorldLike | None = None,
        horizon: int | None = None,
        rules: str | None = None,
    ) -> None:
        formulas = named_formulas(formula)
        self.world = next(filter(None, (world_for(each, world) for each in formulas.values())), None)
        regions, states = (self.world.conditions, self.world.dynamics.states) if self.world else ({}, ())
        read = {name for each in formulas.values() for name in signals_read(each, regions)}
        if signals is None and states and read <= set(states):
            signals = states
        super().__init__(formulas, signals, regions, horizon, rules_for(self.world, rules))
