"""Resuming and retrying a run, and the rows that a run may throw away."""

import pytest

from headwater.runner import cache
from headwater.runner.events import LogLine
from headwater.runner.model import PlanError
from headwater.runner.plan import rows_at_risk
from headwater.runner.provenance import Provenance
from headwater.runner.rerun import retry_conflict
from headwater.warehouses.interface import Cancel
from tests.headwater.runner.projects import (
    BROKEN,
    ENDLESS,
    assertion,
    incremental,
    operation,
    table,
    view,
)

ONE = "SELECT 1 AS n"
ADD = "INSERT INTO d.log VALUES ({})".format


def parts(*texts):
    return operation("\n---\n".join(texts))


@pytest.fixture
def logged(project):
    project.sql("CREATE SCHEMA d; CREATE TABLE d.log (n INT64)")
    return project


@pytest.mark.parametrize("statuses", [None, {}])
def test_resuming_uses_the_mended_code_and_appends_nothing_twice(either_dialect, statuses):
    project = either_dialect.write(
        a=incremental(ONE), b=table("SELECT nope FROM @a"), c=incremental("SELECT * FROM @b")
    )
    failed = project.run()
    assert project.write(b=table("SELECT n FROM @a")).resume(failed, statuses).status == "SUCCEEDED"
    assert project.rows("a") == project.rows("c") == [[1]]


@pytest.mark.parametrize("statuses", [None, {}])
def test_resuming_rebuilds_what_an_edit_upstream_reaches(project, statuses):
    failed = project.write(
        source=table(ONE),
        middle=table("SELECT * FROM @source"),
        sibling=table("SELECT * FROM @source"),
        history=incremental("SELECT n FROM @source"),
        last=table("SELECT m FROM @middle"),
    ).run()
    project.write(source=table("SELECT n, 2 AS m FROM @new"), new=incremental(ONE))
    assert project.resume(failed, statuses).status == "SUCCEEDED"
    assert [project.rows(n) for n in ("last", "sibling", "history")] == [[[2]], [[1, 2]], [[1]]]


def test_resuming_leaves_other_edits_and_skips_alone_and_says_what_it_does_not_repeat(project):
    failed = project.write(
        other=table(ONE),
        history=incremental(ONE),
        skipped=table(ONE),
        last=table(BROKEN, dependencies=["history", "skipped"]),
    ).run(skip=("skipped",))
    two = "SELECT 2 AS n"
    project.write(other=table(two), history=incremental(two), skipped=table(two))
    second = project.resume(failed, skip=("skipped",))
    assert second.statuses == {"history": "SKIPPED", "skipped": "SKIPPED", "last": "FAILED"}
    assert "Run it yourself" in second["history"].reason
    (project.folder / "definitions/last.sqlx").unlink()
    project.write(renamed=table("SELECT * FROM @history"))
    assert project.resume(second).statuses == {"renamed": "SUCCEEDED"}
    assert project.rows("history") == [[1]]


def test_resuming_an_operation_knows_its_parts_by_their_text(logged):
    first = logged.write(add=parts(ADD(1), BROKEN, ADD(1))).run()
    assert first["add"].reason.endswith("Of its 3 parts, part 1 committed.")
    second = logged.write(add=parts(ADD(0), ADD(1), ADD(2), BROKEN, ADD(1))).resume(first)
    third = logged.write(add=parts(ADD(0), ADD(1), ADD(22), ADD(1))).resume(second)
    assert "has been edited or removed" in third["add"].reason
    assert (
        logged.write(add=parts(ADD(0), ADD(1), ADD(2), ADD(1))).resume(third).status == "SUCCEEDED"
    )
    assert logged.rows("log") == [[0], [1], [1], [2]]


def test_resuming_repeats_no_write_of_a_renamed_operation(logged):
    failed = logged.write(whole=parts(ADD(1)), half=parts(ADD(2), BROKEN)).run()
    for name in ("whole", "half"):
        (logged.folder / f"definitions/{name}.sqlx").unlink()
    logged.write(renamed=parts(ADD(1)), mended=parts(ADD(2), ADD(3)))
    with pytest.raises(PlanError, match=r"d\.mended has parts of d\.half"):
        logged.resume(failed)
    (logged.folder / "definitions/mended.sqlx").unlink()
    resumed = logged.write(half=parts(ADD(2), ADD(3))).resume(failed)
    assert resumed.statuses == {"renamed": "SKIPPED", "half": "SUCCEEDED"}
    assert logged.rows("log") == [[1], [2], [3]]


def test_resuming_repeats_no_part_that_has_moved_to_a_new_operation(logged):
    failed = logged.write(add=parts(ADD(1), BROKEN)).run()
    with pytest.raises(PlanError, match=r"d\.moved has parts of d\.add"):
        logged.write(add=parts(ADD(2)), moved=parts(ADD(1))).resume(failed)


def test_resuming_runs_what_was_enabled_to_mend_the_failure(project):
    failed = project.write(a=incremental(ONE, disabled=True), b=table("SELECT * FROM @a")).run()
    assert project.write(a=incremental(ONE)).resume(failed).status == "SUCCEEDED"
    assert project.rows("b") == [[1]]


