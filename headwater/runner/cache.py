"""The run cache: a table or view is skipped only where a rebuild provably changes nothing."""

from hashlib import sha256

import msgspec

from headwater.compiler.model import Action, Dialect, Target
from headwater.runner.catalog import Catalog, own
from headwater.runner.creation import creation_script
from headwater.runner.model import RunOptions
from headwater.runner.side_effects import side_effects
from headwater.warehouses.interface import BuildRecord, Table

CACHED = "Its statements, its inputs and the table itself are as its last build left them"
# Starts the fingerprint of an incremental table, so that its record tells what it was built as.
INCREMENTAL = "incremental:"


def is_incremental(record: BuildRecord) -> bool:
    return record.fingerprint.startswith(INCREMENTAL)


def fingerprint(action: Action, dialect: Dialect, default_database: str) -> str:
    """A digest of all that we send to build it."""
    script = creation_script(action, dialect).text
    documentation = (action.description, action.columns, action.storage.labels)
    sent = (action.kind, dialect, default_database, script, documentation)
    digest = sha256(msgspec.json.encode(sent, order="sorted")).hexdigest()
    return INCREMENTAL + digest if action.increment else digest


def has_side_effects(action: Action, dialect: Dialect) -> bool:
    """Whether it may write more than its own table."""
    operations = [*action.pre_operations, *action.post_operations]
    if action.increment:
        operations += [*action.increment.pre_operations, *action.increment.post_operations]
    return bool(action.queries or action.job) or any(side_effects(operations, dialect))


def why_run(action: Action, dialect: Dialect, options: RunOptions, catalog: Catalog) -> str:
    """The rule that makes a table or view run; empty where it may be cached."""
    table = own(catalog.table(action.target))
    if table is None:
        return "It is missing"
    if options.full_refresh:
        return "A full refresh was asked for"
    if options.no_cache:
        return "The cache is off"
    record = table.last_build
    if record is None or not record.fingerprint:
        return "No build of it is on record"
    if record.fingerprint != fingerprint(action, dialect, catalog.default_database):
        return "Its statements changed"
    if not table.version:
        return "The warehouse cannot tell whether it changed"
    if table.version != record.version:
        return "Something else changed it since its last build"
    if has_side_effects(action, dialect):
        return "Its pre- or post-operations have side effects"
    if record.unprovable:
        return f"Its result may differ from run to run: it {record.unprovable}"
    return _changed_input(action, table, record, catalog)


def inputs_of(action: Action, table: Table | None) -> list[Target]:
    """What it refers to, and what its SQL was seen to read."""
    record = table.last_build if table else None
    read = [target for target, _ in record.inputs] if record else []
    return list(dict.fromkeys([*action.dependencies, *read]))


def prefetch(catalog: Catalog, actions: list[Action]) -> None:
    """Ask about the actions' tables and inputs in two calls, and not in one for each."""
    tables = catalog.tables(
        {t for action in actions for t in (action.target, *action.dependencies)}
    )
    catalog.tables({t for action in actions for t in inputs_of(action, tables[action.target])})


def _changed_input(action: Action, table: Table, record: BuildRecord, catalog: Catalog) -> str:
    seen = dict(record.inputs)
    for target, current in catalog.tables(inputs_of(action, table)).items():
        version = seen.get(catalog.located(target))
        if version is None:
            # A dependency that the SQL does not read.
            if current and (current.modified_at or 0) > (table.modified_at or 0):
                return f"Its dependency {target.label} changed"
        elif current is None:
            return f"Its input {target.label} is missing"
        elif not (version and current.version):
            return f"The warehouse cannot tell whether its input {target.label} changed"
        elif version != current.version:
            return f"Its input {target.label} changed"
    return ""
