"""Traces as people save them give the same numbers, or a message that names the cause."""

import bz2
import gzip
import io
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from stl_gym import StlGymError, check

PLAIN = "time,p,q\n0,1.5,-2\n0.1,2.25,1200.5\n0.2,0.3,4\n"
NUMBERS = [[1.5, -2], [2.25, 1200.5], [0.3, 4]]
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def states(text, formula="G p > q", **options):
        (tmp_path / "trace.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return check(formula, tmp_path / "trace.csv", **options).trace.states.tolist()

    return states


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r").rstrip(),
        "\n" + PLAIN.replace("\n", "\n \n"),
        PLAIN.replace(",", " ,  ").replace("\n", "  \n"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ";"),
        PLAIN.replace("\n", ",\n"),
        PLAIN + ",,\n,,\n",
        "note,p,q\n# a remark,1.5,-2\n,2.25,1200.5\né,0.3,4\n",
        GERMAN,
        GERMAN.replace(";", "\t"),
        GERMAN.replace("1200", "1.200"),
        "sep=;\n" + GERMAN,
        "Run 3, 2024-03-01; Bob's car\n\n" + PLAIN,
        "Test drive,,\n2024\n" + PLAIN,
        "# " + PLAIN,
        '"p" ,"q" \n"1,5","−2"\n"2,25" ,"1200,5"\n"0,3","4"\n',
        ',"a;b",p,q\n0,"two\nlines",1.5,-2\n\n1,,2.25,"1,200.5"\n2,n/a,.3,4e0\n',
        "Timestamp,p,q\n2024-03-01 23:59:59,1.5,-2\n2024-03-02T00:00:00Z,2.25,1200.5\n2024-03-02 01:00:01+01,0.3,4\n",
        "Time [s],p,q\n0:59.5,1.5,-2\n1:00,2.25,1200.5\n1:00.52,0.3,4\n",
        PLAIN.replace(",", " "),
        "Log of p and q\n  time   p  q\n 0  1.5  -2\n 1  2.25  1200.5 \n 2  0.3  4\n",
        "time (s)  p  q\n0 1.5 -2\n1 2.25 1200.5\n2 0.3 4\n",
        "# p, q\n1.5 -2\n2.25 1200.5\n0.3 4\n",
        "# p q\n1.5,-2\n2.25,1200.5\n0.3,4\n",
        "# columns: time, p, q\n" + PLAIN.replace("\n0.1", "\n# a pause, 2 s, here\n#0.05,9,9\n0.1") + "# end\n",
        PLAIN.replace("q\n", "q\ns,m/s,°C\n"),
        PLAIN.replace("q\n", "q\n[s],[-],\n"),
        PLAIN.replace("\n", ",\n").replace("q,", "q"),
        PLAIN + "\0\0\0",
        GERMAN.replace("1200", "1 200"),
        GERMAN.replace("1200", "1\u202f200"),
        PLAIN.replace("1200", "1'200"),
        PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        PLAIN.encode("utf-16-le"),
        gzip.compress(PLAIN.encode()),
        bz2.compress(GERMAN.encode()),
        "% t  p\tq\n0  1.5\t-2\n1  2.25\t1200.5\n2  0.3\t4\n",
        GERMAN.replace("q\n", "q\nSekunden;Grad;Prozent\n"),
        PLAIN.replace("q\n", "q\n,-,-\n"),
        "epoch,step,p,q\n1,1,1.5,-2\n1,2,2.25,1200.5\n2,3,0.3,4\n",
        "mode,p,q\nMIN,1.5,-2\nMEAN,2.25,1200.5\nMAX,0.3,4\n",
        "note,p,q\n日本語です、。,1.5,-2\n,2.25,1200.5\n,0.3,4\n".encode("cp932"),
        "# p|q|note\n1,5|-2|p\n2,25|1200,5||\n0,3|4|\n",
        "note,p,q\n12,1.5,-2\n# a remark,2.25,1200.5\nok,0.3,4\n",
        PLAIN.replace("time", "a_" * 60),
        "T,p,q\n20,1.5,-2\n17,2.25,1200.5\n25,0.3,4\n",
    ],
)
def test_every_dialect_gives_the_same_numbers(text, read):
    assert read(text) == NUMBERS


