import html
import json
import re
import threading
from datetime import UTC, datetime, timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from filelock import FileLock

from accounts.secrets import encrypt
from execution import alerts, limits, notices
from execution.models import Notice, Release, Run, Workflow
from execution.runs import StateError, cancel_run
from execution.workflows import configs, scheduler
from execution.workflows.cron import next_start
from headwater.common.errors import HeadwaterError
from headwater.compiler.model import Overrides
from headwater.runner.model import RunOptions
from tests.docs.examples import blocks
from tests.execution.helpers import (
    BROKEN_MIDDLE,
    CHAIN,
    commit_to_main,
    member,
    resume_run,
    retry_run,
    rows,
    work_off,
)
from tests.execution.test_pages import Dialog
from tests.pages import compact
from tests.receiver import receiver
from workspace import repositories
from workspace.environments import Environment
from workspace.git.credentials import Credentials
from workspace.git.history import default_head
from workspace.git.remotes import set_remote

R = "/r/project/"
NO_COMPILE = {"definitions/middle.sqlx": 'config { type: "view" }\n${ref("nope")}'}


@pytest.fixture
def release(chain, owner):
    overrides = Overrides(vars={"day": "2"}, schema_suffix="live")
    made = Release(repository=chain.repository, name="live", revision="main", overrides=overrides)
    return configs.save_release(owner, made)


@pytest.fixture
def workflow(release, owner):
    fields = {"cron": "0 * * * *", "allowed_variables": {"day": r"\d+"}}
    made = Workflow(repository=release.repository, name="hourly", release=release, **fields)
    return configs.save_workflow(owner, made)


def days(repository):
    return rows(Environment(repository), "select day from analytics_live.history order by day")


def test_a_failed_compile_keeps_the_last_good_one_and_says_so(chain, workflow, owner, as_owner):
    good = configs.compile_release(owner, workflow.release)
    commit_to_main(chain, NO_COMPILE)
    bad = configs.compile_release(owner, workflow.release)
    assert (len(bad.compiled.errors), Release.objects.get().current) == (1, good)
    with pytest.raises(HeadwaterError):
        configs.use_compilation(owner, workflow.release, bad)
    configs.start_workflow(owner, workflow)
    [run] = work_off()
    assert "uses its last good compilation" in run.log.first().text
    assert days(chain.repository) == [[2]]
    assert "The last good compilation stays in use" in as_owner.get(f"{R}workflows/").text


def test_a_release_follows_the_remote(chain, owner):
    remote = chain.repository
    clone = repositories.clone(str(remote.git_home), owner, "clone")
    release = configs.save_release(owner, Release(repository=clone, name="r", revision="main"))
    commit_to_main(chain, BROKEN_MIDDLE)
    good = configs.compile_release(owner, release)
    assert good.commit == default_head(remote)
    remote.git_home.rename(remote.storage / "gone")
    with pytest.raises(HeadwaterError):
        configs.compile_release(owner, release)
    release.refresh_from_db()
    assert (release.current, bool(release.error)) == (good, True)


def test_variables_apply_to_the_released_commit_for_one_run(chain, workflow, owner):
    configs.compile_release(owner, workflow.release)
    commit_to_main(chain, BROKEN_MIDDLE)
    runner = member(chain.repository, "runner")
    assert runner.post(f"{R}workflows/hourly/run", {"variable:day": "30"}).url == f"{R}runs/1"
    runner.post(f"{R}workflows/hourly/run")
    work_off()
    assert days(chain.repository) == [[2], [30]]
    assert 'value="30"' in runner.get(f"{R}workflows/hourly/run?again=1").text


