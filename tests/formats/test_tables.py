import csv
import io

import pytest

from fluidml.errors import FluidError
from fluidml.formats.csv_write import csv_text
from fluidml.formats.sets import holds_labels, read_columns, read_labels, read_points

VALUES = [[0.5, -1200.25], [2, 3]]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("0.5,-1200.25\n2,3", "01"),
        ("x,y\r\n0.5,-1200.25\r\n\r\n,\r\n2,3\r\n", "01"),
        ("x,y\r0.5,-1200.25\r2,3\r", "01"),
        ("a,0.5,-1200.25\nb,2,3\n", "ab"),
        ("\ufeffID,x,y\n7,0.5,-1200.25\n3,2,3\n", "73"),
        ("x,y,id\n0.5,-1200.25,7.0\n2,3,3.0\n", "73"),
        ("sound,x,y\na,0.5,-1200.25\nb,2,3\n", "ab"),
        ("take_id,x,y\n7,0.5,-1200.25\n3,2,3\n", "73"),
        ("007,0.5,-1200.25\n8,2,3\n", ["007", "8"]),
        ("a;0,5;-1200,25\nb;2;3\n", "ab"),
        ("x;y\n0,5;-1.200,25\n2;3\n", "01"),
        ("sep=;\nx;y\n0.5;-1200.25\n2;3\n", "01"),
        ('x,y\n"0,5","\u22121 200,25"\n2,3\n', "01"),
        ('x,y\n0.5,"-1,200.25"\n2,3\n', "01"),
        ("x\ty\n0,5\t-1200,25\n2\t3\n", "01"),
        ("My hits\n0.5,-1200.25\n2,3\n", "01"),
        ("My hits;;\nMade;2024;\n\nid;x;y\na;0,5;-1200,25\nb;2;3\n", "ab"),
        ("Hits, rim, Monday\nid,x,y\na,0.5,-1200.25\nb,2,3\n", "ab"),
        (",x,y\n4,0.5,-1200.25\n9,2,3\n", "49"),
        (",0,1\n0,0.5,-1200.25\n1,2,3\n", "01"),
        (",Unnamed: 0,id,x,y\n0,0,a,0.5,-1200.25\n1,1,b,2,3\n", "ab"),
        (",,x,y,\n,,0.5,-1200.25,\n,,2,3,\n", "01"),
        (" a , 0.5 , -1200.25\n b , 2 , 3\n", "ab"),
        ("# x y\n5.0e-01 -1.20025e+03\n2.0e+00 3.0e+00\n", "01"),
        ("# x,y\n0.5,-1200.25\n2,3\n", "01"),
    ],
)
def test_tables_as_people_save_them_give_the_same_points(file, text, ids):
    points = read_points(file("a.csv", text))
    assert (points.ids, points.values.tolist()) == (list(ids), VALUES)


def test_a_long_count_without_a_header_is_ids(file):
    points = read_points(file("a.csv", "".join(f"{row},0.5\n" for row in range(1, 9))))
    assert points.ids == list("12345678") and points.values.shape == (8, 1)


