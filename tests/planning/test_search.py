"""The global search. The benchmark's judge, which shares no code with the planner, has the last word on its plans."""

from dataclasses import replace

import numpy as np
import pytest

import stl_gym
from benchmarks.missions import cases, generator
from benchmarks.missions.judge import VEHICLES
from stl_gym import Box, Disc, Engine, StlGymError, World
from stl_gym.planning.costs import Aim
from stl_gym.planning.search.obligations import Task

WAREHOUSE = World.load("warehouse")


def cost(kind, plan):
    return Aim(kind).cost(plan.world, plan.states, plan.actions)


def with_obstacles(**shapes):
    return replace(WAREHOUSE, obstacles={**WAREHOUSE.obstacles, **shapes})


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_every_vehicle_does_every_warehouse_task(vehicle):
    for mission in cases.warehouse(vehicle):
        plan = stl_gym.plan(mission.formula, mission.world)
        assert plan.satisfied and mission.judge(plan.controls) == []


@pytest.mark.parametrize("vehicle", ["single_integrator", "unicycle"])
def test_keys_are_fetched_before_their_doors(vehicle):
    mission = cases.doors(vehicle)
    assert mission.judge(stl_gym.plan(mission.formula, mission.world).controls) == []


@pytest.mark.parametrize("number", range(len(generator.FAMILIES)))
def test_each_family_of_missions_is_solved(number):
    mission = generator.mission(number, seed=1)
    assert mission.judge(stl_gym.plan(mission.formula, mission.world).controls) == []


def test_a_default_plan_is_robust_and_direct_and_then_rests():
    plan = stl_gym.plan("F pick2", WAREHOUSE)
    assert plan.robustness > 0.9 * 0.7  # the doorway allows 1 - 0.3
    assert cost("length", plan) < 17 and not plan.controls[30:].any()


def test_each_cost_is_least_when_it_is_minimised():
    plans = {
        kind: stl_gym.plan("F pick4", WAREHOUSE, minimize=kind, margin=0.1) for kind in ("time", "length", "effort")
    }
    assert all(0.1 <= plan.robustness < 0.15 for plan in plans.values())
    for kind, plan in plans.items():
        assert cost(kind, plan) <= 1.01 * min(cost(kind, other) for other in plans.values())
        assert cost(kind, plan) < 0.95 * cost(kind, stl_gym.plan("F pick4", WAREHOUSE))


def test_a_margin_out_of_reach_gives_the_most_robust_plan():
    assert 0.6 < stl_gym.plan("F pick2", WAREHOUSE, margin=0.9).robustness <= 0.7


def test_a_guess_decides_which_way_round():
    controls = {"vx": (-1, 1), "vy": (-1, 1)}
    world = World("single_integrator", 12, controls, {}, {"goal": Disc(6, 0, 1)}, obstacles={"rock": Disc(3, 0, 1)})
    for side in (-1, 1):
        plan = stl_gym.plan("F goal", world, guess=[[1, 0.5 * side]] * 3 + [[0.8, -0.5 * side]] * 3)
        assert plan.robustness > 0.8 and side * plan.states[3, 1] > 1
    with pytest.raises(StlGymError, match="with the columns vx, vy"):
        stl_gym.plan("F goal", world, guess=np.zeros((13, 2)))
    assert stl_gym.plan("F goal & G (vx < 0.9)", world, solver="ipopt").satisfied


@pytest.mark.parametrize(
    ("formula", "world", "reason"),
    [
        ("F[0,10] pick4", WAREHOUSE, "pick4 is at least 24.3 away, and by step 10 the vehicle can go only 7.5"),
        ("F[0,40] pick4", WAREHOUSE, "away along the floor, and by step 40 the vehicle can go only 30"),
        ("F pick1 & G !charger", WAREHOUSE, "the vehicle starts in charger"),
        ("F pick1 & F pick2", with_obstacles(crate=Box(9.5, 10.5, 8.5, 9.5)), "pick2 is sealed off"),
    ],
)
def test_an_impossible_task_says_why(formula, world, reason):
    assert reason in stl_gym.plan(formula, world).failure.impossible


def test_what_is_not_proved_impossible_is_only_not_found():
    failure = stl_gym.plan("F (pick1 & pick2)", replace(WAREHOUSE, horizon=50), iterations=5).failure
    assert failure.collision is None
    assert failure.impossible is None and "not found" in failure.describe()


@pytest.mark.parametrize(
    "formula",
    [
        "F pick2 & G (pick2 -> once pick1)",
        "F (pick2 & once pick1)",
        "F pick2 & (!pick2 W pick1)",
        "F[30s,40s] G[0,5s] picks & F G charger",
        "F (x > 22 & y < 4) & G !(x > 21 & y > 17)",
        "F (pick2 & theta > 2)",
        "F G[0,3] cart",
        "G[60,150] cart",
        "F (pick2 & !cart)",
        "F rise(pick2) & F (pick1 & once[0,60] pick2)",
        "F pick2 & G[0,40] !gate",
    ],
)
def test_the_search_serves_other_formulas(formula):
    more = {"cart": Disc(15, 2, 1, path=[(0, 0, 0), (100, -3, 0)]), "gate": Box(9, 11, 7, 11)}
    assert stl_gym.plan(formula, replace(WAREHOUSE, regions={**WAREHOUSE.regions, **more}), iterations=1).satisfied


@pytest.mark.parametrize(
    "text",
    [
        "F (a > 0 & F[1,3] b > 0)",
        "G (a > 0 -> F[0,2] b > 0)",
        "G F[0,3] a > 0 & F G[0,2] b > 0",
        "(a > 0 U[1,4] b > 0) | G[2,5] a > 0",
        "!(a > 0 Ux b > 0) & (b > 0 W X a > 0)",
        "G (a > 0 -> G[1,2] b > 0) <-> F[6,6] a > 0",
    ],
)
def test_progression_agrees_with_the_engine(text):
    random, task = np.random.default_rng(0), Task(stl_gym.parse(text), 11, duties=True)
    traces = np.where(random.random((300, 12, 2)) < random.random((300, 1, 2)), 1.0, -1.0)
    conditions = Engine(task.conditions, "ab")
    for trace, expected in zip(traces, Engine([text], "ab").judge(traces, 0).satisfied, strict=True):
        truths = (conditions.judge(trace[:, None]).satisfied @ (1 << np.arange(len(task.conditions)))).tolist()
        clauses, changes = task.begin(truths[0]), [t for t in range(2, 12) if truths[t] != truths[t - 1]]
        for first, stop in zip([1, *changes], [*changes, 12], strict=True):
            clauses = task.advance(clauses, first, stop - 1, truths[first])
        assert (frozenset() in clauses) == expected