def test_a_runner_sets_only_what_is_allowed(workflow, owner):
    runner = member(workflow.repository, "runner").user
    for value in ("1; drop table x", "1\n", "x1", ""):
        with pytest.raises(HeadwaterError, match="must match"):
            configs.start_workflow(runner, workflow, {"day": value})
    for refused in (
        lambda: configs.start_workflow(runner, workflow, {"region": "us"}),
        lambda: configs.start_workflow(member(workflow.repository, "viewer").user, workflow),
        lambda: configs.save_workflow(runner, workflow),
        lambda: configs.compile_release(runner, workflow.release),
        lambda: configs.delete(runner, workflow),
    ):
        with pytest.raises(PermissionDenied):
            refused()
    assert not Run.objects.exists()
    cancel_run(runner, configs.start_workflow(owner, workflow, {"region": "us"}))


def test_two_schedulers_fire_once(workflow):
    seen_by_the_other, due = Workflow.objects.get(), workflow.next_at
    scheduler.tick(due - timedelta(seconds=1))
    assert not Run.objects.exists()
    scheduler.tick(due)
    work_off()
    scheduler._fire_workflow(seen_by_the_other, due)
    assert [(run.author, run.status) for run in Run.objects.all()] == [(None, "SUCCEEDED")]


def test_downtime_makes_one_start_and_a_slow_run_none(workflow):
    back = workflow.next_at + timedelta(days=3, minutes=5)
    scheduler.tick(back)
    assert Workflow.objects.get().next_at == back + timedelta(minutes=55)
    for hours in range(1, 13):
        scheduler.tick(back + timedelta(hours=hours))
    assert Run.objects.count() == 1
    assert workflow.scheduled_starts.count() == limits.SCHEDULED_STARTS_KEPT
    assert workflow.scheduled_starts.first().error == "Left out, because run 1 had not ended."
    work_off()
    scheduler.tick(back + timedelta(hours=13))
    assert Run.objects.count() == 2


def test_a_release_compiles_before_a_workflow_of_the_same_minute(chain, workflow, owner):
    release = workflow.release
    release.cron = workflow.cron
    configs.compile_release(owner, configs.save_release(owner, release))
    commit_to_main(chain, BROKEN_MIDDLE)
    scheduler.tick(workflow.next_at + timedelta(hours=1))
    assert (
        Run.objects.get().compilation
        == release.scheduled_starts.get().compilation
        != release.current
    )


def test_a_workflow_waits_for_a_release_that_another_worker_compiles(chain, workflow, owner):
    old = configs.compile_release(owner, workflow.release)
    commit_to_main(chain, BROKEN_MIDDLE)
    lock = FileLock(chain.repository.storage / f"release-{workflow.release_id}.lock")
    holding, compiled = threading.Event(), []
    shared = connections["default"]

    def other_worker():
        connections["default"] = shared
        with lock:
            holding.set()
            compiled.append(configs.compile_release(None, Release.objects.get()))

    seen = Workflow.objects.select_related("release__repository").get()
    shared.inc_thread_sharing()
    threading.Thread(target=other_worker).start()
    holding.wait()
    scheduler._fire_workflow(seen, workflow.next_at)
    shared.dec_thread_sharing()
    assert Run.objects.get().compilation == compiled[0] != old


def test_a_wildcard_lets_no_quote_into_the_sql(workflow, owner):
    runner = member(workflow.repository, "runner").user
    workflow.allowed_variables = {"region": ".*", "day": "[\\w']+"}
    for value in ("eu' or true --", 'eu"', "`eu`", "eu\\"):
        with pytest.raises(HeadwaterError, match="would change the SQL"):
            configs.start_workflow(runner, workflow, {"region": value})
    allowed = {"region": "gs://a/b c.json", "day": "o'clock"}
    assert configs.start_workflow(runner, workflow, allowed).variables == allowed


def test_the_form_keeps_the_threads_that_the_api_set(workflow, as_owner):
    Workflow.objects.update(options=RunOptions(threads=2, run_seconds=60))
    as_owner.post(f"{R}workflows/hourly/edit", {"release": "live"})
    assert Workflow.objects.get().options == RunOptions(threads=2)


