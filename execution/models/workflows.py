from django.db import models
from django.utils import timezone

from execution.models.compilations import StoredCompilation
from execution.models.formats import StructField
from execution.models.runs import Run
from headwater.compiler.model import Overrides
from headwater.runner.model import RunOptions, Selection
from workspace.models import Repository


class Scheduled(models.Model):
    """What releases and workflows share."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="%(class)ss")
    name = models.CharField(max_length=100)
    cron = models.CharField(max_length=200, blank=True)
    # Empty means UTC.
    time_zone = models.CharField(max_length=100, blank=True)
    # Pauses the schedule. It can still be started by hand.
    disabled = models.BooleanField(default=False)
    next_at = models.DateTimeField(null=True, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["repository", "name"], name="one_%(class)s_name")
        ]

    def __str__(self) -> str:
        return self.name


class Release(Scheduled):
    """A release configuration: a git revision and overrides."""

    revision = models.CharField(max_length=255)
    overrides = StructField(Overrides)
    # The last good compilation, which its workflows run.
    current = models.ForeignKey(StoredCompilation, models.SET_NULL, null=True, related_name="+")
    # Why the newest try did not replace it.
    error = models.TextField(blank=True)


def releases_of_default(repository: Repository) -> list[Release]:
    branch = repository.default_branch
    spellings = (branch, f"origin/{branch}", f"refs/heads/{branch}")
    return list(repository.releases.filter(revision__in=spellings))


class Workflow(Scheduled):
    """A workflow configuration: a release and a selection."""

    release = models.ForeignKey(Release, models.RESTRICT, related_name="workflows")
    selection = StructField(Selection)
    options = StructField(RunOptions)
    # The variables that a runner may set, each with a pattern that its whole value must match.
    allowed_variables = models.JSONField(default=dict)
    sealed_webhook = models.TextField(blank=True)
    emails = models.JSONField(default=list)
    # A run ends at once, with nothing built, unless its sources are known not to be stale.
    needs_fresh_sources = models.BooleanField(default=False, db_default=False)
    failing = models.BooleanField(default=False)


class ScheduledStart(models.Model):
    """The result of one scheduled start of a release or of a workflow."""

    release = models.ForeignKey(Release, models.CASCADE, null=True, related_name="scheduled_starts")
    workflow = models.ForeignKey(
        Workflow, models.CASCADE, null=True, related_name="scheduled_starts"
    )
    at = models.DateTimeField(default=timezone.now)
    compilation = models.ForeignKey(StoredCompilation, models.SET_NULL, null=True, related_name="+")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-pk"]
