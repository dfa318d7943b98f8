import subprocess
import sys
from functools import partial

import casadi
import numpy as np
import pytest
import torch
from random_formulas import BOXES, SIGNALS, RandomFormulas

import stl_gym
from stl_gym import Box, Engine, StlGymError, Suite
from stl_gym.planning import ipopt
from stl_gym.planning.backends import CompiledBackend, TensorBackend
from stl_gym.planning.gradient import GradientSolver
from stl_gym.planning.problems import Problems


def test_the_whole_suite_is_planned_close_to_its_best():
    plans = stl_gym.plan("paper369")
    assert plans.mean_robustness >= 0.495
    assert plans.satisfied.all()


@pytest.mark.parametrize("solver", ["gradient", "ipopt"])
def test_a_plan_obeys_the_dynamics_and_the_bounds(solver):
    plan = stl_gym.plan("F[0,20] r4_4 & (!r4_4 U[0,20] r2_3)", solver=solver, start=[0.1, 0.6, 0])
    (x, y, theta), (v, omega) = plan.states.T, plan.controls.T
    assert plan.states[0].tolist() == [0.1, 0.6, 0]
    assert v.min() >= 0 and v.max() <= 1.5 and np.abs(omega).max() <= 1
    np.testing.assert_allclose(
        np.diff([x, y, theta]), [v * np.sin(theta[:-1]), v * np.cos(theta[:-1]), omega], atol=1e-12
    )
    assert plan.robustness == Suite([plan.formula]).robustness(plan.states)[0] > 0.48


@pytest.mark.parametrize("solver", ["gradient", "ipopt"])
def test_both_solvers_take_another_world(solver, yard_suite):
    assert stl_gym.plan(yard_suite, solver=solver).satisfied.all()


def test_the_seed_fixes_the_plans(small_suite):
    first, again, other = (stl_gym.plan(small_suite, seed=seed, iterations=20).states for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("solver", ["gradient", "ipopt"])
def test_a_smooth_score_above_zero_is_not_taken_for_success(solver):
    formula = "F[0,20] (x > 5 & x < 4.9)"
    plan = stl_gym.plan(formula, solver=solver, beta_start=1, beta_end=1, retries=0)
    assert Suite([formula]).robustness(plan.states, beta=1.0)[0] > 0
    assert plan.robustness < 0 and not plan.satisfied


def test_ipopt_at_its_iteration_limit_reports_it_and_is_rescored(small_suite):
    plans = stl_gym.plan(small_suite, solver="ipopt", iterations=1, retries=0)
    assert plans.status_counts == {"Maximum_Iterations_Exceeded": 3}
    np.testing.assert_array_equal(plans.robustness[:, 0], small_suite.robustness(plans.states[:, 0], np.arange(3)))


def test_one_failure_of_ipopt_does_not_lose_the_batch():
    plans = stl_gym.plan(["F[0,20] r2", "F[0,20] (x * 1e300 * x > 1)", "F[0,20] r3"], solver="ipopt", retries=0)
    assert plans.statuses[1, 0] != "Solve_Succeeded"
    assert plans.satisfied[[0, 2]].all() and np.isfinite(plans.states).all()


def casadi_scores(engine, trace, beta):
    graph, roots = engine.lower(len(trace))
    symbols = casadi.SX.sym("trace", *trace.shape)
    states = [[symbols[t, column] for column in range(trace.shape[1])] for t in range(len(trace))]
    scores = casadi.vertcat(*(ipopt.smooth_robustness(graph, root, states, beta) for root in roots))
    results = casadi.Function("f", [symbols], [scores, casadi.jacobian(scores, symbols)])(trace)
    return np.array(results[0]).ravel(), np.array(results[1])


def test_casadi_computes_the_engines_smooth_robustness():
    source, regions = RandomFormulas(3), {name: Box(*numbers).inside() for name, numbers in BOXES.items()}
    engine = Engine([source.formula() for _ in range(80)], SIGNALS, regions)
    trace = np.random.default_rng(0).normal(size=(int(engine.samples_needed.max()), 3))
    scores, jacobian = casadi_scores(engine, trace, 2.0)
    np.testing.assert_allclose(scores, engine.robustness(trace, beta=2.0), atol=1e-5)
    assert np.isfinite(jacobian).all()


def test_casadi_neither_overflows_nor_fails_at_a_discs_centre():
    engine = Engine(["F G[0,1] (x > -50)", "G disc"], ["x", "y"], {"disc": stl_gym.Disc(0, 0, 50).inside()})
    scores, jacobian = casadi_scores(engine, np.zeros((4, 2)), 1000.0)
    np.testing.assert_allclose(scores, 50, atol=0.01)
    assert np.isfinite(jacobian).all()


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")),
    ],
)
def test_the_tensor_planner_finds_the_compiled_planners_plans(device, small_suite):
    problems = Problems(small_suite, np.arange(3), np.full((3, 3), 0.2))
    compiled, tensor = (
        GradientSolver().ascend(problems, 2, 10, np.random.default_rng(0), slope)[0]
        for slope in (CompiledBackend, partial(TensorBackend, device=device))
    )
    np.testing.assert_allclose(tensor, compiled, atol=1e-5)


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("F[0,30] r1", {}, "30 steps ahead, but the world's horizon is 20"),
        ("true", {}, "infinite robustness"),
        ("F r1", {"solver": "ipop"}, "Did you mean 'ipopt'"),
        ("F r1", {"iteration": 5}, "Did you mean 'iterations'"),
        ("F r1", {"start": [1, 2]}, "3 finite numbers"),
        ("F r1", {"seed": -1}, "seed"),
        ("F r1", {"guesses": 10**9}, "GiB"),
        ("paper369", {"starts": 10**7}, "GiB"),
    ],
)
def test_bad_input_is_refused(task, options, message):
    with pytest.raises(StlGymError, match=message):
        stl_gym.plan(task, **options)


def test_without_casadi_the_message_gives_the_install_command():
    code = "import sys; sys.modules['casadi'] = None; import stl_gym; stl_gym.plan('F r1', solver='ipopt')"
    assert (
        'pip install ".[ipopt]"' in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize("size", [0.01, 100])
def test_planning_and_training_work_at_any_scale(size):
    regions = {
        "goal": Box(8 * size, 10 * size, 8 * size, 10 * size),
        "rock": stl_gym.Disc(5 * size, 4.5 * size, 2 * size),
    }
    world = stl_gym.World("single_integrator", 20, dict.fromkeys(["vx", "vy"], (-size, size)), regions=regions)
    specs = ["F goal & G !rock"]
    assert stl_gym.plan(specs, world).mean_robustness > 0.95 * size
    assert stl_gym.train(specs, world, encoding="none", updates=150, starts=8).evaluation.mean_robustness > 0.9 * size


def test_an_atom_that_the_search_finds_undefined_is_explained():
    with pytest.raises(StlGymError, match=r"sqrt\(x\).*one of the planner's own"):
        stl_gym.plan("F r3 & G (sqrt(x) < 5)")
