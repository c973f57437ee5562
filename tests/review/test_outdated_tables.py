"""Every page that speaks of a build agrees on whether it is what this code would give."""

import pytest

from execution.compilations import compile_revision, compile_workspace
from execution.runs import start_run
from headwater.runner.model import RunOptions, Selection
from headwater.runner.plan import outline_plan
from headwater.runner.run import run_plan
from headwater.warehouses.interface import Cancel
from tests.execution.helpers import work_off
from tests.headwater.runner.projects import assertion, incremental, table
from tests.helpers import write_files
from tests.pages import compact
from workspace.environments import Environment
from workspace.project.compiling import snapshot
from workspace.workspaces import create_workspace

W, ORDERS = "/r/project/w/dev/", "demo.analytics.orders"
RATE, ORDERS_FILE = "includes/tax.js", "definitions/orders.sqlx"
FILES = {
    RATE: "module.exports = { rate: 1 };",
    "definitions/taxed.sqlx": table(
        "select id, id * ${tax.rate} as n from unnest(generate_array(1, 30)) as id"
    ),
    ORDERS_FILE: table("select id, n from @taxed"),
    "definitions/positive.sqlx": assertion("select * from @orders where n < 0"),
    "definitions/other.sqlx": table("select 1 as n"),
}
FIRST_EDIT = {RATE: FILES[RATE].replace("1", "2")}
SECOND_EDIT = {ORDERS_FILE: table("select id, if(id <= 8, 0, n) as n from @taxed")}


@pytest.fixture
def dev(make_workspace, owner):
    workspace = make_workspace(FILES)
    start_run(owner, compile_revision(owner, workspace.repository, "main"))
    work_off()
    return workspace


@pytest.fixture
def build(dev, owner):
    def run(files, select, **options):
        write_files(dev.root, files)
        stored = compile_workspace(owner, dev)
        start_run(owner, stored, Selection(select=select), RunOptions(**options))
        assert [run.status for run in work_off()] == ["SUCCEEDED"]

    return run


def preview(client, **query):
    return client.post(f"{W}preview", query, content_type="application/json").text


def statuses(client):
    found = client.get(f"{W}last-runs").json()
    return {name.rpartition(".")[2]: result["status"] for name, result in found.items()}


def is_green(client):
    return "with this code" in compact(client.get(f"{W}review?part=strip").text)


def test_tables_left_from_a_discarded_edit(build, as_owner):
    build(FIRST_EDIT, "changed+")
    build(FILES | SECOND_EDIT, "orders+")
    compare = f"{W}review/data?action={ORDERS}"
    assert "This table is outdated" in as_owner.post(compare).text
    assert "outdated table" in preview(as_owner, action=ORDERS)
    assert "outdated table" in preview(as_owner, sql="select * from analytics.taxed")
    last_run = as_owner.get(f"{W}last-run?action={ORDERS}").text
    assert "OUTDATED" in last_run and "SUCCEEDED" not in last_run
    assert statuses(as_owner) == dict.fromkeys(["taxed", "orders", "positive"], "OUTDATED")
    assert not is_green(as_owner)

    build({}, "changed+")
    diff = as_owner.post(compare).text
    assert '"changed">8<' in diff and "outdated" not in diff
    assert "outdated table" not in preview(as_owner, action=ORDERS)
    assert statuses(as_owner) == dict.fromkeys(["taxed", "orders", "positive"], "SUCCEEDED")
    assert is_green(as_owner)


def test_a_run_of_other_actions_is_no_success(build, as_owner):
    build(SECOND_EDIT, "other")
    assert not is_green(as_owner)
    build({}, "orders+")
    assert is_green(as_owner)


def test_a_preview_that_reads_productions_table_for_changed_code(dev, as_owner):
    assert "outdated table" not in preview(as_owner, action=ORDERS)
    write_files(dev.root, FIRST_EDIT)
    assert "read from production" in preview(as_owner, action=ORDERS)


def test_an_assertion_passes_only_for_what_it_checked(dev, build, as_owner):
    build({}, "orders+")
    build(SECOND_EDIT, "orders")
    assert statuses(as_owner) == {"orders": "SUCCEEDED", "positive": "OUTDATED"}
    build({}, "positive")
    assert is_green(as_owner)
    write_files(dev.root, {"definitions/positive.sqlx": assertion("select * from @orders")})
    assert statuses(as_owner)["positive"] == "OUTDATED"


def test_builds_from_outside_the_site_count(dev, as_owner):
    write_files(dev.root, {"definitions/other.sqlx": table("select 2 as n")})
    compilation = snapshot(dev).compilation
    plan = outline_plan(compilation, Selection(select="other"), RunOptions())
    with Environment.of(dev).open() as warehouse:
        run_plan(compilation, plan, warehouse, Cancel(), lambda events: None)
    assert statuses(as_owner) == {"other": "SUCCEEDED"}
    assert is_green(as_owner)


def test_rows_from_a_discarded_edit_take_a_full_refresh(build, as_owner):
    kept = {ORDERS_FILE: incremental("select id, n from @taxed")}
    build(FIRST_EDIT | kept, "changed+")
    build(FILES | kept, "changed+")
    assert "full_refresh=on" in as_owner.get(f"{W}review?view=data").text
    assert not is_green(as_owner)
    build({}, "changed+", full_refresh=True)
    assert is_green(as_owner)


def test_below_an_incremental_table_the_advice_is_a_full_refresh(build, as_owner):
    kept = {"definitions/taxed.sqlx": incremental("select 1 as id, ${tax.rate} as n")}
    build(FIRST_EDIT | kept, "changed+")
    build(FILES | kept, "changed+")
    diff = as_owner.post(f"{W}review/data?action={ORDERS}").text
    assert "analytics.taxed keeps its old rows until it is built with a full refresh" in diff
    assert "Build it again" not in diff


def test_a_branchs_review_finds_its_workspace_under_another_name(make_workspace, owner, as_owner):
    create_workspace(make_workspace(FILES).repository, "tax", owner, "feature/tax")
    page = as_owner.get("/r/project/review?head=feature/tax&view=data").text
    assert "/r/project/w/tax/review?view=data" in page
