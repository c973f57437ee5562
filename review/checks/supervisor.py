"""Runs each step of the checks on a thread, while this one writes the database and keeps watch."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from django.db import transaction
from django.utils import timezone

from execution.limits import HEARTBEAT_EVERY
from execution.worker.running import stopping
from headwater.changes.tables import TableDiff
from headwater.common.wording import counted
from headwater.runner.model import ActionResult
from headwater.warehouses.interface import Cancel, Cancelled
from review.checks import findings
from review.limits import CHECK_POLL_SECONDS, CHECKS_SECONDS
from review.models import CheckRun, ComparedTable
from review.models.verdict import BUILD, NAMES, Check, Verdict

T = TypeVar("T")


class Supervisor:
    def __init__(self, run: CheckRun) -> None:
        self._run = run
        self.row = CheckRun.objects.filter(pk=run.pk, state=CheckRun.State.RUNNING)
        self.verdict, self.cancel = Verdict(checks=dict.fromkeys(NAMES, Check())), Cancel()
        # What a step adds to these is stored while it goes on.
        self.finished, self.tables = deque[ActionResult](), deque[TableDiff]()
        # The bytes that the builds may bill, and the builds to show progress on. 0 for neither.
        self.allowance = self.builds = 0
        self._billed = self._builds_done = 0
        self._deadline, self._saved_at = time.monotonic() + CHECKS_SECONDS, 0.0
        self._why_stopped = ""

    def run(self, step: Callable[[], T]) -> T:
        """Meanwhile it stores what the step reports, and stops it when the checks are to end."""
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(step)
            try:
                while not wait([result], CHECK_POLL_SECONDS).done:
                    self._attend()
                self._attend()
            except BaseException:
                self.cancel.set()
                raise
        if self.cancel.is_set():
            raise Cancelled(self._why_stopped)
        return result.result()

    def _attend(self) -> None:
        results = [self.finished.popleft() for _ in range(len(self.finished))]
        self._billed += sum(result.cost.bytes_billed or 0 for result in results)
        self._builds_done += len(results)
        if results and self.builds:
            done = min(self._builds_done, self.builds)
            self.set(BUILD, Check("RUNNING", f"{done:,} of {counted(self.builds, 'build')}"))
        if diffs := [self.tables.popleft() for _ in range(len(self.tables))]:
            with transaction.atomic():
                if self.save():
                    ComparedTable.objects.bulk_create(
                        findings.stored_table(self._run, diff) for diff in diffs
                    )
        if time.monotonic() > self._saved_at + HEARTBEAT_EVERY.total_seconds():
            self.save()
        if not self.cancel.is_set() and (why := self._reason_to_stop()):
            self._why_stopped = why
            self.cancel.set()

    def _reason_to_stop(self) -> str:
        if 0 < self.allowance < self._billed:
            return "They billed more than the budget allows"
        if time.monotonic() > self._deadline:
            return f"They took over {CHECKS_SECONDS:,} s"
        return "They were stopped" if stopping.is_set() or not self.row.exists() else ""

    def set(self, name: str, check: Check) -> None:
        self.verdict.checks[name] = check
        self.save()

    def save(self) -> bool:
        """False, and nothing is written, once the checks have been ended from outside."""
        self._saved_at = time.monotonic()
        return bool(self.row.update(verdict=self.verdict, heartbeat_at=timezone.now()))
