"""Keeps each action's newest result in production, as runs report them."""

import time
from collections.abc import Iterable
from typing import Any, Protocol

from django.db import connection

from execution.models import ProductionResult, Run
from execution.project_rules import released_code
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
    values: list[tuple[Any, ...]] = []
    # In one order, so that two runs cannot each wait for a row that the other holds.
    for row in sorted(rows, key=lambda each: each.action):
        action = run.compilation.compiled.by_target[run.plan.steps[row.position].target]
        at, code = row.finished_at or time.time(), code_digest(action, ())
        newest = (run.pk, run.number, at, code, row.status, row.reason, row.warning, row.held_back)
        build = (at, run.number) if row.status == Status.SUCCEEDED else (None, None)
        values.append((run.repository_id, row.action, *newest, *build))
    with connection.cursor() as cursor:
        cursor.executemany(_SAVE, values)


def forget_undefined(repository: Repository) -> None:
    """The result of an action that no release defines goes once its run has."""
    orphans = repository.production_results.filter(run=None)
    if names := set(orphans.values_list("action", flat=True)):
        for stored in released_code(repository):
            names.difference_update(map(str, stored.compiled.by_target))
        for name in names:
            orphans.filter(action=name).delete()
