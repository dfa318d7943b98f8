import pytest

from stl_gym import StlGymError, parse
from stl_gym.logic.notations import NOTATIONS, read_ltl, write_ltl

POSTER = {
    "infix": "(! p11 U (p10 & p14 & p12) & F (p11))",
    "prefix": "& U ! p11 & & p10 p14 p12 F p11",
    "postfix": "p11 ! p10 p14 & p12 & U p11 F &",
}


@pytest.mark.parametrize("notation", NOTATIONS)
def test_the_posters_three_lines_are_one_formula(notation):
    formula = parse("!p11 Ux (p10 & p14 & p12) & F p11")
    assert read_ltl(POSTER[notation], notation) is formula
    assert notation == "infix" or write_ltl(formula, notation) == POSTER[notation]


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize(
    "text",
    [
        "G (a -> X b) <-> (a W b | a R (b M c))",
        "F[2,5] G[0,3] !a & (b Ux[1,4] (c | true | !false))",
        "(a Ux b) Ux c",
        "F e & G !i & `living room` & `U` & `a``b`",
    ],
)
def test_what_is_written_reads_back(text, notation):
    assert read_ltl(write_ltl(text, notation), notation) is parse(text)


def test_an_inclusive_until_keeps_its_meaning():
    assert write_ltl("a U[0,3] b") == "a U[0,3] (a & b)"
    assert write_ltl("a Ux b") == "a U b"


def test_implication_and_equivalence_have_letters_and_arrows():
    assert read_ltl("G i a e b c", "prefix") is read_ltl("G -> a <-> b c", "prefix") is parse("G (a -> (b <-> c))")
    assert write_ltl("G (a -> F b)", "prefix") == "G i a F b"


@pytest.mark.parametrize(
    ("text", "notation", "message"),
    [
        ("& a", "prefix", "lacks an operand"),
        ("a b", "postfix", "No operator joins"),
        ("F ( a )", "prefix", "neither a name nor an operator"),
        ("X[1,2] a", "prefix", "takes no interval"),
        ("F[5,2] a", "prefix", "ends before it starts"),
        ("! " * 500 + "a", "prefix", "nested"),
        ("  ", "postfix", "empty"),
        ("F x > 0", "infix", "comparison"),
        ("F a", "polish", "Unknown notation"),
    ],
)
def test_a_mistake_is_named(text, notation, message):
    with pytest.raises(StlGymError, match=message):
        read_ltl(text, notation)


def test_a_formula_that_would_double_at_every_level_is_refused():
    with pytest.raises(StlGymError, match="would pass"):
        write_ltl("(" * 30 + "a" + " U b)" * 30, "prefix")


@pytest.mark.parametrize("notation", ["prefix", "postfix"])
def test_a_huge_window_reads_back(notation):
    assert read_ltl(write_ltl("F[0,1e30] a", notation), notation) is parse("F[0,1e30] a")
