"""The Production page says what is wrong, and is green only where that is known."""

import json
import re
from html import unescape
from importlib import import_module
from urllib.parse import quote

from django.apps import apps
from django.utils import timezone

from execution import limits
from execution.compilations import compile_revision
from execution.models import RUNNING, Release, Run, Workflow
from execution.recording import Recorder, end_run
from execution.runs import start_run
from execution.worker.pruning import prune
from execution.workflows import configs
from headwater.compiler.model import Overrides
from headwater.runner.events import ActionStarted
from headwater.runner.model import RunOptions, RunStatus, Selection, Work
from tests.execution.helpers import commit_to_main, member, rows, work_off
from tests.execution.production.helpers import PAGE, RULES, SHOP, Shop
from tests.headwater.runner.projects import assertion, view
from tests.pages import MARKUP, MARKUP_PROJECT
from workspace.environments import Environment

GREEN = "All is well."
ORDERS = f"{PAGE}live/catalogue/demo.analytics.orders"
BROKEN = {"definitions/orders.sqlx": 'config { type: "table" }\nselect nope from ${ref("sales")}'}


def only(*names):
    return Selection(actions=names)


def test_green_only_once_the_released_code_has_run(shop):
    viewer = member(shop.repository, "viewer")
    assert viewer.get("/r/project/").url == PAGE
    assert "Nothing is in production yet" in shop.text()
    shop.release()
    assert "Not known 4 actions" in shop.text()
    shop.run(options=RunOptions(dry_run=True))
    assert "Not known 4 actions" in shop.text()
    shop.run()
    assert f"{GREEN} 3 actions succeeded, 1 assertion passed." in shop.text()

    shop.load(10, 20, -5)
    shop.run(selection=only("orders"))
    assert GREEN not in shop.text()
    assert "analytics.orders has been built again since it was checked" in shop.text()
    shop.load(10)
    shop.run(variables={"rate": "2"})
    assert "analytics.orders It last ran with other code or variables" in shop.text()
    assert "analytics.revenue Something upstream last ran with other code" in shop.text()
    shop.run()
    assert GREEN in shop.text()

    commit_to_main(shop.workspace, {"definitions/calendar.sqlx": "select ${"})
    assert [item[:23] for item in shop.items()] == ["Behind The release live"]
    shop.release()
    [broken] = shop.items()
    assert broken.startswith("Broken The release live")
    assert "calendar.sqlx" in broken


def test_a_table_is_not_green_while_it_holds_what_other_code_gave_its_input(shop):
    shop.release()
    shop.run()
    shop.release({"definitions/orders.sqlx": SHOP["definitions/orders.sqlx"] + " where id > 0"})
    shop.run(selection=only("orders"), options=RunOptions(audit_first=True))
    assert "analytics.revenue Something upstream has run with other code" in shop.text()
    shop.run(selection=only("revenue"))
    assert GREEN in shop.text()

    # A failure leaves the table as its last success made it.
    failing = SHOP["definitions/orders.sqlx"] + " where if(amount = 7, error('seven'), true)"
    shop.release({"definitions/orders.sqlx": failing})
    for is_new_code in (True, False):
        shop.load(7)
        shop.run(selection=only("orders"))
        shop.run(selection=only("revenue"))
        shop.load(10)
        shop.run(selection=only("orders"), options=RunOptions(audit_first=True))
        assert (GREEN not in shop.text()) == is_new_code


def test_a_failure_stands_with_its_owner_until_it_is_mended(shop):
    shop.release(BROKEN)
    shop.run()
    [failed] = shop.items()
    assert failed.startswith("Failed analytics.orders")
    assert "nope" in failed
    assert failed.endswith("Owner Finance data Downstream revenue Consumers Revenue dashboard")

    shop.run(selection=only("calendar"))
    shop.run(options=RunOptions(dry_run=True))
    results = shop.repository.production_results.order_by("action")
    fields = ("action", "status", "reason", "code", "run", "built_in")
    recorded = list(results.values_list(*fields))
    results.delete()
    import_module("execution.migrations.0008_fill_production_results").fill(apps, None)
    assert list(results.values_list(*fields)) == recorded
    Run.objects.all().delete()
    [failed] = shop.items()
    assert "nope" in failed
    assert "See the error" not in failed
    assert "in none of the production runs that are kept" in shop.text(ORDERS)

    shop.release({"definitions/orders.sqlx": SHOP["definitions/orders.sqlx"]})
    assert "other code or variables than production has now" in shop.items()[0]
    shop.run(selection=only("orders"))
    assert [item[:34] for item in shop.items()] == ["Skipped Run 1 left 1 action undone"]
    shop.run()
    assert GREEN in shop.text()


