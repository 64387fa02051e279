"""Keys, origins, what answers reveal, and forgetting."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import trustrec as tr
from trustrec.models.registry import DEFAULT_MODEL
from trustrec.service import replica, schema
from trustrec.service.access import Keys

KEYS = Keys("r" * 16, "w" * 16)
ROW = [{"user": "ann", "item": "dune", "rating": 3}]
LIST = "/v1/recommendations?user=ann"


def bearer(key):
    return {"authorization": f"Bearer {key}"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ((None, None), "needs API keys"),
        ((None, KEYS.write), "missing, short or the same"),
        ((KEYS.write, KEYS.write), "missing, short or the same"),
        (("short", KEYS.write), "missing, short or the same"),
        (("é" * 16, KEYS.write), "ASCII"),
    ],
)
def test_an_address_beyond_loopback_needs_two_good_keys(keys, message):
    with pytest.raises(tr.InputError, match=message):
        Keys.for_host("0.0.0.0", *keys)
    assert Keys.for_host("0.0.0.0", KEYS.read, KEYS.write) == KEYS
    assert Keys.for_host("::1", None, None) is None


def test_each_key_opens_only_its_own_calls(serve, club):
    api = serve(club, keys=KEYS)
    answers = {"/v1/recommendations", "/v1/prediction", "/v1/explanation", "/v1/summary"}
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        for method in methods.keys() if path != "/health" else ():
            statuses = [
                api.request(method, path, headers=bearer(key)).status_code
                for key in ("wrong", KEYS.read, KEYS.write)
            ]
            assert api.request(method, path).status_code == statuses[0] == 401
            assert (statuses[1] == 403) == (path not in {*answers, "/metrics"}), path
            assert statuses[2] in (200, 422)
    assert api.get("/health").status_code == api.get("/").status_code == 200
    assert api.get(LIST, headers={**bearer(KEYS.read), "host": "recs.example"}).status_code == 200


def test_public_ratings_can_be_listed_with_the_read_key(serve, club):
    api = serve(club, keys=KEYS, full_detail=True)
    assert api.get("/v1/ratings?user=ann", headers=bearer(KEYS.read)).status_code == 200
    assert api.put("/v1/ratings", json=ROW, headers=bearer(KEYS.read)).status_code == 403


def test_other_origins_and_host_names_can_neither_read_nor_write(serve, club):
    api = serve(club)
    for headers in (
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "other.example", "origin": "http://other.example"},
        {"host": "127.0.0.1.other.example", "sec-fetch-site": "same-origin"},
    ):
        for method, path in (("GET", LIST), ("PUT", "/v1/ratings"), ("OPTIONS", "/v1/ratings")):
            response = api.request(method, path, json=ROW, headers=headers)
            assert response.status_code == 403
            assert "access-control-allow-origin" not in response.headers
    assert api.ok("GET", "summary")["sequence"] == 0
    assert api.get(LIST, headers={"origin": str(api.base_url).rstrip("/")}).status_code == 200
    assert api.get(LIST, headers={"host": "[::1]:8000"}).status_code == 200
    assert api.get("/", headers={"sec-fetch-site": "cross-site"}).status_code == 200


def reasons(api):
    return {e["item"]: e["reason"] for e in api.ok("GET", "recommendations", user="ann")["items"]}


def test_reasons_name_mutual_trust_and_average_three_or_more(serve, club):
    assert reasons(serve(club, model=tr.HybridCF(max_hops=2))) == {
        "dune": "3 people you trust rated it 4.3 on average (bob and 2 more).",
        "emma": "1 person you trust rated it.",
        "fargo": "1 person trusted by those you trust rated it.",
        "gigi": "Little speaks for it.",
    }


def test_a_reason_as_data_hides_what_its_sentence_hides(serve, club):
    items = serve(club).ok("GET", "recommendations", user="ann")["items"]
    data = {entry["item"]: entry["reason_data"] for entry in items}
    assert [data["dune"][field] for field in ("kind", "count", "people")] == ["trusted", 3, ["bob"]]
    assert [data["emma"][field] for field in ("count", "mean", "people")] == [1, None, []]
    assert data["gigi"]["against"] is None  # bob's dislike


def test_full_detail_shows_people_ratings_and_paths(serve, club):
    api = serve(club, model=tr.HybridCF(max_hops=2), full_detail=True)
    assert reasons(api)["emma"] == "1 person you trust rated it 4.25 (cat)."
    (eve,) = api.ok("GET", "explanation", user="ann", item="fargo")["people"]
    assert [step["user"] for step in eve["path"]] == ["ann", "cat", "eve"]
    assert eve["rating"] == 3.75


@pytest.mark.parametrize("model", sorted({DEFAULT_MODEL, "h-cf", "iratr"}))
def test_no_answer_holds_a_strangers_name_or_anyones_rating(serve, club, model):
    api = serve(club, model=model)
    answers = [
        api.ok("GET", call, user="ann", item=item)
        for call in ("prediction", "explanation")
        for item in ("dune", "emma", "fargo", "gigi")
    ]
    assert any(answer["people"] for answer in answers)
    for answer in answers:
        assert len(answer["parts"]) == 1
        assert all(person.keys() == {"user", "name", "path"} for person in answer["people"])
    visit = api.ok("POST", "recommendations", {"trusts": ["bob", "cat"]})
    assert "bob" not in json.dumps(visit)
    text = json.dumps([answers, reasons(api), visit])
    assert not [name for name in ("cat", "dan", "eve") if name in text.replace("everyone", "")]
    assert not [rating for rating in ("4.25", "3.75", "2.5") if f"it {rating}" in text]


GHOST = "zebediah-ghost"


def haunt(api):
    api.ok("PUT", "users", [{"user": GHOST, "name": "Zebediah Quux"}])
    api.trust((GHOST, "bob"), ("ann", GHOST), ("eve", GHOST, -1))
    api.rate(*[(GHOST, f"item{number}", 4) for number in range(300)], (GHOST, "dune", 4, "bob"))
    api.ok("POST", "refit")
    api.rate(("ann", "item1", 5, GHOST))
    api.ok("PUT", "dismissals", [{"user": GHOST, "item": "emma"}])


def traces(api):
    database = api.replica.database
    with database.reading() as connection:
        tables = schema.metadata.tables.values()
        held = [repr(list(map(tuple, connection.execute(t.select())))).encode() for t in tables]
    if database.path:
        held += [file.read_bytes() for file in database.path.parent.iterdir()]
    held.append(api.get("/v1/users?limit=100").content)
    return sum(content.lower().count(b"zebediah") for content in held)


def test_a_forgotten_user_leaves_no_trace(serve, club, location):
    api = serve(club, location, "iratr")
    haunt(api)
    assert traces(api) > 300
    api.ok("DELETE", "users", user=GHOST)
    assert traces(api) == 0
    assert {"user": "ann", "item": "item1", "rating": 5} in api.ok("GET", "ratings", user="ann")
    assert api.listed("cat") == serve(None, location, None).listed("cat")


def test_a_refit_that_was_running_does_not_bring_a_user_back(serve, club, location, monkeypatch):
    api, fitting, forgotten = (
        serve(club, location, DEFAULT_MODEL),
        *(threading.Event() for _ in "ab"),
    )
    haunt(api)

    def slow(model, fit=replica.refitted):
        fitting.set()
        assert forgotten.wait(60)
        return fit(model)

    monkeypatch.setattr(replica, "refitted", slow)
    with ThreadPoolExecutor() as pool:
        refit = pool.submit(api.ok, "POST", "refit")
        assert fitting.wait(60)
        version = api.ok("DELETE", "users", user=GHOST)["model_version"]
        forgotten.set()
        assert refit.result()["model_version"] == version + 1
    assert traces(api) == 0


def test_a_forgotten_seed_stays_out_though_the_command_line_names_it(serve, club):
    seeded = [*club.ratings_frame().rows(), (GHOST, "dune", 4)]
    api = serve(tr.Dataset(seeded, club.trust_frame()), model=tr.Blend(seeds=[GHOST, "ann"]))
    api.ok("DELETE", "users", user=GHOST)
    api.ok("POST", "refit")
    again = serve(model=tr.Blend(seeds=[GHOST, "ann"]))
    assert traces(again) == 0
    assert json.loads(again.replica.state().settings)["seeds"] == ["ann"]


def test_a_scrub_that_was_cut_short_ends_at_the_next_start(serve, club, sqlite_file, monkeypatch):
    monkeypatch.setattr("trustrec.service.database._SQLITE_PATIENCE", 0.2)
    api = serve(club)
    haunt(api)
    backup = sqlite3.connect(sqlite_file)
    backup.executescript("BEGIN; SELECT * FROM trustrec_state")
    assert api.delete("/v1/users", params={"user": GHOST}).status_code == 503
    backup.close()
    monkeypatch.undo()
    assert traces(serve()) == 0
    assert Path(sqlite_file).stat().st_mode & 0o077 == 0
