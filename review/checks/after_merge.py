"""The step after a merge: release the default branch, and run what the review changed."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db import transaction

from accounts.models import User
from execution import runs
from execution.compilations import NO_OVERRIDES, Draft
from execution.models import Release, Run
from execution.models.runs import NO_RELEASE
from execution.planned_runs import PlannedRun, draft_for
from execution.workflows.configs import use_compilation
from headwater.changes.impact import Refresh
from headwater.changes.tables import affected_actions
from headwater.compiler.model import Action, Target
from headwater.runner.catalog import Catalog, is_protected
from headwater.runner.model import PlanError, RunOptions, Selection
from headwater.runner.outdated import build_states
from review import reviews
from review.models import ReviewRequest
from workspace.access import require
from workspace.environments import Environment
from workspace.git.history import contains, default_head
from workspace.models import Role


class Offer(NamedTuple):
    """An incremental table whose stored rows the change bears on."""

    # As the release compiles it.
    action: Action
    refresh: Refresh
    is_protected: bool


@dataclass
class AfterMerge:
    asked: ReviewRequest
    release: Release | None
    # The digest of the compilation that the user was shown.
    digest: str = ""

    @cached_property
    def draft(self) -> Draft:
        repository, asked = self.asked.repository, self.asked
        if asked.state != ReviewRequest.State.MERGED:
            raise PlanError(f"{asked} is not merged.")
        if not contains(repository.git_home, default_head(repository), asked.merged_commit):
            raise PlanError(f"{repository.default_branch} lacks the merge here. Fetch first.")
        overrides = self.release.overrides if self.release else NO_OVERRIDES
        draft = draft_for(Environment(repository), overrides, self.digest)
        if errors := draft.compilation.errors:
            raise PlanError(f"{repository.default_branch} does not compile: {errors[0]}")
        return draft

    @cached_property
    def _change(self) -> reviews.Review:
        return reviews.of_request(self.asked)

    def _as_released(self, actions: Collection[Action]) -> list[Action | None]:
        released = {each.canonical_target: each for each in self.draft.compilation.actions}
        return [released.get(action.canonical_target) for action in actions]

    @cached_property
    def offers(self) -> list[Offer]:
        """Without the tables that production lacks, or has rebuilt since."""
        compilation, refreshes = self.draft.compilation, self._change.impact.refreshes
        released = self._as_released([each.action for each in refreshes])
        found = {
            action.target: (action, refresh)
            for action, refresh in zip(released, refreshes, strict=True)
            if action and action.increment
        }
        with self.draft.environment.open() as warehouse:
            tables = Catalog(warehouse, compilation.settings).tables(found)
            outdated = build_states(compilation, warehouse, found).outdated
        return [
            Offer(action, refresh, is_protected(action, tables[target]))
            for target, (action, refresh) in found.items()
            if tables[target] and (target in outdated or self._is_reclustered(refresh))
        ]

    def _is_reclustered(self, refresh: Refresh) -> bool:
        """No record of a build shows this."""
        old = self._change.comparison.before.by_target[refresh.action.target]
        return old.storage.cluster_by != refresh.action.storage.cluster_by

    @cached_property
    def still_released(self) -> list[Target]:
        """The incremental tables that it removes. Their rows can be carried once it is released."""
        if not (current := self.release and self.release.current):
            return []
        removed = self._change.comparison.that_are("removed")
        gone = {each.action.canonical_target for each in removed if each.action.increment}
        return [each.target for each in current.compiled.actions if each.canonical_target in gone]

    def planned(self, refreshed: Collection[str]) -> PlannedRun | None:
        """`refreshed` names the offers that the user took. None where there is nothing to run."""
        affected = self._as_released(affected_actions(self._change.comparison))
        names = [str(each.target) for each in affected if each and each.kind.is_runnable]
        if not names:
            return None
        taken = (each.action.target for each in self.offers if not each.is_protected)
        workflows = self.release.workflows.all() if self.release else ()
        options = RunOptions(
            refreshed=tuple(target for target in taken if str(target) in refreshed),
            audit_first=any(each.options.audit_first for each in workflows),
        )

        def of(actions: list[str]) -> PlannedRun:
            release = self.release.name if self.release else NO_RELEASE
            return PlannedRun(self.draft, Selection(actions=tuple(actions)), options, {}, release)

        planned = of(names)
        return of([*names, *map(str, planned.unbuilt)]) if planned.unbuilt else planned

    def start(self, user: User, planned: PlannedRun | None, consent: str) -> Run | None:
        require(user, self.asked.repository, Role.ADMIN)
        plan = planned and planned.consent.applied(planned.outline, consent)
        with transaction.atomic():
            stored = self.draft.store(user, release=self.release)
            if self.release:
                use_compilation(user, self.release, stored)
            if not (planned and plan):
                return None
            name = planned.release_name
            run = runs.enqueue(user, stored, planned.selection, plan, release_name=name)
            self.asked.runs_after_merge.create(run=run)
        return run
