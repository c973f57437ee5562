import io

from headwater.cli import prune
from tests.headwater.cli.calls import DAY, CalledProject
from tests.headwater.runner.projects import incremental, sqlx, table, view

ONE = "SELECT 1 AS n"
COUNTING = "SELECT ${when(incremental(), `(SELECT MAX(n) + 1 FROM @self)`, '1')} AS n"


def test_only_what_this_project_built_and_left_is_dropped(project, tmp_path, capsys):
    project.sql("CREATE TABLE d.adopted AS SELECT 0 AS n; CREATE TABLE d.foreign AS SELECT 0 AS n")
    gone = {
        "old": table(f"SELECT '{DAY}' AS day", assertions={"nonNull": ["day"]}),
        "old_view": view(ONE),
        "guarded": incremental(ONE, protected=True),
        "adopted": incremental(ONE),
        **dict.fromkeys(("replaced", "edited", "named"), table(ONE)),
    }
    project.write(**gone, off=table(ONE), source=table(ONE), stays=table(ONE))
    only_once = f"if ({DAY[2:-1]} == 'x') publish('by_variable').query('SELECT 1 AS n')"
    (project.folder / "definitions/some.js").write_text(only_once)
    other = CalledProject(
        tmp_path / "other", project.warehouse, project.file, capsys, project.database
    )
    assert other.write(theirs=table(ONE)).call("run").status == 0
    assert project.call("run", "--vars=day=x").status == 0
    assert project.call("run", "--schema-suffix=pr", "--actions=old").status == 0
    project.sql("CREATE OR REPLACE TABLE d.replaced AS SELECT 1 AS n; INSERT d.edited VALUES (2)")
    project.remove(*gone)
    project.write(
        off=table(ONE, disabled=True),
        source=sqlx("declaration", ""),
        stays=table("SELECT * FROM d.named"),
        broken=table("SELECT * FROM @nowhere"),
    )
    before = project.tables()
    refused = project.call("prune", "--yes")
    assert refused.status == 1 and "does not compile" in refused.err

    project.remove("broken")
    listed = project.call("prune")
    assert "d.old (table, 1 row)\n" in listed.out and "add --yes" in listed.err
    assert (listed.status, project.tables()) == (0, before)
    tables = project.call("prune", "--yes", "--json").json["tables"]
    assert {each["name"]: each["reason"] for each in tables if each["status"] == "KEPT"} == {
        "d.adopted": "Something else made it, and we only added rows",
        "d.edited": "Something else has changed or replaced it since our last build",
        "d.guarded": "It is protected",
        "d.named": "The SQL of d.stays names it",
        "d.replaced": "Something else has changed or replaced it since our last build",
    }
    assertion = "checks.d_old_assertions_rowConditions"
    assert before - project.tables() == {"d.old", "d.old_view", assertion}
    assert project.call("prune", "--yes", "--schema-suffix=pr").status == 0
    assert "d_pr.old" not in project.tables()


def test_a_yes_holds_only_for_what_was_shown(project, monkeypatch):
    project.write(**dict.fromkeys(("back", "rebuilt", "gone", "later"), table(ONE))).call("run")
    project.remove("back", "rebuilt", "gone")

    def confirm(*_):
        project.write(rebuilt=table("SELECT 2 AS n")).call("run", "--actions=rebuilt")
        project.write(back=table(ONE)).remove("rebuilt", "later")

    monkeypatch.setattr(prune, "can_ask", lambda: True)
    monkeypatch.setattr(prune, "confirm", confirm)
    called = project.call("prune")
    assert called.status == 1 and called.err.count("changed since it was listed") == 2
    assert project.tables() == {"d.back", "d.rebuilt", "d.later"}


def test_a_renamed_table_keeps_its_rows(project, monkeypatch):
    project.write(events=incremental(COUNTING))
    project.call("run"), project.call("run")
    renamed = project.call("rename", "events", "visits")
    assert "has been renamed to d.visits" in renamed.err
    assert "headwater carry d.events d.visits" in renamed.err
    assert "Its rows may belong in d.visits" in project.call("prune", "--yes").out

    assert "headwater carry d.events d.visits" in project.call("run").err
    assert (
        "throws away the 1 row that d.visits has" in project.call("carry", "events", "visits").err
    )
    assert project.call("carry", "events", "visits", "--yes").status == 0
    assert "carried over already" in project.call("carry", "events", "visits", "--yes").err
    project.call("run"), project.call("prune", "--yes")
    assert (project.rows("visits"), project.tables()) == ([[1], [2], [3]], {"d.visits"})

    project.remove("visits")
    project.write(hits=incremental(f"{COUNTING} -- edited too", protected=True))
    monkeypatch.setattr("headwater.cli.carry.can_ask", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert "may have been renamed to d.hits. Carry its rows over?" in project.call("run").err
    assert project.rows("hits") == [[1], [2], [3], [4]]


def test_resuming_does_not_append_again_to_rows_that_were_carried_over(project):
    project.write(events=incremental(ONE), last=table("SELECT nope FROM @events")).call("run")
    project.remove("events")
    project.write(visits=incremental(ONE), last=table("SELECT n FROM @visits"))
    project.call("carry", "events", "visits", "--yes")
    assert project.call("run", "--resume").status == 0
    assert project.rows("last") == [[1]]
