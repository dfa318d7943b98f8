"""Bounds in time, on the log's own stamps."""

import numpy as np
import pandas as pd
import pytest

from stl_gym import StlGymError, check

SPEED = "time,v\n0,5\n0.5,6\n1,7\n1.5,9\n2,10\n"
BRAKE = "G (a > 0 -> F[0,500ms] b > 0)"


def table(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def test_a_bare_bound_that_could_be_rows_or_time_is_a_question(command):
    status, result = command("G[0,2] v <= 8", SPEED)
    assert status == 2 and "[0,2s]" in result["error"] and "[0,2steps]" in result["error"]
    assert command("G[0,2s] v <= 8", SPEED)[1]["robustness"] == -2
    assert command("G[0,2] v <= 8", SPEED, "--intervals", "time")[1]["robustness"] == -2
    assert command("G[0,2steps] v <= 8", SPEED)[1]["robustness"] == 1
    assert command("G[0,2] v <= 8", SPEED, "--intervals", "rows")[1]["robustness"] == 1
    for clock in ({}, {"time": range(5)}, {"step": range(0, 50, 10)}):
        assert check("G[0,2] v <= 8", {"v": [5, 6, 7, 9, 10], **clock}).robustness == 1


@pytest.mark.parametrize(
    ("formula", "text", "robustness"),
    [
        ("F[0.5,1] x > 0", "time,x\n0,-1\n0.5,2\n1,-1\n", 2),
        ("G x > 0", "time,x\n0,3\n1,2\n2,1\n5,4\n", 1),
        ("G[0.2,0.3] x > 0", "t,x\n0,3\n1,2\n", 3),
        ("G[1.5s,inf] x > 0", "t,x\n0,-3\n1,2\n2,4\n", 2),
        ("F[0,1s] x > 0", "time_ms,x\n0,-1\n1000,2\n1001,3\n", 2),
        ("F[0,1s] x > 0", "time,x\nms,m\n0,-1\n1000,2\n1001,3\n", 2),
        ("F[0,1s] X x > 0", "t,x\n0,9\n0.9,1\n5,2\n7,3\n", 2),
        ("G[0,1s] F[0,1steps] x > 0", "t,x\n0,1\n0.5,-1\n1,2\n1.5,3\n", 1),
        ("F[0,1s] x > 0", "Date,Time,x\n31.12.2023,23:59:59,-1\n01.01.2024,00:00:00,2\n01.01.2024,00:00:02,3\n", 2),
        ("F[0,1min] x > 0", "Date/Time,x\n3/14/2024 11:59 AM,-1\n3/14/2024 12:00 PM,2\n3/14/2024 1:00 PM,3\n", 2),
        ("F[0,24h] x > 0", "date,x\n20240331,-1\n20240401,2\n20240402,3\n", 2),
        ("F[0,1s] x > 0", "time,x\n20240331T235959,-1\n20240401T000000,2\n20240401T000001,3\n", 2),
        ("F[0,1s] x > 0", "time,x\n2024/03/31 10:00:00,-1\n2024/03/31 10:00:00.5,2\n2024/03/31 10:00:02,3\n", 2),
        ("F[0,1s] x > 0", "time,x\n0 days 23:59:59.5,-1\n1 days,2\n1 days 00:00:01,3\n", 2),
        ("F[0,1min] x > 0", "Time [hh:mm],x\n9:59,-1\n10:00,2\n10:01,3\n", 2),
        ("F[0,1s] x > 0", "sec,nanosec,x\n7,900000000,-1\n8,900000000,2\n8,900000001,3\n", 2),
    ],
)
def test_a_value_holds_until_the_next_sample(formula, text, robustness, command):
    assert command(formula, text)[1]["robustness"] == robustness


def test_a_log_that_slows_is_judged_by_its_stamps(command):
    times = np.cumsum([0] + [0.1] * 10 + [0.135] * 9).round(3)
    log = table(time=times, a=np.arange(20) == 11, b=np.arange(20) == 16)
    assert command("G (a > 0 -> F[0,5] b > 0)", log)[0] == 2
    status, result = command(BRAKE, log)
    assert (status, result["evenly_spaced"], result["why"]["duty"]["open"]) == (1, False, False)


@pytest.mark.parametrize(
    "name", ["stamp", "header.stamp.sec", "__time", "secs", "epoch", "unix_time", "Date/Time", "%time", "elapsed_time"]
)
def test_the_time_column_is_found_and_named(name, command):
    times = 1.7e9 + np.array([0, 0.1, 0.2, 0.3, 1, 1.1, 1.2])
    stamps = pd.to_datetime((times * 1000).round(), unit="ms") if name == "Date/Time" else times
    log = table(**{name: stamps}, a=[0, 0, 1, 0, 0, 0, 0], b=[0, 0, 0, 0, 1, 0, 0])
    assert "has a gap at step 4" in command("G (a > 0 -> F[0,5] b > 0)", log)[1]["error"]
    status, result = command(BRAKE, log)
    assert (status, result["time_column"], result["time_unit"], result["period"]) == (1, name, "s", 0.1)
    shown = command(BRAKE, log, as_json=False)[1]
    assert repr(name) in shown and "period of 0.1 s" in shown


@pytest.mark.parametrize(("delay", "satisfied"), [(0.5, True), (0.501, False)])
def test_jitter_and_a_dropout(delay, satisfied):
    times = np.delete(np.arange(30) / 10 + np.random.default_rng(0).uniform(-0.015, 0.015, 30), [12, 13, 14])
    times[12] = times[10] + delay
    judgement = check(BRAKE, {"time": times, "a": np.arange(27) == 10, "b": np.arange(27) == 12})
    assert judgement.satisfied == satisfied
    assert [round(each.end - each.start, 6) for each in judgement.violations] == [0.001] * (not satisfied)


@pytest.mark.parametrize(
    "times",
    [
        np.cumsum([0.1] * 40),
        np.arange(40, dtype=np.float32) / 10,
        1_700_000_000.123 + np.arange(40) / 10,
        1_700_000_000_123 + 100 * np.arange(40),
        1_700_000_000_123_456_789 + 100_000_000 * np.arange(40),
        pd.date_range("2024-03-01", periods=40, freq="100ms").astype(str),
    ],
)
def test_rounding_neither_makes_a_log_uneven_nor_misses_a_deadline(times, command):
    columns = {"timestamp": times, "a": np.arange(40) == 27, "b": np.arange(40) == 30}
    formula = "G (a > 0 -> F[0,0.3s] b > 0)"
    for result in (check(formula, columns).summary(), command(formula, table(**columns))[1]):
        assert (result["satisfied"], result["evenly_spaced"], result["period"]) == (True, True, 0.1)


def test_a_deadline_missed_by_a_nanosecond_since_1970(command):
    assert command(BRAKE, "stamp,a,b\n1700000000000000001,1,0\n1700000000500000002,0,1\n")[0] == 1


def test_the_newest_row_may_be_first(command):
    result = command("x < 2 & F[0,48h] x > 2", "Date,x\n2024-03-03,3\n2024-03-02,2\n2024-03-01,1\n")[1]
    assert result["satisfied"] and result["why"]["row"] == 4 and "newest" in result["notes"][0]


@pytest.mark.parametrize(
    ("formula", "text", "options", "message"),
    [
        ("F[0,1s] p > 0", "p\n1\n", [], "no time column"),
        ("F[0,1] p > 0", "t,p\n0,1\n1,1\n3,1\n4,1\n", ["--intervals", "rows"], "has a gap at step 2 (row 4"),
        ("F[0,1] p > 0", "step,p\n0,1\n4,1\n8,1\n9,1\n13,1\n", [], "is uneven at step 3"),
        ("F[0,0.5] p > 0", SPEED.replace("v", "p"), ["--intervals", "rows"], "cannot count rows"),
        ("F[0,0.5] p > 0", "t_ms,p\n0,1\n100,1\n", [], "is in ms"),
        ("F[0,1s] p > 0", "time,p\n0,1\n100,1\n200,1\n", [], "--time-unit"),
        ("F[0,1s] p > 0", "timestamp,p\n45365.5,1\n45365.6,1\n", [], "as a spreadsheet counts dates"),
        ("G[0,1s] F[0,1steps] p > 0", "t,p\n0,1\n1,1\n3,1\n", [], "all bounds in time"),
        ("F[0,1s] p > 0", "time,p\n10:00,1\n10:01,1\n", [], "hours and minutes, or minutes and seconds"),
        ("F[0,9s] p > 5", "t,p\n0,1\n1,1\n3,1\n", [], "9 s needed, 3 s given"),
        ("F[0,1e300s] p > 5", "t,p\n0,1\n1,1\n3,1\n", [], "too long"),
        ("G[0,1s] !r3", "t,x,y\n0,0,0\n1,1,1\n3,1,1\n", [], "--rules sampled"),
    ],
)
def test_what_is_in_doubt_is_refused(formula, text, options, message, command):
    status, result = command(formula, text, *options)
    assert status == 2 and message in result["error"]


def test_the_path_counts_where_it_can_be_judged():
    jump = {"t": [0, 0.5, 1], "x": [6, 10, 10], "y": [4, 4, 4]}
    judgement = check("G[0,1s] !r3", jump)
    assert judgement.between_samples and [each[:4] for each in judgement.violations] == [(0, 1, 0, 1)]
    assert not check("G !r3", {**jump, "t": [0, 0.5, 3]})
    assert not check("F[0,1s] r3", {**jump, "t": [0, 0.5, 3]})


def test_a_short_trace_gets_the_verdict_that_it_decides():
    judgement = check("F[0,9] p > 0", {"p": [2, 2]})
    assert (judgement.satisfied, judgement.robustness, judgement.is_short, judgement.steps) == (True, 2, True, (0, 1))
    assert check("G[0,9s] p > 0", {"t": [0, 0.3, 1], "p": [2, -1, 3]}).violations == [(1, 1, 0.3, 1, -1)]
    for undecided in ("G[0,9] p > 0", "F[0,9] p > 0 & G p > 0"):
        with pytest.raises(StlGymError, match="10 samples needed, 2 given"):
            check(undecided, {"p": [2, 2]})


def test_cells_that_are_never_read_may_be_empty(command):
    log = "t,x,top\n0,1,\n1,1,3\n2,1,2\n"
    assert command("G[1,2] x < top", log)[1]["robustness"] == command("G[1.5,2] x < top", log)[1]["robustness"] == 1
    for formula in ("G[0,2] x < min(top, 9)", "G[0.5,2] x < top"):
        assert "'top' has an empty cell at step 0 (row 2" in command(formula, log)[1]["error"]


def test_signals_at_different_rates(command):
    log = "t,a,b\n0,1,\n1,,5\n2,2,\n2,,4\n3,7,\n"
    assert "--hold" in command("G a < b", log)[1]["error"]
    assert "--hold" in command("G a < b", log.replace("2,,4\n", ""))[1]["error"]
    result = command("G a < b", log, "--hold")[1]
    assert (result["robustness"], result["why"]["row"]) == (-3, 6) and "begins at step 1" in result["notes"][-1]


def test_a_file_with_no_header(command):
    assert "--columns" in command("G v < 8", "0 5\n1 7\n")[1]["error"]
    assert command("G[0,1s] v < 8", "0 5\n1 7\n", "--columns", "t,v")[1]["robustness"] == 1
