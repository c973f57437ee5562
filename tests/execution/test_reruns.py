import re

import pytest

from execution.compilations import draft_workspace
from execution.runs import StateError, cancel_run, start_run
from headwater.cli import build_parser
from headwater.compiler.model import Overrides
from headwater.runner.model import RunOptions, Selection
from tests.execution.helpers import (
    BROKEN_MIDDLE,
    CHAIN,
    member,
    resume_run,
    retry_run,
    rows,
    statuses,
    work_off,
)
from tests.helpers import write_files
from tests.pages import compact
from workspace.environments import Environment

R = "/r/project/"


def test_run_what_is_left_comes_first_and_uses_the_mended_code(chain, as_owner, finish):
    other = {"definitions/other.sqlx": 'config { type: "incremental" }\nselect 1 as n'}
    write_files(chain.root, BROKEN_MIDDLE | other)
    finish(chain)
    page = as_owner.get(f"{R}runs/1").text
    assert page.index("Run what is left") < page.index("Retry failed") < page.index("Run again")
    write_files(chain.root, CHAIN)
    assert "Run 2 actions in dev" in compact(as_owner.get(f"{R}runs/1/resume").text)
    assert member(chain.repository, "editor").post(f"{R}runs/1/resume").status_code == 403
    assert as_owner.post(f"{R}runs/1/resume").url == f"{R}runs/2"
    assert statuses(work_off()[0]) == {"middle": "SUCCEEDED", "history": "SUCCEEDED"}
    assert rows(chain, "select * from analytics.other") == [[1]]
    assert as_owner.post(f"{R}runs/1/resume").status_code == 400


@pytest.mark.parametrize("way", ["retry", "resume"])
def test_a_full_refresh_is_confirmed_again(chain, owner, as_owner, finish, queue, way):
    finish(chain), finish(chain)
    cancel_run(owner, queue(chain, Selection(), RunOptions(full_refresh=True)))
    url = f"{R}runs/3/{way}"
    assert as_owner.post(url).status_code == 400
    dialog = as_owner.get(url).text
    assert "analytics.history (2 rows)" in dialog
    as_owner.post(url, {"consent": re.search(r'name="consent"\s+value="(\w+)"', dialog)[1]})
    work_off()
    assert rows(chain, "select count(*) from analytics.history") == [[1]]


def test_a_retry_is_refused_after_a_later_write(chain, owner, as_owner, finish, queue):
    cancel_run(owner, queue(chain))
    finish(chain, Selection(actions=("base",)))
    dialog = as_owner.get(f"{R}runs/1/retry").text
    assert "A later run has written demo.analytics.base" in dialog
    assert f"{R}runs/1/resume" in dialog
    assert as_owner.post(f"{R}runs/1/retry").status_code == 400


@pytest.mark.parametrize(("variables", "days"), [({}, [[1]]), ({"day": "2"}, [[1], [2]])])
def test_resuming_does_not_append_what_a_later_run_has(chain, owner, queue, variables, days):
    cancel_run(owner, first := queue(chain))
    start_run(owner, draft_workspace(chain, Overrides(vars=variables)).store(owner))
    work_off()
    resume_run(owner, first)
    work_off()
    assert rows(chain, "select day from analytics.history order by 1") == days


@pytest.mark.slow
@pytest.mark.parametrize("failed_in", ["browser", "terminal"])
def test_nor_what_the_other_of_browser_and_terminal_has(chain, owner, finish, failed_in):
    def terminal(*flags):
        place = [str(chain.root), "--warehouse", str(Environment.of(chain).file)]
        options = build_parser(["run"]).parse_args(["run", *place, *flags])
        return options.handler(options)

    write_files(chain.root, BROKEN_MIDDLE)
    failed = finish(chain) if failed_in == "browser" else terminal()
    write_files(chain.root, CHAIN)
    if failed_in == "browser":
        terminal(), resume_run(owner, failed), work_off()
    else:
        finish(chain), terminal("--resume")
    assert rows(chain, "select day from analytics.history") == [[1]]


def test_resuming_waits_for_a_later_run_that_is_about_to_append(chain, owner, as_owner, queue):
    cancel_run(owner, queue(chain))
    later = queue(chain)
    assert "A later run is about to write" in as_owner.get(f"{R}runs/1/resume").text
    assert as_owner.post(f"{R}runs/1/resume").status_code == 400
    cancel_run(owner, later)
    as_owner.post(f"{R}runs/1/resume")
    work_off()
    assert rows(chain, "select day from analytics.history") == [[1]]


def test_a_retry_is_refused_once_the_code_protects_a_table(chain, owner, queue):
    cancel_run(owner, run := queue(chain, Selection(), RunOptions(full_refresh=True)))
    file = chain.root / "definitions/history.sqlx"
    file.write_text(file.read_text().replace('"incremental"', '"incremental", protected: true'))
    with pytest.raises(StateError, match=r"protection of analytics\.history has changed"):
        retry_run(owner, run)
