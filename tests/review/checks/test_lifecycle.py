"""Checks that are superseded, stopped, lost and run again."""

from datetime import timedelta

import pytest
from django.utils import timezone

from headwater.changes.builds import Builds
from review.checks import queue, worker
from review.checks.environment import CheckEnvironment
from review.checks.outcome import why_not_passed
from review.checks.supervisor import Supervisor
from review.conversation.tracking import follow
from review.models import CheckRun
from tests.execution.helpers import commit_to_main, member
from tests.headwater.runner.projects import ENDLESS, assertion, table
from tests.helpers import wait_until
from tests.review.checks.helpers import PAGE, check_off, definitions, merge, put_under_review
from tests.server import serving
from workspace.workspaces import create_workspace


@pytest.fixture
def dev(make_workspace):
    return make_workspace(definitions(a=table("select 1 as n")))


def edit(sql):
    return definitions(a=table(sql))


def test_only_the_newest_checks_of_the_very_commit_pass(dev, as_owner):
    review = put_under_review(dev, edit("select 2 as n"))
    first = review.head
    assert "waiting for a worker" in why_not_passed(review, first)
    queue.on_commit_under_review(review)
    assert (check_off().state, CheckRun.objects.count()) == ("SUCCEEDED", 1)
    assert why_not_passed(review, first) == ""

    assert (
        member(dev.repository, "viewer").post(f"{PAGE}checks", {"do": "again"}).status_code == 403
    )
    assert "wait for a worker" in as_owner.post(f"{PAGE}checks", {"do": "again"}).text
    assert why_not_passed(review, first)
    again = CheckRun.objects.first()

    review = put_under_review(dev, edit("select 3 as n"))
    worker.execute(again.pk)
    assert [run.state for run in CheckRun.objects.all()] == ["QUEUED", "CANCELLED", "CANCELLED"]
    merge(review)
    assert check_off().state == "CANCELLED"
    assert as_owner.post(f"{PAGE}checks", {"do": "again"}).status_code == 400


def test_checks_hold_only_for_the_default_branch_that_they_were_merged_with(dev, owner, as_owner):
    newer = create_workspace(dev.repository, "newer", owner)
    review = put_under_review(dev, edit("select 2 as n"))
    assert check_off().state == "SUCCEEDED"
    seen = f"{PAGE}verdict?seen={as_owner.get(f'{PAGE}verdict').context['progress']}"
    commit_to_main(newer, definitions(one=assertion("select * from @a where n != 1")))
    assert "before main moved on" in why_not_passed(review, review.head)
    assert "out of date" in as_owner.get(seen).text
    follow(review)
    assert check_off().state == "FAILED"


def test_a_newer_commit_stops_a_build_and_drops_its_tables(dev, monkeypatch):
    put_under_review(dev, edit(ENDLESS))
    run, attend, build, began = (
        CheckRun.objects.get(),
        Supervisor._attend,
        Builds.build_after,
        [],
    )

    def commit_meanwhile(self):
        if began and CheckRun.objects.count() == 1:
            assert CheckEnvironment(dev.repository, run=run).file.exists()
            put_under_review(dev, edit("select 2 as n"))
        attend(self)

    monkeypatch.setattr(Builds, "build_after", lambda self: (began.append(1), build(self)))
    monkeypatch.setattr(Supervisor, "_attend", commit_meanwhile)
    worker.execute(run.pk)
    run.refresh_from_db()
    assert (run.state, run.has_tables) == ("CANCELLED", False)
    assert not list(dev.repository.storage.glob("checks/*"))


def test_silent_checks_show_as_interrupted_with_no_worker_left(dev, as_owner):
    review = put_under_review(dev, edit("select 2 as n"))
    CheckRun.objects.update(state="RUNNING")
    polled = as_owner.get(f"{PAGE}verdict")
    seen = f"{PAGE}verdict?seen={polled.context['progress']}"
    assert "1 action changed" in polled.text and as_owner.get(seen).status_code == 204
    CheckRun.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=2))
    ended = as_owner.get(seen)
    assert "did not finish" in ended.text and "checks-finished" in ended["HX-Trigger"]
    assert "interrupted" in why_not_passed(review, review.head)
    queue.recover()
    assert CheckRun.objects.get().state == "INTERRUPTED"


ASK = f"""
import server.celery
from accounts.models import User
from tests.review.checks.helpers import definitions, put_under_review
from workspace import repositories
dev = repositories.create_example(User.objects.get()).workspaces.get()
put_under_review(dev, definitions(slow={table(ENDLESS)!r}))
"""
STATE = """
from review.models import CheckRun
run = CheckRun.objects.get()
print(run.state, run.has_tables, run.error)
"""


@pytest.mark.slow
def test_a_killed_workers_checks_are_interrupted_and_their_tables_dropped(tmp_path):
    def files():
        return list(tmp_path.rglob("review*.duckdb*"))

    with serving(tmp_path / "data") as server:
        server.python(ASK)
        wait_until(files)
        server.child("worker").kill()
        wait_until(
            lambda: server.python(STATE).strip() == "INTERRUPTED False Their worker was lost"
        )
        assert not files()
