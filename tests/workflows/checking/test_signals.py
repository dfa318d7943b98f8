"""The logic that people write, on logs with truth values and text."""

import numpy as np
import pandas as pd
import pytest

from stl_gym import StlGymError, check, check_all


@pytest.mark.parametrize(
    ("formula", "text", "robustness", "step"),
    [
        ("v < 1 until[0,2] v >= 1", "v\n0\n0\n2\n", 1, 2),
        ("G (gear == 3 -> v >= 30)", "gear,v\n2,10\n3,20\n", -10, 1),
        ('G (mode == "AUTO" -> v < 2)', "mode,v\nIDLE,5\nAUTO,1\n", 1, 1),
        ("G (a > 0 -> once[0,1] b > 0)", "a,b\n-1,2\n1,-1\n", 2, 0),
        ("G x - prev(x) >= 0", "x\n1\n2\n1\n", -1, 2),
        ("a > 0 W[1,2] b > 0", "a,b\n3,-1\n-2,1\n-2,-1\n", 1, 1),
        ("a > 0 xor b > 0", "a,b\n3,-1\n", 1, 0),
        ("G pow(x, 2) < 10", "x\n1\n3\n", 1, 1),
        ("alw_[0,1] (x[t] < 5)", "x\n1\n3\n9\n", 2, 1),
        ("ev_[0,1] (x[t] > 2)", "x\n1\n3\n9\n", 1, 1),
        ("globally (TRUE => <> x > 2) & [] x > -5", "x\n1\n3\n", 1, 1),
        ("G[0,2s] x - prev(x) >= -1", "t,x\n0,1\n0.3,5\n1.7,3\n2.5,0\n", -1, 2),
        ("G[0.5s,2s] prev (x > 0)", "t,x\n0,1\n0.3,5\n1.7,-3\n2.5,0\n", 1, 0),
        ("G[2s,2s] (x > 0 since[1s,2s] y > 0)", "t,x,y\n0,-1,4\n0.3,5,-1\n1.7,3,-1\n2.5,0,0\n", 3, 2),
        ("G (rise(a) -> once[0,1s] b > 0)", "t,a,b\n0,0,2\n0.2,0,-1\n1.1,1,-1\n5,1,-1\n", 2, 0),
    ],
)
def test_operators_on_logs(formula, text, robustness, step, command):
    result = command(formula, text)[1]
    assert (result["robustness"], result["why"]["step"]) == (robustness, step)


def test_the_output_says_when_the_other_until_would_differ(command):
    status, shown = command("v < 1 U[0,2] v >= 1", "v\n0\n0\n2\n", as_json=False)
    assert status == 1 and "robustness -1" in shown and "With Ux" in shown
    assert check("v < 5 U v >= 1", {"v": [0, 2]}).notes == []


@pytest.mark.parametrize("cells", ["False True", "false true", "FALSE TRUE", "0 1", "0.0 1.0"])
def test_a_boolean_signal(cells, command):
    status, result = command("F[0,1] on", "\n".join(["on", *cells.split()]))
    assert (status, result["rules"], result["why"]["values"]) == (0, "sampled", {"on": 1})


def test_text_and_truth_in_a_data_frame_and_parquet(tmp_path):
    frame = pd.DataFrame({"t": [0, 0.3, 1], "mode": ["IDLE", "AUTO", "auto"], "on": [False, False, True]})
    frame.astype({"mode": "category", "on": "boolean"}).to_parquet(tmp_path / "log.parquet")
    for trace in (frame, frame.astype({"mode": "category", "on": "boolean"}), tmp_path / "log.parquet"):
        judgement = check('G (mode == "AUTO" -> F[0,0.5s] on)', trace)
        assert [each[2:4] for each in judgement.violations] == [(0.3, 0.5)] and "also has 'auto'" in judgement.notes[0]
    axes = judgement.plot().axes
    assert [label.get_text() for label in axes[0].get_yticklabels()] == ["IDLE", "AUTO", "auto"]
    judgement = check('X mode == "ATUO"', frame)
    assert judgement.values == {"mode": "AUTO"} and "never has 'ATUO'" in judgement.notes[0]
    assert check_all(['F gear == "3"', "G gear > 1"], {"gear": [2, 3]})


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("G level", "must be 0 or 1"),
        ("G levl", "Did you mean 'level'"),
        ('G mod == "A"', "Did you mean 'mode'"),
        ('G mode == "A"', "'mode' has an empty cell at step 1"),
        ('mode == "A" & mode > 0', "also read as numbers"),
    ],
)
def test_a_column_of_the_wrong_kind_is_refused(formula, message):
    with pytest.raises(StlGymError, match=message):
        check(formula, {"level": [1, 2], "mode": ["A", None]})


def test_a_very_long_trace_is_judged_like_a_short_one():
    end = {"p": [1, 2, -1, -1, -1, 3], "q": [-1, -1, -1, -1, -1, -2]}
    formula, rows = "G (p - prev(p) > 0 -> F[0,2] q > 0)", 2**21
    short, long = (check(formula, {name: np.append(np.ones(n), end[name]) for name in end}) for n in (1, rows + 1))
    assert (long.robustness, long.duty.step - rows) == (short.robustness, short.duty.step) == (-2, 2)
    assert [(x.first - rows, x.robustness) for x in long.violations] == [(2, -1), (6, -2)]
