import pytest

from headwater.compiler.project import compile_project
from headwater.runner.outdated import Cause, build_states


@pytest.fixture
def copy(google, reach, project):
    google.touch("demo.raw.t")
    google.touch("demo.raw.v", type="VIEW", view={"query": "select * from `demo.raw.t`"})
    warehouse = reach(google.connection())
    config = 'config { type: "table", description: "A copy" }\n'
    return lambda sql: project(warehouse, {"definitions/copy.sqlx": config + sql})


@pytest.mark.parametrize(
    "sql",
    [
        "select upper(word), safe.parse_date('%F', word) from raw.t",
        "select * from `demo.raw.v`",
        "with t as (select * from demo.raw.t) select * from t, unnest([1]) n",
        "select x\npre_operations { declare x default (select max(n) from raw.t) }",
        "select * from held\npre_operations { create temp table held as select * from raw.v }",
    ],
)
@pytest.mark.parametrize("changed", ["demo.raw.t", "demo.analytics.copy"])
def test_it_is_cached_until_an_input_or_its_table_changes(google, copy, sql, changed):
    built = copy(sql)
    assert [built.run()["copy"] for _ in range(2)] == ["SUCCEEDED", "CACHED"]
    google.touch(changed)
    assert [built.run()["copy"] for _ in range(2)] == ["SUCCEEDED", "CACHED"]


@pytest.mark.parametrize(
    "sql",
    [
        "select current_date as d",
        "select rand() from raw.t",
        "select generate_uuid()",
        "select raw.upper(word) from raw.t",
        "select `demo.raw.f`(word) from raw.t",
        "select * from raw.table_function(1)",
        "select * from `raw.t*`",
        "select * from raw.t tablesample system (1 percent)",
        "select * from raw.INFORMATION_SCHEMA.TABLES",
        "select * from ml.predict(model raw.m, table raw.t)",
        "select * from external_query('c', 'select 1')",
        "select @@project_id",
        "select * from unknown",
        "select * from analytics.copy",
        "select from where raw.t",
        "select 1\npre_operations { if exists(select 1 from raw.t) then select 1; end if }",
    ],
)
def test_sql_that_cannot_be_proved_steady_always_runs(copy, sql):
    built = copy(sql)
    assert [built.run()["copy"] for _ in range(3)] == ["SUCCEEDED"] * 3


@pytest.mark.parametrize(
    "fields",
    [
        {"type": "EXTERNAL"},
        {"type": "MATERIALIZED_VIEW"},
        {"streamingBuffer": {"estimatedRows": "1"}},
        {"timePartitioning": {"type": "DAY", "expirationMs": "1000"}},
        {"type": "VIEW", "view": {"query": "select current_timestamp()"}},
        {"type": "VIEW"},
    ],
)
def test_an_input_whose_changes_cannot_be_seen_is_always_read(google, copy, fields):
    google.touch("demo.raw.t", **fields)
    built = copy("select * from raw.v")
    assert [built.run()["copy"] for _ in range(2)] == ["SUCCEEDED"] * 2


@pytest.mark.parametrize("sql", ["select * from raw.t", "select * from raw.v"])
def test_a_new_policy_on_an_input_ends_the_caching(google, copy, sql):
    built = copy(sql)
    assert [built.run()["copy"] for _ in range(2)] == ["SUCCEEDED", "CACHED"]
    google.restricted.add("t")
    assert [built.run()["copy"] for _ in range(2)] == ["SUCCEEDED"] * 2
    google.restricted.clear()
    assert [built.run()["copy"] for _ in range(2)] == ["SUCCEEDED", "CACHED"]


def causes(built):
    compilation = compile_project(built.folder)
    found = build_states(compilation, built.warehouse, compilation.by_target)
    return {target.name: each.cause for target, each in found.outdated.items()}


@pytest.mark.parametrize("sources", [0, 150])
def test_a_table_is_outdated_by_other_code_or_by_a_change_from_outside(google, copy, sources):
    built = copy("select * from raw.t")
    names = [f"source_{number}" for number in range(sources)]
    (built.folder / "definitions/sources.js").write_text(
        f"{names}.forEach(name => declare({{ schema: 'raw', name }}))"
    )
    built.run()
    assert causes(built) == {}
    google.touch("demo.raw.t")
    assert causes(built) == {"copy": Cause.INPUT_CHANGED}
    google.touch("demo.analytics.copy")
    assert causes(built) == {"copy": Cause.MODIFIED}
    del google.tables["demo.analytics.copy"]
    assert causes(built) == {"copy": Cause.MISSING}
    built.run()
    assert causes(copy("select 1 as n")) == {"copy": Cause.CODE}


@pytest.mark.parametrize("hidden", ["demo.raw.t", "demo.analytics.copy"])
def test_a_table_that_may_not_be_looked_at_leaves_only_its_readers_unknown(google, copy, hidden):
    built = copy("select * from raw.t")
    for name, sql in {"reader": "select * from ${ref('copy')}", "apart": "select 1 as n"}.items():
        (built.folder / f"definitions/{name}.sqlx").write_text(f'config {{ type: "table" }}\n{sql}')
    built.run()
    google.denied.add(hidden)
    found = causes(built)
    assert found["copy"] is Cause.UNREADABLE and found.keys() == {"copy", "reader"}
