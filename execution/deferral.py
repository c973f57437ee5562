"""A workspace's warehouse, in which production stands in for the tables that it has not built."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from execution.models.workflows import releases_of_default
from headwater.compiler.files import Files
from headwater.compiler.model import Compilation, Overrides, Settings
from headwater.compiler.settings import apply_overrides, load_settings
from headwater.runner.deferral.production import Production
from headwater.runner.deferral.warehouse import DeferringWarehouse
from headwater.warehouses.interface import Warehouse
from workspace.environments import Environment
from workspace.models import Repository

Opened = TypeVar("Opened", bound=Warehouse)


@contextmanager
def open_for(
    environment: Environment, compilation: Compilation, project_dir: Path | None = None
) -> Iterator[Warehouse]:
    """To run or plan a compilation with. DuckDB's engine reads production's file by itself."""
    with environment.open(project_dir) as warehouse:
        yield deferring(environment, compilation, warehouse)


def deferring(
    environment: Environment, compilation: Compilation, warehouse: Opened
) -> Opened | DeferringWarehouse:
    """The connection's own guard keeps a workspace from writing to production."""
    if not (environment.workspace and environment.guard):
        return warehouse
    overrides, released = _production_release(environment.repository)
    if released:
        return DeferringWarehouse(warehouse, Production.of(compilation, released))
    own, _ = load_settings(Files(environment.workspace.root))
    settings = apply_overrides(own or Settings(), overrides)
    return DeferringWarehouse(warehouse, Production.with_settings(compilation, settings))


def _production_release(repository: Repository) -> tuple[Overrides, Compilation | None]:
    """The overrides of the default branch's release, and what it compiled with them.

    Of several, it is the one named for production, or else the only one that workflows run.
    """
    found = releases_of_default(repository)
    if len(found) > 1:
        named = [each for each in found if each.name.lower() in ("production", "prod")]
        found = named or [each for each in found if each.workflows.exists()]
    if len(found) != 1 or found[0].overrides == Overrides():
        return Overrides(), None
    return found[0].overrides, found[0].current.compiled if found[0].current else None
