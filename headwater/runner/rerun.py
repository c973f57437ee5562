"""The two ways to go on after a run: retry it with its old code, or resume it with the new."""

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from headwater.compiler.graph import Graph
from headwater.compiler.model import Compilation, Kind, Overrides, Target
from headwater.compiler.selector import SelectionError, Selector
from headwater.runner.catalog import Catalog, is_protected, own
from headwater.runner.model import Plan, PlanError, Selection, Status, Step, Work
from headwater.runner.plan import nearest_kept, planned_steps, require_no_errors
from headwater.runner.selection import included, skipped_actions
from headwater.runner.strategies import strategy_for
from headwater.runner.strategies.operation import part_keys
from headwater.warehouses.interface import Warehouse
from headwater.warehouses.limits import RECEIPT_DAYS

_DONE = (Status.SUCCEEDED, Status.CACHED, Status.DISABLED)
_NOT_REPEATED = (
    "It or its input was edited, but running it again could write the same rows twice. "
    "Run it yourself to apply the edit"
)
_RUN_SINCE = "A later run has done it, and running it again could write the same rows twice"
_RENAMED = "It has statements of {}, and running them again could write the same rows twice"


class EarlierRun(NamedTuple):
    compilation: Compilation
    plan: Plan
    selection: Selection
    # A step without a status never ended.
    statuses: Mapping[Target, str]
    ended_at: float


def retry_plan(earlier: Plan, statuses: Mapping[Target, str]) -> Plan:
    """The steps that failed, were blocked or never ended."""
    if earlier.created_at and time.time() - earlier.created_at > (RECEIPT_DAYS - 1) * 86_400:
        raise PlanError(
            f"The run is too old to retry or resume: the record of what it wrote is kept for "
            f"{RECEIPT_DAYS} days, and without it an increment could be applied twice. "
            "Start a new run."
        )
    left = {step.target: step for step in earlier.steps if statuses.get(step.target) not in _DONE}
    after = nearest_kept(((step.target, step.after) for step in earlier.steps), left)
    steps = tuple(replace(step, after=after[target]) for target, step in left.items())
    return replace(earlier, steps=steps, is_retry=True, is_resume=False, confirmed=())


def retry_conflict(earlier: EarlierRun, current: Compilation, warehouse: Warehouse) -> str:
    """Why the old SQL must not be sent any more, or "" if it may be."""
    plan, old = retry_plan(earlier.plan, earlier.statuses), earlier.compilation
    steps = [step for step in plan.steps if step.runs and step.kind.is_relation]
    catalog = Catalog(warehouse, old.settings)
    tables = catalog.tables([step.target for step in steps])
    protected_now = {action.canonical_target: action.protected for action in current.actions}
    for step in steps:
        action, table = old.by_target[step.target], own(tables[step.target])
        in_code = protected_now.get(action.canonical_target, action.protected)
        if action.protected != in_code or action.protected != is_protected(action, table):
            return f"The protection of {step.target.label} has changed since this run."
        is_newer = table and table.last_build and (table.modified_at or 0) > earlier.ended_at
        # The run's own write may have committed after the last sign of life from the run.
        if is_newer and not warehouse.committed([plan.receipt(step, catalog.located(step.target))]):
            return f"{step.target.label} has been written since this run."
    return ""


def written_since(earlier: EarlierRun, overrides: Overrides, warehouse: Warehouse) -> list[Target]:
    """The incremental tables that it left, and that another run has written with these variables.

    The warehouse also knows of runs that were started elsewhere, or whose record is gone.
    """
    plan, catalog = earlier.plan, Catalog(warehouse, earlier.compilation.settings)
    left = [s for s in retry_plan(plan, earlier.statuses).steps if s.kind is Kind.INCREMENTAL]
    tables, receipts = catalog.tables([step.target for step in left]), {}
    for step in left:
        record = table.last_build if (table := own(tables[step.target])) else None
        builder = record.history.builder if record else None
        is_newer = record and (record.modified_at or 0) > earlier.ended_at
        if is_newer and builder and builder.overrides.vars == overrides.vars:
            receipts[plan.receipt(step, catalog.located(step.target))] = step.target
    # The run's own write may have committed after the last sign of life from the run.
    its_own = warehouse.committed(list(receipts)) if receipts else set()
    return [target for receipt, target in receipts.items() if receipt not in its_own]


