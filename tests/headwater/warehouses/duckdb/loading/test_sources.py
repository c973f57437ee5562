"""Files as people really save them."""

import gzip
import json

import duckdb
import pytest

from headwater.warehouses.duckdb.loading import preview
from headwater.warehouses.interface import DETECT, LoadOptions, WarehouseError

CLEAN = "id,name,day,amount\n1,Zoë,2024-01-15,1234.5\n2,,2024-02-03,7.25\n"
COLUMNS = {"id": "INT64", "name": "STRING", "day": "DATE", "amount": "FLOAT64"}
ROWS = [[1, "Zoë", "2024-01-15", 1234.5], [2, None, "2024-02-03", 7.25]]
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def read(tmp_path):
    def read(content, name="file.csv", options=DETECT, **types):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return preview(tmp_path / name, types, (), options)

    return read


def types_of(found):
    return {column.name: column.type for column in found.columns}


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "title": "Orders, January\n\n" + SEMICOLONS,
    "padded title": "Orders,,,\n,,,\n" + CLEAN,
    "title of two lines": '"Orders\n2024"\n' + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "all quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    "spaces around numbers": CLEAN.replace(",1234.5", ", 1234.5 ").replace("id,", " id ,"),
    "decimal commas": SEMICOLONS.replace("1234.5", "1.234,5").replace("7.25", "7,25"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "day first": CLEAN.replace("2024-01-15", "15/01/2024").replace("2024-02-03", "3/2/2024"),
    "month first": CLEAN.replace("2024-01-15", "1/15/2024").replace("2024-02-03", "2/3/2024"),
    "dots": CLEAN.replace("2024-01-15", "15.01.2024").replace("2024-02-03", "03.02.2024"),
    "month names": CLEAN.replace("2024-01-15", "15 Jan 2024").replace("2024-02-03", "3 Feb 2024"),
    "space after separator": CLEAN.replace(",", ", "),
    "total row": CLEAN + "Total,,,1241.75\n",
    "total row with thousands": CLEAN + 'Total (2 rows),,,"1,241.75"\n',
    "total row above the rest": CLEAN.replace("\n", "\nTotal,,,1241.75\n", 1),
    "total row in German": SEMICOLONS.replace(".", ",") + "Summe;;;1.241,75\n",
    "rounded total": CLEAN + "Grand Total,,,1241.76\n",
    "title that fills most cells": "Exported,2024-03-01,by Ann,\n" + CLEAN,
    "title as wide as the header": "Report,Orders,Region,West\n\n" + CLEAN,
    "comment wider than the header": "# a, b, c, d, e\n" + CLEAN,
    "header repeated": CLEAN.replace("\n2,", "\nid,name,day,amount\n2,"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_the_same_table_however_it_was_saved(read, name):
    found = read(SAME_AS_CLEAN[name])
    assert (types_of(found), found.rows) == (COLUMNS, ROWS)


@pytest.mark.parametrize(
    ("values", "found_type", "first"),
    [
        (["00501", "90210"], "STRING", "00501"),
        (["0000-01-01", "2024-01-31"], "STRING", "0000-01-01"),
        (["+4912345", "12"], "STRING", "+4912345"),
        (["9007199254740993", "1"], "INT64", 9007199254740993),
        (["12345678901234567890123", "1"], "STRING", "12345678901234567890123"),
        (["9007199254740993", "1.5"], "NUMERIC", "9007199254740993"),
        (["123456789012345.678", "1.5"], "NUMERIC", "123456789012345.678"),
        (["0.30000000000000004", "1e3"], "FLOAT64", 0.30000000000000004),
        (["0.1234567891", "2"], "FLOAT64", 0.1234567891),
        (["0.10000000000000001", "2"], "FLOAT64", 0.1),
        (["1234567890.1234567891", "2"], "BIGNUMERIC", "1234567890.1234567891"),
        (["-0.123456789012345678901", "2"], "BIGNUMERIC", "-0.123456789012345678901"),
        (["0." + "1" * 39, "2"], "STRING", "0." + "1" * 39),
        (["1e-400", "2"], "STRING", "1e-400"),
        (["45306", "45307"], "INT64", 45306),
        (["12E345", "34E567"], "STRING", "12E345"),
        (["12E3", "45E1"], "STRING", "12E3"),
        (["1.0E10", "1"], "FLOAT64", 1e10),
        (["−7.25", "1"], "FLOAT64", -7.25),
        (['"9,007,199,254,740,993"', "1"], "INT64", 9007199254740993),
        (['"123,456,789,012,345.678"'], "NUMERIC", "123456789012345.678"),
        (["1/15/2024 1:05 pm"], "TIMESTAMP", "2024-01-15 13:05:00 UTC"),
        (["24:00:00", "08:00:00"], "STRING", "24:00:00"),
        (["N/A", "3"], "INT64", None),
        (["NA", "US"], "STRING", "NA"),
        (["TRUE", "false"], "BOOL", True),
        (["2024-02-30", "2024-02-01"], "STRING", "2024-02-30"),
        (["2024-01-31T23:30:00+01:00", "2024-02-01"], "TIMESTAMP", "2024-01-31 22:30:00 UTC"),
        (["1"] * 30_000 + ["x"], "STRING", "1"),
    ],
)
def test_values_survive(read, values, found_type, first):
    found = read("key,value\n" + "".join(f"k,{value}\n" for value in values))
    assert (found.columns[1].type, found.rows[0][1]) == (found_type, first)


@pytest.mark.parametrize("value", ["01/02/2024", "1,234", "1.234"])
def test_an_ambiguous_column_stays_text_and_says_why(read, value):
    found = read(f"key;value\nk;{value}\n")
    assert found.rows == [["k", value]]
    assert "ambiguous" in found.notes[0]


@pytest.mark.parametrize(
    ("value", "why"),
    [("1/15/24", "short year"), ("15-Jan-24", "short year"), ("$5.00", "unit"), ("5%", "unit")],
)
def test_a_lookalike_stays_text_and_says_why(read, value, why):
    found = read(f"key,value\nk,{value}\n")
    assert found.rows == [["k", value]]
    assert why in found.notes[0]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("amount\n1,5\n2,25\n", ["amount"], [[1.5], [2.25]]),
        ("Orders\n\nid\n1\n2\n", ["id"], [[1], [2]]),
        ("a,,,d\nw,x,y,z\n", ["a", "column_2", "column_3", "d"], [["w", "x", "y", "z"]]),
        ("2019,ann\n2020,bob\n", ["column_1", "column_2"], [[2019, "ann"], [2020, "bob"]]),
        ("1,,a\n2,3,b\n", ["column_1", "column_2", "column_3"], [[1, None, "a"], [2, 3, "b"]]),
        ("item,2024-01\na,1\n", ["item", "_2024_01"], [["a", 1]]),
        ("item,2024\na,1\n", ["item", "_2024"], [["a", 1]]),
        ("k,n\na,1\nb,1\nTotal Oil,2\n", ["k", "n"], [["a", 1], ["b", 1], ["Total Oil", 2]]),
        (
            "k,n\na,1\nb,1\nTotal Oil,2\nc,5\n",
            ["k", "n"],
            [["a", 1], ["b", 1], ["Total Oil", 2], ["c", 5]],
        ),
        ("k,n\na,1\nb,2\nc,3\n", ["k", "n"], [["a", 1], ["b", 2], ["c", 3]]),
        (
            "id,note,qty\n1,a,10\n2,b,20\n3,,30\n",
            ["id", "note", "qty"],
            [[1, "a", 10], [2, "b", 20], [3, None, 30]],
        ),
        (
            "k,land,n\na,x,1\nb,y,2\nTotal,France,3\n",
            ["k", "land", "n"],
            [["a", "x", 1], ["b", "y", 2], ["Total", "France", 3]],
        ),
        (
            "Date;Amount (net, EUR)\n2024-01-31;4,50\n",
            ["Date", "Amount__net__EUR_"],
            [["2024-01-31", 4.5]],
        ),
        (
            "Name;Net, EUR\nAnn;4,50\nBob;1,25\n",
            ["Name", "Net__EUR"],
            [["Ann", 4.5], ["Bob", 1.25]],
        ),
        ("id,tags\n1,2;3\n2,4;5\n", ["id", "tags"], [[1, "2;3"], [2, "4;5"]]),
        ("sep=,\na;b,c\n1;2,5\n", ["a_b", "c"], [["1;2", 5]]),
        ("sep=,\n# By Ann\nid\na\n", ["id"], [["a"]]),
        ("k,n\n\na,x\nb,7\nc,8\n", ["k", "n"], [["a", "x"], ["b", "7"], ["c", "8"]]),
        ("ids\n1;2\n3;4\n", ["ids"], [["1;2"], ["3;4"]]),
        ("tags\na\nb;c\nd\ne;f\n", ["tags"], [["a"], ["b;c"], ["d"], ["e;f"]]),
        ("n\n1\n\n2\n\n\n", ["n"], [[1], [None], [2]]),
        ('n\r\n""\r\n1\r\n""\r\n', ["n"], [[None], [1], [None]]),
        ("a,b\n1,2,\n3,4,\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("a,b,\n1,2\n3,4\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("1,,\n2,3,b\n", ["column_1", "column_2", "column_3"], [[1, None, None], [2, 3, "b"]]),
        ("Jan, Feb\nby Ann, Bob\n\na;b\n1;2,5\n", ["a", "b"], [[1, 2.5]]),
        ("date_id,n\n45306,1\n", ["date_id", "n"], [[45306, 1]]),
        (
            "tags;kg\n1,2;1.250\nx;2.5\n",
            ["tags", "kg"],
            [["1,2", 1.25], ["x", 2.5]],
        ),
    ],
)
def test_no_row_is_lost_or_misread(read, content, names, rows):
    found = read(content)
    assert (list(types_of(found)), found.rows) == (names, rows)


@pytest.mark.parametrize(
    ("value", "given", "expected"),
    [
        ("1.234", "NUMERIC", "1234"),
        ("15/01/2024", "DATE", "2024-01-15"),
        ("15.01.2024 10:30", "DATETIME", "2024-01-15T10:30:00"),
        ("01/02/24", "DATE:%d/%m/%y", "2024-02-01"),
        ("01/02/2024 10:30", "TIMESTAMP:%m/%d/%Y %H:%M", "2024-01-02 10:30:00 UTC"),
        ("N/A", "INT64", None),
        ("007", "INT64", 7),
        ("45306", "DATE", "2024-01-15"),
        ("45306,5", "DATETIME", "2024-01-15T12:00:00"),
        ("1e-9", "NUMERIC", "0.000000001"),
        (f"0.{'0' * 40}25e41", "NUMERIC", "2.5"),
        ("0,50", "NUMERIC(5, 1)", "0.5"),
        ("1700000000", "TIMESTAMP", "2023-11-14 22:13:20 UTC"),
    ],
)
def test_a_given_type_reads_the_files_own_spelling(read, value, given, expected):
    found = read(f"price;My value\n1,5;{value}\n", **{"My value": given})
    assert found.rows == [[1.5, expected]]


@pytest.mark.parametrize(
    ("value", "given", "error"),
    [
        ("01/02/2024", "DATE", "ambiguous"),
        ("01/02/03", "TIMESTAMP", "short year"),
        ("31/31/2024", "DATE:%d/%m/%Y", "has the value 31/31/2024"),
        ("2024-01-31 10:00:00.123456789", "TIMESTAMP", "has the value 2024"),
        ("10:00:00.1234567", "TIME", "has the value 10"),
        ("1.5", "INT64", "has the value 1.5"),
        ("0.0000000001", "NUMERIC", "has the value 0.0000000001"),
        ("1.5e-9", "NUMERIC", "has the value 1.5e-9"),
        ("1e-9999999999", "NUMERIC", "has the value 1e-9999999999"),
        ("0.125", "NUMERIC(5, 2)", "has the value 0.125"),
        ("0." + "1" * 39, "BIGNUMERIC", "has the value 0.111"),
        ("1700000000123", "TIMESTAMP", "has the value 1700000000123"),
        ("20240131", "TIMESTAMP", "has the value 20240131"),
        ("24:00:00", "TIME", "has the value 24:00:00"),
        ("1_000", "NUMERIC", "has the value 1_000"),
        ("infinity", "TIMESTAMP", "has the value infinity"),
        ("1", "INT64:%d", "only dates and times"),
    ],
)
def test_a_given_type_never_guesses(read, value, given, error):
    with pytest.raises(WarehouseError, match=error):
        read(f"key,value\nk,{value}\n", value=given)


@pytest.mark.parametrize("given", ["NUMERIC", "FLOAT64", "INT64"])
@pytest.mark.parametrize("values", [["1.250"], ["1,000"], ["1.000", "007"]])
def test_a_given_type_does_not_settle_the_decimal_mark(read, given, values):
    with pytest.raises(WarehouseError, match=r"column n, .*ambiguous.*--decimal-mark"):
        read("k;n\n" + "".join(f"k;{value}\n" for value in values), n=given)


@pytest.mark.parametrize(
    ("content", "refusal", "options", "rows"),
    [
        ("tags\na;b\nc;d\n", "--separator", {"separator": "none"}, [["a;b"], ["c;d"]]),
        ("tags\na;b\nc;d\n", "--header-line", {"header_line": 1}, [["a;b"], ["c;d"]]),
        ("tags\na;b\nc;d\n", "--header-line", {"header_line": 2}, [["c", "d"]]),
        ("tags\nx\na;b\nc;1\n", "line 3", {"separator": "none"}, [["x"], ["a;b"], ["c;1"]]),
        ("a,b;c\nx,y;z\n", "both ',' and ';'", {"separator": ";"}, [["x,y", "z"]]),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3", {"skip_lines": "1"}, [[1, 2, 3], [4, 5, 6]]),
        ("d,n\n,EUR\n1,2\n", "--skip-lines 2", {"skip_lines": "2"}, [[1, 2]]),
        (
            "k,n\na,1\nb,2\nSubtotal,3\nc,4\nTotal,7\n",
            "--skip-lines 4,6",
            {"skip_lines": "4, 6-7"},
            [["a", 1], ["b", 2], ["c", 4]],
        ),
        ("k,n\nTotal,3\nMen,1\n", "--keep-rows", {"keep_rows": True}, [["Total", 3], ["Men", 1]]),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(read, content, refusal, options, rows):
    with pytest.raises(WarehouseError, match=refusal):
        read(content)
    assert read(content, options=LoadOptions(**options)).rows == rows


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("a,b\nc,d\n", {"header_line": 0}, [["a", "b"], ["c", "d"]]),
        ("1,2\n3,4\n", {"header_line": 1}, [[3, 4]]),
        ("k;n\nk;1.250\n", {"decimal_mark": "."}, [["k", 1.25]]),
        ("k\tn\nk\t1.250\n", {"decimal_mark": ","}, [["k", 1250]]),
        ('k,n\nk,"4,50"\n', {"decimal_mark": ","}, [["k", 4.5]]),
        ("d\n01.02.2024\n", {"date_order": "MDY"}, [["2024-01-02"]]),
        ("d\n01/02/24 09:30\n", {"date_order": "DMY"}, [["2024-02-01 09:30:00 UTC"]]),
    ],
)
def test_an_option_overrides_what_would_be_detected(read, content, options, rows):
    assert read(content, options=LoadOptions(**options)).rows == rows


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"separator": "ab"}, "one character"),
        ({"header_line": 9}, "no row on line 9"),
        ({"header_line": -1}, "counts from 1"),
        ({"skip_lines": "3-2"}, "must look like"),
    ],
)
def test_a_wrong_option_is_named(read, options, error):
    with pytest.raises(WarehouseError, match=error):
        read(CLEAN, options=LoadOptions(**options))


