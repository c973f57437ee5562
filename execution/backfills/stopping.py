"""Cancels a backfill, and resumes one that has stopped."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone
from msgspec.structs import replace

from accounts import audit
from accounts.models import User
from execution import runs
from execution.backfills.code import Code
from execution.backfills.periods import Period, after_run, go_on, plan_period
from execution.backfills.starting import require_alone, require_may_backfill
from execution.compilations import environment_of
from execution.consent import Consent
from execution.deferral import open_for
from execution.models import RUNNING, StoredBackfill
from execution.models.backfills import BROKEN_OFF
from execution.reruns import earlier_run
from execution.runs import StateError
from execution.workflows.configs import current_compilation
from headwater.runner.backfill import planning
from headwater.runner.model import RunStatus
from workspace.access import require
from workspace.git.history import default_head
from workspace.models import Role


def cancel(user: User, backfill: StoredBackfill) -> None:
    """One that has broken off is given up, so that it no longer asks for attention."""
    repository = backfill.repository
    if not runs.may_cancel(user, require(user, repository, Role.RUNNER), backfill):
        raise PermissionDenied(f"You may not cancel runs in {backfill.target}.")
    with transaction.atomic():
        # So that no period is queued between this and the look at its latest run.
        repository.lock()
        row = repository.backfills.filter(pk=backfill.pk)
        if row.filter(status__in=BROKEN_OFF).update(
            status=RunStatus.CANCELLED, cancel_requested=True
        ):
            audit.record(user, repository.name, "gave up a backfill", str(backfill))
        is_active = row.filter(status=RUNNING).update(cancel_requested=True)
        backfill.refresh_from_db()
    if not is_active:
        if backfill.cancel_requested:
            return
        raise StateError(f"{backfill} has already ended.")
    with suppress(StateError):
        runs.request_cancel(backfill.latest)
    audit.record(user, repository.name, "cancelled a backfill", str(backfill))
    after_run(backfill.latest_id)


@dataclass
class Resume:
    """With the current code, and the variables and overrides that it started with."""

    user: User
    backfill: StoredBackfill

    def __post_init__(self) -> None:
        backfill = self.backfill
        self.environment = environment_of(backfill.latest.compilation)
        require_may_backfill(
            self.user, self.environment, backfill.workflow, backfill.state, backfill.variables
        )
        if backfill.is_active or backfill.state.is_finished:
            raise StateError(
                f"{backfill} {'has not ended' if backfill.is_active else 'succeeded'}."
            )
        require_alone(self.environment)

    @cached_property
    def code(self) -> Code:
        backfill, repository = self.backfill, self.environment.repository
        if backfill.workflow:
            released = current_compilation(backfill.workflow.release)
            return Code(self.environment, released.revision, released.commit)
        if backfill.workflow_name:
            raise StateError(f"The workflow {backfill.workflow_name} has been deleted.")
        revision, commit = repository.default_branch, default_head(repository)
        return Code.current(self.environment, backfill.state, revision, commit)

    @cached_property
    def period(self) -> Period | None:
        """None where the last period turns out to have been written."""
        state, run = self.backfill.state, self.backfill.latest
        earlier = earlier_run(run) if run.period.position == state.done else None
        with self.code.compiler() as compile_with:
            compilation = planning.compiled(state, state.period, compile_with)
            with open_for(self.environment, compilation) as warehouse:
                if lost := planning.lost_periods(state, compilation, warehouse):
                    raise StateError(f"{lost} Start a new backfill.")
                period = plan_period(state, self.code, compile_with, earlier)
                if period.plan.steps:
                    return period
                state = planning.advanced(state, compilation, warehouse)
            return None if state.is_finished else plan_period(state, self.code, compile_with)

    @cached_property
    def consent(self) -> Consent | None:
        period = self.period
        return period and Consent.of(self.environment, period.compilation, period.plan)

    def start(self, consent: str = "") -> None:
        backfill, period = self.backfill, self.period
        if period and self.consent:
            period = period._replace(plan=self.consent.applied(period.plan, consent))
        with transaction.atomic():
            backfill.repository.lock()
            same = StoredBackfill.objects.filter(pk=backfill.pk, latest=backfill.latest_id)
            if not same.exclude(status=RUNNING).exists():
                raise StateError(f"{backfill} has been resumed already.")
            require_alone(self.environment)
            same.update(error="", cancel_requested=False)
            if period:
                sources = self.code.packed_sources
                go_on(
                    backfill, period, self.user, status=RUNNING, finished_at=None, sources=sources
                )
            else:
                state = replace(backfill.state, done=len(backfill.state.periods.all))
                same.update(status=RunStatus.SUCCEEDED, state=state, finished_at=timezone.now())
            audit.record(self.user, backfill.repository.name, "resumed a backfill", str(backfill))
