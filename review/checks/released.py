"""What a change does with a release's overrides, which the checks compile but do not build."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from headwater.changes.compare import Comparison
from headwater.changes.impact import Impact
from headwater.changes.tables import TableDiff
from headwater.compiler.model import Diagnostic, Target


class ReleasedChange(NamedTuple):
    release: str
    comparison: Comparison
    impact: Impact

    @property
    def new_errors(self) -> list[Diagnostic]:
        """A release that is broken already holds up no review."""
        old = {(each.file, each.message) for each in self.comparison.before.errors}
        found = [e for e in self.comparison.after.errors if (e.file, e.message) not in old]
        return found + self.impact.errors


def unseen_tables(built: Comparison, released: Iterable[ReleasedChange]) -> dict[Target, str]:
    """The tables that an edit reaches only with a release's overrides, each with a note."""
    seen = {change.action.canonical_target for change in built.changes.values()}
    names = {action.canonical_target: action.target for action in built.after.actions}
    notes = {}
    for release, comparison, _ in released:
        actions = comparison.after.by_target
        changed = (actions[target] for target in comparison.targets)
        edited = [action.target for action in changed if action.canonical_target not in seen]
        note = f"It may change with the overrides of the release {release}, which are not built"
        for target in comparison.graph.downstream(edited):
            if (action := actions[target]).has_table:
                notes[names.get(action.canonical_target, target)] = note
    return notes


def with_notes(diffs: Iterable[TableDiff], notes: Mapping[Target, str]) -> Iterator[TableDiff]:
    """So that none of those tables counts as proved the same, or goes unmentioned."""
    left = dict(notes)
    for diff in diffs:
        yield replace(diff, note=". ".join(filter(None, (diff.note, left.pop(diff.target, "")))))
    yield from (TableDiff(target, note=note) for target, note in sorted(left.items()))