def test_bad_rows_are_held_back_or_fail_or_warn(shop):
    shop.release()
    shop.run()
    shop.load(10, -1)
    shop.run(options=RunOptions(audit_first=True))
    [held] = shop.items()
    assert held.startswith("Held back analytics.orders")
    assert "See the rejected rows" in held
    assert "Last built" in shop.text(ORDERS)
    overlay = shop.client.get(f"{PAGE}live/last-runs").json()
    assert overlay["demo.analytics.orders"]["status"] == "HELD_BACK"

    shop.run()
    [failing] = shop.items()
    assert "The assertion found 1 row" in failing
    assert "Owner Finance data Downstream orders, revenue Consumers Revenue" in failing

    shop.release({"headwater.yaml": RULES + "assertions:\n  - severity: warn\n"})
    shop.run()
    assert [item.split()[0] for item in shop.items()] == ["Warning"]


def test_an_assertion_on_views_is_listed_only_with_the_table_that_it_held_back(shop):
    files = {
        "large": view("select * from @orders where amount > 99"),
        "days": view("select * from @calendar"),
        "none": assertion("select * from @large, @days"),
    }
    shop.release({f"definitions/{name}.sqlx": text for name, text in files.items()})
    shop.load(100)
    shop.run(options=RunOptions(audit_first=True))
    names = [item.split()[:3] for item in shop.items()]
    assert sorted(names) == [["Held", "back", f"analytics.{n}"] for n in ("calendar", "orders")]


def test_a_run_that_is_cut_off_is_not_hidden_by_an_earlier_success(shop):
    shop.release()
    shop.run()
    run = configs.start_workflow(shop.owner, Workflow.objects.get())
    Run.objects.filter(pk=run.pk).update(status=RUNNING)
    Recorder(run).store([ActionStarted(run.plan.steps[0].target, Work.REPLACE, "", ())])
    end_run(run.pk, RunStatus.INTERRUPTED, "Its worker died")
    workflow, undone = shop.items()
    assert workflow.startswith("Interrupted The workflow live")
    assert "Its worker died" in workflow
    assert "Run 2 left 1 action undone" in undone


def test_several_releases_a_run_by_hand_and_what_no_release_defines(shop):
    start_run(shop.owner, compile_revision(shop.owner, shop.repository, "main"))
    work_off()
    assert GREEN in shop.text()
    assert "Last run by hand" in shop.html(f"{PAGE}-/catalogue/")

    (shop.workspace.root / "definitions/calendar.sqlx").unlink()
    shop.release({"README.md": "Without the calendar"})
    assert GREEN in shop.text()
    assert "No release defines these 1 action demo.analytics.calendar" in shop.text()
    gone = shop.text(f"{PAGE}live/catalogue/demo.analytics.calendar")
    assert "No release defines this action now" in gone
    assert "Run 1" in gone

    shop.release(name="eu")
    Release.objects.filter(name="eu").update(overrides=Overrides(schema_suffix="eu"))
    shop.release(name="eu")
    assert "Not known 3 actions" in shop.text()
    shop.run("eu")
    assert f"{GREEN} 4 actions succeeded, 2 assertions passed." in shop.text()
    assert shop.client.get(f"{PAGE}eu/catalogue/demo.analytics.orders").url == ORDERS

    commit_to_main(shop.workspace, {"definitions/new.sqlx": "select error('too early')"})
    start_run(shop.owner, compile_revision(shop.owner, shop.repository, "main"), only("new"))
    work_off()
    assert "too early" in shop.items()[0]

    prune()
    assert "No release defines these" in shop.text()
    Run.objects.filter(number=1).delete()
    prune()
    assert "No release defines these" not in shop.text()


