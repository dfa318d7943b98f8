"""The encoding that shows the formula itself, and the monitor's progress on it."""

import numpy as np

from stl_gym.embeddings import program_layout as layout
from stl_gym.embeddings.program.progress_kernels import track, workspace
from stl_gym.errors import StlGymError
from stl_gym.limits import require_memory
from stl_gym.logic.analysis.structure import canonical
from stl_gym.logic.formula import Comparison, Formula, Past, Region
from stl_gym.logic.semantics import primitives
from stl_gym.logic.semantics.lowering import Lowering
from stl_gym.logic.syntax.expression import Signal
from stl_gym.world.suite import Suite
from stl_gym.world.world import World

_MAP_TOLERANCE = 0.1  # of a region's width: a map that is off by less is still driven well
_FLOAT32_ERROR = 1e-6


class NoProgramError(StlGymError):
    """The formula is too large for the program encoding, or is not about regions alone."""


def program_vectors(suite: Suite) -> np.ndarray:
    """Each formula's nodes, in negation normal form. `Tracker` fills in the leaves."""
    world, vectors = suite.world, np.zeros((len(suite), layout.SIZE), np.float32)
    for name in (name for name, shape in world.regions.items() if shape.path):
        raise NoProgramError(f"The program encoding takes no regions that move, such as {name!r}.")
    margins = {name: Comparison(Signal(name), ">", 0) for name in world.regions}  # type: ignore[arg-type]
    graph = Lowering(list(margins), margins, world.horizon + 1, suite.rules.at_samples)
    for vector, formula in zip(vectors, map(world.floor.without_groups, suite), strict=True):
        for part in formula.walk():
            if isinstance(part, Comparison) or (isinstance(part, Region) and part.name not in margins):
                raise NoProgramError(f"The program encoding takes formulas over regions, and {part} is not one.")
            if isinstance(part, Past):
                raise NoProgramError(f"The program encoding has no operators for the past, as in {part}.")
        nodes = _nodes(graph, formula)
        vector[: len(nodes) * layout.NODE_COLUMNS] = np.ravel(nodes)
    return vectors


def _nodes(graph: Lowering, formula: Formula) -> list[tuple[int, ...]]:
    rows: list[tuple[int, ...]] = []

    def add(number: int, sign: int, parent: int, beyond: int) -> None:
        """``sign`` is -1 under a negated until, and ``beyond`` is the truth of steps past the end."""
        primitive, first, last, region = graph.primitives[number], 0, 0, 0
        match primitive:
            case primitives.Pad(value, (operand,)):
                return add(operand, sign, parent, sign if value > 0 else -sign)
            case primitives.Affine(_, _, (operand,)):
                return add(operand, -sign, parent, beyond)
            case primitives.Margin(scale, _, _, (operand,)):
                operator, region = layout.INSIDE * int(scale), graph.primitives[operand].column  # type: ignore[union-attr]
            case primitives.Constant(value):  # true is an `and` of nothing
                operator = -layout.OR if value > 0 else layout.OR
            case primitives.Extreme(kind):
                operator = layout.OR * kind
            case primitives.Window(kind, first, end):
                operator, last = layout.EVENTUALLY * kind, graph.length - 1 if end is None else end
            case primitives.Until(first, last):
                operator = layout.UNTIL
        own = len(rows)
        rows.append((sign * operator, parent, first, last, region, beyond))
        if len(rows) > layout.MOST_NODES or sum(abs(row[0]) == layout.INSIDE for row in rows) > layout.MOST_LEAVES:
            raise NoProgramError(
                f"The program encoding holds up to {layout.MOST_NODES} nodes, {layout.MOST_LEAVES} of them regions. "
                f"This formula has more: {str(formula)[:200]}"
            )
        for operand in () if abs(operator) == layout.INSIDE else primitive.operands:
            add(operand, sign, own, -1 if sign * operator > 0 else 1)

    add(graph.add_formula(canonical(formula)), 1, -1, 0)
    return rows


class Tracker:
    """Follows ``count`` episodes, and writes their progress into their vectors."""

    def __init__(self, world: World, count: int) -> None:
        self._regions = world.floor.region_engine
        require_memory("Following these episodes", 4 * count * (world.horizon + 1) * len(world.regions))
        self._margins = np.zeros((count, world.horizon + 1, len(self._regions.formulas)), np.float32)
        self._values, self._facts = workspace(world.horizon)

    def record(self, states: np.ndarray, first: int) -> None:
        """Take states ``(count, steps, states)``, from step ``first`` on."""
        self._margins[:, first : first + states.shape[1]] = self._regions.robustness(states[:, :, None])

    def write(self, t: int, rows: np.ndarray) -> None:
        """Write the progress at step ``t``. Each of ``rows``, which are contiguous float32, ends with a vector."""
        track(rows.reshape(len(self._margins), -1), self._margins, t, self._values, self._facts)

    @staticmethod
    def fits_map(observations: np.ndarray, world: World) -> bool:
        """Whether the leaves' margins in a batch of program observations are those of this world's regions."""
        states = world.observation.states_from(observations)
        finite = np.isfinite(states).all(axis=1)
        vectors = observations[:, -layout.SIZE :]
        nodes = vectors[:, : layout.LEAVES_FROM].reshape(len(vectors), layout.MOST_NODES, layout.NODE_COLUMNS)
        episodes, rows = np.nonzero((abs(nodes[..., layout.OPERATOR]) == layout.INSIDE) & finite[:, None])
        if not len(episodes):
            return True
        leaves, positions = nodes[episodes, rows], np.arange(len(episodes)) - episodes.searchsorted(episodes)
        regions = leaves[:, layout.REGION].astype(int)
        if regions.max() >= len(world.regions):
            return False
        shown = vectors[episodes, layout.LEAVES_FROM + positions * layout.LEAF_COLUMNS + layout.MARGIN]
        own = world.floor.region_engine.robustness(np.where(finite[:, None], states, 0)[:, None])[episodes, regions]
        rounding = _FLOAT32_ERROR * (abs(states[:, world.position]).sum(axis=1)[episodes] + abs(own))
        return bool(
            (
                abs(shown - leaves[:, layout.OPERATOR] * own) <= _MAP_TOLERANCE * world.floor.region_width + rounding
            ).all()
        )
