"""The cache skips a table only where its inputs and its functions are known to be unchanged."""

import random

import duckdb
import pytest

from headwater.compiler.model import Target
from headwater.warehouses.duckdb.client import DuckDBWarehouse
from headwater.warehouses.duckdb.storage.versions import LARGE_ROWS
from tests.headwater.runner.projects import Project, incremental, table, view

# DuckDB's hash() gives both the same number.
COLLIDING = ("SKU-1000/BIN-000", "SKU-1009/BIN-005")


@pytest.mark.parametrize("padding", [0, 5000])
@pytest.mark.parametrize("seed", range(2))
def test_after_small_edits_to_a_source_a_cached_build_equals_an_uncached_one(
    project, tmp_path, seed, padding
):
    rng, file = random.Random(seed), tmp_path / "stock.csv"
    project.write(
        a=table("SELECT * FROM d.stock"),
        v=view("SELECT sku FROM @a"),
        b=table("SELECT sku, COUNT(*) AS n FROM @v GROUP BY sku"),
    )
    values, before, statuses = [COLLIDING[0]] * 3, None, set()
    for _ in range(10):
        index, digit = rng.randrange(3), rng.choice([7, 15])
        old = values[index]
        values[index] = rng.choice([
            old,
            COLLIDING[old == COLLIDING[0]],
            f"{old[:digit]}{rng.randrange(10)}{old[digit + 1 :]}",
        ])  # fmt: skip
        if rng.random() < 0.3:
            rng.shuffle(values)
        file.write_text("\n".join(["sku", *values, *["other"] * padding]))
        project.warehouse.load(file, Target(project.database, "d", "stock"))
        status = project.build()["a"].status
        assert (status == "CACHED") == (values == before)
        cached = project.rows("a"), project.rows("b")
        project.build(no_cache=True, actions=("b",))
        assert cached == (project.rows("stock"), project.rows("b"))
        before = list(values)
        statuses.add(status)
    assert statuses == {"CACHED", "SUCCEEDED"}


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) AS n FROM (SHOW ALL TABLES)",
        "SELECT count(*) AS n FROM (DESCRIBE d.source)",
        "SELECT count(*) AS n FROM pg_tables",
        "SELECT count(*) AS n FROM d.source, pragma_database_list",
        "SELECT count(*) AS n FROM sqlite_master",
        "SELECT rowid AS n FROM d.source",
        "SELECT ago(INTERVAL 1 DAY) AS n",
        "SELECT pg_postmaster_start_time() AS n",
        "SELECT format_type(23, 0) AS n",
        "SELECT today() AS n",
    ],
)
def test_what_reads_duckdbs_own_state_always_runs(new_project, query):
    project = new_project("duckdb")
    project.sql("CREATE TABLE d.source AS SELECT 1 AS n")
    project.write(a=table(query), v=view(query), b=table("FROM @v")).build()
    run = project.build()
    assert (run["a"].status, run["b"].status) == ("SUCCEEDED", "SUCCEEDED")


@pytest.mark.parametrize("count", [5, 5000])
def test_in_duckdbs_sql_the_order_of_rows_counts(new_project, count):
    project = new_project("duckdb").write(first=table("FROM @ranked LIMIT 1"))
    for order, row in (("", 0), ("DESC", count - 1)):
        project.write(ranked=table(f"FROM range({count}) ORDER BY 1 {order}")).build()
        assert project.rows("first") == [[row]]
    project.write(ranked=table(f"FROM range({count}) ORDER BY -range"))
    assert project.build()["first"].status == "CACHED"


def test_so_it_does_after_a_few_edits_to_a_large_table(new_project):
    project = new_project("duckdb").write(first=table("FROM @large LIMIT 1"))
    rows = f"FROM range(${{incremental() ? 1 : {LARGE_ROWS + 10}}})"
    removal = "${when(incremental(), `DELETE FROM ${self()} WHERE range = 0`)}"
    project.write(large=incremental(rows, pre=removal))
    for status, first in (("SUCCEEDED", 0), ("SUCCEEDED", 1), ("CACHED", 1)):
        assert project.build()["first"].status == status
        assert project.rows("first") == [[first]]


def test_a_collation_that_a_table_inherits_counts(new_project):
    project = new_project("duckdb").write(v=view("FROM d.source"), copy=table("FROM @v"))
    project.write(equal=table("SELECT s = 'A' AS n FROM @copy"))
    for collation, is_equal in (("", False), ("COLLATE nocase", True), ("", False)):
        project.sql(f"CREATE OR REPLACE TABLE d.source AS SELECT 'a' {collation} AS s")
        project.build()
        assert project.rows("equal") == [[is_equal]]


def test_a_generated_column_may_read_the_clock(new_project):
    project = new_project("duckdb")
    project.sql("CREATE TABLE d.source (born DATE, age AS (today() - born))")
    project.write(a=table("FROM d.source"), v=view("FROM d.source"), b=table("FROM @v")).build()
    run = project.build()
    assert (run["a"].status, run["b"].status) == ("SUCCEEDED", "SUCCEEDED")


def test_ordinary_duckdb_sql_is_cached(new_project):
    project = new_project("duckdb")
    project.sql("CREATE TABLE d.source AS SELECT 1 AS n, DATE '2024-01-31' AS day, 'é' AS s")
    query = """
        WITH c(n) AS (SELECT 'é' AS n), e AS (FROM d.source)
        SELECT year(day) AS y, date_trunc('month', day) AS m, list_sum([e.n]) AS l,
          nullif(s, '') AS s,
          extract(day FROM day) AS x, row_number() OVER (ORDER BY e.n DESC) AS r,
          sum(e.n) OVER () AS t,
          coalesce(split_part(s, 'x', 1), '') AS p, strftime(day, '%Y') AS f, date_add(day, 1) AS z
        FROM e, c, range(2), LATERAL (SELECT unnest([1])) JOIN (VALUES (1)) v(k) ON true
    """
    project.write(a=table(query)).build()
    assert project.build()["a"].status == "CACHED"


@pytest.mark.parametrize(
    ("query", "macro"),
    [("SELECT abs(-1) AS n", "abs(x)"), ("SELECT 3 // 2 AS n", '"//"(x, y)')],
)
def test_a_macro_that_hides_a_built_in_function(tmp_path, query, macro):
    with DuckDBWarehouse(tmp_path / "w.duckdb") as warehouse:
        project = Project(tmp_path, warehouse, "p", "duckdb")
        project.write(a=table(query), v=view(query), b=table("FROM @v")).build()
        for number in (7, 8):
            project.sql(f"CREATE OR REPLACE MACRO {macro} AS {number}")
            project.build()
            assert project.rows("a") == project.rows("b") == [[number]]
        project.sql(f"DROP MACRO {macro.partition('(')[0]}")
        project.build()
        assert project.rows("a") == project.rows("b") == [[1]]
        assert set(project.build().statuses.values()) == {"CACHED"}


@pytest.mark.parametrize("is_ours", [True, False], ids=["through Headwater", "through DuckDB"])
def test_such_a_macro_is_seen_after_the_engine_has_ended(tmp_path, is_ours):
    file, macro = tmp_path / "w.duckdb", "CREATE MACRO abs(x) AS 7"
    with DuckDBWarehouse(file) as warehouse:
        project = Project(tmp_path, warehouse, "p", "duckdb")
        project.write(a=table("SELECT abs(-1) AS n")).build()
        warehouse.close()
        if is_ours:
            project.sql(macro)
            warehouse.close()
        else:
            duckdb.connect(file).execute(macro).close()
        project.build()
        assert project.rows("a") == [[7]]