def test_the_dialog_runs_production_with_the_releases_overrides(release, owner, as_owner):
    def plan(**choices):
        return as_owner.post(f"{R}run?plan", {"scope": "everything", **choices}).text

    shown = dict(re.findall(r'name="(digest|shown)" value="(\w+)"', plan()))
    as_owner.post(f"{R}run", {"scope": "everything", **shown})
    work_off()
    assert days(release.repository) == [[2]]
    other = Release(repository=release.repository, name="bare", revision="main")
    configs.save_release(owner, other)
    assert "Choose the release whose" in plan()
    assert "analytics_live.history" in plan(release="live")
    assert "analytics.history" in plan(release="-")
    assert 'name="release" value="live"' in as_owner.get(f"{R}run?again=1").text


def test_pages_say_when_a_release_is_behind(chain, workflow, owner, as_owner):
    def told():
        pages = (f"{R}workflows/", f"{R}workflows/hourly/run")
        return ["has newer commits" in as_owner.get(page).text for page in pages]

    configs.compile_release(owner, workflow.release)
    assert told() == [False, False]
    commit_to_main(chain, BROKEN_MIDDLE)
    assert told() == [True, True]


def test_an_edit_keeps_a_due_start_and_a_pause_drops_it(workflow, owner):
    due = timezone.now() - timedelta(seconds=1)
    Workflow.objects.update(next_at=due)
    assert configs.save_workflow(owner, workflow).next_at == due
    workflow.disabled = True
    assert configs.save_workflow(owner, workflow).next_at is None


@pytest.mark.parametrize(
    ("cron", "after", "starts"),
    [
        # Paris repeats 02:00 to 03:00 at 01:00 UTC on 25 October, and skips it on 29 March.
        ("30 2 * * *", "10-24 12:00", ["10-25 00:30", "10-26 01:30"]),
        ("30 2 * * *", "10-25 01:10", ["10-26 01:30"]),
        ("30 2 * * *", "03-28 12:00", ["03-29 01:00", "03-30 00:30"]),
        ("0,30 2,3 * * *", "03-28 12:00", ["03-29 01:00", "03-29 01:30", "03-30 00:00"]),
        ("*/30 2 * * *", "03-28 12:00", ["03-29 01:00", "03-30 00:00", "03-30 00:30"]),
        ("*/30 2 * * *", "10-24 12:00", ["10-25 00:00", "10-25 00:30", "10-26 01:00"]),
        ("0 */2 * * *", "03-28 23:30", ["03-29 01:00", "03-29 02:00"]),
        ("30 * * * *", "10-25 00:00", ["10-25 00:30", "10-25 01:30", "10-25 02:30"]),
    ],
)
def test_clock_changes(cron, after, starts):
    at = datetime.fromisoformat(f"2026-{after}").replace(tzinfo=UTC)
    found = [at := next_start(cron, "Europe/Paris", at) for _ in starts]
    assert [f"{each:%m-%d %H:%M}" for each in found] == starts


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"cron": "daily"}, "five fields"),
        ({"cron": "61 * * * *"}, "Bad minute"),
        ({"cron": "0 0 31 2 *"}, "cron schedule"),
        ({"time_zone": "Paris"}, "not a time zone"),
        ({"time_zone": "../x"}, "not a time zone"),
        ({"name": "hourly"}, "already"),
        ({"name": "a b"}, "letters, digits"),
        ({"allowed": "day=("}, "not a regular expression"),
        ({"emails": "a@example.com, b"}, "`b` is not an email"),
        ({"webhook": "ftp://localhost/x"}, "http or https"),
        ({"tag": "dayly"}, "Did you mean `daily`"),
        ({"select": "base -base"}, "picks no action"),
        ({"tag": "daily", "skip": "base"}, "picks no action"),
    ],
)
def test_a_bad_workflow_is_refused(workflow, owner, as_owner, fields, message):
    configs.compile_release(owner, workflow.release)
    form = {"name": "other", "release": "live", **fields}
    response = as_owner.post(f"{R}workflows/new", form, headers={"HX-Request": "true"})
    assert message in response.json()["error"]
    assert Workflow.objects.count() == 1


