"""What an attempt at a script read and wrote, and the reasons to start it again."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from headwater.compiler.model import Target
from headwater.warehouses import limits
from headwater.warehouses.duckdb.job import Job
from headwater.warehouses.interface import WarehouseError

T = TypeVar("T")


class Conflict(Exception):
    """Another script wrote the same table. Nothing was committed, so we can try again."""


class NeedsStaging(Exception):
    """The build has to undo a part of its work and go on."""


class Trace:
    """What a script has read and tried to change, for its build's record."""

    def __init__(self) -> None:
        self.inputs: dict[Target, str] = {}
        self.routines: dict[Target, str] = {}
        self.written: dict[Target, None] = {}
        self.unprovable = ""
        # It has read a column with a collation, which a table made from that inherits.
        self.collates = False

    def mark_uncacheable(self, reason: str) -> None:
        self.unprovable = self.unprovable or reason


def retry_on_conflict(job: Job, attempt: Callable[[], T]) -> T:
    deadline, pause = time.monotonic() + limits.CONFLICT_SECONDS, 0.0
    while True:
        try:
            return attempt()
        except Conflict:
            if time.monotonic() > deadline:
                message = "Other scripts kept writing the same table"
                raise WarehouseError(message, transient=True) from None
        job.cancel.wait(pause * random.random())
        job.check()
        pause = min(2 * pause + 0.002, 0.5)
