"""Large formulas are ordinary input, and absurd ones are refused."""

import pickle

import numpy as np
import pytest

from stl_gym import StlGymError, parse
from stl_gym.limits import MAX_FORMULA_CHARACTERS, MAX_NESTING
from stl_gym.logic.analysis.structure import canonical
from stl_gym.logic.engine import Engine

LEVELS = [
    *(f"{prefix} ({{}})" for prefix in ("!", "F", "G", "F[0,0]")),
    *(f"p > 0 {infix} ({{}})" for infix in ("U", "Ux", "W", "R", "M", "->", "<->")),
    *(f"({{}}) {infix} p > 0" for infix in ("U", "Ux", "W", "R", "M", "<->")),
]


def nested(level, times, text="p > 0"):
    for _ in range(times):
        text = level.format(text)
    return text


def test_a_conjunction_of_a_thousand_terms():
    formula = parse(" & ".join(f"p > {bound}" for bound in range(1000)))
    assert Engine([canonical(formula)], ["p"]).robustness([[1000]], 0) == 1
    assert parse(str(formula)) is formula


@pytest.mark.parametrize(("link", "expected"), [(" + p - 1", 5003), (" * p / 2", 2)])
def test_a_long_sum_or_product_is_one_level(link, expected):
    formula = parse("p" + link * 5000 + (" + 1" if "+" in link else "") + " > 0")
    assert formula.depth == 3
    assert pickle.loads(pickle.dumps(formula)) is parse(str(formula)) is formula
    assert Engine([canonical(formula)], ["p"]).robustness([[2]], 0) == expected


def test_a_sum_is_taken_from_the_left_and_brackets_still_nest():
    assert Engine(["1e16 + p" + " + p" * 200 + " > 1e16"], ["p"]).robustness([[1]], 0) == 0
    with pytest.raises(StlGymError, match=f"more than {MAX_NESTING} levels"):
        parse(nested("p + ({})", MAX_NESTING, "p") + " > 0")


def test_equivalences_thirty_deep():
    engine = Engine([nested("p > 0 <-> ({})", 30)], ["p"])
    assert engine.robustness([[[2]], [[-2]]], 0).tolist() == [2, -2]


@pytest.mark.parametrize("level", LEVELS)
def test_nesting_up_to_the_limit(level):
    formula = parse(nested(level, MAX_NESTING - 2))
    assert formula.depth == MAX_NESTING
    assert pickle.loads(pickle.dumps(formula)) is parse(str(formula)) is formula
    engine = Engine([formula, canonical(formula)], ["p"])
    assert engine.robustness(np.ones((4, 1))).tolist() == [1, 1]
    assert np.isfinite(engine.gradient(np.ones((4, 1)), beta=5.0)[1]).all()


@pytest.mark.parametrize("times", [MAX_NESTING - 1, 1500])
@pytest.mark.parametrize("level", ["!{}", "p > 0 W {}", "{} <-> p > 0", "-{}"])
def test_nesting_past_the_limit(level, times):
    with pytest.raises(StlGymError, match=f"more than {MAX_NESTING} levels"):
        parse(nested(level, times))


def test_brackets_alone_are_not_nesting():
    assert parse("(" * 2000 + "p" + ")" * 2000) is parse("p")


def test_a_text_past_the_limit():
    with pytest.raises(StlGymError, match="the limit is"):
        parse("p & " * (MAX_FORMULA_CHARACTERS // 4) + "p")


@pytest.mark.parametrize("bound", [10**9, 2**70])
@pytest.mark.parametrize("text", ["F[0,{}] p > 0", "G F[0,{}] p > 0", "p > 0 U[0,{}] p > 1"])
def test_huge_intervals_name_the_length_needed(text, bound):
    with pytest.raises(StlGymError, match=f"{bound + 1} samples needed, 5 given"):
        Engine([text.format(bound)], ["p"]).robustness(np.ones((5, 1)))


@pytest.mark.parametrize("text", ["p > 0 Ux[0,0] p > 1", "F[0,1000000000] p > 0 Ux[0,0] p > 1"])
def test_an_operand_that_is_never_read_costs_nothing(text):
    assert Engine([text], ["p"]).robustness([[3]], 0) == 2


def test_a_job_past_the_memory_limit():
    engine, trace = Engine(["G (p > 0 U p > 1)"], ["p"]), np.full((50_000, 1), 3.0)
    assert engine.robustness(trace, 0) == 2
    with pytest.raises(StlGymError, match="GiB"):
        Engine(["G (p > 0 -> F[0,1000000000] p > 1)"], ["p"]).robustness(trace, 0)