@pytest.mark.parametrize(
    ("content", "last", "note"),
    [
        (CLEAN + ",,,1241.75\n", [None, None, None, 1241.75], "If it is a total"),
        ("Report\na;b\nc;d\nend\n", ["end"], "one column, though line 2"),
        ("order_date\n45306\n", [45306], "spreadsheet's day number"),
        ("t\n2024-01-31 10:00:00.123456789\n", ["2024-01-31 10:00:00.123456789"], "nanoseconds"),
    ],
)
def test_what_may_mean_something_else_is_kept_with_a_note(read, content, last, note):
    found = read(content)
    assert found.rows[-1] == last and note in found.notes[0]


def test_a_type_can_be_given(read):
    assert read(CLEAN, DAY="STRING", id="NUMERIC").columns[2].type == "STRING"
    with pytest.raises(WarehouseError, match="no column nothing"):
        read(CLEAN, nothing="STRING")


def test_names(read):
    found = read(",Order ID,order id,2024,Größe,नाम\n0,a,b,c,d,e\n")
    assert list(types_of(found)) == ["column_1", "Order_ID", "order_id_2", "_2024", "Größe", "नाम"]


def test_a_file_without_a_header_keeps_its_first_row(read):
    assert read("1,a\n2,b\n").rows == [[1, "a"], [2, "b"]]


