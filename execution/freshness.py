"""The freshness of production's tables: measured by the worker or on demand, and stored."""

import hashlib
import logging
import time
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

import msgspec
from django.db import transaction
from django.utils import timezone

from execution import alerts, limits
from execution.models import FreshnessCheck, Run, StoredCompilation
from execution.project_rules import freshness_rules, released_code, rules_of
from headwater.common.errors import HeadwaterError
from headwater.compiler.graph import Graph
from headwater.compiler.model import Target
from headwater.language.project_file.rules import FreshnessRule
from headwater.runner.freshness import Freshness, FreshnessStatus, Measurement, judge, measure
from workspace.environments import Environment
from workspace.models import Repository
from workspace.project.revisions import export

logger = logging.getLogger(__name__)


def _keys(stored: StoredCompilation) -> dict[Target, str]:
    """A measurement holds only for the rule and the warehouse that it was made with."""
    if not (rules := freshness_rules(stored)):
        return {}
    connection = Environment(stored.repository).connection
    warehouse = msgspec.json.encode(connection and connection.connection)
    return {
        target: hashlib.sha256(warehouse + msgspec.json.encode((target, rule))).hexdigest()
        for target, rule in rules.items()
    }


def _stored(repository: Repository, keys: dict[Target, str]) -> dict[Target, Measurement]:
    known = dict(repository.freshness_checks.values_list("key", "measurement")) if keys else {}
    return {target: known[key] for target, key in keys.items() if key in known and known[key].at}


def shown(stored: StoredCompilation) -> dict[Target, Freshness]:
    """Every table that has a rule, by its last measurement. It does not ask the warehouse."""
    known, now = _stored(stored.repository, _keys(stored)), time.time()
    return {
        target: _judge_stored(target, rule, known.get(target), now)
        for target, rule in freshness_rules(stored).items()
    }


def _judge_stored(
    target: Target, rule: FreshnessRule, found: Measurement | None, now: float
) -> Freshness:
    if found is None:
        return Freshness(target, FreshnessStatus.UNKNOWN, "It has not been checked yet.")
    judged = judge(target, rule, found, now)
    if now - found.at <= limits.FRESHNESS_HOLDS_FOR.total_seconds():
        return judged
    reason = "Its last check is too old to tell. See whether a worker is running."
    return msgspec.structs.replace(judged, status=FreshnessStatus.UNKNOWN, reason=reason)


def check(
    stored: StoredCompilation, only: Collection[Target] | None = None
) -> dict[Target, Freshness]:
    """Measures now, stores the results, and alerts. Call it outside a transaction."""
    repository, rules = stored.repository, freshness_rules(stored)
    keys = {target: key for target, key in _keys(stored).items() if only is None or target in only}
    if not keys:
        return {}
    wanted, earlier = {target: rules[target] for target in keys}, _stored(repository, keys)
    try:
        environment = Environment(repository)
        # A view on DuckDB may read the project's data files.
        files = None if environment.connection else export(repository, stored.commit)
        with environment.open(files) as warehouse:
            measured = measure(warehouse, stored.compiled.settings, wanted, earlier)
    except HeadwaterError as error:
        measured = dict.fromkeys(keys, Measurement(time.time(), error=str(error)))
    found = {t: judge(t, rules[t], measured[t], measured[t].at) for t in keys}
    began_storing = time.time()
    with transaction.atomic():
        _add_checks(repository, keys.values())
        rows = {row.key: row for row in _locked(repository)}
        # A slow check must not undo one that began after it.
        newer = [t for t, key in keys.items() if rows[key].measurement.at <= measured[t].at]
        for target in newer:
            row = rows[keys[target]]
            row.measurement = measured[target]
            # A run that ended meanwhile has asked for another check.
            if not row.measurement.at < row.due_at.timestamp() <= began_storing:
                row.due_at = _due(rules[target], row.measurement)
            row.save()
        # Releases may have different rules for one table. The strictest counts.
        stale = {
            target
            for other in released_code(repository)
            for target, each in (shown(other) if other.code_id != stored.code_id else {}).items()
            if each.status is FreshnessStatus.STALE
        }
        told = [t for t in newer if t not in stale or found[t].status is FreshnessStatus.STALE]
        alerts.freshness_checked(stored, [found[target] for target in told])
    return found


def _locked(repository: Repository) -> list[FreshnessCheck]:
    """Always in one order, so that two workers cannot wait for each other."""
    return list(repository.freshness_checks.select_for_update().order_by("pk"))


def _add_checks(repository: Repository, keys: Iterable[str]) -> None:
    rows = [FreshnessCheck(repository=repository, key=key) for key in sorted(keys)]
    FreshnessCheck.objects.bulk_create(rows, ignore_conflicts=True)


def _due(rule: FreshnessRule, found: Measurement) -> datetime:
    """Sooner where the table would turn late or stale before then, as new rows may have come."""
    times = [found.at + limits.FRESHNESS_EVERY.total_seconds()]
    for seconds in filter(None, (rule.warn_seconds, rule.fail_seconds)):
        if found.newest is not None and found.newest + seconds >= found.at:
            times.append(found.newest + seconds)
    return datetime.fromtimestamp(min(times), UTC)


def check_due() -> None:
    """Safe to call from many processes at once."""
    for repository in Repository.objects.all():
        try:
            _check_due_in(repository)
        except Exception:
            logger.exception("The freshness of %s could not be checked", repository)


def _check_due_in(repository: Repository) -> None:
    wanted = [(stored, _keys(stored)) for stored in released_code(repository)]
    used = {key for _, keys in wanted for key in keys.values()}
    checks = repository.freshness_checks
    known = dict(checks.values_list("key", "due_at"))
    for key in known.keys() - used:
        checks.filter(key=key).delete()
    if new := used - known.keys():
        _add_checks(repository, new)
    for stored, keys in wanted:
        now = timezone.now()
        due = [
            target
            for target, key in keys.items()
            if known.get(key, now) <= now
            # Only one worker's update finds it still due.
            and checks.filter(key=key, due_at__lte=now).update(due_at=now + limits.FRESHNESS_EVERY)
        ]
        if due:
            check(stored, set(due))


def check_soon(run: Run) -> None:
    """After a run in production, which may have written any of the tables."""
    if not run.workspace_name and not run.options.dry_run:
        with transaction.atomic():
            if _locked(run.repository):
                run.repository.freshness_checks.update(due_at=timezone.now())


def require_fresh_sources(run: Run) -> None:
    """Raises unless each source upstream of its actions is, at this moment, known not to be stale.

    A source is any table with a rule that the run reads and does not build.
    """
    stored = run.compilation
    rules = rules_of(stored)
    if problems := rules.problems_under("freshness"):
        raise HeadwaterError(f"{alerts.REFUSED}its sources cannot be checked: {problems[0]}")
    built = {step.target for step in run.plan.steps if step.runs}
    sources = Graph(stored.compiled).upstream(built).keys() - built
    words = {FreshnessStatus.STALE: "is stale", FreshnessStatus.UNKNOWN: "cannot be checked"}
    lines = [
        f"{alerts.REFUSED}{target.label} {words[found.status]}. {' '.join(found.reason.split())}"
        for target, found in check(stored, sources).items()
        if found.status in words
    ]
    if lines:
        raise HeadwaterError("\n".join(lines))
