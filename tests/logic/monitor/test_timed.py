import copy
import datetime
import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest

from stl_gym import Monitor, StlGymError, check

BRAKE = "G (obstacle -> F[0,500ms] brake)"


@pytest.mark.parametrize(
    "shape",
    [
        "G (p > 0.5 -> F{} q > 0)",
        "G (p > 1 -> G{} q > -1)",
        "G (p > 0.5 -> q > -1 U{} r > 0)",
        "G{} (p > 0.5 -> !(q > -1 Ux{} r > 1))",
        "G (p > 1 -> F{} G{} q > -1)",
        "G (p > 1 -> F{} q > 0 | F{} r > 0)",
        "F G{} p > -1 & G F{} q > 0",
        "p > -2 U{} q > 1 | F{} (r > 1 & F q > 1)",
        "G (p - prev(p) > 1 -> F{} q > 0)",
        "G (p > 0.5 -> once{} q > 0)",
        "G (p > 1 -> q > -1 since{} historically{} r > -1)",
        "G (rise(p > 0) -> F{} q > 0)",
        "G (prev(p > 0) & fall(once{} r > 0) -> F{} q > 0)",
    ],
)
def test_uneven_stamps_get_the_verdict_that_check_gives(shape, cases=15):
    source = random.Random(shape)
    for case in range(cases):
        firsts = [source.choice([0, 0, 150, 400]) for _ in range(2)]
        text = shape.format(*(f"[{first}ms,{first + source.choice([50, 300, 700])}ms]" for first in firsts))
        generator = np.random.default_rng(case)
        times = source.choice([0, 12.5, 1.7e9]) + np.cumsum(generator.integers(1, 300_000, 40)) / 1e6
        columns = dict(zip("pqr", generator.normal(size=(3, 40)), strict=True))
        expected, monitor = check(text, {"time": times, **columns}), Monitor(text, list("pqr"))
        rows = zip(*columns.values(), strict=True)
        statuses = [monitor.status, *map(monitor.step, rows, times), monitor.finish()]
        verdict = "satisfied" if expected else "violated"
        assert statuses[-1] == (expected.robustness, expected.robustness, verdict), (text, case)
        assert all(a.lower <= b.lower <= b.upper <= a.upper for a, b in itertools.pairwise(statuses)), text
        monitor.reset()
        assert (monitor.feed({"time": times, **columns}), monitor.finish()) == tuple(statuses[-2:])


def test_a_value_holds_until_the_next_sample_and_each_missed_deadline_is_told():
    monitor, found = Monitor({"brakes": BRAKE}), []
    for time, obstacle, brake in [
        (0, 0, 0),
        (0.1, 1, 0),
        (0.2, 0, 0),
        (0.6, 0, 1),
        (1, 1, 0),
        (1.1, 0, 0),
        (1.9, 0, 1),
    ]:
        twin = copy.deepcopy(monitor)
        status = monitor.step({"obstacle": obstacle, "brake": brake}, time=time)
        assert twin.step({"obstacle": obstacle, "brake": brake}, time=time) == status
        found += monitor.violations
    assert found == [("brakes", 1, 1.9, -math.inf)] and status.verdict == "violated"
    parts = {str(part.subformula): part.status.verdict for part in monitor.parts()}
    assert (parts[BRAKE.replace("500ms", "0.5s")], parts["F[0,0.5s] brake"]) == ("violated", "satisfied")


def test_a_window_may_hold_any_number_of_samples():
    times = np.cumsum(np.random.default_rng(0).integers(1, 2000, 5000)) / 1e6
    columns = {"time": times, "p": np.sin(9 * times), "q": -times}
    monitor = Monitor(text := "G (p > 0 -> F[0,2s] q > -3)")
    monitor.feed(columns)
    assert monitor.finish().lower == check(text, columns).robustness


def test_stamps_may_be_dates_or_a_column_in_another_unit():
    start, columns = datetime.datetime(2024, 5, 1), {"obstacle": [1, 0, 0], "brake": [0, 0, 1]}
    for late, verdict in [(500, "satisfied"), (501, "violated")]:
        ms = [0, 100, late]
        dates = [start + datetime.timedelta(milliseconds=each) for each in ms]
        for samples, time in [
            (columns | {"time_ms": ms}, None),
            (columns | {"clock": np.divide(ms, 1000)}, "clock"),
            (columns, dates),
            (columns, np.float32(ms) / 1000),
            (pd.DataFrame(columns, pd.DatetimeIndex(dates)), None),
        ]:
            monitor = Monitor(BRAKE)
            monitor.feed(samples, time)
            assert monitor.finish().verdict == verdict


def test_a_period_or_a_unit_settles_what_a_bound_counts():
    def final(text, **options):
        monitor = Monitor(text, **options)
        monitor.feed({"time": [0, 0.5, 1, 1.5, 2], "v": [5, 6, 7, 9, 10]})
        return monitor.finish().lower

    assert final("G[0,2s] v <= 8") == final("G[0,2s] v <= 8", period=0.5) == -2
    assert final("G[0,2] v <= 8", intervals="time") == -2
    assert final("G[0,2steps] v <= 8") == final("G[0,2] v <= 8", intervals="rows") == 1
    assert final("G[0,1.5] v <= 8") == -1
    with pytest.raises(StlGymError, match="could count time or steps"):
        final("G[0,2] v <= 8")
    with pytest.raises(StlGymError, match=r"do not keep to the period of 0\.1 s"):
        final("G[0,2s] v <= 8", period=0.1)


@pytest.mark.parametrize(
    ("state", "time", "message"),
    [
        (1, 1, "later than the one before"),
        (1, math.nan, "must be finite"),
        (1, None, "need the `time`"),
        (1, "2", "a number of seconds"),
        (1, 1 + 1e-10, "cannot be told apart"),
        (1, 1e12, "Stamps count seconds"),
        (math.nan, 2, "no finite value"),
    ],
)
def test_a_bad_sample_leaves_the_monitor_as_it_was(state, time, message):
    monitor = Monitor("G[0,0.5s] p > 0")
    monitor.step(3, time=1)
    with pytest.raises(StlGymError, match=message):
        monitor.step(state, time=time)
    assert monitor.step(2, time=1.5) == (2, 2, "satisfied")


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Monitor("F[0,1s] p > 0", horizon=9), "the horizon counts steps"),
        (lambda: Monitor("F[0,1s] G[0,2] p > 0"), r"G\[0,2\] counts steps"),
        (lambda: Monitor("F[0,1s] X p > 0"), "counts samples"),
        (lambda: Monitor("G[0,1s] !r1"), "restricts the path"),
        (lambda: Monitor("G F[0,1s] (p > 0 & F[0,1s] q > 0)"), "cannot follow"),
        (lambda: Monitor("F[0,1s] p > 0").finish(), "1 s needed, 0 s given"),
        (lambda: Monitor("F[0,1s] p > 0").feed([1, 2], [0]), "2 samples, but time stamps"),
    ],
)
def test_what_time_stamps_cannot_do_is_refused(misuse, message):
    with pytest.raises(StlGymError, match=message):
        misuse()
