"""Vehicles, shapes and users' own dynamics."""

import json
import math
import operator
import pickle
import random
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from stl_gym import StlGymError, Suite, World
from stl_gym.world.dynamics import VEHICLES, Dynamics, built_in
from stl_gym.world.shapes import Box, Disc, Polygon


def boat(x, y, speed, lag, flag, push, turn):
    """It uses every function, copies a state and sets one to a constant."""
    drag = np.float64(0.1) * speed * abs(speed) / np.sqrt(1 + y**2)
    limited = np.minimum(np.maximum(speed + push - drag, -0.8), 0.9)
    return x + speed * np.cos(turn) + flag, y + np.tan(turn / 2) - np.sin(lag), limited, x, 2


EQUATIONS = {
    "unicycle": lambda x, y, theta, v, omega: (x + v * np.sin(theta), y + v * np.cos(theta), theta + omega),
    "differential_drive": lambda x, y, yaw, v, omega: (x + v * np.cos(yaw), y + v * np.sin(yaw), yaw + omega),
    "single_integrator": lambda x, y, vx, vy: (x + vx, y + vy),
    "double_integrator": lambda x, y, vx, vy, ax, ay: (x + vx, y + vy, vx + ax, vy + ay),
    "bicycle": lambda x, y, theta, v, a, steer: (
        x + v * np.sin(theta),
        y + v * np.cos(theta),
        theta + v * np.tan(steer),
        v + a,
    ),
    "boat": boat,
}
DYNAMICS = {
    **{name: built_in(name) for name in VEHICLES},
    "boat": Dynamics.trace(boat, ["x", "y", "speed", "lag", "flag"], ["push", "turn"]),
}
GUSTS = np.random.default_rng(0)
every_vehicle = pytest.mark.parametrize("name", DYNAMICS)


def drive(name, batch):
    dynamics, generator = DYNAMICS[name], np.random.default_rng(0)
    controls = dict(zip(dynamics.controls, [(-0.2, 0.7), (-1, 1)], strict=True))
    world = World(dynamics, 5, controls, dict.fromkeys(dynamics.states, (-1, 1)))
    return world, world.sample_starts(generator, *batch), generator.uniform(-1, 1, (*batch, 5, 2))


@every_vehicle
@pytest.mark.parametrize("batch", [(), (0,), (2, 67)])
def test_simulation_follows_the_equations(name, batch):
    world, starts, actions = drive(name, batch)
    expected = [starts]
    for controls in np.moveaxis(world.to_controls(actions), -2, 0):
        updates = EQUATIONS[name](*np.moveaxis(expected[-1], -1, 0), *np.moveaxis(controls, -1, 0))
        expected.append(np.stack(np.broadcast_arrays(*updates), axis=-1))
    assert_allclose(world.simulate(starts, actions), np.stack(expected, axis=-2), atol=1e-12)


@every_vehicle
def test_pull_back_against_finite_differences(name):
    world, starts, actions = drive(name, (70,))
    states = world.simulate(starts, actions)
    by_states = np.random.default_rng(1).normal(size=states.shape)
    nudges = 1e-6 * np.eye(10).reshape(10, 1, 5, 2)
    rise = world.simulate(starts, actions + nudges) - world.simulate(starts, actions - nudges)
    expected = (rise * by_states).sum(axis=(2, 3)).T.reshape(actions.shape) / 2e-6
    assert_allclose(world.vehicle.pull_back(states, actions, by_states), expected, atol=1e-6)


@every_vehicle
def test_worlds_survive_json_and_pickle(name):
    world, starts, actions = drive(name, (3,))
    states = world.simulate(starts, actions)
    stored = World.from_data(json.loads(json.dumps(world.to_data())), "stored")
    for copy in (stored, pickle.loads(pickle.dumps(world))):
        assert copy == world
        assert_array_equal(copy.simulate(starts, actions), states)


def test_arrays_that_do_not_fit_are_refused():
    world, starts, actions = drive("unicycle", (4,))
    states = world.simulate(starts, actions)
    for call, reason in [
        (lambda: world.simulate(starts[:3], actions), "starts have shape"),
        (lambda: world.simulate([0, np.nan, 0], actions), "3 finite numbers"),
        (lambda: world.simulate(starts, actions[..., :1]), "Actions must have shape"),
        (lambda: world.vehicle.pull_back(states, actions, states[:, 1:]), "must have shape"),
        (lambda: world.vehicle.pull_back(states, actions[:2], states), "must have shape"),
    ]:
        with pytest.raises(StlGymError, match=reason):
            call()


def test_starts_fill_their_ranges():
    starts = World.load("paper").sample_starts(np.random.default_rng(0), 2000)
    assert_allclose([starts.min(axis=0), starts.max(axis=0)], [[0, 0, 0], [0.7, 0.7, 0]], atol=0.005)