def test_one_column_with_separators_in_its_values(read):
    assert read("note\na; b\nc\nd\n").rows == [["a; b"], ["c"], ["d"]]


def test_a_header_alone(read):
    found = read("a,b\n")
    assert (types_of(found), found.rows) == ({"a": "STRING", "b": "STRING"}, [])


@pytest.mark.parametrize(
    ("content", "name", "error"),
    [
        ("", "a.csv", "it is empty"),
        (CLEAN + "Total,,,99\n", "a.csv", "looks like a total, but is no sum"),
        ("firm,a,b\nShell,1,50\nBP,2,70\nTotal,3,11\n", "a.csv", "line 4.* is no sum"),
        ("function,ms\nAvg,1\nSum,3\nMin,2\n", "a.csv", "line 3.* stands among them"),
        ("a,b\nwidth,height\n1,2\n3,4\n", "a.csv", "units or a second header"),
        (CLEAN + "3,x\n", "a.csv", "line 4 has 2 values where 4"),
        (CLEAN + "3,x,2024-01-01,1,surplus\n", "a.csv", "line 4 has 5 values"),
        (CLEAN + '3,x,2024-01-01,"1\n4,y,2024-01-01,2\n', "a.csv", "line 4 has a quote"),
        (
            "name\nSmith, John\nDoe, Jane\n",
            "a.csv",
            "line 2 has 2 values, but line 1 has 1, so either",
        ),
        (CLEAN.encode("cp1252"), "a.csv", "not UTF-8"),
        (CLEAN.encode("utf-16"), "a.csv", "not UTF-8"),
        (CLEAN, "a.xlsx", "must end in"),
        (CLEAN, "a.parquet", "Cannot load a.parquet"),
        ('{"a": 1}\n{"a": \n', "a.jsonl", "Cannot load a.jsonl"),
        pytest.param('{"a":' * 5000 + "1" + "}" * 5000, "a.json", "too deeply", id="deep"),
        pytest.param(
            "\n".join(f'{{"k{n}": 1}}' for n in range(10_001)),
            "a.json",
            "10,000 columns",
            id="wide",
        ),
        ('{"a": 1, "a": 2}', "a.json", 'has the key "a" twice'),
        ('{"o": [{"a": 1, "a": 2}]}', "a.json", 'has the key "a" twice'),
        ('{"o": {"a": [1, null]}}', "a.json", "o.a has an array with a null.*o the type JSON"),
        ("[1, 2]", "a.json", "must be an object"),
        ('{"a": 1, "A": 2}', "a.json", "letter case"),
    ],
)
def test_a_bad_file_says_why(read, content, name, error):
    with pytest.raises(WarehouseError, match=error) as caught:
        read(content, name)
    assert "/tmp" not in str(caught.value)