def test_the_form_keeps_overrides_that_it_does_not_change(release, owner, as_owner):
    variables = {"day": " 1\nregion=us", "region": 'a = "b"'}
    release.overrides = Overrides(vars=variables, schema_suffix="", table_prefix="old")
    configs.save_release(owner, release)
    url = f"{R}releases/live/edit"
    shown = html.unescape(re.search(r">([^<]*)</textarea>", as_owner.get(url).text)[1])
    as_owner.post(url, {"revision": "main", "variables": shown.replace("\n", "\r\n")})
    assert Release.objects.get().overrides == Overrides(vars=variables, schema_suffix="")


def test_a_release_in_use_is_not_deleted(workflow, owner):
    run = configs.start_workflow(owner, workflow)
    with pytest.raises(StateError):
        configs.delete(owner, workflow.release)
    configs.delete(owner, workflow)
    configs.delete(owner, workflow.release)
    assert [(each.pk, each.status) for each in work_off()] == [(run.pk, "SUCCEEDED")]


def test_the_overview_takes_a_fixed_number_of_queries(workflow, owner, as_owner):
    def overview():
        with CaptureQueriesContext(connection) as queries:
            return as_owner.get(f"{R}workflows/").text, len(queries)

    configs.start_workflow(owner, workflow)
    _, few = overview()
    as_owner.post(f"{R}releases/new", {"name": "next", "revision": "gone"})
    form = {"release": "live", "cron": "0 6 * * *", "time_zone": "Asia/Tokyo"}
    for name in ("a", "b"):
        as_owner.post(f"{R}workflows/new", form | {"name": name})
        as_owner.post(f"{R}workflows/{name}/run")
    page, queries = overview()
    assert queries == few
    assert len(re.findall(r"06:00</time> Asia/Tokyo", compact(page))) == 2
    assert "no branch or commit" in page


@pytest.fixture
def hook(workflow, settings):
    """A webhook on loopback that the workflow posts to."""

    settings.WEBHOOK_HOSTS = ["127.0.0.1"]
    with receiver() as server:
        Workflow.objects.update(sealed_webhook=encrypt(server.url))
        yield server


def test_failure_and_recovery_are_each_told_once(
    chain, workflow, owner, hook, settings, mailoutbox
):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "localhost", "https://headwater.example"
    Workflow.objects.update(emails=["team@example.com"])
    for files in (BROKEN_MIDDLE, CHAIN):
        commit_to_main(chain, files)
        configs.compile_release(owner, workflow.release)
        for _ in range(2):
            configs.start_workflow(owner, workflow)
            work_off()
            notices.deliver_due()
    assert [(got["event"], got["run"]) for got in hook.received] == [
        ("failed", 1),
        ("recovered", 3),
    ]
    assert hook.received[0].keys() == json.loads(blocks("workflows.md", "json")[0]).keys()
    assert "analytics_live.middle" in hook.received[0]["reason"]
    assert [mail.subject for mail in mailoutbox] == [got["text"] for got in hook.received]
    assert f"https://headwater.example{R}runs/1" in mailoutbox[0].body
    assert not Notice.objects.exists()


def test_a_start_that_fails_is_told_and_delivery_is_tried_again(chain, workflow, hook, as_owner):
    commit_to_main(chain, NO_COMPILE)
    scheduler.tick(workflow.next_at)
    hook.status = 307
    notices.deliver_due()
    notices.deliver_due()
    page = as_owner.get(f"{R}workflows/").text
    assert "answered with the status 307" in page
    assert "/secret" not in page + as_owner.get(f"{R}workflows/hourly/edit").text
    hook.status = 200
    Notice.objects.update(due_at=timezone.now())
    notices.deliver_due()
    assert ["no good compilation" in got["reason"] for got in hook.received] == [True, True]
    assert not Notice.objects.exists()


