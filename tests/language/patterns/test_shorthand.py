import random
from itertools import islice

import pytest

from stl_gym import StlGymError, parse
from stl_gym.language.patterns.horizon import fitted
from stl_gym.language.patterns.readback import in_english
from stl_gym.language.patterns.recognition import recognise
from stl_gym.language.patterns.shorthand import REFUSALS, continuations, read_shorthand
from stl_gym.language.text.grounding import Lifted, Places
from stl_gym.language.training.labelled import Labelled, training_pairs
from stl_gym.language.training.synthesis import Grammar
from stl_gym.logic.analysis.equivalence import equivalent
from stl_gym.logic.engine import Engine

PLACES = Places(["a", "b", "c", *(f"p{number}" for number in range(1, 7)), "p2_1"])
SENTENCE = Lifted("", {"A": "a", "B": "b", "C": "c"}, {"20": 11, "30": 25})


def command(text):
    return read_shorthand(text.split(), SENTENCE, PLACES)


@pytest.mark.parametrize(
    ("shorthand", "formula", "english"),
    [
        ("visit A then B or C", "F (a & F (b | c))", "Visit a, then b or c."),
        ("visit A B and avoid C", "F a & F b & G !c", "Visit a and b in any order. Keep out of c at all times."),
        ("visit A within 9 for 5", "F[0,9] G[0,5] a", "Visit a within 9 steps and stay for 5 more steps."),
        (
            "visit A within 10 then B between 20 30",
            "F[0,10] a & F[11,25] b",
            "Visit a within 10 steps, then b between steps 11 and 25.",
        ),
        ("visit A then B by 9", "F a & F[0,9] b & (!b Ux a)", "Visit a, then b by step 9."),
        ("visit A then B within 3", "F (a & F[0,3] b)", "Visit a, then b within 3 steps of that."),
        ("order A then B", "(!b Ux a) & F b", "Visit a, and only then b."),
        (
            "avoid A before 5 else stay B",
            "G[0,4] !a | G b",
            "Either keep out of a from step 0 to step 4; or stay in b at all times.",
        ),
        ("if A avoid B", "G (a -> X G !b)", "Whenever in a, keep out of b from then on."),
        ("if A next B only", "G (a <-> X b)", "Whenever in a, be in b on the next step, and at no other time."),
        ("count A under 2", "!F (a & (a Ux (!a & (!a Ux F a))))", "Enter a at most 1 time."),
        ("if A visit B by 9", "G (a -> F[0,9] b)", "Whenever in a, visit b within 9 steps."),
        ("if A visit B between 2 4", "G (a -> F[2,4] b)", "Whenever in a, visit b 2 to 4 steps later."),
        ("leave A B", "F !a & F !b", "Be outside each of a and b at some point."),
        ("order A then B then A", "F (a & F (b & F a))", "Visit a, then b, then a."),
        ("order A then A B", "(!b Ux a) & F b", "Visit a, and only then b."),
        ("if A avoid B at 3", "G (a -> G[3,3] !b)", "Whenever in a, keep out of b 3 steps later."),
        ("if A avoid B within 3", "G (a -> G[1,3] !b)", "Whenever in a, keep out of b for the next 3 steps."),
        ("patrol prime", "G F p2 & G F p3 & G F p5", "Visit p2, p3 and p5 again and again."),
        ("visit any factor 4", "F (p1 | p2 | p4)", "Visit p1, p2 or p4."),
    ],
)
def test_shorthand_has_a_formula_and_reads_back(shorthand, formula, english):
    assert command(shorthand).formula is parse(formula)
    assert in_english(command(shorthand)) == english


@pytest.mark.parametrize(
    ("shorthand", "obeying", "disobeying"),
    [
        ("visit A for 2 then B by 4", ".aaab...", "ab.aaa.."),
        ("visit A then B then C by 4", ".abc....", ".bcab..."),
        ("visit A then B then A by 4", ".aba....", ".ab...a."),
    ],
)
def test_a_time_on_the_clock_keeps_the_order(shorthand, obeying, disobeying):
    engine = Engine([command(shorthand).formula], ["x"], {name: parse(f"abs(x - {ord(name)}) < 0.5") for name in "abc"})
    paths = [[[ord(place)] for place in path] for path in (obeying, disobeying)]
    assert engine.judge(paths, 0).satisfied.tolist() == [True, False]


def test_a_timed_route_that_the_logic_cannot_say_is_refused():
    with pytest.raises(StlGymError, match="back and forth"):
        assert command("visit A then B by 6 then A by 8 then B by 10").formula


def test_only_a_numbered_part_goes_with_its_whole():
    places = Places(["lab", "lab_store", "dock", "dock_2", "r2", "r2_3"])
    assert (
        str(read_shorthand(["visit", "every"], SENTENCE, places).formula)
        == "F lab & F lab_store & F dock & F dock_2 & F r2"
    )


@pytest.mark.parametrize(
    ("text", "formula", "target"),
    [
        ("visit r1, forget r2", "F r1", "visit A"),
        ("go to r1 after step 5", "F[6,6] F r1", "visit A after 5"),
        ("reach r1 by step 9", "F[0,9] r1", "visit A by 9"),
    ],
)
def test_a_correction_is_taught_in_the_words_of_the_synthetic_commands(text, formula, target):
    assert training_pairs([Labelled(text, parse(formula), names=("r1", "r2"))])[0][1] == target


def test_exactly_is_at_least_and_at_most():
    assert equivalent(command("count A exactly 3").formula, command("count A least 3 and count A most 3").formula)


def test_whatever_the_constraint_allows_parses():
    draw, read = random.Random(0), 0
    for _ in range(150):
        words = ()
        while not ((step := continuations(words))[1] and (not step[0] or draw.random() < 0.5)):
            words += (draw.choice(sorted(word for word in step[0] if word not in "DEFGHJKLM")),)
        try:
            read += words[0] not in REFUSALS and parse(str(formula := command(" ".join(words)).formula)) is formula
        except StlGymError as error:
            assert "no shorthand" not in str(error)
    assert read > 60


def test_labelled_formulas_turn_back_into_targets():
    examples = [each for each in islice(Grammar("rules", "driver").examples("single", 0), 300) if each.command]
    labelled = [Labelled(each.text, each.command.formula) for each in examples]
    assert len(training_pairs(labelled)) > 0.8 * len(labelled)
    pair = training_pairs([Labelled("reach the shed in under 12 steps, not the pond", parse("G !pond & F[0,11] shed"))])
    assert pair == [("reach A in under 20 steps, not B", "visit A before 20 and avoid B")]
    assert recognise(parse("G (a | F b)")) is recognise(parse("G F[3,5] a")) is recognise(parse("F (x > 0)")) is None


@pytest.mark.parametrize(
    ("shorthand", "formula"),
    [
        ("patrol A B", "G F[0,10] a & G F[0,10] b"),
        ("visit A within 30 for 5", "F[0,15] G[0,5] a"),
        ("visit A between 20 30 and avoid B within 30", "F[11,20] a & G[0,20] !b"),
        ("visit A within 30 then B within 30 then C within 5", "F (a & F (b & F[0,5] c))"),
        ("visit A then B", "F (a & F b)"),
    ],
)
def test_a_command_is_fitted_to_the_horizon(shorthand, formula):
    assert fitted(command(shorthand), 20)[0].formula is parse(formula)


def test_a_time_after_the_end_is_an_error():
    with pytest.raises(StlGymError, match="does not fit in this world's 20 steps"):
        fitted(command("visit A at 30"), 20)
