import itertools
import random

import pytest

from stl_gym import JobError, parse
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.equivalence import equivalent

GOALS = " & ".join(f"F p{number}" for number in range(30))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("F (a | b)", "F b | F a"),
        ("G !(a | b)", "G !a & !F b"),
        ("a U b", "a Ux (a & b)"),
        ("a W b", "(a Ux b) | G a"),
        ("a M b", "a R b & F a"),
        ("G F G F a", "G F a"),
        ("F[1,2] a", "X (a | X a)"),
        ("G F[0,12] a & G F[0,15] a", "G F[0,12] a"),
        ("(!b Ux a) & F b", "(!b Ux a) & F (a & F b)"),
        ("a & !a", "F G b & G F !b"),
        (f"{GOALS} & F (a | b)", f"{GOALS} & (F a | F b)"),
    ],
)
def test_these_mean_the_same(one, other):
    assert equivalent(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("G F a", "F G a"),  # the same on finite traces
        ("a U b", "a Ux b"),
        ("a W b", "a Ux b"),
        ("F (a & F b)", "(!b Ux a) & F b"),
        ("G F (a & b)", "G F a & G F b"),
        ("F[0,19] a", "F[0,20] a"),
        (GOALS, f"{GOALS} & F q"),
    ],
)
def test_these_differ(one, other):
    assert not equivalent(one, other)
    assert not equivalent(other, one)


def holds(formula, word, loop, now=0):
    """Straight from the definitions, on a word that repeats from the step `loop`."""

    def at(part, ahead=0):
        step = now + ahead
        return holds(part, word, loop, step if step < len(word) else loop + (step - loop) % (len(word) - loop))

    first, last = getattr(formula, "interval", None) or (0, len(word))
    match formula:
        case f.Region(name):
            return name in word[now]
        case f.Not(operand):
            return not at(operand)
        case f.Junction(operands):
            return (all if isinstance(formula, f.And) else any)(map(at, operands))
        case f.TimedUnary(operand):
            return (all if isinstance(formula, f.Always) else any)(at(operand, t) for t in range(first, last + 1))
    return any(at(formula.right, t) and all(at(formula.left, s) for s in range(t)) for t in range(first, last + 1))


def test_it_agrees_with_every_short_word_on_random_formulas():
    draw = random.Random(0)

    def text(depth):
        shape = draw.choice(["!{}", "F {}", "G {}", "F[0,1] {}", "G[1,2] {}", "{} & {}", "{} | {}", "{} Ux {}"])
        return "(" + shape.format(text(depth - 1), text(depth - 1)) + ")" if depth else draw.choice("aab")

    letters = ["", "a", "b", "ab"]
    words = [(word, loop) for word in itertools.product(letters, repeat=3) for loop in range(3)]
    words += [(draw.choices(letters, k=6), draw.randrange(6)) for _ in range(150)]
    formulas = list(dict.fromkeys(parse(text(2)) for _ in range(70)))
    verdicts = {formula: [holds(formula, *word) for word in words] for formula in formulas}
    pairs = list(itertools.combinations(formulas, 2))
    assert sum(verdicts[one] == verdicts[other] for one, other in pairs) > 10
    for one, other in pairs:
        assert equivalent(one, other) == (verdicts[one] == verdicts[other]), (one, other)


def test_a_search_that_runs_too_long_says_so():
    with pytest.raises(JobError, match="too large"):
        equivalent("G (a -> F[9,9] b)", "G (a -> X F[8,8] b)", effort=50)
