"""Spellings, bindings, printing, and errors that point at the place."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_formulas import OPERATORS, PAST, RandomFormulas

from stl_gym import StlGymError, Suite, parse
from stl_gym.logic import formula as f
from stl_gym.logic.syntax.expression import Signal
from stl_gym.logic.syntax.parser import ParseError
from stl_gym.logic.syntax.spellings import SOFT_KEYWORDS

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def test_the_tree_of_a_formula():
    bound = f.Comparison(Signal("x") + Signal("y"), "<=", 15)
    text = "F[0,10] r1_3 & G (x + y <= 15)"
    assert parse(text) is f.Eventually(f.Region("r1_3"), (0, 10)) & f.Always(bound)
    assert str(parse(text)) == text


def test_random_formulas_parse_back():
    source = RandomFormulas(0)
    for _ in range(300):
        formula = source.formula(4)
        assert parse(str(formula)) is formula


@seeded
@given(st.text(min_size=1) | st.sampled_from(["X", "Ux", "true", "not", "Reg", "abs", "1a", "`"]))
def test_any_name_parses_back(name):
    formula = f.Until(f.Region(name), f.Comparison(Signal(name), ">", 0))
    assert parse(str(formula)) is formula


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_parses_back(number):
    formula = f.Comparison(number * Signal("x") - number, "<", number)
    assert parse(str(formula)) is formula


@seeded
@given(st.lists(st.sampled_from([*"FGXUW!&|()[],:<>=-+*/`pq01. ", "->", "abs", "Reg", "true"]), max_size=12))
def test_any_text_parses_or_is_refused(tokens):
    try:
        formula = parse(" ".join(tokens))
    except StlGymError as error:
        assert "column" in str(error) or "empty" in str(error)
    else:
        assert parse(str(formula)) is formula


@pytest.mark.parametrize(
    ("plain", "spellings"),
    [
        ("!p", ["not p", "¬p"]),
        ("p & q", ["p and q", "p ∧ q", "p && q", "p&q"]),
        ("p | q", ["p or q", "p ∨ q", "p || q"]),
        ("p -> q", ["p implies q", "p → q", "p->q"]),
        ("X p", ["next p", "X(p)"]),
        ("F[0,2] p", ["eventually[0,2] p", "◇[0:2]p", "F [ 0 , 2 ]\n\tp"]),
        ("G p", ["always p", "□p"]),
        ("p Ux[1,2] q", ["p until[1:2] q"]),
        ("r2_3", ["Reg(2,3)", "Reg( 2, 3 )", "`r2_3`"]),
        ("x < -0.5", ["x<-.5", "x < - 5e-1", "x < −0.5"]),
        ("1 < x & x <= 2", ["1 < x ≤ 2"]),
    ],
)
def test_spellings(plain, spellings):
    assert [str(parse(text)) for text in spellings] == [plain] * len(spellings)


@pytest.mark.parametrize(
    ("bare", "bracketed"),
    [
        ("!x > 0", "!(x > 0)"),
        ("F x > 0 U G y > 0", "(F (x > 0)) U (G (y > 0))"),
        ("! X F G p U q", "(!(X (F (G p)))) U q"),
        ("a U b Ux c W d R e M g", "a U (b Ux (c W (d R (e M g))))"),
        ("a & b U c & d", "a & (b U c) & d"),
        ("a | b & c", "a | (b & c)"),
        ("a | b -> c | d", "(a | b) -> (c | d)"),
        ("a -> b -> c", "a -> (b -> c)"),
        ("a -> b <-> c -> d", "(a -> b) <-> (c -> d)"),
        ("a - b - c > a / b / c", "((a - b) - c) > ((a / b) / c)"),
        ("-a * b + abs(c) * sqrt(d) > 0", "(((-a) * b) + (abs(c) * sqrt(d))) > 0"),
    ],
)
def test_bindings(bare, bracketed):
    assert parse(bare) is parse(bracketed)


@pytest.mark.parametrize("name", ["Fx", "G1", "order", "android", "notes", "Uxx", "trueish", "Ré"])
def test_a_name_may_start_like_an_operator(name):
    assert parse(f"F {name}") is f.Eventually(f.Region(name))


def test_backticks_quote_a_name():
    assert parse("`speed (m/s)` > `X`") is f.Comparison(Signal("speed (m/s)"), ">", Signal("X"))


@pytest.mark.parametrize(
    ("marked", "reason"),
    [
        ("F^[5,2] x > 0", "ends before it starts"),
        ("F[^-1,2] x > 0", "0 or more"),
        ("F[0,^1.5steps] x > 0", "whole number"),
        ("F[0,^nan] r1", "0 or more, or inf"),
        ("F[0 ^20] r1", "expected ','"),
        ("F[0,20 ^r1", "expected ']'"),
        ("F[0,20^) r1", "expected ']'"),
        ("X^[0,1] r1", "X takes no interval"),
        ("r1 M^[0,1] r2", "M takes no interval"),
        ("F[0,20] ^r5_1", "Did you mean 'r4_1'"),
        ("G (^thetta > 0)", "Did you mean 'theta'"),
        ("F ^x", "is a signal, not a region"),
        ("x > ^r1", "is a region, not a number"),
        ("r1 &^", "ends too early: expected a name"),
        ("(r1 & r2^", "ends too early: expected an operator or ')'"),
        ("r1 & r2^)", "expected an operator or the end of the formula"),
        ("r1 ^r2", "Unexpected 'r2'"),
        ("x ^= 1", "Compare with"),
        ("r1 ^= r2", "imply with ->"),
        ("r1 ^$ r2", "Unexpected character '$'"),
        ("G ^x + 1", "a number, not a condition"),
        ("1 + (^r1 & r2) > 0", "a condition, but a number is needed"),
        ("^sqr(x) > 0", "Did you mean 'sqrt'"),
        ("^abs(x, y) > 0", "takes 1 argument"),
        ("x > ^1e999", "finite number"),
    ],
)
def test_errors_point_at_the_place(marked, reason):
    text = marked.replace("^", "")
    with pytest.raises(ParseError) as caught:
        Suite([text])
    first, shown, pointer = str(caught.value).split("\n")
    assert reason in first
    assert shown == f"  {text}"
    assert pointer == f"  {' ' * marked.index('^')}^ column {marked.index('^') + 1}"


def test_an_error_in_a_long_formula_shows_its_surroundings():
    with pytest.raises(ParseError) as caught:
        parse("p & " * 500 + "$" + " & p" * 500)
    _, shown, pointer = str(caught.value).split("\n")
    assert len(shown) < 100
    assert shown[pointer.index("^")] == "$"


@pytest.mark.parametrize(("text", "reason"), [(" ", "empty"), (None, "must be text"), (b"p", "must be text")])
def test_what_is_no_formula(text, reason):
    with pytest.raises(StlGymError, match=reason):
        parse(text)


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("alw_[0,1] (x[t] < 5)", "G[0,1] (x < 5)"),
        ("ev_[0,1] ev (p) => globally q", "F[0,1] F p -> G q"),
        (r"[]_[0,2] <>p /\ (q \/ []<>[1,2] r)", "G[0,2] F p & (q | G F[1,2] r)"),
        ("p until_[0,1] q U_[1,2] r", "p Ux[0,1] (q U[1,2] r)"),
        ("TRUE | False | `TRUE` | TRUE > 0", "true | false | `TRUE` | `TRUE` > 0"),
        ("p xor q iff r", "!(p <-> q) <-> r"),
        ("p unless[1,2] q release[0,1] r", "p W[1,2] (q R[0,1] r)"),
        ("O[0,1] H p S q", "once[0,1] historically p since q"),
        ("H - O > S & G H & once U since", "H - O > S & G H & (once U since)"),
        ("s_prev(p) & s_next q", "once[1,1] p & X q"),
        ("H S S", "(H) since (S)"),
        ("prev(p) & prev(x) !== 1 & prev x > 1", "prev p & prev(x) != 1 & prev (x > 1)"),
        ("-x**2^-y > (-2)^2", "-x^2^-y > (-2)^2"),
        ("on == TRUE & off != true", "on & !off"),
    ],
)
def test_other_spellings(text, printed):
    assert str(parse(text)) == printed
    assert parse(printed) is parse(text)


def test_names_that_could_be_operators_parse_back():
    names = sorted(SOFT_KEYWORDS)
    source = RandomFormulas(0, (*OPERATORS, *PAST), signals=names, regions=names, extended=True)
    source.atom = lambda atom=source.atom: (
        f.Region(source.random.choice(names)) if source.random.random() < 0.7 else atom()
    )
    for _ in range(500):
        formula = source.formula()
        assert parse(str(formula)) is formula


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("G (x > 0) ;\n", "G x > 0"),
        ("G ego.speed < next.pose.x", "G `ego.speed` < `next.pose.x`"),
        ('F M.mode == "ON" U.5 < X.y', 'F `M.mode` == "ON" U 0.5 < `X.y`'),
        ("NOT a AND NOT(b) OR c IMPLIES d", "!a & !b | c -> d"),
        ("AND > OR AND NOT < 1", "`AND` > `OR` & `NOT` < 1"),
    ],
)
def test_habits_from_other_tools(text, plain):
    assert parse(text) is parse(plain) is parse(str(parse(text)))
