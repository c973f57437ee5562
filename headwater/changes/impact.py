"""What a change does to columns, and to tables that keep their old rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq

from headwater.changes.compare import Change, Comparison
from headwater.changes.consumers import Reached, reached_consumers
from headwater.changes.risks import Risk, risks
from headwater.compiler.model import Action, Diagnostic, Dialect, Kind, Target
from headwater.language.analysis.actions import ADDS_COLUMNS, DROPS_COLUMNS
from headwater.language.analysis.analysis import Analysis
from headwater.language.analysis.columns import ColumnChanges, column_changes
from headwater.language.analysis.model import TableSchema
from headwater.sql.tokens import scan

_SPANS_LINES = ("/*", "'''", '"""', "\\\n")


@dataclass(frozen=True)
class Refresh:
    action: Action
    reason: str
    # False where the change may leave the rows that it has right.
    needed: bool


@dataclass(frozen=True)
class Impact:
    columns: dict[Target, ColumnChanges]
    # The errors that the change brings: in what it changes, downstream and in unit tests.
    broken: dict[Target, tuple[Diagnostic, ...]]
    refreshes: list[Refresh]
    # Changed actions whose columns cannot all be told from their SQL.
    unsure: list[Target]
    risks: list[Risk]
    new_warnings: Sequence[tuple[Target, Diagnostic]] = ()
    consumers: Sequence[Reached] = ()

    @property
    def errors(self) -> list[Diagnostic]:
        return [problem for each in self.broken.values() for problem in each]

    @property
    def warnings(self) -> int:
        return len(self.risks) + len(self.refreshes) + sum(bool(c.broken) for c in self.consumers)


def impact_of(comparison: Comparison, before: Analysis, after: Analysis) -> Impact:
    """The analyses are those of the comparison's two sides."""
    before, after = _with_stored(before, {}), _with_stored(after, {})
    edited = [each for each in comparison.changes.values() if each.after]
    dialect = comparison.after.settings.warehouse
    altered = {change.target for change in edited if _alters_sql(change, dialect)}
    starts = {change.target for change in edited} | _with_other_sources(before, after)
    columns, reached = _follow_columns(starts, before, after)
    # An incremental table goes on with the columns that it has.
    grown = (t for t in columns if columns[t].added and after.compilation.by_target[t].increment)
    if stored := {t: before.schema(t) for t in grown if before.schema(t).complete}:
        as_run = _with_stored(after, stored)
        reached |= after.downstream(stored)
    else:
        as_run = after
    broken = dict(sorted(_new_errors(reached - comparison.uncompiled, before, as_run)))
    tables = (t for t in sorted(altered) if comparison.after.by_target[t].kind.is_relation)
    unsure = [target for target in tables if not after.schema(target).complete]
    unchecked = [t for t in sorted(reached - broken.keys()) if after.gaps(t)]
    refreshes = _refreshes(comparison, altered, columns)
    warnings = [
        (target, problem)
        for target in sorted(reached - comparison.uncompiled)
        if (now := after.problems(target))
        for problem in _beyond(now, before.problems(target), "warning")
    ]
    found = risks(comparison, columns, unchecked)
    consumers = reached_consumers(comparison, before, after, columns, broken)
    return Impact(columns, broken, refreshes, unsure, found, warnings, consumers)


def _with_stored(analysis: Analysis, stored: dict[Target, TableSchema]) -> Analysis:
    """With these as the incremental tables, whatever some environment has built."""
    actions = analysis.compilation.by_target
    others = analysis.warehouse.items()
    kept = {t: each for t, each in others if not (t in actions and actions[t].increment)}
    wanted = kept | stored
    return analysis if wanted == analysis.warehouse else replace(analysis, warehouse=wanted)


def _alters_sql(change: Change, dialect: Dialect) -> bool:
    """Whether more than comments and spacing differ, so that rows can."""
    is_new = not change.before or change.before.kind != change.action.kind
    return any(
        is_new or _tokens_differ(part.before, part.after, dialect)
        for part in change.parts
        if part.language == "sql"
    )


def _tokens_differ(old: str, new: str, dialect: Dialect) -> bool:
    if dialect == "bigquery" and not any(mark in old or mark in new for mark in _SPANS_LINES):
        # Each line can be read alone, so those that both begin or end with need not be.
        was, now = old.split("\n"), new.split("\n")
        while was and now and was[-1] == now[-1]:
            del was[-1], now[-1]
        same = sum(takewhile(bool, map(eq, was, now)))
        old, new = "\n".join(was[same:]), "\n".join(now[same:])
    return scan(old, dialect).texts != scan(new, dialect).texts