ONE = '{"id": 12345678901234567890123, "day": "2024-01-15", "o": {"n": [1, 2]}, "any": 1}'
TWO = '{"id": 1, "zip": "01234", "any": "x"}'


@pytest.mark.parametrize(
    "text", [f"{ONE}\n{TWO}\n", f"\ufeff{ONE}\r\n\r\n{TWO}", f"[\n{ONE},\n{TWO}]"]
)
def test_json(read, text):
    found = read(text, "file.json")
    assert list(types_of(found).values()) == [
        "STRING",
        "DATE",
        "STRUCT<n ARRAY<INT64>>",
        "JSON",
        "STRING",
    ]
    assert found.rows == [
        ["12345678901234567890123", "2024-01-15", {"n": [1, 2]}, "1", None],
        ["1", None, None, '"x"', "01234"],
    ]


def test_long_ids_survive_inside_json(read):
    long = "12345678901234567890123"
    found = read(f'{{"o": [{{"id": {long}, "n": 9007199254740993, "x": 1.5}}]}}', "a.json")
    assert found.rows == [[[{"id": long, "n": 9007199254740993, "x": 1.5}]]]


def test_json_keeps_every_digit(read):
    number, time = "99999999.999999999", "2024-01-31T10:00:00.123456789Z"
    text = f'{{"n": {number}, "o": [{{"n": -{number}}}], "j": [{number}, null], "f": 1.5e3, '
    found = read(text + f'"t": "{time}", "s": "a \\" 1 \\\\", "z": "2"}}', "a.json", j="JSON")
    assert found.rows == [
        [number, [{"n": f"-{number}"}], "[100000000.0,null]", 1500, time, 'a " 1 \\', "2"]
    ]
    assert f"j is JSON, in which queries round {number} to a FLOAT64." in found.notes
    assert read(f'{{"n": {number}}}', "a.json", n="BIGNUMERIC").rows == [[number]]
    assert read('{"n": 1e-400}', "a.json").rows == [["1e-400"]]


