"""Keeps each action's newest result in production, as runs report them."""

import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any, Protocol

from django.db import connection

from execution.models import ProductionResult, Run
from execution.project_rules import released_code
from headwater.compiler.graph import Graph
from headwater.compiler.model import Kind
from headwater.runner.model import Status
from headwater.runner.provenance import code_digest
from workspace.models import Repository

_TABLE = ProductionResult._meta.db_table
_KEY = ("repository_id", "action")
_NEWEST = ("run_id", "run_number", "at", "code", "status", "reason", "warning", "held_back")
_BUILD = ("built_at", "built_in")
_COLUMNS = (*_KEY, *_NEWEST, *_BUILD)
_UPDATES = [
    *(f'"{column}" = excluded."{column}"' for column in _NEWEST),
    *(f"{column} = coalesce(excluded.{column}, {_TABLE}.{column})" for column in _BUILD),
]
# A failure stands until the action has been tried to its end again.
_SAVE = f"""
    INSERT INTO {_TABLE} ({", ".join(f'"{column}"' for column in _COLUMNS)})
    VALUES ({", ".join(["%s"] * len(_COLUMNS))})
    ON CONFLICT (repository_id, "action") DO UPDATE SET {", ".join(_UPDATES)}
    WHERE {_TABLE}.status <> 'FAILED'
        OR excluded.status NOT IN ('SKIPPED', 'CANCELLED', 'INTERRUPTED')
"""
# In place of the digest of a success whose inputs are no longer from the code that they had then.
INPUTS_CHANGED = "inputs changed"
# The run's own results stay, since an audit's assertions end before their table does.
_OUTDATE = f"""
    UPDATE {_TABLE} SET code = %s
    WHERE repository_id = %s AND "action" = %s AND status IN ('SUCCEEDED', 'CACHED')
        AND run_number <> %s
"""


class Ended(Protocol):
    position: int
    action: str
    status: str
    reason: str
    warning: str
    held_back: bool
    finished_at: float | None


def keep_results(run: Run, rows: Iterable[Ended]) -> None:
    """`rows` are the actions that were tried, or that a failure kept from being tried."""
    if not run.writes_production:
        return
    compiled, codes = run.compilation.compiled, dict[str, str]()
    writes: dict[str, tuple[str, tuple[Any, ...]]] = {}
    for row in rows:
        action = compiled.by_target[run.plan.steps[row.position].target]
        at, code = row.finished_at or time.time(), code_digest(action, ())
        newest = (run.pk, run.number, at, code, row.status, row.reason, row.warning, row.held_back)
        build = (at, run.number) if row.status == Status.SUCCEEDED else (None, None)
        writes[row.action] = _SAVE, (run.repository_id, row.action, *newest, *build)
        if action.kind is not Kind.ASSERTION:
            codes[row.action] = code
    for name in _downstream_of_other_code(run, codes):
        writes.setdefault(name, (_OUTDATE, (INPUTS_CHANGED, run.repository_id, name, run.number)))
    # In one order, so that two runs cannot each wait for a row that the other holds.
    in_order = (writes[name] for name in sorted(writes))
    with connection.cursor() as cursor:
        for statement, group in groupby(in_order, key=itemgetter(0)):
            cursor.executemany(statement, [values for _, values in group])


def _downstream_of_other_code(run: Run, codes: dict[str, str]) -> list[str]:
    """What read these actions' tables while other code had built them. A view keeps no rows."""
    before = run.repository.production_results.filter(action__in=codes)
    changed, unfinished = set[str](), defaultdict[int, list[str]](list)
    for name, code, status, built_in in before.values_list("action", "code", "status", "built_in"):
        if code != codes[name]:
            changed.add(name)
        elif built_in and status not in (Status.SUCCEEDED, Status.CACHED):
            unfinished[built_in].append(name)
    # After a failure, the table is still what its last success made it.
    for number, names in unfinished.items():
        built = run.repository.runs.filter(number=number).first()
        then = (
            {str(each.target): each for each in built.compilation.compiled.actions} if built else {}
        )
        changed.update(n for n in names if n not in then or code_digest(then[n], ()) != codes[n])
    if not changed:
        return []
    graph = Graph(run.compilation.compiled)
    reached = graph.downstream(target for target in graph.actions if str(target) in changed)
    return [str(target) for target in reached if graph.actions[target].kind is not Kind.VIEW]


def forget_undefined(repository: Repository) -> None:
    """The result of an action that no release defines goes once its run has."""
    orphans = repository.production_results.filter(run=None)
    if names := set(orphans.values_list("action", flat=True)):
        for stored in released_code(repository):
            names.difference_update(map(str, stored.compiled.by_target))
        for name in names:
            orphans.filter(action=name).delete()
