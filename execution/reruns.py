"""Goes on after a run that did not succeed: with the current code, or with the run's own."""

from dataclasses import dataclass
from functools import cached_property

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from accounts.models import User
from execution import runs
from execution.compilations import (
    NO_OVERRIDES,
    Draft,
    draft_newest,
    draft_production,
    draft_revision,
    draft_workspace,
    environment_of,
    with_variables,
)
from execution.consent import Consent
from execution.models import RUNNING, Release, Run, RunAction
from execution.models.runs import NO_RELEASE, PENDING, UNKNOWN_RELEASE, WAITING
from execution.runs import StateError
from execution.workflows.configs import current_compilation
from headwater.compiler.model import Compilation, Target
from headwater.runner.model import Plan, Status
from headwater.runner.rerun import (
    EarlierRun,
    resume_plan,
    retry_conflict,
    retry_plan,
    written_since,
)
from workspace.access import require
from workspace.models import Role

_ADVICE = "Use Run what is left, which runs the current code."


def earlier_run(run: Run) -> EarlierRun:
    targets = (step.target for step in run.plan.steps)
    statuses = dict(zip(targets, run.actions.values_list("status", flat=True), strict=True))
    ended_at = (run.finished_at or run.created_at).timestamp()
    return EarlierRun(run.compilation.compiled, run.plan, run.selection, statuses, ended_at)


@dataclass
class Rerun:
    user: User
    run: Run
    # With the current code. Otherwise it is a retry.
    resume: bool

    def __post_init__(self) -> None:
        user, run = self.user, self.run
        if not runs.may_repeat(user, require(user, run.repository, Role.RUNNER), run):
            raise PermissionDenied(f"You may not retry or resume runs in {run.target}.")
        if run.plan.period:
            raise StateError(f"{run} is part of a backfill. Resume the backfill.")
        self._require_unfinished()
        self.environment = environment_of(run.compilation)
        self.earlier = earlier_run(run)

    def _require_unfinished(self) -> None:
        run = self.run
        run.refresh_from_db()
        if not run.is_unsuccessful:
            raise StateError(f"{run} {'has not ended' if run.is_active else 'succeeded'}.")
        # A second retry would repeat the operations that the first one did.
        if run.retried_as:
            raise StateError(f"{run} has been retried already, as run {run.retried_as}.")

    @cached_property
    def release(self) -> Release | None:
        """The release that the run would take its overrides from today."""
        run, releases = self.run, self.run.repository.releases.all()
        if run.workflow:
            return run.workflow.release
        if run.release_name in ("", NO_RELEASE):
            return None
        in_use = (NO_OVERRIDES, *(each.overrides for each in releases))
        if run.release_name == UNKNOWN_RELEASE and run.compilation.overrides in in_use:
            return None
        if found := releases.filter(name=run.release_name).first():
            return found
        raise StateError(f"The release of {run} is gone or unknown. Use Run again, and choose one.")

    @property
    def runs_released_code(self) -> bool:
        """Otherwise it has at most a release's overrides, and the code of a branch."""
        return bool(self.release and (self.run.workflow_name or self.run.compilation.release_id))

    @cached_property
    def current(self) -> Draft:
        """What the run would compile to if it were started today."""
        run, stored, release = self.run, self.run.compilation, self.release
        if run.workspace:
            return draft_workspace(run.workspace, stored.overrides)
        if release and self.runs_released_code:
            released = current_compilation(release)
            overrides = with_variables(released.overrides, run.variables)
            return draft_revision(run.repository, released.commit, overrides)
        overrides = (
            with_variables(release.overrides, run.variables) if release else stored.overrides
        )
        if stored.revision == run.repository.default_branch:
            return draft_production(run.repository, overrides)
        return draft_newest(run.repository, stored.revision, overrides)

    @property
    def compilation(self) -> Compilation:
        return self.current.compilation if self.resume else self.earlier.compilation

    @cached_property
    def plan(self) -> Plan:
        if self.resume:
            with self.environment.open() as warehouse:
                done = written_since(self.earlier, self.current.overrides, warehouse)
            done += self._run_since(Status.SUCCEEDED)
            plan = resume_plan(self.earlier, self.compilation, done)
            self._require_no_rival(plan)
            return plan
        plan = retry_plan(self.earlier.plan, self.earlier.statuses)
        with self.environment.open() as warehouse:
            conflict = (
                self._changed_release()
                or self._later_write(plan)
                or retry_conflict(self.earlier, self.current.compilation, warehouse)
            )
        if conflict:
            raise StateError(f"{self.run} cannot be retried. {conflict} {_ADVICE}")
        return plan

    def _changed_release(self) -> str:
        stored, current = self.run.compilation, self.current
        has_new_code = self.runs_released_code and current.commit != stored.commit
        if self.release and (has_new_code or current.overrides != stored.overrides):
            return f"The release {self.release} has changed since this run."
        return ""

    def _later(self, *statuses: str) -> QuerySet[RunAction]:
        return RunAction.objects.filter(
            run__repository=self.run.repository,
            run__workspace_name=self.run.workspace_name,
            run__number__gt=self.run.number,
            status__in=statuses,
        ).order_by()

    def _run_since(self, *statuses: str) -> list[Target]:
        """A run with other variables, such as another day's, has not done this one's work."""
        later = self._later(*statuses).values_list("action", "run__compilation__overrides")
        done = {name for name, overrides in later.distinct() if overrides == self.current.overrides}
        return [target for target in self.compilation.by_target if str(target) in done]

    def _require_no_rival(self, plan: Plan) -> None:
        """Until a later run has ended, nobody knows whether it leaves anything to do."""
        left = {step.target for step in plan.steps if step.runs}
        if both := left.intersection(self._run_since(RUNNING, WAITING, PENDING)):
            raise StateError(
                f"A later run is about to write {min(both).label}. Wait for it, or cancel it."
            )

    def _later_write(self, plan: Plan) -> str:
        left = {str(step.target) for step in plan.steps if step.runs}
        later = self._later(Status.SUCCEEDED, RUNNING, WAITING, PENDING)
        names = later.values_list("action", flat=True).distinct()
        if written := left.intersection(names):
            return f"A later run has written {min(written)}, or is about to."
        return ""

    @cached_property
    def consent(self) -> Consent:
        return Consent.of(self.environment, self.compilation, self.plan)

    def start(self, consent: str = "") -> Run:
        run, plan = self.run, self.consent.applied(self.plan, consent)
        if not plan.steps:
            raise StateError(f"{run} has no action left to run.")
        stored = run.compilation
        if self.resume:
            is_released = stored.release_id and not run.variables
            stored = self.current.store(self.user, release=self.release if is_released else None)
        fields = {name: getattr(run, name) for name in ("workflow", "workflow_name", "variables")}
        release_name = self.release.name if self.release else run.release_name
        fields.update(release_name=release_name, retry_of=run.number)
        with transaction.atomic():
            run.repository.lock()
            self._require_unfinished()
            self._require_no_rival(plan)
            started = runs.enqueue(self.user, stored, run.selection, plan, **fields)
            Run.objects.filter(pk=run.pk).update(retried_as=started.number)
        return started
