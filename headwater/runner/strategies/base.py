"""What a strategy answers. A plan shows the same decision and scripts that a run follows."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from headwater.compiler.model import Action, Dialect, Kind
from headwater.runner import cache
from headwater.runner.catalog import Catalog, is_protected, own
from headwater.runner.context import Jobs, StepContext
from headwater.runner.model import Decision, RunOptions, Step, Work
from headwater.runner.sql_text import Statement
from headwater.warehouses.interface import Table

_NAMES = {Kind.NOTEBOOK: "notebook", Kind.DATA_PREPARATION: "data preparation"}


@dataclass
class Strategy:
    """The base class, and itself the strategy of what only Google's service can run."""

    action: Action
    dialect: Dialect
    # What the warehouse has under the action's name, perhaps only in production.
    found: Table | None
    options: RunOptions
    # Running it twice leaves the same rows as running it once.
    is_repeatable = False
    # Its write takes the place of whatever has its name.
    replaces_table = False
    # The stored table, where the write adds to its rows.
    kept_table: Table | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.existing = own(self.found)
        if self.action.target in self.options.refreshed:
            self.options = replace(self.options, full_refresh=True)

    def choose(self, catalog: Catalog) -> Decision:
        """What it will do and why, once the rules on losing rows have let it go on."""
        what = _NAMES.get(self.action.kind, "just-in-time action")
        reason = f"Only Google's Dataform service can run a {what}. Skip it to run what follows."
        return Decision(Work.REFUSE, reason)

    def scripts(self) -> list[Statement]:
        return []

    def forecast(self, step: Step, jobs: Jobs) -> Step:
        """The step as a plan shows it."""
        return replace(step, statements=tuple(script.text for script in self.scripts()))

    def write(self, step: StepContext) -> None:
        raise NotImplementedError

    def stop_note(self, step: StepContext) -> str:
        """What the user must know to go on, after a failure or a cancellation."""
        return ""

    def decide(self, catalog: Catalog) -> Decision:
        has_table = self.replaces_table or self.action.has_table
        if has_table and self.existing and self.existing.unreadable:
            return Decision(Work.REFUSE, f"Its table cannot be read: {self.existing.unreadable}")
        replaces = self.replaces_table or self.action.has_output
        if replaces and is_protected(self.action, self.existing):
            return Decision(
                Work.REFUSE,
                f"{self.action.target.label} was last built as a protected incremental table, and "
                "this would throw its rows away. To allow that, make it an incremental table "
                "without `protected`, and run it once without a full refresh. That lifts the "
                "protection, even if the write fails. Then change its type.",
            )
        decision = self.choose(catalog)
        if why := self.discards_rows(catalog):
            reason = f"{why}, so its stored rows are thrown away"
            return Decision(decision.work, reason, discards_rows=True)
        if self.found and not self.existing and not (self.is_repeatable or self.action.job):
            note = "; its table starts afresh here, without production's rows"
            return decision._replace(reason=decision.reason + note)
        return decision

    def discards_rows(self, catalog: Catalog) -> str:
        """Why it replaces an incremental table, whose rows may never be computed again; or ""."""
        table = self.existing
        record = table.last_build if table and table.kind == "table" else None
        if not (self.replaces_table and record) or record.protected:
            return ""
        if cache.is_incremental(record):
            return "It is no longer incremental"
        if record.code or not record.fingerprint:
            return ""
        # Version 0.1 did not record the type. Only the same query shows that it was a plain table.
        if record.fingerprint == self.fingerprint(catalog, replace(self.action, kind=Kind.TABLE)):
            return ""
        return "Version 0.1 built it from other code, perhaps as an incremental table"

    def fingerprint(self, catalog: Catalog, action: Action | None = None) -> str:
        return cache.fingerprint(action or self.action, self.dialect, catalog.default_database)
