"""Traces as people save them give the same numbers, or a message that names the cause."""

import numpy as np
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
        ("elapsed_time,p\n0,1\n5,1\n6,1\n7,1\n", "has a gap"),
        ("%time,p\n0,1\n5,1\n6,1\n7,1\n", "has a gap"),
        ("p;q\n1.234;0,5\n", "decimals or thousands"),
        ("p;q\n1,234;0.5\n", "decimals or thousands"),
        ("p;q\n1.200,5;1\n2.5;1\n", "'2.5', which is not a number"),
        ("t,p\n0,1\n1,1\n3,1\n4,1\n", r"has a gap at step 2 \(row 4 of the file\): 3.0 follows 1.0"),
        ("t,p\n0,1\n1,1\n,\n3,1\n", "has a gap at step 2"),
        ("time_ms,p\n0,1\n2,1\n1,1\n3,1\n", r"out of order at step 2 \(row 4"),
        ("step,p\n0,1\n0,1\n", "out of order at step 1"),
        ("t,p\n0,1\n4,1\n8,1\n9,1\n13,1\n", "is uneven at step 3"),
        ("time,p\n2024-03-01,1\n2024-03-02,1\n2024-03-04,1\n", "has a gap"),
        ("time,p\n1e308,1\n-1e308,1\n", "out of order"),
        ("time,p\n1" + ":00" * 300 + ",1\n", "ISO 8601"),
        ("time,p\n1:00:inf,1\n", "'time' has inf"),
        ("time,p\n01/02/2024,1\n", "ISO 8601"),
        ("Title\nP,q\n1,2\n", "Unknown signal 'p'. Did you mean 'P'"),
        ("1,2\n3,4\n", "no header"),
        ("", "no header"),
        ("p,q\n\n", "no rows"),
        ("p\n1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cause(text, message, read):
    with pytest.raises(StlGymError, match=f"trace.csv.*{message}"):
        read(text, "G p > 0")


def test_options_settle_a_doubt(read):
    assert read("p\n1,234\n", "p > 0", decimal=",") == [[1.234]]
    assert read("p\n1,234\n", "p > 0", decimal=".") == [[1234]]
    assert read("t,p\n5,1\n3,2\n", "G p > t", time="") == [[1, 5], [2, 3]]
    with pytest.raises(StlGymError, match="'tick' has a gap"):
        read("tick,p\n0,1\n1,1\n5,1\n", "G p > 0", time="tick")