def test_actions_map_linearly_onto_controls():
    controls = World.load("paper").to_controls([[-1, 1], [0, 0.5], [3, -3]])
    assert controls.tolist() == [[0, 1], [0.75, 0.5], [1.5, -1]]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (lambda x, y, u: (x + math.sin(u), y), "NumPy's functions"),
        (lambda x, y, u: (x if x > 0 else u, y), "no comparisons"),
        (lambda x, y, u: (x + 1 if u == 0 else x + u, y), "no comparisons"),
        (lambda x, y, u: (x + (x != y) * u, y), "no comparisons"),
        (lambda x, y, u: (np.where(np.sin(u) == 0, x, y), y), "no comparisons"),
        (lambda x, y, u: (x if 2 * u in (0, 1) else u, y), "no comparisons"),
        (lambda x, y, u: (x + {0: 1}.get(u, 2), y), "no comparisons"),
        (lambda y, x, u: (y + u, x), "order of the function's parameters"),
        (lambda x, y, dt=0.1, u=0: (x + dt * u, y), "order of the function's parameters"),
        (lambda x, y, u: (x + u + np.random.default_rng().normal(), y), "`noise`"),
        (lambda x, y, u: (x + u * (random.random() > 1e-9), y), "`noise`"),
        (lambda x, y, u: (x + u * (np.random.rand() > 1e-9), y), "`noise`"),
        (lambda x, y, u: (x + u * (GUSTS.random() > 1e-9), y), "`noise`"),
        (lambda x, y, u: (x if u else y, y), "no truth value"),
        (lambda x, y: (x, y), "one argument for each"),
        (lambda x, y, u: x + u, "return the next states"),
        (lambda x, y, u: (x + u,), "1 values for 2 states"),
        (lambda x, y, u: (np.floor(u), y), "Unknown function 'floor'"),
    ],
)
def test_dynamics_that_cannot_be_traced(step, reason):
    with pytest.raises(StlGymError, match=reason):
        Dynamics.trace(step, ["x", "y"], ["u"])


def test_controls_in_another_order_than_the_parameters_are_refused():
    with pytest.raises(StlGymError, match="'thrust' would get another's value"):
        Dynamics.trace(lambda x, y, thrust, rudder: (x + thrust, y + rudder), ["x", "y"], ["rudder", "thrust"])


@pytest.mark.parametrize(
    "step",
    [
        lambda east, north, push: (east + 2 * push, north),
        lambda x, y, *controls, gain=2: (x + gain * controls[0], y),
        lambda *signals: np.array([[1.0, 0, 2], [0, 1, 0]]) @ np.array(signals),
    ],
)
def test_parameters_with_other_names_go_by_position(step):
    world = World(Dynamics.trace(step, ["x", "y"], ["u"]), 1, {"u": (-1, 1)})
    assert world.simulate([1, 2], [[0.5]])[1].tolist() == [2, 2]


@pytest.mark.parametrize("copied", [lambda world: world, deepcopy, lambda world: pickle.loads(pickle.dumps(world))])
def test_a_world_cannot_be_changed_in_place(copied):
    original = replace(World.load("hard"), predicates={"east": "x > 5"})
    assert original.floor.bounds.shape == (20, 2, 2)  # cached before the copy
    world = copied(original)
    for mapping in (world.controls, world.start, world.regions, world.predicates, world.noise, world.conditions):
        key = next(iter(mapping))
        for method, *arguments in [
            ("__setitem__", key, 0), ("__delitem__", key), ("__ior__", {key: 0}), ("update", {key: 0}),
            ("setdefault", "new"), ("pop", key), ("popitem",), ("clear",),
        ]:  # fmt: skip
            with pytest.raises(StlGymError, match="replace"):
                operator.methodcaller(method, *arguments)(mapping)
    for array in (world.floor.bounds, world.vehicle.rest_action):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    world.position.clear()
    assert world == original and world.position == [0, 1]
    assert "rock" in replace(world, regions=world.regions | {"rock": Disc(5, 5, 1)}).conditions


@pytest.mark.parametrize(("origin", "size"), [(1e7, 1), (-1e9, 100), (0, 1e8), (0, 1e-10)])
def test_convexity_is_judged_alike_at_any_place_and_size(origin, size):
    for a, b, c in origin + size * np.random.default_rng(0).random((50, 3, 2)):
        assert Polygon((a, b, c)).is_convex and Polygon((a, (a + b) / 2, b, c)).is_convex
        assert not Polygon((a, (a + b + c) / 3, b, c)).is_convex
        with pytest.raises(StlGymError, match="no area"):
            Polygon((a, (a + b) / 2, b))


@pytest.mark.parametrize(
    ("shape", "margins"),
    [
        (Box(0, 4, 0, 3), [1, -1]),
        (Disc(1, 1, 2), [2, -2]),
        (Polygon(((0, 0), (4, 0), (0, 3))), [1, -1.4]),
        (Polygon(((0, 0), (0, 3), (4, 0), (0, 0))), [1, -1.4]),
    ],
)
def test_the_margins_of_shapes(shape, margins):
    world = World("single_integrator", 1, {"vx": (0, 1), "vy": (0, 1)}, regions={"zone": shape})
    suite = Suite(["zone"], world)
    assert_allclose(suite.robustness([[[1, 1]], [[5, 1]]], 0), margins, atol=1e-12)
    assert_allclose(suite.robustness(shape.outline()[:, None], 0), 0, atol=1e-12)
