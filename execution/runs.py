"""Starts and cancels runs, for pages, the API and the scheduler alike."""

from collections.abc import Collection
from functools import partial
from typing import Any

import msgspec
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404

from accounts import audit
from accounts.models import User
from execution import claims, limits
from execution.compilations import environment_of
from execution.deferral import open_for
from execution.models import ACTIVE, QUEUED, Run, RunCounter, StoredBackfill, StoredCompilation
from execution.models.formats import packed
from execution.models.runs import NO_RELEASE, PENDING
from execution.recording import create_actions, end_run
from headwater.common.errors import HeadwaterError
from headwater.compiler.model import Compilation, Target
from headwater.runner.inputs import inputs_to_build, picks_changed
from headwater.runner.model import Plan, PlanError, RunOptions, RunStatus, Selection
from headwater.runner.plan import outline_plan
from workspace.access import require, require_owner
from workspace.environments import Environment
from workspace.git.protection import require_may_release
from workspace.models import Repository, Role, Workspace
from workspace.project.changed import changed_targets

EVERYTHING, DEFAULT_OPTIONS = Selection(), RunOptions()


class StateError(HeadwaterError):
    """The request is valid, but the run or configuration is in the wrong state for it."""


def find_run(repository: Repository, number: int) -> Run:
    run = repository.runs.filter(number=number).first()
    if run is None:
        raise Http404(f"There is no run {number} in {repository}.")
    return run


def start_run(
    user: User,
    stored: StoredCompilation,
    selection: Selection = EVERYTHING,
    options: RunOptions = DEFAULT_OPTIONS,
) -> Run:
    require_may_run(user, stored)
    plan = outline_in(stored.workspace, stored.compiled, selection, options)
    if release := stored.release:
        return enqueue(user, stored, selection, plan, release_name=release.name)
    return enqueue(
        user, stored, selection, plan, variables=stored.overrides.vars, release_name=NO_RELEASE
    )


def require_may_run(user: User, stored: StoredCompilation) -> None:
    """A workspace's compilation is for its owner to run, and any other for an admin."""
    if stored.workspace:
        require_owner(user, stored.workspace)
    else:
        require(user, stored.repository, Role.ADMIN)


def outline_in(
    workspace: Workspace | None, compilation: Compilation, selection: Selection, options: RunOptions
) -> Plan:
    """In a workspace, the plan also has the inputs that must be built before the selection."""
    if workspace is None:
        return outline_plan(compilation, selection, options)
    environment = Environment.of(workspace)

    def inputs(picked: Collection[Target]) -> list[Target]:
        if not (environment.connection or picks_changed(selection)):
            return []
        with open_for(environment, compilation) as warehouse:
            return inputs_to_build(compilation, warehouse, selection, picked)

    # Compiling the merge base takes time, so it is done only for a selection that may ask.
    changed = changed_targets(workspace) if selection.may_name_changed else None
    return outline_plan(compilation, selection, options, changed, inputs)


def enqueue(
    author: User | None, stored: StoredCompilation, selection: Selection, plan: Plan, **fields: Any
) -> Run:
    """The caller has checked that the author may do this."""
    if not plan.steps:
        raise PlanError("The selection has no action to run.")
    repository = environment_of(stored).repository
    if stored.for_production:
        require_may_release(repository, stored.commit)
    with transaction.atomic():
        repository.lock()
        if repository.runs.filter(status__in=ACTIVE).count() >= limits.MAX_ACTIVE_RUNS:
            raise StateError(f"{limits.MAX_ACTIVE_RUNS:,} runs are waiting already. Try later.")
        run = Run.objects.create(
            repository=repository,
            number=_next_number(repository),
            compilation=stored,
            workspace=stored.workspace,
            workspace_name=stored.workspace_name,
            author=author,
            selection=selection,
            options=plan.options,
            stored_plan=packed(msgspec.json.encode(plan)),
            counts={PENDING: len(plan.steps)},
            **fields,
        )
        create_actions(run, plan)
        audit.record(author, repository.name, "started a run", f"{run} in {run.target}")
        transaction.on_commit(partial(send, run.pk))
    return run


def _next_number(repository: Repository) -> int:
    counter, _ = RunCounter.objects.get_or_create(repository=repository)
    counter.last += 1
    counter.save()
    return counter.last


def send(run_id: int) -> None:
    claims.offer("execution.tasks.execute_run", run_id)


def may_repeat(user: User, role: Role | None, run: Run | StoredBackfill) -> bool:
    if role is None:
        return False
    if run.workspace_name:
        return role >= Role.EDITOR and bool(run.workspace and run.workspace.owner_id == user.pk)
    return role >= (Role.RUNNER if run.workflow_id else Role.ADMIN)


def may_cancel(user: User, role: Role | None, run: Run | StoredBackfill) -> bool:
    return role == Role.ADMIN or may_repeat(user, role, run)


def cancel_run(user: User, run: Run) -> None:
    """A queued run ends here; a running one when its worker sees the request."""
    if not may_cancel(user, require(user, run.repository, Role.RUNNER), run):
        raise PermissionDenied(f"You may not cancel runs in {run.target}.")
    if request_cancel(run):
        audit.record(user, run.repository.name, "cancelled a run", str(run))


def request_cancel(run: Run) -> bool:
    """False where it had been asked for before."""
    if not Run.objects.filter(pk=run.pk, status__in=ACTIVE).update(cancel_requested=True):
        run.refresh_from_db()
        if run.cancel_requested:
            # Another tab, a double click or a client's retry asked for the same thing.
            return False
        raise StateError(f"{run} has already ended.")
    end_run(run.pk, RunStatus.CANCELLED, "It was cancelled before it started", was=QUEUED)
    run.refresh_from_db()
    return True
