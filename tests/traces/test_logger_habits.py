"""What loggers and other tools write, judged by hand."""

import io
import zipfile

import pytest

from stl_gym import StlGymError, check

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
        stamped("time_boot_ms", 5000, 6000, 7000),
        stamped("Time (ms since boot)", 5000, 6000, 7000),
        *(stamped(name, 0, 1, 2) for name in ("Test_Time(s)", "host_time", "seconds_elapsed", "time_since_start")),
    ],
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
        (stamped("Time (frames)", 0, 1, 2), "not in a known unit"),
        ("t,x\n0,50%\n1,0.5\n", "in percent, but has '0.5' at step 1"),
        ("t,x\n0,0.5\n1,50%\n", "'50%', which is not a number"),
    ],
)
def test_nothing_is_guessed(judge, data, message):
    with pytest.raises(StlGymError, match=message):
        judge(data)
