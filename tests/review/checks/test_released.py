"""Production runs the code with its release's overrides, where it may be other SQL."""

import pytest

from headwater.compiler.model import Overrides
from tests.headwater.runner.projects import table
from tests.review.checks.helpers import checked, counts, definitions, failures, table_of


def rate(live):
    return table(f"select ${{dataform.projectConfig.vars.live ? {live} : 1}} as rate")


@pytest.fixture
def dev(make_workspace):
    files = definitions(
        rates=rate(2),
        total=table("select sum(rate) as total from @rates"),
        other=table("select 1 as n"),
    )
    workspace = make_workspace(files)
    overrides = Overrides(vars={"live": "yes"}, schema_suffix="live")
    workspace.repository.releases.create(name="live", revision="main", overrides=overrides)
    return workspace


@pytest.mark.parametrize(("live", "error"), [("missing.name", "missing"), ("'nope'", "nope")])
def test_an_error_that_only_the_release_meets_fails_the_checks(dev, live, error):
    run = checked(dev, definitions(rates=rate(live)))
    assert (run.state, run.verdict.checks["Problems"].status) == ("FAILED", "FAILED")
    message = next(iter(failures(run).values()))
    assert message.startswith("In the release live: ") and error in message


def test_what_changes_only_in_the_release_is_not_proved_the_same(dev):
    edits = definitions(
        rates=rate(3),
        total=table("select sum(rate) + 0 as total from @rates"),
        other=table("select 1 + 0 as n"),
    )
    run = checked(dev, edits)
    assert run.state == "SUCCEEDED"
    assert counts(run) == {"rates": "unknown", "total": "unknown", "other": "same"}
    assert "the release live" in table_of(run, "total").note
