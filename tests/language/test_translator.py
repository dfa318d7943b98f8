"""The shipped translator, for real."""

import json

import pytest

import stl_gym
from stl_gym import Corrections, StlGymError, Translator, parse
from stl_gym.language.text.grounding import Places
from stl_gym.language.training.labelled import read_labelled
from stl_gym.language.translator import SHIPPED, Reading, _doubt
from stl_gym.logic.analysis.equivalence import equivalent

HOUSE = ["kitchen", "living_room", "garage", "blue_room"]


@pytest.mark.parametrize(
    ("text", "names", "formula"),
    [
        ("go to r2, then r4, and keep out of r3", None, "F (r2 & F r4) & G !r3"),
        ("Reach Reg(2,3) within 10 steps and region 4 between steps 11 and 20.", None, "F[0,10] r2_3 & F[11,20] r4"),
        ("visit every even-numbered region", None, "F r2 & F r4"),
        ("visit p10 before p11", ["p10", "p11"], "(!p11 Ux p10) & F p11"),
        ("whenever you enter p4, go on to p9", ["p4", "p9"], "G (p4 -> F p9)"),
        ("walk to the kitchen through the living room", HOUSE, "F (living_room & F kitchen)"),
        (
            "get to the garage or the blue area without crossing the kitchen",
            HOUSE,
            "F (garage | blue_room) & G !kitchen",
        ),
    ],
)
def test_it_translates(text, names, formula):
    translation = stl_gym.translate(text, names)
    assert equivalent(translation.formula, formula)
    assert translation.doubt is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("what a lovely day", "no command"),
        ("go to the kitchen and avoid the swamp", "not on the map"),
        ("go to the kitchn", "Did you mean 'kitchen'"),
    ],
)
def test_it_refuses(text, message):
    with pytest.raises(StlGymError, match=message):
        stl_gym.translate(text, HOUSE)


def test_a_batch_gives_what_single_calls_give(translator):
    texts = ["go to the garage", "", "avoid the kitchen until you have been to the blue room, and patrol the garage"]
    first, refused, last, long = translator.translate_all([*texts, "qzxjqzxjqzxj " * 120], HOUSE)
    assert "longer than 512" in str(long)
    assert isinstance(refused, StlGymError)
    assert [first.formula, last.formula] == [translator.translate(text, HOUSE).formula for text in texts[::2]]


@pytest.mark.parametrize(
    ("text", "doubt"),
    [("go to a and b", "leaves out b"), ("go to a in 5 steps", "number 5"), ("do not go to a", "rule something out")],
)
def test_a_confident_reading_that_ignores_part_of_the_text_is_doubted(text, doubt):
    assert doubt in _doubt(Places("ab").lift(text), ["visit", "A"], Reading.of(parse("F a")))


def test_a_reading_that_visits_a_banned_place_is_doubted():
    sentence, words = Places("ab").lift("avoid going to a and avoid going to b"), "avoid A and visit B"
    assert "rule out b" in _doubt(sentence, words.split(), Reading.of(parse("G !a & F b")))
    assert _doubt(sentence, ["avoid", "A", "B"], Reading.of(parse("G !a & G !b"))) is None


def test_the_adapter_is_small():
    assert SHIPPED.stat().st_size < 25e6


def test_a_correction_applies_at_once_and_can_be_learned(tmp_path):
    text = "quarantine the garage and the kitchen"
    Corrections().add(text, parse("G F garage & G F kitchen"))
    assert stl_gym.translate("Quarantine  the garage and the kitchen.", HOUSE).formula is parse(
        "G F garage & G F kitchen"
    )
    assert Corrections().find(text, ["garage"]) is None
    Corrections("other").add("garage and (kitchen or blue room)", parse("F garage"))
    assert Corrections("other").find("(garage and kitchen) or blue room", HOUSE) is None
    assert read_labelled("other") == [("garage and (kitchen or blue room)", parse("F garage"), "", ())]

    stl_gym.finetune(Corrections().path, "tuned.safetensors", repeats=12, synthetic=4, batch=2, learning_rate=1e-3)
    tuned = Translator.load("tuned.safetensors").translate("quarantine the blue room and the garage", HOUSE)
    assert tuned.formula is parse("G F blue_room & G F garage")


def test_case_spacing_and_the_final_stop_do_not_change_which_correction_applies():
    Corrections().add("Do the rounds of St. Mary's, twice!", parse("G F st_marys"))
    assert Corrections().find("do the  rounds of st mary's, 2 times", ["st_marys"]) is parse("G F st_marys")
    assert Corrections().find("do the rounds of st mary's, 3 times", ["st_marys"]) is None


def test_a_damaged_or_newer_corrections_file_is_named(tmp_path):
    file = tmp_path / "mine.json"
    for content, message in (("{", "damaged"), (json.dumps({"format": 99}), "newer")):
        file.write_text(content)
        with pytest.raises(StlGymError, match=message):
            Corrections(file)


@pytest.mark.parametrize(
    "content",
    [
        'text,formula\n"go to a, soon","F[0,5] a"\n',
        "\ufeff\r\nText ; Formula\r\n\r\n go to a, soon ;F[0,5] a \r\n;\r\n",
        'utterance,ltl_formula,props\n"go to a, soon","F[0,5] a",a\n',
    ],
)
def test_tables_read_the_same(content, tmp_path):
    (tmp_path / "table.csv").write_bytes(content.encode())
    assert read_labelled(tmp_path / "table.csv") == [("go to a, soon", parse("F[0,5] a"), "", ())]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n", "must name the columns"),
        ("text,formula\ngo,F[0,5] a\n", "line 2: It has 3"),
        ("text,formula\n", "no comm"),
    ],
)
def test_a_bad_table_is_named(content, message, tmp_path):
    (tmp_path / "table.csv").write_text(content)
    with pytest.raises(StlGymError, match=message):
        read_labelled(tmp_path / "table.csv")
