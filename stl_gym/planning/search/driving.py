"""From an itinerary to actions: track it with the vehicle's dynamics, and push the path out to the margins."""

import math

import numpy as np

from stl_gym.planning.problems import Problems
from stl_gym.planning.search.itinerary import Itinerary
from stl_gym.planning.search.margins import Margins
from stl_gym.planning.search.pace import Envelope
from stl_gym.planning.tracking import Tracker

_EFFORT = 0.02  # the cost of a full action, where a miss of one step's length costs 1
_STIFFNESSES = (3, 6, 10, 20, 30, 50, 100, 100, 200, 300)  # of the hinges, round by round


def drive(
    problem: Problems, itinerary: Itinerary, margins: Margins, envelope: Envelope, levels: np.ndarray, enough: float
) -> tuple[np.ndarray, float]:
    """The best actions found, ``(horizon, controls)``, and their exact robustness.

    Args:
        problem: with one row.
        itinerary: to follow.
        margins: of its conditions.
        envelope: of the vehicle.
        levels: the margin to aim for on each condition, and last on the walls.
        enough: the robustness at which to stop.
    """
    world, places = problem.suite.world, itinerary.places
    moves = np.flatnonzero(np.diff(places, axis=0).any(axis=1))
    rests = envelope.acceleration == math.inf and not envelope.speeds.min() and not margins.mixed
    samples = min(moves.max(initial=0) + 2, len(places)) if rests else len(places)
    tracker, stride = Tracker(world, problem.starts[0], samples), min(envelope.top_speed, 6 * envelope.acceleration)
    tracker.targets[:, world.position], tracker.weights[:, tracker.size :] = places[:samples], _EFFORT
    tracker.weights[:, world.position] = 1 / stride**2
    if (heading := world.vehicle.heading) is not None and len(moves):
        bearings = np.arctan2(*np.diff(places, axis=0)[moves].T)
        bearings = np.where(np.isnan(turning := itinerary.bearings[moves + 1]), bearings, turning)
        wanted = world.vehicle.bearing(bearings[moves.searchsorted(np.arange(samples)).clip(max=len(moves) - 1)])
        tracker.targets[:, heading] = np.unwrap([problem.starts[0, heading], *wanted])[1:]
        tracker.weights[:, heading] = 1
    tracker.follow_in_windows(tracker.limit_hinges(30))
    tracker.weights[:, [heading] if heading is not None else []] = 0
    best, actions = (np.empty(0), -math.inf), np.tile(world.vehicle.rest_action, (world.horizon, 1))
    for stiffness in _STIFFNESSES:
        hinges = _hinges(tracker, itinerary.needs[:samples], margins, levels) * (stiffness / stride)
        tracker.improve(np.concatenate([hinges, tracker.limit_hinges(30 * stiffness)], axis=1), 12)
        actions[: samples - 1] = tracker.actions
        score = float(problem.robustness(actions[None])[0])
        best = (actions.copy(), score) if score > best[1] else best
        if score >= enough:
            break
        if stiffness >= 20 and score > 0.8 * enough:  # a stiff hinge still gives a little
            levels = levels + enough - score
    return best


def _hinges(tracker: Tracker, needs: np.ndarray, margins: Margins, levels: np.ndarray) -> np.ndarray:
    """The nearest wall, the limits, and the condition with least to spare, made linear at each sample and step."""
    world, path, size = margins.world, tracker.path, tracker.size
    places, seconds = path[:, world.position], world.dt * np.arange(len(path))
    ends = np.column_stack([np.arange(-1, len(path) - 1).clip(0), np.arange(len(path))])
    hinges = []

    def add(shortfall: np.ndarray, gradient: np.ndarray, is_step: bool = False) -> None:
        """A step's two ends both move."""
        shortfall, gradient = np.nan_to_num(shortfall, neginf=-1e9, posinf=0), np.nan_to_num(gradient)
        hinges.append(np.column_stack([gradient, shortfall + (gradient * path).sum(axis=1)]))
        if is_step:
            add(np.append(shortfall[1:], -1e9), np.roll(gradient, -1, axis=0))

    def by_position(directions: np.ndarray) -> np.ndarray:
        return directions @ np.eye(path.shape[1])[world.position]

    if world.floor.obstacles:
        contacts = world.floor.obstacles.along(places, seconds)
        add(levels[-1] + world.radius - contacts.distances, by_position(contacts.normals), True)
    for axis, (low, high) in enumerate(world.state_limits[world.position]):
        if high < np.inf:
            inward = np.where(places[:, axis] < (low + high) / 2, 1, -1)
            shortfall = levels[-1] - np.minimum(places[:, axis] - low, high - places[:, axis])
            add(shortfall, by_position(inward[:, None] * np.eye(2)[axis]))
    inputs = np.column_stack([path[:, :size], world.to_controls(path[:, size:])])
    scales = np.append(np.ones(size), np.ptp(list(world.controls.values()), axis=1) / 2)
    is_held = np.isin(np.arange(needs.shape[1]), list(margins.held))
    for rows, wanted in (
        (ends[:, 1:], needs & ~is_held),
        (ends[:, 1:], needs & is_held),
        (ends, needs[ends].all(axis=1) & is_held),
    ):
        if wanted.any():
            found = margins.exact(inputs[rows], seconds[rows])[0]
            shortfalls = np.where(wanted[:, : found.shape[1]], levels[: found.shape[1]] - found, -np.inf)
            gradient = margins.exact(inputs[rows], seconds[rows], shortfalls.argmax(axis=1))[1]
            add(shortfalls.max(axis=1), gradient * scales, rows.shape[1] > 1)
    return np.stack(hinges, axis=1) if hinges else np.empty((len(path), 0, path.shape[1] + 1))
