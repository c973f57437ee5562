from execution.results import latest_results
from headwater.compiler.model import Target
from headwater.warehouses.interface import Script
from tests.headwater.runner.projects import assertion, view
from tests.helpers import SETTINGS
from workspace.environments import Environment


def test_an_assertion_is_outdated_once_its_source_has_changed(make_workspace, finish):
    reads = {"direct": "@sales", "through_view": "@recent", "without_ref": "raw.sales"}
    workspace = make_workspace(
        {
            "workflow_settings.yaml": SETTINGS,
            "definitions/sources.js": 'declare({ schema: "raw", name: "sales" })',
            "definitions/recent.sqlx": view("select * from @sales"),
            **{
                f"definitions/{name}.sqlx": assertion(
                    f"select * from {table} where n < 0", schema="checks"
                )
                for name, table in reads.items()
            },
        }
    )

    def store(n):
        with Environment.of(workspace).open() as warehouse:
            sql = f"create or replace table raw.sales as select {n} as n"
            warehouse.execute(Script(sql, default_database="demo"))

    def statuses():
        targets = (Target("demo", "checks", name) for name in reads)
        return [latest_results(workspace, [target])[target].status for target in targets]

    store(1)
    finish(workspace)
    assert statuses() == ["SUCCEEDED"] * 3
    store(-1)
    assert statuses() == ["OUTDATED"] * 3
