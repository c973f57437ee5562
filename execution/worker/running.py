"""Carries out one stored run. The runner has a thread of its own; this one writes the database."""

import logging
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from django.db import connection
from django.utils import timezone
from msgspec.structs import replace

from execution import freshness, limits
from execution.backfills.periods import after_run
from execution.claims import claim_file, locking
from execution.compilations import environment_of
from execution.deferral import open_for
from execution.job_settings import launcher_for
from execution.leftovers.definitions import builder_in
from execution.models import QUEUED, RUNNING, Run
from execution.recording import Recorder, end_run
from execution.remote.after_run import queue_metadata
from headwater.common.errors import HeadwaterError
from headwater.runner.events import ActionFinished, Event, LogLine, clipped
from headwater.runner.model import RunStatus, Status
from headwater.runner.run import run_plan
from headwater.warehouses.interface import Cancel, Disconnected, Warehouse
from workspace.project.revisions import export

logger = logging.getLogger(__name__)
# Set when the worker has been told to stop.
stopping = threading.Event()
# The runs that this process is carrying out.
active_runs: set[int] = set()


def execute(run_id: int) -> None:
    """A run may be delivered more than once. Only the delivery that claims it runs it."""
    queued = Run.objects.filter(pk=run_id, status=QUEUED)
    if stopping.is_set() or not queued.exists():
        return
    with locking(claim_file(run_id)) as locked:
        if not locked:
            return
        now = timezone.now()
        if queued.update(status=RUNNING, started_at=now, heartbeat_at=now):
            active_runs.add(run_id)
            try:
                if end_run(run_id, *_run_to_end(run_id)):
                    queue_metadata(run_id)
            finally:
                active_runs.discard(run_id)
        claim_file(run_id).unlink(missing_ok=True)
    after_run(run_id)


def _run_to_end(run_id: int) -> tuple[RunStatus, str]:
    try:
        related = ("repository", "compilation__repository", "compilation__workspace__repository")
        run = Run.objects.defer(None).select_related(*related).get(pk=run_id)
        logger.info("%s of %s started in %s", run, run.repository, run.target)
        if run.workflow and run.workflow.needs_fresh_sources and not run.options.dry_run:
            _require_fresh_sources(run)
        stored = run.compilation
        files = export(run.repository, stored.commit) if stored.for_production else None
        with open_for(environment_of(stored), stored.compiled, files) as warehouse:
            return _follow(run, warehouse)
    except Disconnected as error:
        return RunStatus.INTERRUPTED, clipped(str(error))
    except HeadwaterError as error:
        return RunStatus.FAILED, clipped(str(error))
    except Exception:
        logger.exception("Run %s failed with an internal error", run_id)
        return RunStatus.INTERRUPTED, "The worker failed. The server's log has the details"


def _require_fresh_sources(run: Run) -> None:
    """The warehouse may be slow, and a silent run is taken for lost."""

    is_over = threading.Event()

    def beat() -> None:
        with closing(connection):
            while not is_over.wait(limits.HEARTBEAT_EVERY.total_seconds()):
                Run.objects.filter(pk=run.pk, status=RUNNING).update(heartbeat_at=timezone.now())

    threading.Thread(target=beat, daemon=True).start()
    try:
        freshness.require_fresh_sources(run)
    finally:
        is_over.set()


def _follow(run: Run, warehouse: Warehouse) -> tuple[RunStatus, str]:
    recorder, cancel, events = Recorder(run), Cancel(), deque[Event](_release_warning(run))
    wanted = Run.objects.filter(pk=run.pk, status=RUNNING, cancel_requested=False)
    stored = run.compilation
    plan = replace(run.plan, builder=builder_in(environment_of(stored), stored.overrides))
    arguments = (stored.compiled, plan, warehouse, cancel, events.extend)
    interrupted = False
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(run_plan, *arguments, f"run {run.number}", launcher_for(run))
        try:
            while True:
                is_over = wait([outcome], limits.RUN_POLL_SECONDS).done
                batch = [events.popleft() for _ in range(len(events))]
                recorder.store([e for e in batch if not interrupted or _is_kept_on_shutdown(e)])
                if is_over:
                    break
                if not cancel.is_set() and (stopping.is_set() or not wanted.exists()):
                    interrupted = stopping.is_set()
                    cancel.set()
        except BaseException:
            cancel.set()
            raise
    recorder.store_inputs(outcome.result().inputs)
    status = outcome.result().status
    if interrupted and status is not RunStatus.SUCCEEDED:
        return RunStatus.INTERRUPTED, "Its worker was stopped"
    return status, ""


def _is_kept_on_shutdown(event: Event) -> bool:
    """The runner reports a worker's shutdown as a cancellation, so those events are dropped."""
    if isinstance(event, ActionFinished):
        return event.result.status not in (Status.CANCELLED, Status.SKIPPED)
    return not isinstance(event, LogLine)


def _release_warning(run: Run) -> Iterator[LogLine]:
    if run.workflow and run.workflow.release.error and (run.plan.is_resume or not run.retry_of):
        yield LogLine(
            f"The release {run.workflow.release} failed to compile, so this run uses its last good "
            f"compilation, of commit {run.compilation.commit[:8]}",
            level="warning",
        )
