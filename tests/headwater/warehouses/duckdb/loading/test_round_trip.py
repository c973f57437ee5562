"""Each CSV file that we write loads again as the same rows."""

import csv
import json
import random

import pytest

from headwater.warehouses.export import export

TEXTS = [
    *("", " ", "a", " a ", "c0", "c1", "Total", "NULL", "NA", "-", "true", "kg", "#", "sep=;"),
    *("1", "007", "1.10", "-5", "+4930123", "2024-01-31", "01/02/2024", "a;b", "a,b", "a|b"),
    *("=1+1", "'=1+1", "'", "'a", "@x", " +cmd", "\t", 'a"b', '"', "a\nb", "a\r\nb", "\n", "é"),
]
VALUES = {
    "STRING": [json.dumps(text) for text in TEXTS],
    "INT64": ["1", "2", "3", "-7", "45306", "9007199254740993"],
    "FLOAT64": ["1.25", "1.250", "-0.1", "1e20", "1e-7", "0.30000000000000004", "'inf'"],
    "BOOL": ["TRUE", "FALSE"],
    "DATE": ["'2024-01-31'", "'0001-01-01'"],
    "TIMESTAMP": ["'2024-01-31 10:00:00.123456'", "'2024-01-31'"],
}


def assert_loads_again(db, tmp_path, sql):
    export(db.warehouse, db.script(sql), tmp_path / "out.csv")
    db.load(tmp_path / "out.csv", "raw.t")
    assert db.rows("SELECT * FROM raw.t") == db.rows(sql), (tmp_path / "out.csv").read_bytes()


@pytest.mark.parametrize("seed", range(25))
def test_random_tables(db, tmp_path, seed):
    pick = random.Random(seed)
    kinds = pick.choices(list(VALUES), weights=[6, 2, 1, 1, 1, 1], k=pick.randint(1, 3))

    def row():
        values = (pick.choice([pick.choice(VALUES[kind])] * 2 + ["NULL"]) for kind in kinds)
        pairs = enumerate(zip(values, kinds, strict=True))
        return ", ".join(f"CAST({value} AS {kind}) AS c{i}" for i, (value, kind) in pairs)

    rows = ", ".join(f"STRUCT({row()})" for _ in range(pick.randint(1, 5)))
    assert_loads_again(db, tmp_path, f"SELECT * FROM UNNEST([{rows}])")


@pytest.mark.parametrize(
    "rows",
    [
        "STRUCT(NULL AS n), STRUCT(1), STRUCT(NULL)",
        "STRUCT('' AS s), STRUCT(NULL)",
        "STRUCT('a' AS k, 1 AS total), ('b', 2), ('Total', 3), (NULL, NULL)",
        "STRUCT('a' AS k, 1 AS n), ('b', 2), (NULL, 3)",
        "STRUCT('x' AS a, 'y' AS b), ('a', 'b'), ('', '')",
        "STRUCT('a' AS s), STRUCT('2024-01-31'), STRUCT('1')",
        "STRUCT('Mon' AS d, 'EUR' AS a, 'kg' AS b), ('x', '1', '2'), ('y', '3', '4')",
        "STRUCT(CAST('inf' AS FLOAT64) AS f, NULL AS n), (1.5, 2), (2.5, 3)",
        "STRUCT('EUR' AS a, 'kg' AS b), ('1,234', '2,345'), ('3,456', '4,567')",
        "STRUCT(CAST(NULL AS STRING) AS s), STRUCT('a'), STRUCT('1'), STRUCT('2')",
        "(NULL, NULL), STRUCT('a' AS s, 'b' AS t), ('1', '2'), ('3', '4')",
        "STRUCT(1e-7 AS f, NULL AS n), (1.5, 2), (2.5, 3)",
        "STRUCT(NULL AS n, 'a' AS s), (2, '٣')",
        "STRUCT('True ' AS s), STRUCT('False ')",
        "STRUCT('a' AS s), STRUCT('\\u00a0')",
        "STRUCT(1.5 AS f), STRUCT(CAST('nan' AS FLOAT64))",
    ],
)
def test_rows_that_look_like_no_data(db, tmp_path, rows):
    assert_loads_again(db, tmp_path, f"SELECT * FROM UNNEST([{rows}])")


def test_only_what_a_spreadsheet_would_run_gets_an_apostrophe(db, tmp_path):
    sql = "SELECT '+4930123', '-1.5e3', '+49+30', '-1+cmd|x', '=1', '+4930123\\n=1'"
    export(db.warehouse, db.script(sql), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        _, row = csv.reader(file)
    assert row == ["+4930123", "-1.5e3", "'+49+30", "'-1+cmd|x", "'=1", "'+4930123\n=1"]


def test_apostrophes_in_other_files_stay(db, tmp_path):
    (tmp_path / "a.csv").write_text("mark\n'-'\n'\n")
    db.load(tmp_path / "a.csv", "raw.t")
    assert db.rows("SELECT * FROM raw.t") == [["'-'"], ["'"]]


@pytest.mark.parametrize("text", ["1,234", "-1,234.5", "Jan 31, 2024", "12\\t"])
def test_text_that_needs_quotes_anyway_stays_text(db, tmp_path, text):
    sql = f"SELECT 1 AS n, CAST(NULL AS STRING) AS t UNION ALL SELECT 2, '{text}' ORDER BY n"
    assert_loads_again(db, tmp_path, sql)