def resume_plan(
    earlier: EarlierRun, current: Compilation, run_since: Iterable[Target] = ()
) -> Plan:
    """What the run left undone, with the current code, and what edits upstream of that require.

    `run_since` are the actions that a later run has carried out with the same overrides.
    """
    require_no_errors(current)
    retry, graph, old = (
        retry_plan(earlier.plan, earlier.statuses),
        Graph(current),
        earlier.compilation,
    )
    steps_before = {step.target: step for step in earlier.plan.steps}
    selected = set(steps_before)
    skipped = {t: step.reason for t, step in steps_before.items() if step.work is Work.SKIP}
    # For a selection that says `changed`, or names a removed action, the earlier plan has to do.
    with suppress(SelectionError):
        selector = Selector(graph)
        selected.update(included(selector, earlier.selection))
        skipped |= skipped_actions(selector, earlier.selection)

    runnable = {t for t, action in graph.actions.items() if action.kind.is_runnable}
    added = runnable - old.by_target.keys()
    files_left = {step.file for step in retry.steps}
    selected.update(t for t in added if graph.actions[t].file in files_left)
    left = runnable & {step.target for step in retry.steps} - skipped.keys()
    reasons = dict.fromkeys(added & selected, "new since the earlier run")
    reasons |= dict.fromkeys(left, "left undone by the earlier run")
    upstream = graph.upstream(reasons)
    edited = {t for t in upstream if graph.actions[t] != old.by_target.get(t)}
    affected = runnable & graph.downstream(edited).keys() & (selected | upstream.keys())
    dialect = current.settings.warehouse
    rebuilt = {t for t in affected if strategy_for(graph.actions[t], dialect).is_repeatable}
    for target in affected - reasons.keys():
        reasons[target] = "edited since" if target in edited else "downstream of an edit"
        if target not in rebuilt and target not in added and not old.by_target[target].disabled:
            skipped.setdefault(target, _NOT_REPEATED)
    for target in reasons.keys() & run_since:
        action = graph.actions[target]
        starts_afresh = action.increment and retry.options.full_refresh
        if not (starts_afresh or strategy_for(action, dialect).is_repeatable):
            skipped.setdefault(target, _RUN_SINCE)
    for target, former in _former_names(old, current, reasons.keys() & added).items():
        if former not in {step.target for step in retry.steps}:
            skipped.setdefault(target, _RENAMED.format(former.label))
        elif part_keys(old.by_target[former])[1:]:
            raise PlanError(
                f"{target.label} has parts of {former.label}, which may have committed. Put them "
                "back until the run is resumed, or start a new run to run all of its parts."
            )

    def continued(step: Step) -> Step:
        if step.target in rebuilt:
            # What committed earlier was built from other code, so this write gets a new name.
            return replace(step, receipt_suffix=f"/{os.urandom(6).hex()}")
        if before := steps_before.get(step.target):
            parts = dict.fromkeys([*before.earlier_parts, *part_keys(old.by_target[step.target])])
            return replace(step, receipt_suffix=before.receipt_suffix, earlier_parts=tuple(parts))
        return step

    steps = map(continued, planned_steps(current, graph, reasons, skipped, retry.options))
    return replace(retry, steps=tuple(steps), is_resume=True)


def _former_names(
    old: Compilation, current: Compilation, added: Iterable[Target]
) -> dict[Target, Target]:
    """Receipts go by name, so a renamed or split operation can be known only by its parts."""
    gone = {
        key: action.target
        for action in old.actions
        if action.kind is Kind.OPERATION and not action.disabled
        for key in part_keys(action)
        if not (now := current.by_target.get(action.target)) or key not in part_keys(now)
    }
    return {t: gone[key] for t in added for key in part_keys(current.by_target[t]) if key in gone}
