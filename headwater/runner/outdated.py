"""Whether a table, and everything that it read, is what today's code would build.

The answer comes from the warehouse's build records, so it does not matter who started a build.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum

from headwater.compiler.graph import Graph
from headwater.compiler.model import Action, Compilation, Kind, Target
from headwater.runner.catalog import Catalog
from headwater.runner.provenance import builds_table, code_digest, recorded_origin, upstream_of
from headwater.warehouses.interface import Table, Unreadable, Warehouse


class Cause(Enum):
    MISSING = "It is not built"
    UNRECORDED = "There is no record of the code that built it"
    CODE = "It was built from other code"
    PRODUCTION = "It is read from production, where it was not built from this code"
    MIXED = "Other code wrote some of its rows, or of the rows that it read"
    MODIFIED = "Something else has changed it since it was built"
    INPUT_CHANGED = "Its input {} has changed since it was built"
    INPUT_OUTDATED = "It reads {}, which is outdated"
    PARTLY_UNRECORDED = "There is no record of the code behind some of its rows"
    INPUT_UNKNOWN = "It reads {}, which may or may not be what this code gives"
    UNREADABLE = "The warehouse does not let this connection look at {}"


_UNKNOWN = (Cause.UNRECORDED, Cause.PARTLY_UNRECORDED, Cause.INPUT_UNKNOWN, Cause.UNREADABLE)


@dataclass(frozen=True)
class Outdated:
    action: Action
    cause: Cause
    input: Target | None = None

    @property
    def reason(self) -> str:
        return self.cause.value.format(self.input.label if self.input else "")

    @property
    def is_unknown(self) -> bool:
        """Nothing shows that it is outdated, and nothing shows that it is not."""
        return self.cause in _UNKNOWN

    @property
    def can_be_mended(self) -> bool:
        """Another increment would tell nothing of the rows that are there, and may repeat them."""
        return self.exists and not (self.is_unknown and self.action.increment)

    @property
    def exists(self) -> bool:
        return builds_table(self.action) and self.cause is not Cause.MISSING

    @property
    def needs_full_refresh(self) -> bool:
        """An incremental run would keep the rows that other code wrote."""
        keeps_rows = self.cause in (Cause.CODE, Cause.MIXED)
        return keeps_rows and self.action.increment is not None


@dataclass
class BuildStates:
    """Of some actions and everything upstream of them."""

    # An action without a table, such as an assertion, is here if something that it reads is.
    outdated: dict[Target, Outdated] = field(default_factory=dict)
    tables: dict[Target, Table] = field(default_factory=dict)
    # What each assertion reads, with or without `ref`, sources included.
    checked: dict[Target, list[Table]] = field(default_factory=dict)

    @property
    def to_rebuild(self) -> list[Target]:
        return [target for target, each in self.outdated.items() if each.can_be_mended]

    @property
    def needs_full_refresh(self) -> bool:
        return any(each.needs_full_refresh for each in self.outdated.values())


def build_states(
    compilation: Compilation,
    warehouse: Warehouse,
    targets: Iterable[Target],
    graph: Graph | None = None,
) -> BuildStates:
    graph = graph or Graph(compilation)
    located = Catalog(warehouse, compilation.settings).located
    actions = {located(target): action for target, action in graph.actions.items()}
    parents: dict[Target, list[Action]] = {}
    tables: dict[Target, Table] = {}
    unreadable: set[Target] = set()
    # Records name the tables that SQL read without `ref`, so those take a further round.
    asked, wanted = set[Target](), {located(target) for target in targets}
    while wanted := wanted - asked:
        stack = [actions[place] for place in wanted if place in actions]
        while stack:
            if (action := stack.pop()).target not in parents:
                parents[action.target] = upstream_of(action, graph.actions)
                wanted.update(map(located, action.dependencies))
                stack += parents[action.target]
        try:
            found = warehouse.tables(wanted - asked)
        except Unreadable as error:
            found = error.found
            unreadable.update(error.errors)
        asked |= wanted
        tables |= found
        wanted = {place for table in found.values() for place in _recorded_inputs(table)}

    def inputs_of(action: Action, table: Table | None) -> tuple[Target, ...]:
        """With or without `ref`."""
        return *map(located, tables_read(action, graph)), *_recorded_inputs(table)

    states, digests = BuildStates(), dict[Target, str]()
    readers: dict[Target, list[Action]] = defaultdict(list)
    for action in (graph.actions[target] for target in graph.order if target in parents):
        target, table = action.target, tables.get(located(action.target))
        digests[target] = code_digest(action, (digests.get(p.target, "") for p in parents[target]))
        if table:
            states.tables[target] = table
        if action.kind is Kind.ASSERTION:
            places = inputs_of(action, table)
            states.checked[target] = [tables[place] for place in places if place in tables]
        if builds_table(action) and located(target) in unreadable:
            states.outdated[target] = Outdated(action, Cause.UNREADABLE, target)
        elif builds_table(action) and (cause := _own_cause(action, table, digests[target], graph)):
            states.outdated[target] = Outdated(action, cause)
        elif table and table.origin == "own" and _stores_rows(action):
            referred = map(located, tables_read(action, graph))
            if changed := _changed_input(table, referred, tables):
                states.outdated[target] = Outdated(action, Cause.INPUT_CHANGED, changed)
        # Production's table read production's inputs, whatever has been built here.
        if not table or table.origin == "own":
            unnamed = [actions[place] for place in _recorded_inputs(table) if place in actions]
            for parent in (*parents[target], *unnamed):
                readers[parent.target].append(action)
    outdated = states.outdated
    known = [target for target, each in outdated.items() if not each.is_unknown]
    _mark_readers(outdated, readers, known, Cause.INPUT_OUTDATED)
    for target, table in states.tables.items():
        action = graph.actions[target]
        if _stores_rows(action) and recorded_origin(table).partly_unknown:
            outdated.setdefault(target, Outdated(action, Cause.PARTLY_UNRECORDED))
        if unreadable and table.origin == "own" and _stores_rows(action):
            denied = unreadable.intersection(inputs_of(action, table))
            if hidden := min(denied, default=None):
                outdated.setdefault(target, Outdated(action, Cause.UNREADABLE, hidden))
    _mark_readers(outdated, readers, list(outdated), Cause.INPUT_UNKNOWN)
    return states


def _stores_rows(action: Action) -> bool:
    return builds_table(action) and not action.kind.is_view


def _recorded_inputs(table: Table | None) -> dict[Target, str]:
    return dict(table.last_build.inputs) if table and table.last_build else {}


def _own_cause(action: Action, table: Table | None, digest: str, graph: Graph) -> Cause | None:
    if table is None:
        return Cause.MISSING
    record, code = table.last_build, recorded_origin(table).code
    if not (record and code):
        return Cause.UNRECORDED
    if table.origin == "production":
        return None if code == digest else Cause.PRODUCTION
    if code != digest:
        return Cause.CODE
    if record.mixed and _stores_rows(action):
        return Cause.MIXED
    if record.version and table.version and record.version != table.version:
        # An operation that depends on a table is often there to change it.
        children = (graph.actions[child] for child in graph.children[action.target])
        if not any(child.kind is Kind.OPERATION and not child.disabled for child in children):
            return Cause.MODIFIED
    return None


def _changed_input(
    table: Table, referred: Iterable[Target], tables: dict[Target, Table]
) -> Target | None:
    """An input that was written after the build had read it."""
    versions = _recorded_inputs(table)
    # Where the warehouse could not follow all that the SQL read, the times have to tell.
    has_gaps = not table.version or bool(table.last_build and table.last_build.unprovable)
    for place in (*versions, *(referred if has_gaps else ())):
        if (now := tables.get(place)) is None:
            continue
        if now.version and versions.get(place):
            if now.version != versions[place]:
                return place
        elif (now.modified_at or 0) > (table.modified_at or math.inf):
            return place
    return None


def tables_read(action: Action, graph: Graph) -> Iterator[Target]:
    """What it refers to, looking through views."""
    stack, seen = [action.target], set()
    while stack:
        for parent in graph.parents[stack.pop()]:
            kind = graph.actions[parent].kind
            if parent not in seen and kind is not Kind.ASSERTION:
                seen.add(parent)
                yield parent
                stack += [parent] if kind is Kind.VIEW else []


def _mark_readers(
    outdated: dict[Target, Outdated],
    readers: dict[Target, list[Action]],
    stack: list[Target],
    cause: Cause,
) -> None:
    while stack:
        target = stack.pop()
        for reader in readers[target]:
            if reader.target not in outdated:
                outdated[reader.target] = Outdated(reader, cause, target)
                stack.append(reader.target)
