"""Queues a backfill's periods one after the other."""

import logging
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from execution import runs
from execution.backfills.code import Code
from execution.deferral import open_for
from execution.models import ACTIVE, RUNNING, BackfillRun, Run, StoredBackfill
from headwater.common.errors import HeadwaterError
from headwater.compiler.model import Compilation
from headwater.runner.backfill import planning
from headwater.runner.backfill.model import Backfill
from headwater.runner.events import clipped
from headwater.runner.model import Plan, RunStatus
from headwater.runner.rerun import EarlierRun

logger = logging.getLogger(__name__)
# The worker that ended a run queues the next. After this long, the sweep takes it for dead.
_STALLED_AFTER = timedelta(seconds=5)


class Period(NamedTuple):
    """The next run of a backfill."""

    state: Backfill
    code: Code
    compilation: Compilation
    plan: Plan

    def enqueue(self, author: User | None, variables: dict[str, str], **fields: Any) -> Run:
        state = self.state
        stored = self.code.store(author, self.compilation, state.overrides_for(state.period))
        given = variables | {state.periods.variable: state.period.value}
        return runs.enqueue(author, stored, state.selection, self.plan, variables=given, **fields)


def plan_period(
    state: Backfill, code: Code, compile_with: planning.Compile, earlier: EarlierRun | None = None
) -> Period:
    compilation = planning.compiled(state, state.period, compile_with)
    with open_for(code.environment, compilation) as warehouse:
        return Period(state, code, *planning.plan_period(state, compile_with, earlier, warehouse))


def go_on(backfill: StoredBackfill, period: Period, author: User | None, **fields: Any) -> None:
    """The caller holds the repository's lock."""
    run = period.enqueue(author, backfill.variables, release_name=backfill.latest.release_name)
    BackfillRun.objects.create(backfill=backfill, run=run, position=period.state.done)
    StoredBackfill.objects.filter(pk=backfill.pk).update(latest=run, state=period.state, **fields)


def after_run(run_id: int) -> None:
    """Queues the next period, or ends the backfill. Of two callers at once, one does nothing."""
    waiting = StoredBackfill.objects.filter(latest=run_id, status=RUNNING)
    backfill = waiting.exclude(latest__status__in=ACTIVE).first()
    if backfill is None:
        return
    run, state = backfill.latest, backfill.state
    status, error = run.status, ""
    try:
        if run.status == RunStatus.SUCCEEDED:
            code, compilation = Code.of(backfill), run.compilation.compiled
            with open_for(code.environment, compilation) as warehouse:
                state = planning.advanced(state, compilation, warehouse)
            if not state.is_finished:
                if not backfill.cancel_requested and _queued_next(backfill, state, code):
                    return
                status = RunStatus.CANCELLED
    except HeadwaterError as fault:
        status, error = RunStatus.FAILED, clipped(str(fault))
    except Exception:
        logger.exception("%s of %s failed with an internal error", backfill, backfill.repository)
        status, error = RunStatus.INTERRUPTED, "The worker failed. The server's log has the details"
    waiting.update(status=status, error=error, state=state, finished_at=timezone.now())


def _queued_next(backfill: StoredBackfill, state: Backfill, code: Code) -> bool:
    with code.compiler() as compile_with:
        period = plan_period(state, code, compile_with)
    with transaction.atomic():
        backfill.repository.lock()
        same = {"latest": backfill.latest_id, "status": RUNNING, "cancel_requested": False}
        if is_wanted := StoredBackfill.objects.filter(**same).exists():
            go_on(backfill, period, backfill.latest.author)
    return is_wanted


def carry_on_stalled() -> None:
    ended = {"latest__finished_at__lt": timezone.now() - _STALLED_AFTER}
    stalled = StoredBackfill.objects.filter(status=RUNNING, **ended)
    for run_id in list(stalled.values_list("latest", flat=True)):
        after_run(run_id)
