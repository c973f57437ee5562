"""What is known of each action in production. A success counts only while it holds for the code."""

from collections.abc import Container
from functools import cached_property
from typing import NamedTuple

from django.urls import reverse

from execution import freshness
from execution.models.runs import NO_RELEASE
from execution.production.code import ProductionCode, production_code, releases_of
from execution.production_results import INPUTS_CHANGED
from execution.results import OUTDATED, SUCCESSES
from headwater.changes.run_records import HELD_BACK
from headwater.compiler.model import Action, Kind, Target
from headwater.runner.freshness import Freshness, FreshnessStatus
from headwater.runner.model import Status
from headwater.runner.outdated import tables_read
from workspace.models import Repository

WARNING, NOT_RUN = "WARNING", "NOT_RUN"
# Another release that defines the action may know better.
_YIELDING = (OUTDATED, Status.DISABLED)
_WORST_FIRST = [
    FreshnessStatus.STALE,
    FreshnessStatus.LATE,
    FreshnessStatus.UNKNOWN,
    FreshnessStatus.FRESH,
]


class Newest(NamedTuple):
    """The columns of a ProductionResult. Thousands of models would take too long to make."""

    action: str
    # None once the run has been deleted.
    run_id: int | None
    run_number: int
    at: float
    code: str
    status: str
    reason: str
    warning: str
    held_back: bool
    built_at: float | None
    built_in: int | None


class ActionState(NamedTuple):
    action: Action
    # The first that defines it, or else the one whose code it ran with.
    code: ProductionCode
    result: Newest | None
    status: str
    reason: str = ""


class Production:
    """It reads only the site's database and git, and never the warehouse."""

    def __init__(self, repository: Repository) -> None:
        self.repository, self.releases = repository, releases_of(repository)
        self.codes = production_code(repository, self.releases)
        self.runs_url = reverse("runs", args=[repository.name])
        self._reached: dict[str, Container[Target]] = {}

    @cached_property
    def results(self) -> dict[str, Newest]:
        rows = self.repository.production_results.values_list(*Newest._fields)
        return {row[0]: Newest(*row) for row in rows}

    @cached_property
    def states(self) -> dict[Target, ActionState]:
        """Of every action that can run."""
        found: dict[Target, ActionState] = {}
        for code in self.codes:
            for name, action in code.outline.by_id.items():
                known = found.get(action.target)
                if action.kind.is_runnable and (not known or known.status in _YIELDING):
                    state = self.state_in(code, name)
                    if not known or state.status != Status.DISABLED:
                        found[action.target] = state
        return found

    def state_in(self, code: ProductionCode, name: str) -> ActionState:
        action, result = code.outline.by_id[name], self.results.get(name)
        return ActionState(action, code, result, *self._judge(code, action, result))

    def _judge(
        self, code: ProductionCode, action: Action, result: Newest | None
    ) -> tuple[str, str]:
        if action.disabled:
            return Status.DISABLED, ""
        if result is None or result.status == Status.DISABLED:
            return NOT_RUN, "No run of it is on record"
        if result.status not in SUCCESSES:
            return HELD_BACK if result.held_back else result.status, result.reason
        if result.warning:
            return WARNING, result.warning
        if result.code == INPUTS_CHANGED:
            return OUTDATED, "Something upstream has run with other code or variables since"
        if result.code != code.digests[result.action]:
            return OUTDATED, "It last ran with other code or variables"
        if action.target in self._reached_by_other_code(code):
            return OUTDATED, "Something upstream last ran with other code or variables"
        for target in tables_read(action, code.graph) if action.kind is Kind.ASSERTION else ():
            table = self.results.get(str(target))
            if table and table.built_in != result.run_number and (table.built_at or 0) > result.at:
                return OUTDATED, f"{target.label} has been built again since it was checked"
        return result.status, ""

    def _reached_by_other_code(self, code: ProductionCode) -> Container[Target]:
        if code.name not in self._reached:
            self._reached[code.name] = code.graph.downstream(
                action.target
                for name, action in code.outline.by_id.items()
                if (result := self.results.get(name)) and result.status in SUCCESSES
                if result.code != code.digests[name]
                if action.kind.is_runnable and action.kind is not Kind.ASSERTION
                if not action.disabled
            )
        return self._reached[code.name]

    @cached_property
    def freshness(self) -> dict[Target, tuple[Freshness, ProductionCode]]:
        """Worst first. Where releases have different rules for a table, the worst counts."""
        # The worker checks the rules of a run by hand only while there is no release.
        codes = [code for code in self.codes if code.name != NO_RELEASE] or self.codes
        found = [(each, code) for code in codes for each in freshness.shown(code.stored).values()]
        worst: dict[Target, tuple[Freshness, ProductionCode]] = {}
        for pair in sorted(found, key=lambda pair: _WORST_FIRST.index(pair[0].status)):
            worst.setdefault(pair[0].target, pair)
        return worst

    @cached_property
    def undefined(self) -> list[Newest]:
        """The results of actions that no release defines."""
        names = set(self.results).difference(*(code.outline.by_id for code in self.codes))
        return [self.results[name] for name in sorted(names)]

    def code_with(self, name: str) -> ProductionCode | None:
        return next((code for code in self.codes if name in code.outline.by_id), None)