@pytest.mark.parametrize(
    ("value", "error", "given", "kept"),
    [
        ("'2024-01-31 10:00:00.000000001'::TIMESTAMP_NS", "nanoseconds", "STRING", ".000000001"),
        ("[1, NULL]", "array with a null", "JSON", "[1,null]"),
    ],
)
def test_parquet_values_that_no_column_holds(tmp_path, value, error, given, kept):
    duckdb.execute(f"COPY (SELECT {value} AS v) TO '{tmp_path}/a.parquet'")
    with pytest.raises(WarehouseError, match=error):
        preview(tmp_path / "a.parquet")
    assert preview(tmp_path / "a.parquet", {"v": given}).rows[0][0].endswith(kept)


@pytest.mark.parametrize("value", ["DATE 'infinity'", "TIMESTAMP '12000-01-01'"])
def test_a_parquet_date_that_bigquery_lacks_is_refused(tmp_path, value):
    last = "DATE '9999-12-31' AS d, TIMESTAMP '0001-01-01' AS t"
    duckdb.execute(f"COPY (SELECT {last}, {value} AS v) TO '{tmp_path}/a.parquet'")
    with pytest.raises(WarehouseError, match="v has a date outside"):
        preview(tmp_path / "a.parquet")
    assert preview(tmp_path / "a.parquet", {"v": "STRING"}).rows[0][0] == "9999-12-31"


