"""The `headwater.yaml` that goes with production's code."""

import threading

from cachetools import LRUCache, cached

from execution.models import StoredCompilation
from execution.models.runs import production_runs
from headwater.compiler.model import Target
from headwater.language.project_file.reading import parse_project_file
from headwater.language.project_file.rules import FreshnessRule
from headwater.language.project_file.selected import SelectedRules
from workspace.models import Repository


@cached(LRUCache(8), key=lambda stored: stored.code_id, lock=threading.Lock())
def rules_of(stored: StoredCompilation) -> SelectedRules:
    compilation = stored.compiled
    return SelectedRules(parse_project_file(compilation.project_file), compilation)


@cached(LRUCache(1024), key=lambda stored: stored.code_id, lock=threading.Lock())
def freshness_rules(stored: StoredCompilation) -> dict[Target, FreshnessRule]:
    """Kept without their compilation, as the worker goes through every release's all the time."""
    return rules_of(stored).freshness


def released_code(repository: Repository) -> list[StoredCompilation]:
    """What each release has in use, or with none the code of production's last run.

    Alerts and freshness go by it, so a run by hand cannot change who is told.
    """
    compilations = repository.compilations.all()
    if released := list(compilations.filter(pk__in=repository.releases.values("current"))):
        return released
    last = production_runs(repository).values_list("compilation", flat=True).first()
    return list(compilations.filter(pk=last)) if last else []
