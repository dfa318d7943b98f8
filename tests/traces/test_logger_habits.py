"""What loggers and other tools write, judged by hand."""

import io
import zipfile
from datetime import timedelta

import openpyxl
import pytest

from stl_gym import Monitor, StlGymError, check

PLAIN = "time,x\n0,1\n1,2\n2,9\n"


@pytest.fixture
def judge(tmp_path):
    def judgement(data, formula="G[0,1s] x < 3", **options):
        (tmp_path / "log").write_bytes(data if isinstance(data, bytes) else data.encode())
        return check(formula, tmp_path / "log", **options)

    return judgement


def zipped(*names):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, PLAIN)
    return data.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def named(value):
    return "archive" if isinstance(value, bytes) else None  # its bytes hold the time of day


def stamped(name, *stamps):
    return f"{name},x\n" + "".join(f"{stamp},{x}\n" for stamp, x in zip(stamps, (1, 2, 9), strict=True))


@pytest.mark.parametrize(
    "data",
    [
        zipped("run.csv"),
        zipped("logs/", "logs/run.csv", "__MACOSX/logs/._run.csv"),
        stamped("time", "23:59:59", "00:00:00", "00:00:01"),
        stamped("time", "11:59:58 PM", "11:59:59 PM", "12:00:00 AM"),
        stamped("time", "10:00:00:500", "10:00:01:500", "10:00:02:500"),
        stamped("Time", "0.5 sec", "1.5 sec", "2.5 sec"),
        workbook(["time", "x"], *([timedelta(days=1, seconds=k), x] for k, x in ((-1, 1), (0, 2), (1, 9)))),
        "step,host_time,x\n0,5,1\n1,6,2\n2,7,9\n",
        stamped(".header.stamp.secs", 0, 1, 2),
        stamped("time_boot_ms", 5000, 6000, 7000),
        stamped("Time (ms since boot)", 5000, 6000, 7000),
        *(stamped(name, 0, 1, 2) for name in ("Test_Time(s)", "host_time", "seconds_elapsed", "time_since_start")),
    ],
    ids=named,
)
def test_three_samples_a_second_apart(judge, data):
    judgement = judge(data)
    assert (judgement.robustness, judgement.trace.places.tolist()) == (1, [0, 1, 2])


def test_midnight_is_told(judge):
    judgement = judge(stamped("time", "23:58", "23:59", "00:01"), "G[0,2min] x < 3", time_unit="min")
    assert (judgement.robustness, judgement.trace.places.tolist()) == (1, [0, 60, 180])
    assert "midnight at step 2" in judgement.notes[0]


@pytest.mark.parametrize("text", ["t,x\n0,50%\n1,55.5%\n", "t;x\n0;50 %\n1;55,5\u00a0%\n", "x\n50%\n55.5%\n"])
def test_percent_is_read_as_written(judge, text):
    judgement = judge(text, "G x < 60")
    assert judgement.robustness == 4.5
    assert "50% is read as 50" in judgement.notes[0]


def test_a_whole_number_in_a_workbook_equals_its_text(judge):
    assert judge(workbook(["gear", "x"], ["N", 1.234], [3, -1]), 'G (gear == "3" -> x > 0)').robustness == -1


def test_an_unknown_unit_matters_only_to_bounds_in_time(judge):
    text = stamped("time (frames)", 0, 1, 2)
    assert judge(text, "G[0,1] x < 3").robustness == 1
    assert judge(text, "G[0,2ms] x < 3", time_unit="ms").robustness == -6
    with pytest.raises(StlGymError, match="time"):
        Monitor("G[0,1s] x < 3").feed({"time (frames)": [0, 1, 2], "x": [1, 2, 9]})


def test_a_column_that_may_be_the_time_is_named(judge):
    text = stamped("cam_time", 0, 0.1, 5)
    assert "'cam_time' is the time" in judge(text, "F[0,2] x > 3").notes[0]
    assert not judge(text, "F[0,2steps] x > 3").notes
    assert not judge(text, "F[0,2] x > 3", time="").notes


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zipped("a.csv", "b.csv"), "holds 2 files"),
        (stamped("time", "20:00:00", "20:00:01", "00:00:00"), "out of order"),
        (stamped("time", "00:00:01", "00:00:00", "23:59:59"), "out of order"),
        (stamped("Time", "0 sec", "1 sec", "2"), "'2' at step 2"),
        (stamped("time [10ms]", 0, 1, 2), "not in a known unit"),
        (stamped("time (0.1 s)", 0, 1, 2), "not in a known unit"),
        (stamped("time [d]", 0, 1, 2), "not in a known unit"),
        ("time,x\n[10ms],[m]\n0,1\n1,2\n", "not in a known unit"),
        ("time,x\nframes,m\n0,1\n1,2\n", "not in a known unit"),
        (stamped("Time (frames)", 0, 1, 2), "not in a known unit"),
        ("t,x\n0,50%\n1,0.5\n", "in percent, but has '0.5' at step 1"),
        ("t,x\n0,0.5\n1,50%\n", "'50%', which is not a number"),
    ],
    ids=named,
)
def test_nothing_is_guessed(judge, data, message):
    with pytest.raises(StlGymError, match=message):
        judge(data)