def test_a_given_scale_rounds_nothing_in_json_or_parquet(read, tmp_path):
    duckdb.execute(f"COPY (SELECT 0.125 AS n) TO '{tmp_path}/a.parquet'")
    for load in (
        lambda number: preview(tmp_path / "a.parquet", {"n": number}),
        lambda number: read('{"n": 0.125}', "a.json", n=number),
        lambda number: read('{"n": [{"v": 0.125}]}', "a.json", n=f"ARRAY<STRUCT<v {number}>>"),
    ):
        assert "0.125" in str(load("NUMERIC(5, 3)").rows)
        with pytest.raises(WarehouseError, match=r"has the value 0\.125"):
            load("NUMERIC(5, 2)")


def test_a_given_type_rounds_nothing_inside_a_parquet_array(tmp_path):
    values = "[2.0::DOUBLE] AS whole, [2.5::DOUBLE] AS half"
    duckdb.execute(f"COPY (SELECT {values}) TO '{tmp_path}/a.parquet'")
    assert preview(tmp_path / "a.parquet", {"whole": "ARRAY<INT64>"}).rows == [[[2], [2.5]]]
    with pytest.raises(WarehouseError, match="would change its values"):
        preview(tmp_path / "a.parquet", {"half": "ARRAY<INT64>"})


