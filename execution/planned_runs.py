"""The run that the run dialog shows. Starting it runs exactly what was shown."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from accounts.models import User
from execution import limits, runs
from execution.compilations import Draft, draft_production, draft_workspace
from execution.consent import Consent
from execution.deferral import open_for
from execution.job_settings import launcher_in
from execution.models import Run
from headwater.compiler.graph import Graph
from headwater.compiler.model import Kind, Overrides, Target
from headwater.runner.catalog import Catalog
from headwater.runner.context import NO_JOBS
from headwater.runner.model import Plan, RunOptions, Selection
from headwater.runner.plan import forecast
from workspace.environments import Environment
from workspace.files import UNLISTED_FOLDERS
from workspace.git.history import default_head
from workspace.project.compiling import project_of
from workspace.project.revisions import commits_project


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()


def _file_states(folder: Path) -> Iterator[tuple[str, int, int]]:
    """Each file's and folder's path, size, and time of its last change in nanoseconds."""
    for entry in os.scandir(folder):
        if entry.name.startswith(".") or entry.name in UNLISTED_FOLDERS:
            continue
        with suppress(OSError):
            facts = entry.stat()
            yield entry.path, facts.st_size, facts.st_mtime_ns
            if entry.is_dir(follow_symlinks=False):
                yield from _file_states(Path(entry.path))


def has_newer_code(run: Run) -> bool:
    """Whether starting it again would compile other files than it did."""
    stored = run.compilation
    if run.workspace:
        compiled_at = stored.created_at.timestamp() * 1e9
        root = run.workspace.root
        return root.is_dir() and any(at > compiled_at for *_, at in _file_states(root))
    if run.workflow:
        current = run.workflow.release.current
        return current is not None and current.commit != stored.commit
    return default_head(run.repository) != stored.commit


def draft_for(environment: Environment, overrides: Overrides, shown_digest: str = "") -> Draft:
    """The compilation that was shown, while it is young and no file has changed; else a new one.

    Code that reads the clock never compiles the same twice, so what was shown has to be kept.
    """
    repository, workspace = environment.repository, environment.workspace
    if workspace:
        project, source = (
            project_of(workspace),
            _digest(ascii(sorted(_file_states(workspace.root)))),
        )
    else:
        project = commits_project(repository, environment.overrides)
        source = default_head(repository)
    key = (source, _digest(overrides))
    shown = project.recall(Draft, (*key, shown_digest))
    if shown and time.monotonic() < shown.made_at + limits.DRAFT_SECONDS:
        # With the repository's settings as they are now.
        return replace(shown, environment=environment)
    if workspace:
        draft = draft_workspace(workspace, overrides)
    else:
        draft = draft_production(repository, overrides)
    return project.keep((*key, draft.digest), draft)


@dataclass
class PlannedRun:
    draft: Draft
    selection: Selection
    options: RunOptions
    # Those typed for this run. The draft's overrides also hold the release's.
    variables: dict[str, str]
    release_name: str

    @cached_property
    def outline(self) -> Plan:
        workspace, compilation = self.draft.environment.workspace, self.draft.compilation
        return runs.outline_in(workspace, compilation, self.selection, self.options)

    @cached_property
    def plan(self) -> Plan:
        """Asks the warehouse."""
        draft, steps = self.draft, self.outline.steps
        has_job = any(step.kind is Kind.JOB for step in steps)
        jobs = launcher_in(draft.environment, draft.commit) if has_job else NO_JOBS
        with open_for(draft.environment, draft.compilation) as warehouse:
            return forecast(draft.compilation, self.outline, warehouse, jobs)

    @property
    def token(self) -> str:
        """A digest of the run's code, environment, actions and options."""
        draft = self.draft
        return _digest([draft.digest, draft.environment.name, self.outline.steps, self.options])

    @cached_property
    def consent(self) -> Consent:
        return Consent.of(self.draft.environment, self.draft.compilation, self.outline)

    @cached_property
    def unbuilt(self) -> list[Target]:
        """The missing inputs that the project can build, with their own missing inputs."""
        compilation, planned = self.draft.compilation, {step.target for step in self.plan.steps}
        inputs = [item for step in self.plan.steps for item in step.inputs if item.buildable]
        missing = {item.target for item in inputs if item.origin == "missing"} - planned
        if not missing:
            return []
        graph = Graph(compilation)
        with open_for(self.draft.environment, compilation) as warehouse:
            tables = Catalog(warehouse, compilation.settings).tables(graph.upstream(missing))
        for target in reversed(graph.order):
            for parent in graph.parents[target] if target in missing else ():
                if graph.actions[parent].has_table and not tables[parent]:
                    missing.add(parent)
        return [target for target in graph.order if target in missing and target not in planned]

    def start(self, user: User, consent: str) -> Run:
        plan = self.consent.applied(self.outline, consent)
        stored = self.draft.store(user)
        runs.require_may_run(user, stored)
        fields = {"variables": self.variables, "release_name": self.release_name}
        return runs.enqueue(user, stored, self.selection, plan, **fields)
