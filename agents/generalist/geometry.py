"""Where each token's region lies, as seen from the vehicle."""

import numpy as np

from stl_gym.embeddings.program.tokens import Tokens
from stl_gym.world.world import World

BEARING = 4  # the first columns of a token's geometry, which say which way its region is
TOKEN_GEOMETRY, PAIR_GEOMETRY = 20, 6


class Geometry:
    """A region is known by the box around it alone, so what is learned of one region serves for all."""

    def __init__(self, world: World) -> None:
        (left, right, bottom, top), angles = world.extent, world.dynamics.angles
        self._unit, self._pace = max(right - left, top - bottom) / 6, 20 / world.horizon
        names = world.observation.sources
        self._position = [names.index(name) for name in "xy"]
        self._heading = [names.index("theta"), names.index("theta") + 1] if "theta" in angles else None
        if world.dynamics.vehicle == "differential_drive":  # a bearing's sine is the yaw's cosine
            self._heading = [names.index("yaw") + 1, names.index("yaw")]
        scales = [0 if name in ("x", "y") else 1 if name in angles else 1 / self._unit for name in names]
        self._scales = np.insert(np.array(scales, np.float32), world.observation.clock, 1)
        bounds = (world.floor.bounds / self._unit).astype(np.float32)
        self._centres, self._halves = bounds.mean(axis=1), np.ptp(bounds, axis=1) / 2

    def of_vehicle(self, observed: np.ndarray) -> np.ndarray:
        """Observations' columns before the vector, ``(..., observed)``, scaled, and with the position set to 0."""
        return observed * self._scales

    def on_map(self, observed: np.ndarray) -> np.ndarray:
        """The same, with the position measured from the middle of the regions."""
        scaled = self.of_vehicle(observed)
        scaled[..., self._position] = (observed[..., self._position] / self._unit - self._centres.mean(axis=0)) / 2
        return scaled

    def of_tokens(self, observed: np.ndarray, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """How each token's region lies to the vehicle, and how each pair's regions lie to each other.

        ``observed`` is ``(episodes, observed)``. Returns ``(tokens, TOKEN_GEOMETRY)`` and ``(pairs, PAIR_GEOMETRY)``.
        """
        own, centres, halves = observed[tokens.episodes], self._centres[tokens.regions], self._halves[tokens.regions]
        offsets = centres - own[:, self._position] / self._unit
        gaps = offsets - offsets.clip(-halves, halves)  # to the box's nearest point
        ahead, nearest = self._turned(offsets, own), self._turned(gaps, own)
        distance, gap = _length(offsets), _length(gaps)
        direction, time_left = ahead / (distance + 0.5), (tokens.deadlines * self._pace).astype(np.float32)
        columns = [ahead / 2, 1.5 * direction, np.tanh(2 * ahead), np.arctan2(ahead[:, :1], ahead[:, 1:]) / 2]
        columns += [nearest / (gap + 0.5), np.tanh(offsets), distance / 2, gap / 2, np.exp(-2 * gap), 2 * halves]
        columns += [2 * (gap / time_left).clip(max=2), 2 - 2 * np.tanh((time_left - gap) / 3)]

        first, second = tokens.pairs
        apart = abs(centres[first] - centres[second])
        clear, towards, other = apart - halves[first] - halves[second], direction[first], ahead[second]
        between = [_length(apart) / 2, _length(clear.clip(0)) / 2, clear.max(axis=1) < -1e-3, apart.max(axis=1) / 2]
        between += [(towards * other).sum(axis=1) / 2, np.tanh(np.diff(towards[:, ::-1] * other, axis=1))]
        return np.concatenate(columns, axis=1), np.column_stack(between)

    def _turned(self, ways: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """To the right and ahead, if the vehicle has a heading."""
        if self._heading is None:
            return ways
        sine, cosine = observed[:, self._heading].T
        return np.column_stack([cosine * ways[:, 0] - sine * ways[:, 1], sine * ways[:, 0] + cosine * ways[:, 1]])


def _length(ways: np.ndarray) -> np.ndarray:
    return np.hypot(ways[:, :1], ways[:, 1:])
