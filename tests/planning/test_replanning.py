from dataclasses import replace

import numpy as np
import pytest

import stl_gym
from benchmarks.missions import cases, judge
from stl_gym import Replanner, StlGymError

NOISE = {"x": 0.03, "y": 0.03, "theta": 0.03}


def warehouse(family, kind="unicycle"):
    return next(each for each in cases.warehouse(kind) if each.family == family)


def drive(mission, noise=0.03, pushes=None):
    """The controller, its controls, and what the independent judge finds wrong. ``pushes`` are places by step."""
    scene, generator = mission.scene, np.random.default_rng(0)
    names, controller = judge.VEHICLES[scene["dynamics"]][0], Replanner(mission.formula, mission.world)
    states, controls = [np.array(judge.start_state(scene), float)], []
    for step in range(scene["horizon"]):
        states[-1][:2] = (pushes or {}).get(step, states[-1][:2])
        controls.append(controller.step(states[-1]))
        errors = [generator.normal(0, noise) * (name in ("x", "y", "theta", "yaw")) for name in names]
        states.append(np.add(judge.advance(scene, tuple(states[-1]), tuple(controls[-1])), errors))
    driven = judge.Drive(scene, controls)
    driven.points = np.array(states)[:, :2]
    driven.signals.update(zip(names, np.transpose(states), strict=True))
    faults = [*driven.faults(), *(duty.text for duty in mission.duties if not duty.is_done(driven))]
    return controller, np.array(controls), faults


@pytest.mark.parametrize("kind", judge.VEHICLES)
@pytest.mark.parametrize("family", ["slow zone", "trolley"])
def test_it_does_the_mission_in_noise_and_then_rests(family, kind):
    controller, controls, faults = drive(warehouse(family, kind))
    assert not faults and controller.on_course
    assert (controls[130:] == 0).all(axis=1).mean() > 0.8


@pytest.mark.parametrize("kind", judge.VEHICLES)
def test_after_a_push_it_plans_only_what_is_left(kind):
    mission = warehouse("pick4", kind)
    mission = replace(mission, duties=[cases.duties.in_order(["pick1", "pick2"])])
    controller, _, faults = drive(mission, pushes={45: (8.5, 18.5)})
    assert set(faults) <= {"hits an obstacle at step 44"}  # the push itself may
    assert controller.on_course and controller.repairs <= 5
    assert not judge.hits(controller.prediction[45:, :2], judge.fixed_obstacles(mission.scene)[0][0], 0.3).any()
    assert controller.prediction[45:, 0].min() > 5  # it does not go back to pick1


def test_a_new_plan_meets_the_trolley_where_it_is_by_then():
    _, _, faults = drive(warehouse("trolley"), pushes=dict.fromkeys(range(1, 9), (3, 3)))
    assert not faults


def test_it_steers_out_of_the_safety_radius():
    controller, _, faults = drive(warehouse("pick4"), 0, {0: (9.65, 3), 5: (9.65, 5)})
    assert faults == ["hits an obstacle at step 0"] and controller.on_course
    assert controller.prediction[7:, 0].max() > 26


def test_a_missed_deadline_is_reported_and_costs_few_searches():
    mission = replace(warehouse("pick2"), duties=[cases.duties.visit("pick2", (0, 40))])
    controller, _, faults = drive(mission, 0, dict.fromkeys(range(30), (1.75, 1.75)))
    assert faults == [mission.formula] and not controller.on_course and controller.repairs < 20


def test_bad_input_and_the_horizon():
    controller = Replanner("F r2", "paper")
    with pytest.raises(StlGymError, match="before the first step"):
        _ = controller.prediction
    for state in ([1, 2], [1, np.nan, 0], [[1, 1, 0]], "here"):
        with pytest.raises(StlGymError, match="state"):
            controller.step(state)
    state = np.array([1.0, 1, 0])
    for _ in range(20):
        state = controller.world.simulate(state, [controller.act(state)])[1]
    assert controller.on_course
    with pytest.raises(StlGymError, match="horizon is 20 steps"):
        controller.step(state)
    controller.reset()
    assert controller.step([1, 1, 0]).shape == (2,)
    with pytest.raises(StlGymError, match="inside the obstacle 'shelf1'"):
        Replanner("F pick4", "warehouse").step([15, 4.5, 0])


def test_the_agent_beats_a_blind_plan_among_walls():
    world = replace(stl_gym.World.load("warehouse"), noise=NOISE)
    formulas = ["F pick4", "F pick3 & G (zone -> v <= 0.5)"]
    blind, fed_back = (stl_gym.evaluate(name, formulas, world, starts=2) for name in ("planner", "replanner"))
    assert blind.share_satisfied <= 0.25 and fed_back.share_satisfied == 1


def test_the_agent_takes_formulas_that_name_controls_in_a_short_world():
    assert stl_gym.evaluate("replanner", ["F r2 & G v <= 1"], "hard", starts=4).share_satisfied == 1