def _with_other_sources(before: Analysis, after: Analysis) -> set[Target]:
    """The actions that a change to `schemas/` describes, or that name a table which it does."""
    old, new = before.schema_files.by_path, after.schema_files.by_path
    paths = (path for path in old | new if old.get(path) != new.get(path))
    tables = tuple(path.rpartition("/")[2].removesuffix(".json").lower() for path in paths)
    return {
        target
        for target, names in after.names.items()
        if tables and any(name.startswith(tables) for name in (target.name.lower(), *names.used))
    }


def _follow_columns(
    starts: set[Target], before: Analysis, after: Analysis
) -> tuple[dict[Target, ColumnChanges], set[Target]]:
    """The changes to columns, as far as they go downstream, and all the actions that meet one."""
    found, waiting, reached = {}, list(starts), set(starts)
    while waiting:
        target = waiting.pop()
        old, new = before.result(target), after.result(target)
        schemas = before.schema(target), after.schema(target)
        if schemas[0] != schemas[1] or (old.tables, old.routines) != (new.tables, new.routines):
            waiting += (readers := set(after.readers[target]) - reached)
            reached |= readers
            action = before.compilation.by_target.get(target)
            is_table = action and action.kind is not Kind.ASSERTION
            if is_table and (changes := column_changes(*schemas)) != ColumnChanges():
                found[target] = changes
    return dict(sorted(found.items())), reached


def _new_errors(
    targets: set[Target], before: Analysis, after: Analysis
) -> Iterator[tuple[Target, tuple[Diagnostic, ...]]]:
    for target in targets:
        if (now := after.problems(target)) and (new := _beyond(now, before.problems(target))):
            yield target, new
    old_tests = {test.name: test for test in before.compilation.tests}
    for test in after.compilation.tests:
        old = old_tests.get(test.name)
        if test.target and (test != old or test.tested in targets):
            known = before.test_problems(old) if old else ()
            if new := _beyond(after.test_problems(test), known):
                yield test.target, new


def _beyond(
    problems: Iterable[Diagnostic], known: Iterable[Diagnostic], severity: str = "error"
) -> tuple[Diagnostic, ...]:
    """The problems that are new. One with a stored table is reported as a full refresh."""

    def gist(problem: Diagnostic) -> str:
        return problem.message.partition(" Did you mean")[0]

    old = {gist(each) for each in known if each.severity == severity}
    now = (each for each in problems if each.severity == severity and each.code != "stored-table")
    return tuple(each for each in now if gist(each) not in old)


def _refreshes(
    comparison: Comparison, altered: set[Target], columns: dict[Target, ColumnChanges]
) -> list[Refresh]:
    existing = comparison.before.by_target
    starts = [t for t in altered if comparison.after.by_target[t].kind != Kind.ASSERTION]
    reached = comparison.graph.downstream(starts)
    found = []
    for action in comparison.after.actions:
        target = action.target
        if action.kind != Kind.INCREMENTAL or action.disabled or target not in existing:
            continue
        change = comparison.changes.get(target)
        edited = [part.title for part in change.parts] if change and target in altered else []
        own = change and _own_reason(change, "Query" in edited)
        if reason := _schema_reason(action, columns.get(target)) or own:
            found.append(Refresh(action, reason, needed=True))
        elif "Pre-operations" in edited:
            reason = "its pre-operations changed, and its query may use what they declare"
            found.append(Refresh(action, reason, needed=False))
        elif any(parent in reached for parent in action.dependencies):
            reason = "SQL upstream changed, and its rows were made from the old results"
            found.append(Refresh(action, reason, needed=False))
    return sorted(found, key=lambda refresh: (not refresh.needed, refresh.action.target))


def _schema_reason(action: Action, columns: ColumnChanges | None) -> str:
    if not (columns and action.increment):
        return ""
    policy = action.increment.on_schema_change
    if columns.retyped:
        return "a column has another type"
    if any("." in name for name in (*columns.added, *columns.removed)):
        return "a struct has other fields, and `onSchemaChange` changes only whole columns"
    if columns.removed and policy not in DROPS_COLUMNS:
        return "a column is gone"
    if columns.added and policy not in ADDS_COLUMNS:
        return "a column is new, and incremental runs do not add it"
    return ""


def _own_reason(change: Change, has_new_query: bool) -> str:
    old, new = change.before, change.action
    # A view in its place is replaced, which builds the table whole.
    if not old or old.kind not in (Kind.TABLE, Kind.INCREMENTAL):
        return ""
    if (old.storage.partition_by, old.storage.cluster_by) != (
        new.storage.partition_by,
        new.storage.cluster_by,
    ):
        return "its partitioning or clustering changed"
    if old.increment and new.increment and old.increment.unique_key != new.increment.unique_key:
        return "its unique key changed"
    if has_new_query:
        return "its query changed, and its rows were made by the old one"
    return ""
