"""The tree: interning, copying, canonical form and the facts that follow from it."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from random_formulas import SIGNALS, RandomFormulas

from stl_gym import StlGymError, parse
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import canonical, may_be_infinite, region_roles
from stl_gym.logic.engine import Engine

P = f.Region("p")


def test_equal_trees_are_one_object():
    assert f.Eventually(P, [0, np.int64(2)]) is f.Eventually(operand=P, interval=(0, 2)) is parse("F[0,2] p")
    assert parse("(a & b) & c") is parse("a & (b & c)")
    assert parse("x > -0") is parse("x > 0.0")
    assert len({parse(text) for text in ("F p", "G p", "F[0,0] p", "p U p", "p Ux p")}) == 5


def test_copies_are_the_same_object():
    source = RandomFormulas(0)
    for formula in (source.formula() for _ in range(30)):
        assert pickle.loads(pickle.dumps(formula)) is copy.deepcopy(formula) is copy.copy(formula) is formula


@pytest.mark.parametrize("name", ["operand", "interval", "depth", "label"])
def test_formulas_are_immutable(name):
    with pytest.raises(AttributeError):
        setattr(parse("F[0,2] p"), name, None)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: P & "q", "must be a formula"),
        (lambda: f.Not("p"), "must be a formula"),
        (lambda: f.Until(P, 1), "must be a formula"),
        (lambda: f.And((P,)), "two operands"),
        (lambda: f.Region(""), "not empty"),
        (lambda: f.Always(P, 5), "is a pair"),
        (lambda: f.Always(P, (0, "1")), "0 or more"),
        (lambda: f.Comparison(1, "=", 2), "Unknown comparison"),
        (lambda: f.Comparison("x", ">", 2), "finite number"),
    ],
)
def test_bad_trees_are_refused(make, reason):
    with pytest.raises(StlGymError, match=reason):
        make()


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("F a | F b", "F b | F a", True),
        ("a & (b | c) & a", "(c | b) & a", True),
        ("!!(a & b) & c", "c & b & a", True),
        ("x < 1", "1 > x", True),
        ("X a", "F[1,1] a", True),
        ("a <-> b", "b <-> a", True),
        ("a U b", "b U a", False),
        ("a -> b", "b -> a", False),
        ("x < 1", "x <= 1", False),
    ],
)
def test_canonical_form(one, other, same):
    assert (canonical(parse(one)) is canonical(parse(other))) == same


def test_canonical_form_keeps_the_meaning():
    source = RandomFormulas(0, whole=True, regions=())
    formulas, traces = [source.formula() for _ in range(100)], source.traces(5, 20)
    forms = [canonical(formula) for formula in formulas]
    assert [canonical(form) for form in forms] == forms
    assert_array_equal(Engine(forms, SIGNALS).judge(traces), Engine(formulas, SIGNALS).judge(traces))


def test_every_infinite_formula_is_foreseen():
    source = RandomFormulas(0, unbounded=0.6, truths=0, regions=())
    formulas = [source.formula() for _ in range(200)]
    infinite = np.flatnonzero(np.isinf(Engine(formulas, SIGNALS).robustness(source.traces(20))))
    assert len(infinite) > 0
    assert all(may_be_infinite(formulas[index]) for index in infinite)


def test_region_roles():
    roles = region_roles(parse("F goal & G !rock & (alarm -> !!exit) & (left <-> right)"))
    assert roles.goals == {"goal", "exit", "left", "right"}
    assert (roles.forbidden, roles.triggers) == ({"rock"}, {"alarm", "left", "right"})


@pytest.mark.parametrize(
    ("text", "forbidden", "triggers"),
    [
        ("G (zone -> v < 1) & G !(a | b)", {"a", "b"}, {"zone"}),
        ("G (!zone | F[0,3] !zone)", set(), {"zone"}),
        ("G (F[0,2] bell -> G[0,3] !yard)", {"yard"}, {"bell"}),
        ("(!door U key) & !F pit & (G !a | G !b)", {"door", "pit", "a", "b"}, set()),
    ],
)
def test_a_trigger_is_not_forbidden(text, forbidden, triggers):
    assert region_roles(parse(text))[1:] == (forbidden, triggers)
