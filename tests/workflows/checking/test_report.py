"""Files of requirements against several logs."""

import json
from xml.etree import ElementTree

import pytest

import stl_gym
from stl_gym.cli import main

REQUIREMENTS = """
const limit = 30
fast = speed > limit
slow = G !fast
brakes = G (fast -> F[0,1s] brake > 0)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.stl").write_text(REQUIREMENTS)
    (tmp_path / "a.csv").write_text("t,speed,brake\n0,20,0\n1,35,0\n1.5,33,1\n3,25,0\n4,31,1\n")
    (tmp_path / "b.csv").write_text("t,speed\n0,20\n1,25\n")
    return tmp_path


def test_one_unreadable_log_does_not_stop_the_rest(folder, capsys):
    assert main(["check", "rules.stl", "no.csv", "a.csv", "b.csv", "--json", "--junit", "out.xml"]) == 2
    results = json.loads(capsys.readouterr().out)["results"]
    assert [(each["trace"], each["name"], each["satisfied"]) for each in results] == [
        *[("no.csv", "slow", None), ("no.csv", "brakes", None), ("a.csv", "slow", False)],
        *[("a.csv", "brakes", True), ("b.csv", "slow", True), ("b.csv", "brakes", None)],
    ]
    assert "Cannot read" in results[0]["error"] and "Unknown signal 'brake'" in results[5]["error"]
    assert [list(each.values()) for each in results[2]["violations"]] == [[1, 2, 1, 3, -5], [4, 4, 4, 4, -1]]
    root = ElementTree.parse("out.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["6", "1", "3"]
    assert "1 s to 3 s (steps 1 to 2)" in root.find("testsuite[@name='a.csv']/testcase[@name='slow']/failure").text


def test_the_table_and_the_plot(folder, capsys):
    assert main(["check", "rules.stl", "a.csv", "--plot", "all.svg"]) == 1
    shown = " ".join(capsys.readouterr().out.split())
    assert "a.csv slow VIOLATED -5 1 s to 3 s 4 s a.csv brakes satisfied 1" in shown
    assert (folder / "all.svg").exists()
    (ax,) = stl_gym.check_all(REQUIREMENTS, ["a.csv"]).plot().axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["slow", "brakes"]
    assert ax.collections[0].get_paths()[0].get_extents().intervalx.tolist() == [1, 3]


def test_one_formula_keeps_its_keys_and_takes_a_name(folder, capsys):
    assert main(["check", "out = G (speed > 0);", "a.csv", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["name"], result["robustness"]) == ("out", 20)
    assert main(["check", "G sped > 0", "a.csv", "--junit", "out.xml"]) == 2
    assert ElementTree.parse("out.xml").getroot().get("errors") == "1"


def test_from_python(folder):
    assert stl_gym.check_all(["G p > 0", "F p > 1"], [{"p": [1, 2]}, {"p": [3]}])
    assert not stl_gym.check_all(folder / "rules.stl", folder.glob("*.csv"))
    with pytest.raises(stl_gym.StlGymError, match="no traces"):
        stl_gym.check_all("G p > 0", [])
    with pytest.raises(stl_gym.StlGymError, match="check_all"):
        stl_gym.check("rules.stl", "a.csv")
