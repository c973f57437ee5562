"""A new backfill, from the run dialog or from a workflow."""

from dataclasses import dataclass
from functools import cached_property

from django.db import transaction

from accounts import audit
from accounts.models import User
from execution.backfills.code import Code
from execution.backfills.periods import Period, plan_period
from execution.compilations import environment_of, with_variables
from execution.consent import Consent
from execution.deferral import open_for
from execution.models import RUNNING, BackfillRun, StoredBackfill, Workflow
from execution.planned_runs import PlannedRun
from execution.runs import StateError
from execution.workflows import configs
from headwater.runner.backfill import planning
from headwater.runner.backfill.model import Backfill
from headwater.runner.backfill.periods import Periods
from headwater.runner.model import PlanError
from workspace.access import require, require_owner
from workspace.environments import Environment
from workspace.models import Role


@dataclass
class NewBackfill:
    state: Backfill
    code: Code
    variables: dict[str, str]
    release_name: str
    workflow: Workflow | None = None

    @classmethod
    def of_dialog(cls, planned: PlannedRun, periods: Periods, again: bool) -> "NewBackfill":
        """`planned` is the run of its first period."""
        draft = planned.draft
        selection = planning.pinned(planned.selection, planned.outline, draft.compilation)
        state = Backfill(periods, selection, planned.options, draft.overrides, again)
        code = Code.current(draft.environment, state, draft.revision, draft.commit)
        variables = {
            name: text for name, text in planned.variables.items() if name != periods.variable
        }
        return cls(state, code, variables, planned.release_name)

    @classmethod
    def of_workflow(
        cls, workflow: Workflow, variables: dict[str, str], periods: Periods, again: bool
    ) -> "NewBackfill":
        require_unset(periods, variables)
        released = configs.current_compilation(workflow.release)
        overrides = with_variables(released.overrides, variables)
        state = Backfill(periods, workflow.selection, workflow.options, overrides, again)
        code = Code(environment_of(released), released.revision, released.commit)
        return cls(state, code, variables, workflow.release.name, workflow)

    @cached_property
    def first(self) -> Period:
        """Raises where the backfill would write wrong rows, or some twice."""
        state, environment = self.state, self.code.environment
        require_alone(environment)
        with self.code.compiler() as compile_with:
            compilation = planning.compiled(state, state.period, compile_with)
            with open_for(environment, compilation) as warehouse:
                try:
                    planning.check(state, compile_with, warehouse)
                except planning.AlreadyWritten as error:
                    raise PlanError(
                        f"{error} To write them all the same, tick the box under Backfill."
                    ) from None
            return plan_period(state, self.code, compile_with)

    def start(self, user: User, consent: str) -> StoredBackfill:
        environment, workflow = self.code.environment, self.workflow
        require_may_backfill(user, environment, workflow, self.state, self.variables)
        if self.state.options.dry_run:
            raise PlanError("A dry run writes nothing, so there is nothing to backfill.")
        first = self.first
        plan = Consent.of(environment, first.compilation, first.plan).applied(first.plan, consent)
        with transaction.atomic():
            environment.repository.lock()
            require_alone(environment)
            run = first._replace(plan=plan).enqueue(
                user, self.variables, release_name=self.release_name
            )
            backfill = StoredBackfill.objects.create(
                repository=run.repository,
                number=run.number,
                workspace=run.workspace,
                workspace_name=run.workspace_name,
                workflow=workflow,
                workflow_name=workflow.name if workflow else "",
                author=user,
                variables=self.variables,
                state=self.state,
                sources=self.code.packed_sources,
                latest=run,
            )
            BackfillRun.objects.create(backfill=backfill, run=run, position=0)
            what = f"{self.state.periods} in {run.target}"
            audit.record(user, run.repository.name, "started a backfill", what)
        return backfill


def require_unset(periods: Periods, variables: dict[str, str]) -> None:
    if periods.variable in variables:
        raise PlanError(f"The backfill sets `{periods.variable}`. Take it out of the variables.")


def require_may_backfill(
    user: User,
    environment: Environment,
    workflow: Workflow | None,
    state: Backfill,
    variables: dict[str, str],
) -> None:
    """A runner may backfill a workflow, where it allows each value that the variable will have."""
    if environment.workspace:
        require_owner(user, environment.workspace)
        return
    role = require(user, environment.repository, Role.RUNNER if workflow else Role.ADMIN)
    if workflow and role < Role.ADMIN:
        configs.require_allowed(workflow, variables)
        for period in state.periods.all:
            configs.require_allowed(workflow, {state.periods.variable: period.value})


def require_alone(environment: Environment) -> None:
    """Two at once would each read the other's period from the tables that they share."""
    active = environment.repository.backfills.filter(status=RUNNING)
    name = environment.workspace.name if environment.workspace else ""
    if other := active.filter(workspace_name=name).first():
        raise StateError(f"{other} is running in {other.target}. Wait for its end, or cancel it.")