def test_a_cancelled_operation_says_which_parts_committed(logged):
    cancel = Cancel()

    def cancel_after_two(event):
        if isinstance(event, LogLine) and "committed its part 2 of 3" in event.text:
            cancel.set()

    run = logged.write(add=parts(ADD(1), ADD(2), ENDLESS)).run(
        cancel, cancel_after_two, run_seconds=60
    )
    assert run["add"].reason == "The run was cancelled. Of its 3 parts, parts 1, 2 committed."


def test_a_retry_conflicts_with_a_later_write_and_with_a_change_of_protection(project):
    def conflict():
        return retry_conflict(failed.as_earlier(), project.compilation, project.warehouse)

    history = incremental(ONE, dependencies=["gate"])
    project.write(gate=table(ONE), a=history).build()
    failed = project.write(gate=table(BROKEN)).run(full_refresh=True)
    assert conflict() == ""
    project.build(actions=("a",))
    assert conflict() == "d.a has been written since this run."
    project.write(a=incremental(ONE, protected=True))
    assert "protection of d.a has changed" in conflict()
    project.build(actions=("a",))
    project.write(a=history)
    assert "protection of d.a has changed" in conflict()


def test_a_retry_does_not_inherit_the_consent_to_a_full_refresh(project):
    project.write(a=incremental(ONE)).build()
    project.build()
    cancel = Cancel()
    cancel.set()
    cancelled = project.run(cancel, full_refresh=True)
    for again in (project.retry(cancelled), project.resume(cancelled)):
        assert "nobody has confirmed" in again["a"].reason
    assert project.rows("a") == [[1], [1]]


@pytest.mark.parametrize(
    "kind",
    [
        table,
        view,
        lambda sql: assertion(sql, schema="d"),
        lambda sql: operation(f"-- Anew\nCREATE OR REPLACE TABLE @self AS {sql}", hasOutput=True),
    ],
)
def test_an_incremental_table_is_replaced_only_once_that_is_confirmed(project, kind):
    project.write(a=incremental(ONE)).build()
    refused = project.write(a=kind("SELECT 2 AS n LIMIT 0")).run()
    assert (refused.status, project.rows("a")) == ("FAILED", [[1]])
    at_risk = rows_at_risk(project.compilation, refused.plan, project.warehouse)
    assert list(at_risk.values()) == ["d.a (1 row)"]
    confirmed = project.run(confirm=["a"])
    assert "rows are thrown away" in confirmed.log
    assert project.rows("a") == []
    project.build(no_cache=True)


def test_an_operation_that_only_adds_to_an_incremental_table_needs_no_consent(new_project):
    project = new_project("duckdb").write(a=incremental(ONE))
    project.build()
    adds = "CREATE TABLE IF NOT EXISTS @self (n BIGINT); INSERT INTO @self VALUES (2)"
    drops = project.write(a=operation(f"DROP TABLE @self; {adds}", hasOutput=True)).run()
    assert "nobody has confirmed" in drops["a"].reason
    project.write(a=operation(adds, hasOutput=True)).build()
    assert project.rows("a") == [[1], [2]]


@pytest.mark.parametrize(
    ("protected", "reason"), [(False, "nobody has confirmed"), (True, "last built as a protected")]
)
def test_a_table_that_an_operation_replaced_keeps_its_guards(project, protected, reason):
    tidy = operation("CREATE OR REPLACE TABLE @a AS SELECT DISTINCT * FROM @a")
    project.write(a=incremental(ONE, protected=protected), tidy=tidy).build()
    assert reason in project.write(a=table("SELECT 2 AS n")).run()["a"].reason
    assert project.rows("a") == [[1]]


@pytest.mark.parametrize("now", [table(ONE), table("SELECT 2 AS n"), view("SELECT 2 AS n")])
def test_an_incremental_table_with_an_unmarked_record_keeps_its_rows(project, monkeypatch, now):
    with monkeypatch.context() as as_version_0_1:
        as_version_0_1.setattr(cache, "INCREMENTAL", "")
        as_version_0_1.setattr(Provenance, "of_build", lambda *_: ("", False))
        project.write(a=incremental(ONE), plain=table(ONE)).build()
    run = project.write(a=now).run(no_cache=True)
    assert "nobody has confirmed" in run["a"].reason
    assert (project.rows("a"), run["plain"].status) == ([[1]], "SUCCEEDED")


def test_the_record_alone_protects_a_table_from_a_full_refresh(project):
    project.write(a=incremental(ONE, protected=True)).build()
    for _ in range(2):
        assert (
            "last built as protected"
            in project.write(a=incremental(ONE)).build(full_refresh=True).log
        )
    assert project.rows("a") == [[1]] * 3


def test_the_advice_for_a_protected_table_leads_to_a_rebuild(project):
    project.write(a=incremental(ONE, protected=True)).build()
    project.write(a=incremental("SELECT 2 AS m", protected=True, onSchemaChange="FAIL"))
    assert "remove `protected`" in project.run(full_refresh=True)["a"].reason
    lifting = project.write(a=incremental("SELECT 2 AS m", onSchemaChange="FAIL")).run()
    assert "is no longer protected" in lifting.log
    assert lifting["a"].reason.endswith("run a full refresh.")
    project.build(full_refresh=True)
    assert project.rows("a") == [[2]]
