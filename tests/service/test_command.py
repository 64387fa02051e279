"""Starting, resuming, upgrading and exporting."""

import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from polars.testing import assert_frame_equal

import trustrec as tr
from trustrec.service import schema


def alter(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.executescript(statement)


def test_data_is_imported_once_and_later_writes_stay(launch, tmp_path):
    (tmp_path / "r.csv").write_text("user,item,rating\nann,a,5\nann,b,1\nbob,a,4\nbob,c,2\n")
    (tmp_path / "t.csv").write_text("truster,trustee\nann,bob\n")
    first = launch("r.csv", "--trust", "t.csv", "--model", "i-cf", "--set", "max_hops=2")
    assert first.base_url.host == "127.0.0.1"
    assert first.ok("GET", "summary")["full_detail"] is False
    first.rate(("ann", "a", 2))
    first.process.terminate()
    assert "Traceback" not in first.process.communicate()[1]
    again = launch("r.csv", "--trust", "t.csv", "--set", "threshold=0")
    assert "Resuming trustrec-r.db, so DATA was not imported again" in again.said
    assert "to ImprovedCF(threshold=0.0, max_hops=2)" in again.said
    assert again.ok("GET", "ratings", user="ann")[0]["rating"] == 2


def test_the_demo_has_full_detail_but_never_lends_it_to_other_data(
    launch, serve, club, sqlite_file
):
    assert launch("demo", "--model", "h-cf").ok("GET", "summary")["full_detail"] is True
    serve(club)
    assert launch("demo", "--db", sqlite_file).ok("GET", "summary")["full_detail"] is False


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "--scale MIN,MAX or --implicit"),
        (("--scale", "5,1"), "scale"),
        (("--scale", "1,5", "--model", "nope"), "Unknown model"),
        (("--scale", "1,5", "--db", "no/such/folder.db"), "Cannot create"),
        (("--scale", "1,5", "--db", "mysql://127.0.0.1/x"), "SQLite file or a postgresql://"),
        (("--scale", "1,5", "--db", "notes.txt"), "not a database"),
        (("--scale", "1,5", "--read-key", "r" * 16), "API key is missing"),
        (("--trust", "t.csv"), "together with DATA"),
        (("missing.csv",), "missing.csv"),
    ],
)
def test_a_mistake_exits_2_and_makes_no_file(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("Not a database, and long enough to tell. " * 5)
    outcome = cli("serve", "--port", 0, *arguments)
    assert outcome.status == 2
    assert message in outcome.err
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_taken_port_and_a_refused_login_are_explained(cli, postgres):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in cli("serve", "--port", taken.getsockname()[1]).err
    wrong = postgres.new_database().replace("tester@", "nobody:hunter2@")
    outcome = cli("serve", "--port", 0, "--db", wrong)
    assert outcome.status == 2
    assert "Cannot use the database" in outcome.err
    assert "hunter2" not in outcome.err


def test_the_scale_is_stored_and_a_newer_database_is_refused(cli, serve, club, sqlite_file):
    serve(club)
    resume = ("serve", "--port", 0, "--db", sqlite_file)
    assert "holds ratings from 1 to 5" in cli(*resume, "--scale", "0,10").err
    alter(sqlite_file, "UPDATE trustrec_schema SET version_num = '9999'")
    assert "written by a newer trustrec" in cli(*resume).err


def test_the_migrations_build_the_schema(serve, location):
    with serve(None, location, scale=(1, 5)).replica.database.reading() as connection:
        options = {"version_table": schema.VERSION_TABLE}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, schema.metadata) == []


def change_everything(api):
    api.rate(("fay", "=1+1", 5, "ann"), ("ann", "heat", 2))
    api.trust(("fay", "ann", 0.5), ("eve", "bob", -1))
    api.ok("PUT", "dismissals", [{"user": "ann", "item": "emma"}])
    api.ok("PUT", "items", [{"item": "dune", "name": "Dune"}])
    api.ok("PUT", "users", [{"user": "bob", "name": "Bob"}])
    api.ok("DELETE", "items", item="fargo")


def test_a_model_that_cannot_be_opened_is_fitted_again_from_the_tables(serve, club, sqlite_file):
    api = serve(club)
    change_everything(api)
    before = api.ok("GET", "recommendations", user="ann")["items"]
    alter(sqlite_file, "UPDATE trustrec_model_parts SET content = x'00'")
    assert serve().ok("GET", "recommendations", user="ann")["items"] == before


@pytest.mark.parametrize("frozen", ["release-0.1.0.sql", "revision-0002.sql"])
def test_a_stored_database_opens_with_the_changes_in_its_log(serve, cli, sqlite_file, frozen):
    alter(sqlite_file, Path(__file__).with_name(frozen).read_text())
    with closing(sqlite3.connect(sqlite_file)) as connection:
        before = list(connection.iterdump())
        assert cli("export", "--db", sqlite_file, "-o", f"{sqlite_file}.out").status == 0
        assert list(connection.iterdump()) == before  # an older release may still be serving it
    exported = tr.load(f"{sqlite_file}.out/model.trustrec")
    assert exported.recommend("ann")["item"].to_list() == ["dune", "gigi", "=1+1"]
    api = serve(model=None)
    assert api.listed("ann") == ["dune", "gigi", "=1+1"]
    assert api.ok("GET", "trust", truster="fay") == [
        {"truster": "fay", "trustee": "ann", "weight": 0.5}
    ]


def test_a_stored_blend_of_format_1_is_refitted_once_with_its_log(serve, sqlite_file):
    alter(sqlite_file, Path(__file__).with_name("release-0.1.0-blend.sql").read_text())
    for _ in range(2):
        api = serve(model=None)
        with api.replica.view().live.reading() as model:
            assert (model.name, model.changed_settings) == ("blend", {"without": ("drift",)})
        summary = api.ok("GET", "summary")
        assert [summary[one] for one in ("model_version", "ratings", "links")] == [2, 6, 2]
        assert api.listed("ann") == ["dune", "fargo"]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_an_export_reads_back_as_the_same_data(cli, serve, club, location, tmp_path, ending):
    api, folder = serve(club, location), tmp_path / "out"
    change_everything(api)
    api.ok("PUT", "ratings", [{"user": "eve", "item": "heat", "rating": 1, "time": 1.7e9}])
    assert cli("export", "--db", location, "-o", folder, "--format", ending).status == 0
    assert {file.stem for file in folder.iterdir()} == {*schema.DATA, "model"}
    model = tr.load(folder / "model.trustrec")
    assert model.recommend("ann")["item"].to_list() == api.listed("ann")
    data = tr.Dataset.read(folder / f"ratings.{ending}", folder / f"trust.{ending}")
    assert_frame_equal(data.ratings_frame(), model.data.ratings_frame())
    assert_frame_equal(data.trust_frame(), model.data.trust_frame())