@pytest.mark.parametrize("text", ["note,x\n1,0.5\n2,0.25\n", "index,x\n3,0.5\n7,0.25\n", "0,0\n0,1\n1,0\n"])
def test_whole_numbers_that_are_values_stay_values(file, text):
    assert read_points(file("a.csv", text)).values.shape[1] == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("0,0.5\n1,0.25\n", "could be ids or values"),
        ("60,0.5\n72,0.25\n", "could be ids or values"),
        ("pitch,x\n440 Hz,1\n880 Hz,2\n", "values with units"),
        ("0,1,2\n0.5,0.5,0.5\n", "column numbers that pandas writes"),
        ("x\n0,5\n1,25\n", "one with a decimal comma"),
        ("22,53\n16,9\n", "one with a decimal comma"),
        ("x;y\n1.234;5\n", "decimals or thousands"),
        ('x,y\n"1,234",5\n', "decimals or thousands"),
        ("x;y\n0.5;0,5\n", "decimal point .* decimal comma"),
        ("0.5,oops\n1,2\n3,4\n", 'line 1 has "oops" among numbers'),
        ("a,n/a\nb,1\n", 'line 1, column 2 holds "n/a"'),
        ("a,,\nb,1,2\nc,3,4\n", "line 1"),
        ("x,y\n1,2\n1.5x,2\n3,4\n", 'line 3, column "x" holds "1.5x"'),
        ("x,y\n1,2\n1_0,2\n", 'holds "1_0"'),
        ("x,y\n1,2\n\n3\n", 'line 4, column "y" is empty'),
        ("x,y\n1,2\n1,2\n3,4,5\n", "line 4.* has 3 cells"),
        ("x,y\n1,1e999\n", "line 2.*not a finite number"),
        ("x,y\n1,nan\n", "line 2.*not a finite number"),
        ('x,y\n1,2\n"3,4\n', "line 3 has a stray or unclosed"),
        ("id,x\na,1\nb,2\na,3\n", 'lines 2 and 4 have the same id, "a"'),
        ("id,x\na,1\nid,x\nb,2\n", "line 3 repeats the header"),
        ("id,x\na,1\nb,2\nTotal,3\n", "line 4 is the total"),
        ("x,zone\n0.5,rim\n", 'column "zone" holds text.*--label'),
        ("label,x\nrim,1\nedge,2\n", 'column "label" holds text'),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused_with_its_cause(file, text, cause):
    with pytest.raises(FluidError, match=rf"a\.csv: .*{cause}") as refusal:
        read_points(file("a.csv", text))
    assert refusal.value.code == "file"


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("id,label\na,rim tip\nb,edge\n", "ab"),
        ("a,rim\u00a0tip\nb,edge\n", "ab"),
        ("kick.wav,rim tip\nsnare.wav,edge\n", ["kick.wav", "snare.wav"]),
        ("7,rim tip\n3,edge\n", "73"),
        ("take;zone\n7;rim tip\n3;edge\n", "73"),
        ("Zones, Monday\nid,zone\n7,rim tip\n3,edge\n", "73"),
        (",zone\n0,rim tip\n1,edge\n", "01"),
        (",sound,zone\n0,a,rim tip\n1,b,edge\n", "ab"),
        ("label\nrim tip\nedge\n", "01"),
        ("zone,x,y\nrim tip,1,2\nedge,3,4\n", "01"),
        ("sound,x,zone\na,1,rim tip\nb,2,edge\n", "ab"),
        ("id,label,notes\na,rim tip,loud\nb,edge\n", "ab"),
    ],
)
def test_tables_as_people_save_them_give_the_same_labels(file, text, ids):
    assert read_labels(file("a.csv", text)) == (list(ids), ["rim tip", "edge"])


def test_a_first_word_that_may_be_a_heading_needs_settling(file):
    column = file("a.csv", "zone\nrim\nrim\n")
    with pytest.raises(FluidError, match="could be a header or data"):
        read_labels(column)
    assert read_labels(column, "zone").labels == ["rim", "rim"]
    assert read_labels(file("b.csv", "rim\nedge\nrim\n")).labels == ["rim", "edge", "rim"]


@pytest.mark.parametrize(
    ("text", "key", "ids"),
    [
        ("id,x,Zone,y\na,0.5,60,-1200.25\nb,2,61,3\n", "zone", "ab"),
        ("zone,x,y\n60.0,0.5,-1200.25\n61.0,2,3\n", "zone", "01"),
        ("0.5,-1200.25,60\n2,3,61\n", "3", "01"),
        ('x,y,"zone, rough"\n0.5,-1200.25,60\n2,3,61\n', "zone, rough", "01"),
    ],
)
def test_one_table_gives_inputs_and_targets_with_the_same_ids(file, text, key, ids):
    table = file("a.csv", text)
    points, targets = read_points(table, key), read_columns(table, key)
    assert (points.ids, points.values.tolist()) == (list(ids), VALUES)
    assert (targets.ids, targets.values.tolist()) == (list(ids), [[60], [61]])
    assert read_labels(table, key) == (list(ids), ["60", "61"])


def test_several_columns_come_in_the_order_asked_for(file):
    table = file("a.tsv", "x\ty\tz\n1\t2\t3\n")
    assert read_columns(table, "z, x").values.tolist() == [[3, 1]]
    assert read_points(table, "z, x").values.tolist() == [[2]]
    with pytest.raises(FluidError, match=r'no column "w"\. Give one of "x", "y", "z"'):
        read_points(table, "w")


@pytest.mark.parametrize(
    ("text", "key", "expected"),
    [
        ("id,label\na,rim\n", None, True),
        ("a,0.5\nb,0.25\n", None, False),
        ("x,zone\n0.5,1\n0.5,2\n0.5,rim\n", "zone", True),
        ("x,zone\n0.5,1\n0.5,2\n", "zone", False),
        ("x,gain\n1,0.5\n2,0.25\n3,oops\n", "gain", False),
    ],
)
def test_targets_are_labels_if_they_are_words(file, text, key, expected):
    assert holds_labels(file("a.csv", text), key) is expected


def test_no_text_is_written_as_a_formula():
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1"]
    header, row = csv.reader(io.StringIO(csv_text(formulas, [[*formulas, "-3", -0.5]]), newline=""))
    assert header == ["'" + formula for formula in formulas]
    assert row == [*header, "-3", "-0.5"]
