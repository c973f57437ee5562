"""What every step goes through: decide, lock the table, let the strategy write, report the end."""

import time
from contextlib import suppress

from headwater.common.errors import HeadwaterError
from headwater.common.wording import counted
from headwater.runner import cache, row_counts
from headwater.runner.audit.builds import AuditedBuild
from headwater.runner.audit.safety import refusal
from headwater.runner.backfill.guards import require_safe
from headwater.runner.catalog import own
from headwater.runner.context import StepContext
from headwater.runner.events import ActionWaiting
from headwater.runner.history import history_after, history_of
from headwater.runner.model import ActionResult, Decision, PlanError, RunStatus, Status, Work
from headwater.runner.strategies import strategy_for
from headwater.runner.strategies.base import Strategy
from headwater.warehouses.interface import Cancelled, Disconnected, WarehouseError

_COMMITTED_EARLIER = "Its write had committed before the earlier run ended, so it is not repeated"
_UNCONFIRMED = (
    "This would throw away the rows of a table that is or may be incremental, and nobody has "
    "confirmed that. Confirm it under Run what is left."
)


class StepRun(StepContext):
    waited = False

    @property
    def strategy(self) -> Strategy:
        settings, options = self.run.settings, self.run.plan.options
        return strategy_for(self.action, settings.warehouse, self.existing, options)

    def perform(self) -> ActionResult:
        try:
            self._perform()
        except Cancelled:
            # The scheduler knows why it was cancelled, and adds that.
            self.end(Status.CANCELLED, "")
            self._succeed_if_committed()
        except Disconnected as error:
            self.attempt.stop_run(RunStatus.INTERRUPTED)
            self.fail(f"The connection to the warehouse was lost: {error}")
            self._succeed_if_committed()
        except WarehouseError as error:
            self.fail(f"{error}{self._advice(error)}", self.sent.source_line(error.line))
        except HeadwaterError as error:
            self.fail(str(error))
        status = self.result.status
        if status in (Status.FAILED, Status.CANCELLED) and (note := self.strategy.stop_note(self)):
            self.end(status, f"{self.result.reason}\n{note}".strip())
        self.run.done_at[self.place] = time.monotonic()
        return self.result

    def _advice(self, error: WarehouseError) -> str:
        located, actions = self.run.catalog.located, self.run.actions
        for target in self.action.dependencies:
            if located(target) == error.missing and not actions[target].kind.is_runnable:
                return (
                    f"\nIt is a declared source with no data yet. Upload it on the Sources page, "
                    f"or run: headwater load FILE {target.label}"
                )
        return ""

    def _perform(self) -> None:
        run, decision = self.run, self._decide()
        if not decision.cached:
            with run.warehouse.hold(self.place, run.name, self.attempt.cancel, self._waiting_for):
                if self.waited or self.action.increment:
                    self._reread_table()
                    decision = self._decide()
                if run.plan.is_retry and self._has_committed():
                    return self.end(Status.SUCCEEDED, _COMMITTED_EARLIER)
                if decision.discards_rows and not run.plan.may_discard(self.action.target):
                    raise PlanError(_UNCONFIRMED)
                if not decision.cached:
                    return self._write(decision)
        table = run.catalog.table(self.place)
        self.warn_of_early_reads(cache.inputs_of(self.action, table))
        if self.attempt.step.audited_by and not AuditedBuild(self).check_stored():
            return None
        if table:
            self.update(table_rows=table.rows, table_version=table.version)
        run.provenance.record_cached(self.action, run.warehouse)
        return self.end(Status.CACHED, decision.reason)

    def _decide(self) -> Decision:
        decision = self.strategy.decide(self.run.catalog)
        if decision.work is Work.REFUSE:
            raise PlanError(decision.reason)
        if why := refusal(self.attempt.step, self.run.compilation, not self.run.warehouse.asides):
            raise PlanError(why)
        if self.action.storage.lakehouse:
            raise PlanError("A table in a Lakehouse catalog cannot be built yet.")
        if self.action.storage.iceberg_uri and self.run.warehouse.dialects == {"bigquery"}:
            raise PlanError("An Iceberg table cannot be built on BigQuery yet. Use an operation.")
        return decision

    def _write(self, decision: Decision) -> None:
        strategy, catalog = self.strategy, self.run.catalog
        require_safe(self.run, self.action, strategy.kept_table)
        self.attempt.started_at = time.time()
        self.update(work=decision.work, reason=decision.reason)
        if decision.discards_rows and self.existing:
            count = self.existing.rows
            rows = "rows" if count is None else counted(count, "row")
            self.log(f"is replaced, which throws away the {rows} that it holds", "warning")
        self.code, self.mixed = self.run.provenance.of_build(self.action, strategy.kept_table)
        # An operation may only add to the table that it finds.
        added_to = own(self.existing) if self.action.queries else strategy.kept_table
        self.history = history_after(self.run.plan, added_to)
        try:
            strategy.write(self)
        finally:
            catalog.forget(self.place)
            if cache.has_side_effects(self.action, strategy.dialect):
                catalog.forget_all()
        if self.result.status is Status.SUCCEEDED:
            self._compare_row_count(strategy)

    def _compare_row_count(self, strategy: Strategy) -> None:
        history, rows = row_counts.history_of(own(self.existing)), self.result.table_rows
        if history and rows is not None and (factor := self.run.rules.row_factor(self.action)):
            is_increment = strategy.kept_table is not None
            # A table that grows has no usual count to hold a full refresh to.
            if is_increment or not self.action.increment:
                self.update(warning=row_counts.unusual_count(history, rows, factor, is_increment))

    def _waiting_for(self, holder: str) -> None:
        self.waited = True
        self.attempt.emit(ActionWaiting(self.action.target, holder))
        self.log(f"is waiting for {holder}, which is writing it")

    def _reread_table(self) -> None:
        """Another run may have built the table meanwhile; creating it anew would lose its rows."""
        if self.waited:
            self.run.catalog.forget_all()
        self.run.catalog.forget(self.place)
        if (now := self.run.catalog.table(self.place)) and (now.last_build or now.unreadable):
            self.existing = now

    def _has_committed(self) -> bool:
        run, receipts = self.run, [self.receipt]
        # Rows carried over from a former name include what the run wrote under that name.
        former = history_of(own(self.existing)).carried_from
        if former and former not in map(run.catalog.located, run.actions):
            receipts.append(run.plan.receipt(self.attempt.step, former))
        return self.action.kind.is_relation and bool(run.warehouse.committed(receipts))

    def _succeed_if_committed(self) -> None:
        """A write may commit just as it is stopped. If reported as undone, it is repeated."""
        with suppress(WarehouseError):
            if self.result.statements and self._has_committed():
                reason = "Its write committed just before the run was stopped"
                self.update(status=Status.SUCCEEDED, reason=reason, file="")