def test_an_object_too_wide_or_deep_for_a_struct_stays_json(read):
    found = read("\n".join(f'{{"by_id": {{"k{n}": 1}}}}' for n in range(501)), "a.json")
    assert (types_of(found), found.rows[0]) == ({"by_id": "JSON"}, ['{"k0":1}'])
    deep = read('{"a":' * 20 + "1" + "}" * 20, "a.json")
    assert deep.columns[0].type == "STRUCT<a " * 15 + "JSON" + ">" * 15


def test_the_project_settles_only_what_a_json_file_leaves_open(read):
    expected = dict.fromkeys(("d", "n", "o", "absent"), "STRING for reader")
    found = read('{"d": "2024-01-31", "n": 1, "o": {"a": 1}}', "a.json", **expected)
    assert list(types_of(found).values()) == ["STRING", "INT64", "STRUCT<a INT64>"]


def test_types_can_be_given_for_json(read):
    found = read(
        '{"d": "01/02/2024", "n": 1, "j": 2}', "a.json", d="DATE:%d/%m/%Y", n="NUMERIC", j="JSON"
    )
    assert found.rows == [["2024-02-01", "1", "2"]]


def test_parquet(tmp_path):
    values = (
        "1::TINYINT AS n, 1.25::DECIMAL(5, 2) AS d, 1e-12::DECIMAL(20, 12) AS b, [{'s': 'é'}] AS l"
    )
    duckdb.execute(f"COPY (SELECT {values}) TO '{tmp_path}/a.parquet'")
    found = preview(tmp_path / "a.parquet")
    assert list(types_of(found).values()) == [
        "INT64",
        "NUMERIC",
        "BIGNUMERIC",
        "ARRAY<STRUCT<s STRING>>",
    ]
    assert found.rows == [[1, "1.25", "0.000000000001", [{"s": "é"}]]]


@pytest.mark.parametrize("text", ["$1 '; --", "<b>{x}</b>", '=1+"2"', "a\nb\\", "a\r\nb", "a\rb"])
def test_names_and_cells_stay_text(read, text):
    quoted = '"' + text.replace('"', '""') + '"'
    found = read(f"{quoted},n\n{quoted},1\nx,2\n")
    assert found.rows == [[text, 1], ["x", 2]] and found.columns[0].name.isidentifier()
    found = read(json.dumps({text: 1.5, "day": "2024-01-31", "o": {text: text}}), "a.json")
    assert found.rows[0][:2] == [1.5, "2024-01-31"] and list(found.rows[0][2].values()) == [text]
