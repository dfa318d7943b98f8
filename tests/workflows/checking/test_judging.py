import json
import math

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from random_formulas import RandomFormulas, columns

import stl_gym
from stl_gym import StlGymError, check
from stl_gym.cli import main

DRIVE = "time,speed,gap\n0,20,9\n1,35,3\n2,33,4\n3,25,2\n4,20,8\n"


@pytest.fixture
def drive(tmp_path):
    (tmp_path / "drive.csv").write_text(DRIVE)
    return str(tmp_path / "drive.csv")


def test_the_command_gives_the_verdict_and_why(drive, capsys):
    assert main(["check", "G[0,1] (speed > 30 -> F[0,2] gap > 5)", drive, "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert (result["robustness"], result["satisfied"], result["steps"], result["samples"]) == (-1, False, [0, 3], 5)
    assert result["why"] == {
        **{"subformula": "gap > 5", "step": 2, "row": 4, "values": {"gap": 4}, "end_of_trace": False},
        **{
            "between_samples": False,
            "duty": {"subformula": "speed > 30 -> F[0,2] (gap > 5)", "step": 1, "open": False},
        },
    }
    assert [reason["step"] for reason in result["reasons"]] == [0, 1, 1, 2]
    assert main(["check", "gap >= 9", drive]) == 0
    shown = capsys.readouterr().out
    assert "Satisfied: robustness 0\n" in shown and "later rows are not judged" in shown and "where gap = 9" in shown
    assert main(["check", "G F X gap > 0", drive, "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert result["robustness"] is None and result["why"]["end_of_trace"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("F[0,5] G[1,2] gap > 9", "8 samples needed, 5 given"),
        ("G sqrt(gap - 3) > 0", "no finite value at step 3 (row 5 of the file), where gap = 2"),
        ("F r1", "regions need a column 'x'"),
        ("F gap", "must be 0 or 1"),
        ("G sped > 0", "Did you mean 'speed'"),
    ],
)
def test_bad_input_exits_with_2(formula, message, drive, capsys):
    assert main(["check", formula, drive, "--json"]) == 2
    assert message in json.loads(capsys.readouterr().out)["error"]


@pytest.mark.parametrize(
    ("formula", "chain"),
    [
        ("p > 0 U[0,2] q > 0", [("q > 0", 0, -1)]),
        ("!(p > 0 Ux q > 0)", [("(p > 0) Ux (q > 0)", 0, 1), ("p > 0", 0, 1)]),
        ("p > 0 U[2,2] q > 0", [("p > 0", 2, -5)]),
        ("F p > 2 <-> X q > 0", [("F (p > 2)", 0, -1), ("p > 2", 0, -1)]),
        ("q > 0 R p > -9", [("p > -9", 2, 4)]),
    ],
)
def test_the_reasons_lead_to_the_deciding_atom(formula, chain):
    reasons = check(formula, {"p": [1, 1, -5], "q": [-1, -1, 2]}).reasons
    assert [(str(subformula), step, value) for subformula, step, value, _ in reasons[1:]] == chain


def test_regions_come_from_a_world(yard_file):
    assert check("F r2", np.array([[0, 0, 0], [4, 3.5, 0]])).values == {"x": 4, "y": 3.5}
    judgement = check("F goal & G fuel > 0", {"x": [0, 7.5], "y": [0, 8.25], "fuel": [2, 1]}, yard_file)
    assert (judgement.robustness, str(judgement.reasons[-1].subformula)) == (0.25, "goal")
    assert check("G true", {"p": [1, 2]}).robustness == math.inf


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        ({"p": [1, None]}, "'p' has an empty cell at step 1"),
        ({"p": [1, "a"]}, "array of numbers"),
        ({"p": [1, 2], "time": [0]}, "columns of one length"),
        ({"p": []}, "0 given"),
        ({"p": [1, 2, 3], "time": np.array([0, 3, 1], "datetime64[s]")}, "out of order at step 2"),
        (np.ones((4, 1)), "as a mapping"),
        ("nowhere.csv", "Cannot read"),
    ],
)
def test_bad_traces_are_refused(trace, message):
    with pytest.raises(StlGymError, match=message):
        check("G p > 0", trace)


def test_a_timeline_is_the_robustness_from_each_step_on():
    source = RandomFormulas(0, unbounded=0, operators=RandomFormulas(0).operators[:10], regions=())
    for _ in range(15):
        formula = source.formula()
        trace = source.traces(oracle.samples_needed(formula) + 2)
        for part, _, values, _ in check(formula, columns(trace)).timelines():
            steps = range(len(trace) - oracle.samples_needed(part) + 1)
            assert_allclose(values, [oracle.robustness(part, columns(trace[step:])) for step in steps])


def test_timelines_leave_out_steps_where_an_unread_atom_has_no_value():
    timelines = check("X sqrt(p) > 0", {"p": [-1, 4, 9]}).timelines()
    assert [(each.first, each.robustness.tolist()) for each in timelines] == [(0, [2]), (1, [2])]


def test_the_plot_keeps_a_spike_and_users_text(tmp_path, drive):
    values = np.ones(100_000)
    values[54_321] = -7
    figure = stl_gym.check(r"G `$\nope$` > 0", {r"$\nope$": values}).plot()
    figure.canvas.draw()
    assert [ax.get_title("left") for ax in figure.axes] == [r"signal $\nope$", r"G (`$\nope$` > 0)", r"`$\nope$` > 0"]
    drawn = figure.axes[0].lines[0].get_xydata().tolist()
    assert [54_321, -7] in drawn and len(drawn) < 5000
    assert main(["check", "G F[0,1] gap > 0", drive, "--plot", str(tmp_path / "why.svg")]) == 0
    assert "<svg" in (tmp_path / "why.svg").read_text()


def test_a_data_frames_index_and_zoned_times_are_checked():
    moments = pd.to_datetime(["2024-03-01", "2024-03-02", "2024-03-04"], utc=True)
    frame = pd.DataFrame({"time": moments, "p": [1, 2, 3]})
    for gappy in (frame, frame.set_index("time"), frame.set_index("time").rename_axis(None)):
        with pytest.raises(StlGymError, match="'time' has a gap at step 2"):
            stl_gym.check("G[0,1] p > 0", gappy, intervals="rows")
        assert stl_gym.check("G p > 0", gappy[:2]).summary()["time_column"] == "time"
    assert stl_gym.check("G p > 0", frame[["p"]]).summary()["time_column"] is None


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        ({"p": np.ma.array([1.0, 2.0], mask=[False, True])}, "'p' has an empty cell at step 1"),
        ({"p": ([1], [1, 2])}, "'p' must be an array of numbers"),
        ({"time": ["noon", "one"], "p": [1, 2]}, "name the right one with --time"),
    ],
)
def test_odd_columns_are_refused(trace, message):
    with pytest.raises(StlGymError, match=message):
        stl_gym.check("G p > 0", trace)