def test_schedules_without_a_worker_and_mistakes_in_the_rules(shop, monkeypatch):
    shop.release({"headwater.yaml": "owners:\n  - {select: nothing, name: Nobody}\n"})
    Workflow.objects.update(next_at=timezone.now())
    monkeypatch.setattr(limits, "WARN_IF_SILENT_FOR", timezone.timedelta(0))
    no_worker, mistake = shop.items()
    assert "No worker is running" in no_worker
    assert "headwater.yaml of the release live" in mistake


def test_a_tables_page_and_the_comparison_name_the_cause(shop):
    shop.release()
    shop.run()
    shop.load(10, 20, 5)
    shop.run()
    doubled = SHOP["definitions/revenue.sqlx"].replace("sum(amount)", "2 * sum(amount)")
    shop.release({"definitions/revenue.sqlx": doubled, "definitions/calendar.sqlx": "select 2"})
    third = shop.run()
    points = json.loads(unescape(re.search(r'data-points="(.*?)"', shop.html(ORDERS))[1]))
    assert [(each["run"], each["rows"]) for each in points] == [(1, 2), (2, 3), (3, 3)]
    assert points[2]["commit"] == third.compilation.commit[:8] != points[1]["commit"]

    def compared(query):
        return shop.text(f"/r/project/runs/compare?{query}")

    by_source = compared("table=demo.analytics.orders&column=orders.amount")
    assert re.search(r"Causes .* raw.sales 2 rows .* The source gained 1 row", by_source)
    assert "revenue" not in by_source
    by_code = compared("")
    assert "Its SQL changed" in by_code
    assert "2 * sum ( amount )" in by_code or "2 * sum(amount)" in by_code
    assert f"{third.compilation.commit[:8]} Change" in by_code
    assert "raw.sales" not in by_code
    assert "calendar" in by_code
    assert "calendar" not in compared("before=3&after=1&column=revenue.total")

    assert "has no column totl" in compared("column=revenue.totl")
    assert "There is no run 9" in compared("before=9")
    assert "with itself" in compared("before=3&after=3")
    assert "must be a whole number" in compared("before=x")
    assert "before run 1 is kept" in compared("after=1")


def test_users_text_stays_text(make_workspace, as_owner):
    named = {"name": MARKUP}
    rules = {"owners": [named], "consumers": [named | {"reads": ["marked"]}]}
    shop = Shop(make_workspace(MARKUP_PROJECT | {"headwater.yaml": json.dumps(rules)}), as_owner)
    shop.release()
    shop.run()
    shop.release({"definitions/others.js": f"operate({json.dumps(MARKUP)}, 'select 1');"})
    shop.run(variables={"word": f"{MARKUP}!"})
    table = quote(f"demo.analytics.{MARKUP}")
    pages = [PAGE, f"{PAGE}live/catalogue/{table}", f"{PAGE}builds?action={table}"]
    pages += ["/r/project/runs/compare", f"/r/project/runs/compare?column={table}"]
    for html in map(shop.html, pages):
        assert "x-mark" in html
        assert "<x-mark" not in html


def test_the_console_reads_production_and_writes_nothing(shop):
    shop.release()
    shop.run()
    editor = member(shop.repository, "editor")

    def ask(client, **query):
        return client.post(f"{PAGE}live/preview", query, content_type="application/json")

    assert ">30<" in ask(editor, sql="select total from analytics.revenue").text
    for sql in (
        "delete from analytics.orders where true",
        "drop table raw.sales",
        "execute immediate 'truncate table analytics.orders'",
    ):
        assert "may only read" in ask(editor, sql=sql).text
    assert ask(editor, action="demo.analytics.orders").status_code == 400
    assert rows(Environment(shop.repository), "select count(*) from analytics.orders") == [[2]]
    runner = member(shop.repository, "runner")
    assert ask(runner, sql="select 1").status_code == 403
    assert "Console" not in runner.get(PAGE).text

    shop.repository.connections.create(name="cloud", fields={}, for_production=True)
    assert "only an admin may query it" in ask(editor, sql="select 1").text
