"""`headwater run`"""

import argparse
import json
from contextlib import closing, suppress

from msgspec.structs import replace

from headwater.cli import run_output, running
from headwater.cli.options import (
    overrides_from,
    print_diagnostics,
)
from headwater.cli.run_flags import add_flags, asked_for
from headwater.cli.terminal import cancelled_by_signals
from headwater.cli.test import compiled
from headwater.cli.warehouse_options import open_warehouse
from headwater.common.errors import HeadwaterError
from headwater.compiler.model import Compilation, Kind, Overrides
from headwater.compiler.project import compile_project
from headwater.runner.catalog import Catalog
from headwater.runner.journal import journal, read_journal
from headwater.runner.model import (
    Plan,
    PlanError,
    RunOptions,
    RunStatus,
    Selection,
)
from headwater.runner.rerun import (
    EarlierRun,
    resume_plan,
    retry_conflict,
    retry_plan,
    written_since,
)
from headwater.warehouses.interface import Warehouse, WarehouseError


def configure(parser: argparse.ArgumentParser) -> None:
    add_flags(parser)


def run(options: argparse.Namespace) -> int:
    try:
        return _compile_and_run(options)
    except HeadwaterError as error:
        if options.json:
            print(json.dumps({"status": RunStatus.FAILED, "actions": [], "error": str(error)}))
        raise


def _compile_and_run(options: argparse.Namespace) -> int:
    selection, run_options = asked_for(options)
    # Opened first, so that its engine starts while the project compiles.
    with closing(open_warehouse(options, options.project)) as opened:
        if options.backfill or _continues_backfill(options):
            return _backfill(options, opened, selection, run_options)
        overrides: Overrides | None
        if options.retry or options.resume:
            earlier, overrides = read_journal(running.journal_file(options), options.project)
            compilation, plan = _go_on(options, earlier, overrides, opened)
            kept = {name: getattr(plan.options, name) for name in running.KEPT_OPTIONS}
            selection, plan = earlier.selection, replace(plan, options=replace(run_options, **kept))
            warehouse = running.deferring(options, opened, compilation, overrides, plan.options)
        else:
            compilation, overrides = compiled(options), overrides_from(options)
            warehouse = running.deferring(options, opened, compilation, overrides, run_options)
            plan = running.outline(options, compilation, warehouse, selection, run_options)
        running.require_allowed(compilation, plan, warehouse)
        if not (plan.is_retry or plan.options.full_refresh):
            _offer_to_carry(options, compilation, plan, opened)
        plan = running.confirmed(options, compilation, plan, warehouse)
        file = running.journal_file(options)
        recording = journal(file, options.project, compilation, plan, selection, overrides)
        with cancelled_by_signals() as cancel:
            if options.run_tests:
                running.require_passing_tests(options.project, compilation, warehouse, cancel)
            outcome = running.run(
                options, compilation, plan, warehouse, cancel, recording, overrides
            )
    if options.json:
        print(json.dumps(run_output.as_json(outcome)))
    elif options.dry_run:
        run_output.print_statements(outcome)
    return 0 if outcome.status is RunStatus.SUCCEEDED else 1


def _continues_backfill(options: argparse.Namespace) -> bool:
    """A backfill takes away the journal of the last plain run."""
    if not (options.retry or options.resume) or running.journal_file(options).exists():
        return False
    from headwater.runner.backfill.record import Records

    return Records(running.journal_file(options), options.project).is_last


def _backfill(
    options: argparse.Namespace, opened: Warehouse, selection: Selection, run_options: RunOptions
) -> int:
    from headwater.cli import backfill
    from headwater.runner.backfill.model import Backfill

    if options.retry:
        raise PlanError("A backfill goes on with the current code. Use --resume.")
    asked = None
    if options.backfill:
        overrides = overrides_from(options)
        asked = Backfill(options.backfill, selection, run_options, overrides, options.again)
    return backfill.run(options, opened, asked, run_options)


def _offer_to_carry(
    options: argparse.Namespace, compilation: Compilation, plan: Plan, warehouse: Warehouse
) -> None:
    """Where the run would start an incremental table that had rows under another name."""
    increments = [s.target for s in plan.steps if s.runs and s.kind is Kind.INCREMENTAL]
    # The run itself reports a warehouse that cannot be asked.
    with suppress(WarehouseError):
        tables = Catalog(warehouse, compilation.settings).tables(increments)
        if missing := {target for target, table in tables.items() if table is None}:
            from headwater.cli import carry

            may_ask = not (options.dry_run or options.yes)
            carry.offer(options, warehouse, compilation, missing, may_ask)


def _go_on(
    options: argparse.Namespace,
    earlier: EarlierRun,
    overrides: Overrides | None,
    warehouse: Warehouse,
) -> tuple[Compilation, Plan]:
    if options.resume and overrides is None:
        raise PlanError(
            "An older Headwater recorded the last run, without its overrides. Use --retry."
        )
    overrides = overrides or Overrides()
    current = compile_project(options.project, overrides)
    if options.resume:
        print_diagnostics(current)
        return current, resume_plan(earlier, current, written_since(earlier, overrides, warehouse))
    if conflict := retry_conflict(earlier, current, warehouse):
        raise PlanError(f"{conflict} Use --resume to run what is left with the current code.")
    return earlier.compilation, retry_plan(earlier.plan, earlier.statuses)
