"""Tells each recipient once of each thing that goes wrong in production, and of its end.

Call these in the transaction that stores what they tell, so that no alert is lost or doubled.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from django.db.models import QuerySet

from execution import notices, routing
from execution.models import Alert, Release, Run, StoredCompilation, Workflow
from execution.project_rules import released_code, rules_of
from execution.routing import ACTION, RELEASE, RUN, STALE, UNCHECKED, Cause
from headwater.common.errors import HeadwaterError
from headwater.compiler.graph import Graph
from headwater.compiler.model import Kind
from headwater.runner.freshness import Freshness, FreshnessStatus
from headwater.runner.model import RunStatus, Status
from headwater.runner.plan import outline_plan
from workspace.models import Repository

# Begins each line of the error of a run that a source kept from starting.
REFUSED = "It did not start, as "


def _gist(error: str) -> str:
    """What stays the same when an error recurs, with other values, times and jobs."""
    opening = re.split(r"[:.] |:\d|\n", error, maxsplit=1)[0][:300]
    return re.sub(r"""(['"]).*?\1|\S*[0-9a-f]{8}\S*|\b\d\S*""", "", opening)


def run_ended(run: Run) -> None:
    """Whoever cancelled a run knows of it, and a dry run says nothing of the tables."""
    if not run.writes_production:
        return
    repository, workflow = run.repository, run.workflow
    # Two runs may each close an alert that the other opens, and so wait for each other.
    repository.lock()
    has_ended = run.status != RunStatus.CANCELLED
    causes = list(_causes_in(run)) if has_ended and run.is_unsuccessful else []
    others = repository.alerts.exclude(recipient__startswith="workflow:")
    ended = _mended_by(run, others)
    if workflow and has_ended:
        _workflow_ended(workflow, causes, run)
        if all(cause.kind != RUN for cause in causes):
            ended += others.filter(kind=RUN, subject=workflow.name)
    routing.tell_end(repository, ended, "recovered", run)
    # Whoever started a run by hand sees it fail, and a source's owners know that it is stale.
    shared = [
        cause
        for cause in causes
        if cause.kind == ACTION or (workflow and not cause.reason.startswith(REFUSED))
    ]
    told = workflow.emails if workflow else ()
    routing.tell_owners(repository, run.compilation, shared, "failed", run, told)


def could_not_start(workflow: Workflow, reason: str) -> None:
    cause = Cause(RUN, workflow.name, _gist(reason), f"The workflow {workflow} failed", reason)
    _workflow_ended(workflow, [cause], None)
    current = workflow.release.current
    routing.tell_owners(workflow.repository, current, [cause], "failed", None, workflow.emails)


def _causes_in(run: Run) -> Iterator[Cause]:
    failed = list(run.actions.filter(status=Status.FAILED).order_by("finished_at"))
    # An assertion that holds a table back is told of with that table.
    holding = {str(t) for row in failed if row.detail for t in row.detail.held_back_by}
    for row in failed:
        if not row.detail or row.action in holding:
            continue
        target, reason = row.detail.target, f"{row.action}: {row.reason}"
        for assertion in row.detail.held_back_by:
            headline, owned = f"{target.label} was held back", (target, assertion)
            yield Cause(ACTION, row.action, str(assertion), headline, reason, owned)
        if not row.held_back:
            # However many rows break an assertion, the cause is the same.
            detail = "" if row.detail.failing_rows else _gist(row.reason)
            yield Cause(ACTION, row.action, detail, f"{target.label} failed", reason, (target,))
    error = "The run passed its time limit" if run.status == RunStatus.TIMED_OUT else run.error
    if error or not failed:
        name = run.workflow_name
        for each in error.splitlines() if error.startswith(REFUSED) else [error]:
            yield Cause(RUN, name, _gist(each), f"The workflow {name} failed", each)


def _mended_by(run: Run, alerts: QuerySet[Alert]) -> list[Alert]:
    if not (of_actions := list(alerts.filter(kind=ACTION))):
        return []
    passed = run.actions.filter(status__in=(Status.SUCCEEDED, Status.CACHED))
    names = set(passed.values_list("action", flat=True))
    return [alert for alert in of_actions if alert.subject in names]


def _workflow_ended(workflow: Workflow, causes: list[Cause], run: Run | None) -> None:
    """Its own recipients hear of each new cause, and of the first run that succeeds after them."""
    repository, recipient, failing = workflow.repository, f"workflow:{workflow.pk}", bool(causes)
    row = Workflow.objects.filter(pk=workflow.pk)
    has_changed = row.filter(failing=not failing).update(failing=failing)
    alerts = repository.alerts.filter(recipient=recipient, kind__in=(ACTION, RUN))
    text = f"The workflow {workflow} in {repository}"
    if not failing:
        alerts.delete()
        if has_changed:
            notices.tell_workflow(workflow, "recovered", f"{text} recovered", "", run)
        return
    if not has_changed and not alerts.exists():
        # It has been failing since before causes were stored.
        earlier = workflow.runs.exclude(finished_at=None).exclude(pk=run.pk if run else 0).first()
        routing.claim(
            repository, {recipient: list(_causes_in(earlier)) if run and earlier else causes}
        )
    if run:
        routing.close(_mended_by(run, alerts))
        if all(cause.kind != RUN for cause in causes):
            alerts.filter(kind=RUN).delete()
    if new := routing.claim(repository, {recipient: causes}).get(recipient):
        notices.tell_workflow(workflow, "failed", f"{text} failed", routing.reasons_of(new), run)


def release_compiled(release: Release, earlier_error: str) -> None:
    """Its workflows go on succeeding with the old code, so nothing else would tell anybody."""
    repository, error = release.repository, release.error
    # Such as the file that has the error.
    before, now = (
        _gist(each.partition(" compile: ")[2] or each) for each in (earlier_error, error)
    )
    text = f"The release {release} in {repository}"
    workflows = {f"workflow:{each.pk}": each for each in release.workflows.all()}
    alerts = repository.alerts.filter(kind=RELEASE, subject=release.name)
    if not error:
        for workflow in workflows.values() if earlier_error else ():
            notices.tell_workflow(workflow, "release_recovered", f"{text} compiles again")
        alerts.filter(recipient__startswith="workflow:").delete()
        routing.tell_end(repository, alerts, "release_recovered")
        return
    actions = release.current.compiled.actions if release.current else ()
    owned = tuple(action.target for action in actions if action.file == now)
    cause = Cause(RELEASE, release.name, now, f"The release {release} is broken", error, owned)
    for recipient in routing.claim(repository, dict.fromkeys(workflows, (cause,))):
        if not earlier_error or before != now:
            workflow = workflows[recipient]
            news = f"{text} failed to compile, so the workflow {workflow} runs old code"
            notices.tell_workflow(workflow, "release_failed", news, error)
    told = [address for workflow in workflows.values() for address in workflow.emails]
    routing.tell_owners(repository, release.current, [cause], "release_failed", None, told)


def freshness_checked(stored: StoredCompilation, found: Collection[Freshness]) -> None:
    """A table that no run has built yet is no cause, but a source that cannot be read is."""
    repository, actions = stored.repository, stored.compiled.by_target
    statuses = {str(each.target): each.status for each in found}
    holding = {STALE: ("STALE", "UNKNOWN"), UNCHECKED: ("UNKNOWN",)}
    ended = [
        alert
        for alert in repository.alerts.filter(kind__in=holding)
        if statuses.get(alert.subject, "UNKNOWN") not in holding[alert.kind]
    ]
    # That it is stale says that it can be read again.
    routing.close([alert for alert in ended if statuses[alert.subject] is FreshnessStatus.STALE])
    routing.tell_end(repository, ended, "fresh")
    causes: dict[str, list[Cause]] = {STALE: [], UNCHECKED: []}
    for each in found:
        target, label = each.target, each.target.label
        if each.status is FreshnessStatus.STALE:
            kind, headline = STALE, f"{label} is stale"
        elif each.status is FreshnessStatus.UNKNOWN and actions[target].kind is Kind.DECLARATION:
            kind, headline = UNCHECKED, f"{label} cannot be checked"
        else:
            continue
        reason = f"{label}: {each.reason}"
        causes[kind].append(Cause(kind, str(target), "", headline, reason, (target,)))
    for event, own in causes.items():
        _tell_readers(stored, routing.tell_owners(repository, stored, own, event), event)


def _tell_readers(stored: StoredCompilation, causes: list[Cause], event: str) -> None:
    """Where a table has nobody else to tell, the workflows that build or read it hear."""
    repository = stored.repository
    for workflow in repository.workflows.filter(release__current=stored) if causes else ():
        with suppress(HeadwaterError):
            steps = outline_plan(stored.compiled, workflow.selection, workflow.options).steps
            used = Graph(stored.compiled).upstream(step.target for step in steps if step.runs)
            own = {f"workflow:{workflow.pk}": [each for each in causes if each.owned[0] in used]}
            for new in routing.claim(repository, own).values():
                text = routing.headline_of([cause.headline for cause in new], repository)
                notices.tell_workflow(workflow, event, text, routing.reasons_of(new))


def forget_removed(repository: Repository) -> None:
    """Closes the alerts whose subjects have left production, in case they ever come back."""
    if not (alerts := list(repository.alerts.all())):
        return
    live = released_code(repository)
    checked = {str(target) for stored in live for target in rules_of(stored).freshness}
    subjects = {
        ACTION: {str(target) for stored in live for target in stored.compiled.by_target},
        RUN: set(repository.workflows.values_list("name", flat=True)),
        RELEASE: set(repository.releases.values_list("name", flat=True)),
        STALE: checked,
        UNCHECKED: checked,
    }
    routing.close(alert for alert in alerts if alert.subject not in subjects[alert.kind])
