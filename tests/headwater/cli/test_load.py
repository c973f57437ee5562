import io
import json

from tests.headwater.runner.projects import incremental
from tests.helpers import headwater, write_files, write_project


def test_load_replaces_a_source_unless_the_file_is_bad(tmp_path):
    write_project(
        tmp_path, {"a.csv": "n\n1\n", "b.csv": "Title\n\nn;zip\n2;01234\n", "bad.csv": 'n\n"'}
    )
    headwater("load", "a.csv", "raw.t", cwd=tmp_path)
    loaded = headwater("load", "b.csv", "demo.raw.t", "--type", "n:FLOAT64", cwd=tmp_path)
    assert loaded.stdout == "Loaded 1 row into demo.raw.t.\n  n    FLOAT64\n  zip  STRING\n"
    assert loaded.stderr.splitlines() == [
        "Took line 3 as the header, and skipped what is above it, from 'Title' on.",
        "n was INT64, and is FLOAT64 in this file.",
    ]
    failed = headwater("load", "bad.csv", "raw.t", cwd=tmp_path)
    assert (failed.returncode, failed.stderr.startswith("error: Cannot load bad.csv")) == (1, True)
    done = headwater("query", "--json", "SELECT * FROM raw.t", cwd=tmp_path)
    assert json.loads(done.stdout)["rows"] == [[2.0, "01234"]]


def test_a_terminal_asks_before_a_file_replaces_an_incremental_table(project, monkeypatch):
    project.write(history=incremental("SELECT 1 AS n")).build()
    monkeypatch.chdir(write_files(project.folder, {"a.csv": "n\n7\n"}))
    for module in ("load", "terminal"):
        monkeypatch.setattr(f"headwater.cli.{module}.can_ask", lambda: True)
    for answer, rows in (("n", [[1]]), ("y", [[7]])):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        called = project.call_exactly("load", "a.csv", "d.history", *project.place)
        assert "incremental table d.history (1 row)" in called.err
        assert project.rows("history") == rows


def test_options_say_how_to_read_a_file(tmp_path):
    write_project(tmp_path, {"a.csv": "a:b\nday:n\nx:y\n01/02/24:1.250\n:\n"})
    options = "--separator : --header-line 2 --skip-lines 3 --date-order mdy --decimal-mark ,"
    headwater("load", "a.csv", "raw.t", *options.split(), "--keep-rows", cwd=tmp_path)
    done = headwater("query", "--json", "SELECT day, n FROM raw.t", cwd=tmp_path)
    assert json.loads(done.stdout)["rows"] == [["2024-01-02", 1250], [None, None]]


def test_mistakes(tmp_path):
    assert headwater("load", "a.csv", "table", cwd=tmp_path).returncode == 2
    missing = headwater("load", "a.csv", "raw.t", cwd=tmp_path)
    assert missing.stderr == "error: Cannot load a.csv: No such file or directory\n"


def test_a_column_that_the_project_reads_as_text_stays_text(tmp_path):
    files = {
        "a.csv": "day,code,n\n31/01/2024,20240131,1\n",
        "definitions/t.sqlx": 'config { type: "declaration", schema: "raw" }',
        "definitions/staged.sqlx": 'config { type: "view" }\nSELECT * FROM ${ref("t")}',
        "definitions/parsed.sqlx": 'config { type: "table" }\n'
        'SELECT PARSE_DATE("%d/%m/%Y", day) = PARSE_DATE("%Y%m%d", s.code) AS same, n + 1 AS m\n'
        'FROM ${ref("staged")} s',
    }
    project = write_project(tmp_path, files)
    assert "Kept day as text" in headwater("load", "a.csv", "raw.t", cwd=project).stderr
    assert "Did you mean demo.raw.t?" in headwater("load", "a.csv", "raw.ts", cwd=project).stderr
    assert headwater("run", cwd=project).returncode == 0
    shown = headwater("query", "--json", "FROM analytics.parsed", cwd=project).stdout
    assert json.loads(shown)["rows"] == [[True, 2]]


def test_load_offers_a_schema_file_and_writes_it_when_asked(tmp_path):
    declared = 'config { type: "declaration", schema: "raw", name: "t_*" }'
    write_project(tmp_path, {"definitions/t.sqlx": declared, "a.csv": "n,word\n1,a\n"})
    load = ("load", "a.csv", "raw.t_20240101")
    assert "schemas/raw/t_.json" in headwater(*load, cwd=tmp_path).stderr
    assert not (tmp_path / "schemas").exists()
    assert "Wrote schemas/raw/t_.json." in headwater(*load, "--write-schema", cwd=tmp_path).stdout
    assert json.loads((tmp_path / "schemas/raw/t_.json").read_text()) == [
        {"name": "n", "type": "INTEGER", "mode": "NULLABLE"},
        {"name": "word", "type": "STRING", "mode": "NULLABLE"},
    ]
    assert "--write-schema" not in headwater(*load, cwd=tmp_path).stderr
