"""The checks of one commit, step by step."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from execution.models.workflows import releases_of_default
from headwater.changes.build_scope import BuildScope, Side, scope_of
from headwater.changes.builds import Builds
from headwater.changes.compare import Comparison
from headwater.changes.data_report import DataReport
from headwater.changes.exports import find_tree
from headwater.changes.impact import Impact, impact_of
from headwater.changes.report import as_markdown
from headwater.changes.tables import TableDiff
from headwater.compiler.model import Compilation, Overrides, Target
from headwater.compiler.packages import InstallError
from headwater.compiler.settings import has_settings
from headwater.language.analysis.analysis import AnalysisCache
from headwater.language.project import OpenProject, Snapshot
from headwater.runner.plan import require_dialect
from headwater.runner.samples import samples_behind, samples_note
from headwater.runner.unit_tests import run_unit_tests
from headwater.warehouses.interface import Warehouse
from review.checks import findings
from review.checks.budget import quote_for
from review.checks.environment import CheckEnvironment
from review.checks.released import ReleasedChange, unseen_tables, with_notes
from review.checks.supervisor import Supervisor
from review.models import CheckBudget, CheckRun
from review.models.verdict import (
    ASSERTIONS,
    BUILD,
    DATA,
    NAMES,
    PROBLEMS,
    UNIT_TESTS,
    Check,
    Summary,
)
from review.reviews import Review
from workspace.environments import Environment
from workspace.project.analysis import described_by_warehouse, read_schemas
from workspace.project.revisions import export, not_compiled, packages_for

State = CheckRun.State
Ending = tuple[CheckRun.State, str]


class Checker:
    def __init__(self, run: CheckRun) -> None:
        self._run, self._repository = run, run.review.repository
        self._environment = CheckEnvironment(self._repository, run=run)
        self._supervisor = Supervisor(run)
        self._verdict = self._supervisor.verdict
        self._review = Review(self._repository, run.base, run.commit, "", "")

    def run(self) -> Ending:
        self._supervisor.set(PROBLEMS, Check("RUNNING"))
        self._review = self._review.merged_with(self._run.onto)
        before, after = self._compile(Overrides())
        comparison = self._compare(before, after)
        self._verdict.summary = self._supervisor.run(lambda: Summary.of(comparison))
        self._supervisor.save()
        impact, released = self._impact(comparison, before, after), self._as_released()
        self._check_problems(comparison, impact, released)
        if comparison.after.errors:
            for name in NAMES[1:]:
                self._supervisor.set(name, Check("SKIPPED", "The code does not compile"))
            return State.FAILED, ""
        sides = (before, after)
        if self._environment.connection:
            sides = self._compile(self._environment.overrides)
        if errors := sides[1].compilation.errors:
            return State.FAILED, f"With a schema suffix, the code does not compile: {errors[0]}"
        self._note_tables(has_tables=True)
        files = self._files(self._review.head)

        def scope_in(warehouse: Warehouse) -> BuildScope:
            require_dialect(after.compilation, warehouse)
            old, new = (
                Side(plain.compilation, own.compilation, warehouse)
                for plain, own in zip((before, after), sides, strict=True)
            )
            return self._supervisor.run(lambda: scope_of(old, new))

        if stored := self._environment.connection:
            with self._environment.open() as warehouse:
                budget, scope = CheckBudget.of(self._repository), scope_in(warehouse)
                quote = self._supervisor.run(lambda: quote_for(scope, stored.connection, budget))
            self._verdict.estimate = quote.sentence
            self._supervisor.save()
            if not self._run.cost_accepted_by_id:
                if not quote.is_covered:
                    return State.WAITING, ""
                self._supervisor.allowance = quote.allowance
        environment = replace(self._environment, max_bytes_billed=self._supervisor.allowance)
        with environment.open(files) as warehouse:
            data = self._check_builds(
                scope_in(warehouse), after, unseen_tables(comparison, released)
            )
        self._supervisor.row.update(markdown=as_markdown(comparison, impact, data))
        has_passed = all(each.status == "SUCCEEDED" for each in self._verdict.checks.values())
        return State.SUCCEEDED if has_passed else State.FAILED, ""

    def _note_tables(self, **fields: object) -> None:
        """Even checks that were stopped just now must know what to drop."""
        CheckRun.objects.filter(pk=self._run.pk).update(**fields)

    def _files(self, revision: str) -> Path | None:
        """None where there was no project yet."""
        repository = self._repository
        if not (revision and find_tree(repository.git_home, revision, repository.folder)):
            return None
        return export(repository, revision)

    def _compile(self, overrides: Overrides) -> tuple[Snapshot, Snapshot]:
        """In folders of their own, so that no page waits for the one that pages compile in."""

        def one(revision: str) -> Snapshot:
            if not (root := self._files(revision)) or (revision == base and not has_settings(root)):
                return Snapshot(Compilation())
            try:
                with OpenProject(root, overrides, packages_for(root), reusable=False) as project:
                    return project.snapshot()
            except InstallError as error:
                return not_compiled(error)

        base = self._review.base
        with ThreadPoolExecutor(2) as pool:
            before, after = self._supervisor.run(
                lambda: list(pool.map(one, (base, self._review.head)))
            )
        return before, after

    def _compare(self, before: Snapshot, after: Snapshot) -> Comparison:
        return self._supervisor.run(lambda: Comparison(before.compilation, after.compilation))

    def _impact(self, comparison: Comparison, before: Snapshot, after: Snapshot) -> Impact:
        production, cache = Environment(self._repository), AnalysisCache()
        schemas = read_schemas(production, described_by_warehouse(comparison.after))
        analyses = [side.analysis(schemas, cache) for side in (before, after)]
        return self._supervisor.run(lambda: impact_of(comparison, *analyses))

    def _as_released(self) -> list[ReleasedChange]:
        """Production may run other SQL than the project's own settings give."""
        found = []
        for release in releases_of_default(self._repository):
            if release.overrides != Overrides():
                before, after = self._compile(release.overrides)
                comparison = self._compare(before, after)
                impact = self._impact(comparison, before, after)
                found.append(ReleasedChange(release.name, comparison, impact))
        return found

    def _check_problems(
        self, comparison: Comparison, impact: Impact, released: list[ReleasedChange]
    ) -> None:
        self._verdict.refreshes = findings.refreshes(impact)
        self._verdict.consumers = findings.consumers(impact)
        self._verdict.risks = findings.risks(impact)
        self._supervisor.row.update(
            markdown=self._supervisor.run(lambda: as_markdown(comparison, impact))
        )
        self._supervisor.set(PROBLEMS, findings.problems(comparison, impact, released))

    def _check_builds(
        self, scope: BuildScope, code: Snapshot, unseen: Mapping[Target, str]
    ) -> DataReport:
        aside, new = self._environment.dataset_for_old_tables, scope.new
        builds = Builds(scope, aside, self._supervisor.cancel, self._supervisor.finished.append)
        self._note_tables(drop_scripts=self._environment.drop_scripts(builds))
        self._supervisor.builds = len(scope.shared) + len(scope.before) + len(scope.after)
        self._supervisor.set(BUILD, Check("RUNNING"))
        self._supervisor.run(builds.build_before)
        self._supervisor.run(builds.build_after)
        self._supervisor.builds = 0
        samples = samples_behind(new.compilation, new.open(), scope.after)
        self._verdict.samples = samples_note(samples)
        self._verdict.checks[ASSERTIONS] = findings.assertions(builds)
        if (check := findings.build(builds)).failures:
            self._verdict.checks[BUILD] = check

        # A test may call a function that the change has just built.
        self._supervisor.set(UNIT_TESTS, Check("RUNNING"))
        test = partial(
            run_unit_tests, cancel=self._supervisor.cancel, project_file=code.project_file
        )
        results = self._supervisor.run(lambda: test(new.compilation, new.open()))
        self._verdict.checks[UNIT_TESTS] = findings.unit_tests(results)

        self._supervisor.set(DATA, Check("RUNNING"))
        diffs = self._supervisor.run(lambda: self._collect(with_notes(builds.compare(), unseen)))
        self._supervisor.set(DATA, findings.data(diffs))
        self._supervisor.run(builds.run_increments)
        self._verdict.risks = findings.with_warnings(self._verdict.risks, builds)
        self._supervisor.set(BUILD, findings.build(builds))
        return DataReport(diffs, samples=samples, with_rows=False, compared_with="the old code's")

    def _collect(self, diffs: Iterable[TableDiff]) -> list[TableDiff]:
        found = []
        for diff in diffs:
            found.append(diff)
            self._supervisor.tables.append(diff)
        return found