def test_one_column(read):
    assert read("\np\n1,5\n-2\n\n\n", "G p > 0") == [[1.5], [-2]]
    assert read("speed (m/s)\n3\n", "`speed (m/s)` > 0") == [[3]]


@pytest.mark.parametrize("delimiter", ",;")
def test_a_number_is_read_to_its_last_bit(delimiter, read):
    values = np.random.default_rng(0).standard_normal((200, 2)).tolist()
    assert read("".join(f"{p}{delimiter}{q}\n" for p, q in [("p", "q"), *values])) == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p\n1\n\n2\n", "Row 3 is blank"),
        ("p,q\n1,2\n,\n3,4\n", "Row 3 is blank"),
        ("p,q\n1,2\n,4\n", r"'p' has an empty cell at step 1 \(row 3"),
        ("Title\np,q\n1,2\n\nNaN,4\n", r"'p' has nan at step 1 \(row 5"),
        ("p,q\n1e999,2\n", "'p' has inf at step 0"),
        ("p,q\n1,2\np,q\n3,4\n", "'p', which is not a number, at step 1"),
        ("p,q\n1,5,2,5\n", "Row 2 has 4 cell.*decimal commas"),
        ("q,p,r\n1,2,3\n4,5\n", "Row 3 has 2 cell"),
        ("p,p\n1,2\n", "2 columns 'p'"),
        ('p,note\n1,ok\n2,"oops\n-3,ok\n', "after row 2.*quotation mark"),
        ("p\n1,5\n2.5\n", "both commas and points"),
        ('p,q\n"1,234",2\n', "decimals or thousands"),
        ('p\n"1,200"\n"2,500"\n', "decimals or thousands"),
        ("p\n1,200\n50\n", "decimals or thousands"),
        ("t;p\n0;1.200\n1;50\n", "decimals or thousands"),
        ("t\tp\n0\t950\n1\t2.400\n2\t6.500\n", "decimals or thousands"),
        ("t;p\n0;950\n1;2,400\n2;6,500\n", "decimals or thousands"),
        ("t;p\n0;1.200\n1;2.400\n2;6.500\n", "decimals or thousands"),
        ("t|p\n0|950\n1|2.400\n", "decimals or thousands"),
        ("p\n950\n2.400\n", "decimals or thousands"),
        ('p\n1\n2\n""\n', r"'p' has nan at step 2 \(row 4"),
        ("p;q\n1.234;0,5\n", "decimals or thousands"),
        ("p;q\n1,234;0.5\n", "decimals or thousands"),
        ("p;q\n1.200,5;1\n2.5;1\n", "'2.5', which is not a number"),
        ("time_ms,p\n0,1\n2,1\n1,1\n3,1\n", r"out of order at step 2 \(row 4"),
        ("step,p\n0,1\n0,1\n", "out of order at step 1"),
        ("time,p\n1e308,1\n-1e308,1\n", "out of order"),
        ("time,p\n1" + ":00" * 300 + ",1\n", "ISO 8601"),
        ("time,p\n1:00:inf,1\n", "ISO 8601"),
        ("Title\nP,q\n1,2\n", "Unknown signal 'p'. Did you mean 'P'"),
        ("1,2\n3,4\n", "no header.*--columns"),
        ("1 2\n3 4\n", "no header"),
        ("2024-03-01,IDLE,2\n2024-03-02,AUTO,4\n", "no header"),
        ("run,p\na,1\nb,2\nTotal,3\n\n", "Row 4 begins with 'Total'"),
        ("t,p\n0,1\n1,2\nTotal,3\n", "Row 4 begins with 'Total'"),
        ("p,q\n1,2\n#N/A,3\n", "'#N/A', which is not a number, at step 1"),
        ("p,q\nn/a,n/a\n1,2\n", "'n/a', which is not a number, at step 0"),
        ("n,p\na,1\nb,2\nTotal,3\nMax,2\n", "Row 4 begins with 'Total'"),
        ("n,p\n1,1\n2,2\nMax,2\n", "Row 4 begins with 'Max'"),
        ("# my log\n0 1\n1 2\n", "--columns"),
        ("time,p\n11:59:59,1\n00:00:00,2\n", "0:00:00 follows 11:59:59"),
        ("t,p\n0,1\n,2\n", "has no time at step 1"),
        ("time,p\n01/02/2024,1\n01/03/2024,1\n", "day or the month first"),
        (b"PK\x03\x04 no workbook", "not a workbook"),
        (b"PAR1 no table", "not a Parquet file"),
        (gzip.compress(b"p\n1\n")[:-9], "ended before"),
        ("", "no header"),
        ("p,q\n\n", "no rows"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cause(text, message, read):
    with pytest.raises(StlGymError, match=message):
        read(text, "G p > 0")


def test_options_settle_a_doubt(read):
    assert read("p\n1,234\n", "p > 0", decimal=",") == [[1.234]]
    assert read("p\n1,234\n", "p > 0", decimal=".") == [[1234]]
    assert read("t,p\n5,1\n3,2\n", "G p > t", time="") == [[1, 5], [2, 3]]
    with pytest.raises(StlGymError, match=r"trace.csv.*'tick' is out of order"):
        read("tick,p\n0,1\n5,1\n1,1\n", "G p > 0", time="tick")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("name", ["T (°C)", "Höhe µm", "coût €"])
def test_names_survive_their_encoding(name, encoding, read):
    assert read(f"t;{name}\n0;1,5\n".encode(encoding), f"`{name}` > 0") == [[1.5]]


def test_true_and_false_are_numbers(read):
    assert read("on\nFalse\ntrue\nTRUE\n0\n", "F on > 0") == [[0], [1], [1], [0]]


def test_a_workbook_and_parquet(tmp_path, read):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the run"])
    sheet = book.create_sheet("data")
    moments = [datetime(2024, 3, 1, 10, 0, 0, 250_000 * k) for k in range(3)]
    for row in [["Run 3"], [], ["time", "p", "q"], *([t, *pair] for t, pair in zip(moments, NUMBERS, strict=True))]:
        sheet.append(row)
    book.save(tmp_path / "run.xlsx")
    pd.DataFrame(NUMBERS, columns=["p", "q"], index=moments).to_parquet(tmp_path / "run.parquet")
    for name in ("run.xlsx", "run.parquet"):
        trace = check("G p > q", tmp_path / name).trace
        assert trace.states.tolist() == NUMBERS and trace.clock.period == 0.25
    assert check("G p > q", tmp_path / "run.xlsx").summary()["why"]["row"] == 5


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(PLAIN.encode()))))
    assert check("G p > q", "-").trace.states.tolist() == NUMBERS


def test_rows_and_the_decimal_mark_carry_over_between_blocks(read):
    rows = ["p;note", *["2;" + "x" * 999] * 5000]
    rows[2500] = '\n2;"two\nlines"'
    assert read("\n".join([*rows, "0,5;"]), "G p > 0")[-2:] == [[2], [0.5]]
    with pytest.raises(StlGymError, match=r"'oops', which is not a number, at step 5000 \(row 5004"):
        read("\n".join([*rows, "oops;"]), "G p > 0")
    with pytest.raises(StlGymError, match="both commas and points"):
        read("\n".join([*rows[:9], "0.5;", *rows[9:], "1,200;"]), "G p > 0")
