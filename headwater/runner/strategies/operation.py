"""An operation sends its `---` parts one by one, each with a receipt of its own."""

import re
from collections import Counter
from hashlib import sha256

from msgspec.structs import replace

from headwater.compiler.model import Action
from headwater.runner.catalog import Catalog, is_protected, own
from headwater.runner.context import StepContext
from headwater.runner.history import history_of
from headwater.runner.model import Decision, PlanError, Work
from headwater.runner.sql_text import Statement
from headwater.runner.strategies.base import Strategy
from headwater.warehouses.interface import Build, WarehouseError
from headwater.warehouses.remote.effects import statements

_EMPTIES = re.compile(r"(?i)(create\s+or\s+replace|drop)\s+(\w+\s+)?(table|view)\b|truncate\b")


class Operation(Strategy):
    def __post_init__(self) -> None:
        super().__post_init__()
        # Only a table's or view's build leaves a fingerprint, so the action had another type then.
        if (table := self.existing) and table.last_build and table.last_build.fingerprint:
            self.replaces_table = any(
                _EMPTIES.match(query.text, each.start)
                and table.target.label.lower() in (written.label.lower() for written in each.writes)
                for query in self.action.queries
                for each in statements(query.text, self.dialect, "", table.target.schema)
            )

    def choose(self, catalog: Catalog) -> Decision:
        return Decision(Work.EXECUTE, "Operations always run")

    def scripts(self) -> list[Statement]:
        return [Statement(query) for query in self.action.queries if query.text.strip()]

    def write(self, step: StepContext) -> None:
        parts, (receipts, all_receipts) = self.scripts(), self._receipts(step)
        step.start(part.text for part in parts)
        done = step.run.warehouse.committed(all_receipts) if step.run.plan.is_retry else set()
        if done.difference(receipts):
            raise PlanError(
                "A part that committed in the earlier run has been edited or removed since, so "
                "going on could repeat its write. Restore that part, or start a new run of this "
                "operation to run all of its parts."
            )
        for number, (part, receipt) in enumerate(zip(parts, receipts, strict=True), 1):
            if receipt in done:
                step.log(f"does not repeat its part {number}, which committed in the earlier run")
                continue
            makes_table = self.action.has_output and number == len(parts)
            build = Build(step.place, receipt, history=history_of(own(step.existing)))
            build = step.build(receipt) if makes_table else build
            # It may be a statement about a protected table, and must not lift the protection.
            build = replace(build, protected=is_protected(self.action, step.existing))
            if (rows := step.send(part, build).rows_written) is not None:
                step.update(rows=(step.result.rows or 0) + rows)
            if number < len(parts):
                step.log(f"committed its part {number} of {len(parts)}")

    def stop_note(self, step: StepContext) -> str:
        if len(step.result.statements) < 2:
            return ""
        receipts, _ = self._receipts(step)
        try:
            done = step.run.warehouse.committed(receipts)
        except WarehouseError:
            return "The log names the parts that are known to have committed."
        numbers = [str(number) for number, name in enumerate(receipts, 1) if name in done]
        parts = f"part{'s' * (len(numbers) > 1)} {', '.join(numbers)}" if numbers else "none"
        return f"Of its {len(receipts)} parts, {parts} committed."

    def _receipts(self, step: StepContext) -> tuple[list[str], list[str]]:
        """Those of its parts, and those of all parts that it has had in the runs being resumed."""
        keys = part_keys(self.action)
        known = dict.fromkeys([*step.attempt.step.earlier_parts, *keys])
        names = {key: f"{step.receipt}/{number}" for number, key in enumerate(known, 1)}
        return [names[key] for key in keys], list(names.values())


def part_keys(action: Action) -> list[str]:
    """A key for each part of an operation, which stays the same when other parts are edited."""
    seen, keys = Counter[str](), []
    for text in filter(None, (query.text.strip() for query in action.queries)):
        seen[text] += 1
        keys.append(f"{sha256(text.encode()).hexdigest()[:16]}-{seen[text]}")
    return keys
