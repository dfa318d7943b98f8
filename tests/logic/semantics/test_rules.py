"""The whole path counts, and a triggered duty must be done."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from random_formulas import RandomFormulas
from random_paths import SIGNALS, RandomPaths

import stl_gym
from stl_gym import Box, Disc, Engine, Monitor, Polygon, StlGymError, Suite, World, check, parse
from stl_gym.logic.backends.tensor_engine import tensor_program
from stl_gym.logic.backends.timelines import Timelines
from stl_gym.logic.semantics.primitives import Graph, Input, Previous
from tests import path_judge

WORLD = World(
    "double_integrator",
    3,
    {"ax": (-2, 2), "ay": (-2, 2)},
    regions={
        "wall": Box(2, 2.6, -3, 3),
        "home": Box(-1, 2, -1, 1),
        "east": Box(2.6, 7, -1, 1),
        "hall": Box(1.8, 2.8, -0.5, 0.5),
        "hair": Box(2.3, 2.3 + 1e-7, -3, 3),
        "post": Disc(2.3, 0.1, 0.2),
        "dome": Disc(2.3, 0, 0.5),
        "wedge": Polygon(((2.2, 1), (2.4, 1), (2.3, -0.1))),
        **{f"room{k}": Box(1.4 + 0.3 * k, 1.75 + 0.3 * k, -1, 1) for k in range(6)},
    },
    predicates={"fence": "x > 2 & x < 2.6 & y > -3 & y < 3"},
)
JUMP = np.array([[1.5, 0, 1.5, 0], [3, 0, 0, 0], [3, 0, 0, 0], [3, 0, 0, 0]], float)


def through(*points):
    return np.pad(np.array(points, float), [(0, 0), (0, 2)])


@pytest.mark.parametrize(
    "text",
    [
        *("G !wall", "!wall U east", "!wall Ux east", "!wall W east", "!F wall", "false R !wall", "east M !wall"),
        *("G !fence", "G !(x > 2 & x < 2.6 & y > -3 & y < 3)", "G (x < 2 | x > 2)", "G abs(x - 2.3) > 0.1"),
        *("G !hair", "G !post", "G !wedge", "G (x - 2.3) * (x - 2.3) + y * y > 0.04", "G cos(8 * (x - 2.3)) < 0.999"),
        *("G (home | east)", "G (home | east | post)", "G (room0 | room1 | room2 | room4 | room5)", "home Ux east"),
        *("G (wall -> F[0,1] home)", "G (wall -> vx < 0.5)", "!wall & X !wall", "G[0,0] !wall & G[1,3] !wall"),
    ],
)
def test_a_step_that_passes_through_is_violated_and_placed(text):
    judgement, monitor = check(text, JUMP, WORLD), Monitor(text, world=WORLD, horizon=3)
    assert not judgement and judgement.robustness < 0 and judgement.between_samples
    assert judgement.reasons[-1].step == 0 and 2 <= judgement.values["x"] <= 2.6
    assert list(map(monitor.step, JUMP))[-1] == (judgement.robustness, judgement.robustness, "violated")
    assert check(text, JUMP, WORLD, rules="sampled") and Suite([text], WORLD).judge(JUMP, 0)


@pytest.mark.parametrize(
    ("text", "robustness"),
    [
        ("G[1,1] !wall", 0.4),
        ("F !wall", 0.5),
        ("F wall", -0.4),
        ("G (home | hall | east)", 0.1),
        ("G (wall -> hall)", 0.1),
        ("G (wall -> vx < 2)", 0.5),
        ("G (wall -> F[0,1] east)", 0.4),
        ("!east Ux east", 0.4),
        ("(home | hall) Ux east", 0.1),
        ("G (home -> X east)", 0.4),  # leaving a trigger that a sample saw does not set it off again
    ],
)
def test_known_robustness_on_that_step(text, robustness):
    assert check(text, JUMP, WORLD).robustness == pytest.approx(robustness)


@pytest.mark.parametrize("text", ["G (room0 | room1 | room2 | room3 | room4 | room5)", "G (home | dome | east)"])
def test_a_path_may_pass_through_many_rooms_in_one_step(text):
    assert check(text, JUMP, WORLD)


@pytest.mark.parametrize(
    "text",
    [
        "!wall U (home & X (!wall U east))",
        "(!wall U[1,1] home) & G[2,3] !wall",
        "G[0,1] !wall & F[2,2] (!wall U east)",
        "G[0,1] !wall & G[2,3] (x < 2 | x > 2.6)",
        "G[0,1] (home | east) & G[2,3] !post",
        "G (!east -> X !wall)",
        "!(home U[0,1] wall) & X !(true U[0,1] wall)",
    ],
)
def test_the_path_counts_where_one_ban_hands_over_to_another(text):
    states, monitor = JUMP[[0, 0, 1, 1]], Monitor(text, world=WORLD, horizon=3)
    judgement = check(text, states, WORLD)
    assert not judgement and judgement.between_samples and judgement.reasons[-1].step == 1
    assert list(map(monitor.step, states))[-1].lower == judgement.robustness
    assert check(text, states, WORLD, rules="sampled")


def test_a_jump_between_two_bans_is_free():
    assert check("G[0,1] !wall & G[3,4] !wall", JUMP[[0, 0, 1, 1, 1]], WORLD).robustness == pytest.approx(0.4)


def test_a_shifted_ban_restricts_the_path_too():
    assert not check("G X !wall", JUMP[[0, 0, 1]], WORLD) and check("G X !wall", JUMP, WORLD)


def test_rooms_that_only_touch_leave_their_edge_out():
    rooms = ["home", "wall", "east", "post", "wedge"]
    assert not any(check(f"G ({' | '.join(rooms[:count])})", JUMP, WORLD) for count in (3, 5))


@pytest.mark.parametrize("text", ["G !(home | wall)", "G !home & G !wall", "G !home & G (wall -> east)"])
def test_walls_that_touch_leave_no_gap(text):
    assert not check(text, through((2, -4), (2, 4)), WORLD) and check("G !wall", through((2, -4), (2, 4)), WORLD)


def test_a_step_that_enters_through_a_corner_is_caught():
    assert not check("G (!wall | post | wedge)", through((1, 4), (3, 2)), WORLD)
    assert check("G !wall", through((1, 2), (3, 4)), WORLD).satisfied  # it only touches the corner


@pytest.mark.parametrize(
    ("points", "robustness"), [([(1.5, 4), (3, 4)], 1), ([(1.5, 0)] * 2, 0.5), ([(2.3, 0)] * 2, -0.3)]
)
def test_the_robustness_is_the_clearance(points, robustness):
    scorer = Suite(["G !wall", "G !post", "G (home | dome)"], WORLD).scorer
    assert scorer.robustness(through(*points), 0) == pytest.approx(robustness)
    assert abs(scorer.gradient(through(*points), beta=5.0)[1]).max() < 10


@pytest.mark.parametrize("name", ["wall", "hair", "post", "wedge"])
def test_the_gradient_leads_a_crossing_out(name):
    scorer, states = Suite([f"G !{name}"], WORLD).scorer, JUMP[:2].copy()
    for _ in range(60):
        states += 0.05 * scorer.gradient(states, 0, 20.0)[1]
    assert scorer.judge(states, 0)


def test_other_signals_are_never_interpolated():
    assert check("G (gear < 1.5 | gear > 2.5)", {"gear": [1, 3]})
    assert check("G (x < 1.5 | x > 2.5)", {"x": [1, 3]})  # with no world, x is no position
    assert check("G (!post | gear < 1.5 | gear > 2.5)", {"gear": [1, 3], "x": [1, 3], "y": [0, 0]}, WORLD)


@pytest.mark.parametrize("beta", [None, 3.0])
def test_gradients_of_paths_match_differences_and_the_tensor_engine(beta):
    source = RandomPaths(7)
    for formula, shapes, trace in (source.case() for _ in range(40)):
        engine = Engine([formula], SIGNALS, {name: shape.inside() for name, shape in shapes.items()}, "strict")
        trace = trace + np.random.default_rng(0).normal(0, 0.05, trace.shape)  # no ties
        robustness, gradient = engine.gradient(trace, 0, beta)
        if math.isfinite(robustness):
            nudges = 1e-6 * np.eye(trace.size).reshape(-1, *trace.shape)
            rise = engine.robustness(trace + nudges, 0, beta) - engine.robustness(trace - nudges, 0, beta)
            assert_allclose(gradient.ravel(), rise / 2e-6, atol=1e-4, err_msg=str(formula))
            tensor = torch.tensor(trace[None, None], requires_grad=True)
            (score := tensor_program(engine, len(trace), None, tensor)(tensor, beta)[0].sum()).backward()
            assert_allclose(score.item(), robustness, atol=1e-7, err_msg=str(formula))
            assert_allclose(tensor.grad[0, 0], gradient, atol=1e-5, err_msg=str(formula))


def test_the_judge_of_paths_catches_what_the_samples_miss():
    source, caught = RandomPaths(0), 0
    for formula, shapes, trace in (source.case() for _ in range(150)):
        sampled = Engine([formula], SIGNALS, {name: shape.inside() for name, shape in shapes.items()}).judge(trace, 0)
        caught += bool(sampled) and not path_judge.accepts(formula, shapes, dict(zip(SIGNALS, trace.T, strict=True)))
    assert caught >= 5


def test_at_a_tie_both_engines_give_the_gradient_to_the_same_step():
    source = RandomFormulas(1, whole=True, widest=14, regions=(), truths=0)
    engine = Engine([source.formula() for _ in range(40)], SIGNALS)
    traces = source.traces(4, int(engine.samples_needed.max()) + 12)
    tensor = torch.tensor(traces[None], requires_grad=True)
    scores = tensor_program(engine, traces.shape[1], None, tensor)(tensor, None)[0]
    scores.backward(scores.isfinite().double())
    assert_allclose(tensor.grad[0], engine.gradient(traces, weights=scores.isfinite().T.numpy())[1])


@pytest.mark.parametrize(("initial", "expected"), [(None, [5, 5, 7]), (-math.inf, [-math.inf, 5, 7])])
def test_the_previous_sample(initial, expected):
    graph = Graph(["p"], 3)
    previous = graph.add(Previous(initial, (graph.add(Input(0)),)))
    (values := Timelines(graph, {previous: (0, 2)})).run(np.array([[[5.0], [7], [9]]]))
    assert values.over(previous, 0, 2).tolist() == expected


@pytest.mark.parametrize(
    ("text", "r", "g", "robustness", "duty"),
    [
        ("G (r > 0 -> F[0,2] g > 0)", "--+-", "----", -1, (2, True)),
        ("G (r <= 0 | F[0,2] g > 0)", "--+-", "----", -1, (2, True)),
        ("!F (r > 0 & !F[0,2] g > 0)", "--+-", "----", -1, (2, True)),
        ("G (r > 0 -> F g > 0)", "--+-", "----", -1, (2, True)),
        ("G (r > 0 -> (g < 0 U[0,9] g > 0))", "--+-", "----", -1, None),
        ("G (r > 0 -> (g < 0 Ux[0,9] g > 0))", "--+-", "----", -1, (2, True)),
        ("G (r > 0 -> F[0,1] g > 0)", "--+-", "----", -1, (2, False)),
        ("G (r > 0 -> F[0,1] g > 0)", "+--+", "----", -1, (0, False)),
        ("G (r > 0 -> F[0,2] g > 0)", "--+-", "---+", 1, None),
        ("G (r > 0 -> X g > 0)", "---+", "++++", -1, (3, True)),
        ("G (r > 0 -> G[0,5] g < 0)", "--+-", "----", 1, None),
        ("G (X r < 0 | F[0,2] g > 0)", "---+", "----", -1, None),
        ("!F (G[0,2] g <= 0 & G[0,2] r <= 0)", "----", "-+--", 1, None),
        ("G F[0,2] g > 0", "----", "-+--", 1, None),
        ("G (F[0,2] g > 0 | F[0,2] r > 0)", "----", "-+--", 1, None),
    ],
)
def test_duties(text, r, g, robustness, duty):
    trace = {name: [float(sign + "1") for sign in signs] for name, signs in {"r": r, "g": g}.items()}
    judgement, monitor = check(text, trace), Monitor(text, ["r", "g"])
    assert judgement.robustness == Engine([text], "rg").robustness(np.transpose(list(trace.values())), 0) == robustness
    assert duty is None or judgement.duty[1:] == duty
    assert judgement.duty is None or robustness < 0
    for state in zip(*trace.values(), strict=True):
        monitor.step(state)
    assert monitor.finish().lower == robustness


def test_each_rule_has_its_switch():
    text, states = "G !wall & G (east -> F[0,3] home)", JUMP
    for formula, passing in zip(parse(text).operands, (["sampled", "classic"], ["forgiving", "classic"]), strict=True):
        names = ["strict", "sampled", "forgiving", "classic"]
        assert [name for name in names if check(formula, states, WORLD, rules=name)] == passing
    with pytest.raises(StlGymError, match="Did you mean 'strict'"):
        check(text, states, WORLD, rules="strikt")


def test_a_results_truth_is_its_verdict():
    suite, monitor = Suite(["G x > 0"]), Monitor("F p > 0")
    assert not check("G x > 0", {"x": [-1]}) and not suite.judge(np.zeros((2, 3)), 0)
    assert stl_gym.plan("F r1") and not stl_gym.run("F[0,1] r4", "stl2vec") and stl_gym.run("F[0,20] r1_1")
    batches = suite.judge(np.ones((2, 2, 3))), stl_gym.plan(["F r1"]), stl_gym.run("F[0,20] r1_1", starts=2)
    for undecided in (*batches, monitor.step({"p": -1}), monitor.parts()[0], parse("a")):
        with pytest.raises(StlGymError, match=r"truth value|undecided"):
            bool(undecided)
    assert monitor.step({"p": 1})


def test_what_could_be_read_in_two_ways_is_an_error():
    with pytest.raises(StlGymError, match="column or the region"):
        check("G !r1", {"r1": [1], "x": [0], "y": [0]})
    assert check("G !r1", {"r1": [1], "x": [0], "y": [0]}, "paper")
    with pytest.raises(StlGymError, match="named twice"):
        Engine(["p > 0"], ["p", "p"])
    with pytest.raises(StlGymError, match="masked"):
        Engine(["G p > 0"], ["p"]).robustness(np.ma.masked_less([[1.0], [-1.0]], 0))
