import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import stl_gym
from stl_gym import Corrections, parse
from stl_gym.cli import main


def test_corrections_made_at_once_are_all_kept():
    texts, formula = [f"task {number}" for number in range(40)], parse("F r1")
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda text: Corrections().add(text, formula), texts))
    assert dict(Corrections()) == dict.fromkeys(texts, formula)


@pytest.mark.parametrize("command", ["translate", "say"])
def test_a_named_file_must_exist_and_says_when_it_applies(command, capsys):
    def shown(text, *options, status=0):
        capsys.readouterr()
        assert main([command, text, "--corrections", "mine.json", *options]) == status
        return "".join(capsys.readouterr())

    assert "no file of corrections mine.json" in shown("go to r1", status=2)
    assert main(["correct", "my usual", "F r2", "--corrections", "mine.json"]) == 0
    assert "Applied a correction from mine.json" in shown("my usual")
    assert json.loads(shown("my usual", "--json").splitlines()[0])["corrected_by"] == "mine.json"
    assert json.loads(shown("go to r2", "--json"))["corrected_by"] is None


def test_a_result_names_the_file_that_corrected_it():
    Corrections().add("my usual", parse("F r2"))
    assert stl_gym.translate("my usual").corrected_by == Corrections().path
    assert stl_gym.say("my usual").asked.corrected_by == Corrections().path


def test_only_a_call_that_can_make_the_file_may_name_a_missing_one():
    for call in (stl_gym.translate, stl_gym.say):
        with pytest.raises(stl_gym.StlGymError, match="no file of corrections"):
            call("go to r1", corrections="new.json")
    stl_gym.say("go to r2 3", choose=lambda _: "F r2_3", corrections="new.json")
    assert list(Corrections("new.json")) == [("go to r2 3", parse("F r2_3"))]