def test_a_private_host_is_refused_unless_listed(workflow, hook, settings):
    settings.WEBHOOK_HOSTS = []
    alerts.could_not_start(Workflow.objects.get(), "A fault")
    notices.deliver_due()
    assert hook.received == []
    assert "HEADWATER_WEBHOOK_HOSTS" in Notice.objects.get().error


def test_a_release_that_fails_to_compile_or_is_gone_is_told_once(chain, workflow, owner, hook):
    release = workflow.release
    configs.compile_release(owner, release)
    commit_to_main(chain, NO_COMPILE)
    for _ in range(2):
        configs.compile_release(None, release)
    commit_to_main(chain, CHAIN)
    configs.compile_release(None, release)
    release.revision = "gone"
    with pytest.raises(HeadwaterError):
        configs.compile_release(None, release)
    notices.deliver_due()
    events = [got["event"] for got in hook.received]
    assert events == ["release_failed", "release_recovered", "release_failed"]
    assert "the workflow hourly runs old code" in hook.received[0]["text"]
    assert "does not compile" in hook.received[0]["reason"]


def test_a_release_that_fails_to_fetch_is_told_once(workflow, owner, hook, tmp_path):
    release = workflow.release
    configs.compile_release(owner, release)
    set_remote(release.repository, str(tmp_path / "moved.git"), Credentials(), owner)
    for _ in range(2):
        with pytest.raises(HeadwaterError):
            configs.compile_release(None, release)
    notices.deliver_due()
    (got,) = hook.received
    assert got["event"] == "release_failed"
    assert "the workflow hourly runs old code" in got["text"]
    assert "moved.git" in got["reason"]


def test_the_list_still_filters_by_a_deleted_workflow(workflow, owner, as_owner):
    scheduler.tick(workflow.next_at)
    configs.delete(owner, workflow)
    for query in ("workflow=hourly", "author=(schedule)"):
        assert 'id="run-1"' in as_owner.get(f"{R}runs/?{query}").text


def test_run_again_has_the_runs_release_and_only_its_own_variables(release, owner, as_owner):
    first = Release(repository=release.repository, name="a", revision="main")
    first.overrides = Overrides(vars={"day": "9"}, schema_suffix="live")
    configs.save_release(owner, first)
    Dialog(as_owner, f"{R}run", release="live", variables="region=us").submit()
    again = as_owner.get(f"{R}run?again=1").text
    assert 'name="release" value="live"' in again
    assert ">region=us</textarea>" in again
    configs.delete(owner, release)
    assert "Choose the release" in Dialog(as_owner, f"{R}run", release="live").html


def test_a_changed_release_refuses_a_retry_and_resumes_with_its_new_variables(workflow, owner):
    cancel_run(owner, run := configs.start_workflow(owner, workflow))
    release = Release.objects.get()
    release.overrides = Overrides(vars={"day": "3"}, schema_suffix="live")
    configs.compile_release(owner, configs.save_release(owner, release))
    with pytest.raises(StateError, match=r"release live has changed.*Run what is left"):
        retry_run(owner, Run.objects.get())
    assert resume_run(owner, run).workflow == workflow
    work_off()
    assert days(workflow.repository) == [[3]]


def test_only_a_person_can_let_a_workflow_replace_an_incremental_table(
    chain, workflow, owner, as_owner
):
    configs.start_workflow(owner, workflow, {"day": "1"})
    work_off()
    commit_to_main(chain, {"definitions/history.sqlx": 'config { type: "view" }\nselect 0 as day'})
    configs.compile_release(owner, workflow.release)
    scheduler.tick(workflow.next_at)
    assert (work_off()[0].status, days(chain.repository)) == ("FAILED", [[1]])
    url = f"{R}workflows/hourly/run"
    assert as_owner.post(url).status_code == 400
    dialog = as_owner.get(url).text
    assert "analytics_live.history (1 row)" in dialog
    as_owner.post(url, {"consent": re.search(r'name="consent"\s+value="(\w+)"', dialog)[1]})
    assert (work_off()[0].status, days(chain.repository)) == ("SUCCEEDED", [[0]])
