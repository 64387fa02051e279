"""The parts of the benchmark harness that need no peer and no clock."""

import numpy as np
import pytest

import trustrec as tr
from benchmarks import accuracy, contenders, data, ratios, report, results
from benchmarks.results import Key
from benchmarks.suites import replay
from benchmarks.suites.quality import climb
from trustrec.data.synthetic import community
from trustrec.evaluation import splits


def trial(seconds, rmse, memory=100):
    return {"fit_s": seconds / 2, "predict_s": seconds / 2, "rmse": rmse, "peak_mb": memory}


RESULTS = {
    Key("holdout", "d", "bias"): trial(1, 1.0),
    Key("holdout", "d", "blend"): trial(5, 0.9),
    Key("holdout", "d", "Surprise BaselineOnly"): trial(8, 0.8),
    Key("holdout", "d", "Cornac BaselineOnly"): trial(4, 1.1, memory=300),
    Key("holdout", "d", "Cornac MF"): trial(2, 0.85),
    Key("holdout", "d", "Surprise SVD++"): {"fit_s": 9, "error": "stopped after 10 s"},
}


def test_the_latest_run_of_a_job_counts(tmp_path):
    file, key = tmp_path / "results.jsonl", Key("task", "data", "subject")
    assert results.read(file) == {}
    results.append(key, {"fit_s": 2, "error": "failed"}, file)
    results.append(key, {"fit_s": 1}, file)
    assert results.read(file) == {key: {"fit_s": 1}}


def test_speed_is_compared_with_the_fastest_peer_that_finished():
    (row,) = ratios.against_best(RESULTS, ratios.SPEED, higher=False)
    assert (row["job"], row["best peer"], row["ratio"]) == ("biases", "Cornac BaselineOnly", 4)
    assert (row["memory ratio"], row["RMSE ratio"]) == (3, 1.1)


def test_a_rival_is_both_faster_and_more_accurate():
    (row,) = ratios.rivals(RESULTS)
    assert (row["peers measured"], row["faster"], row["both"]) == (3, 2, "Cornac MF")


def test_growth_pairs_each_set_with_its_own_tenth():
    seconds = {"s": 1, "s-10x": 11, "s-hubs": 2, "s-10x-hubs": 40}
    saved = {Key("growth", name, "blend"): {"fit_s": value} for name, value in seconds.items()}
    assert [row["fit_s"] for row in ratios.tenfold(saved)] == [11, 20]


def test_a_table_leaves_out_empty_columns():
    rows = [{"a": "x", "b": None, "c": 1.02449}, {"a": "y", "d": 12345.6}]
    assert report.table(rows).splitlines() == [
        "| a | c | d |",
        "| --- | --- | --- |",
        "| x | 1.024 |  |",
        "| y |  | 12,346 |",
    ]


def test_the_report_shows_failures_and_draws_the_plot(tmp_path, capsys):
    report.publish(RESULTS, tmp_path / "plot.png")
    assert "stopped after 10 s" in capsys.readouterr().out
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_scores_are_those_of_evaluate():
    ratings = community(400, 300, 3_000, 1_000)
    split, ours = splits.holdout(ratings), contenders.Ours("bias", splits.holdout(ratings).train)
    ours.fit()
    users, test = np.arange(400, dtype=np.int32), split.test
    found = accuracy.list_scores(split, users, ours.rank(users))
    predicted = ours.rate(test.row, test.column)
    found |= accuracy.rating_scores(predicted, test.value, accuracy.is_cold(split))

    def expected(metric, **options):
        table = tr.evaluate("bias", ratings, protocol="holdout", **options).table
        return dict(table.select("slice", metric).rows())

    rmse, ndcg = expected("rmse"), expected("ndcg", task="ranking", relevant="all")
    assert [found["rmse"], found["rmse_cold"]] == pytest.approx([rmse["all"], rmse["cold"]])
    assert [found["ndcg"], found["ndcg_cold"]] == pytest.approx([ndcg["all"], ndcg["cold"]])
    assert found["ndcg_liked"] == pytest.approx(expected("ndcg", task="ranking")["all"])


def test_recent_popularity_prefers_new_items_and_skips_seen_ones():
    old = [(user, item, 3, 1e9) for user in range(3) for item in range(12)]
    train = tr.Dataset([*old, (3, 12, 5, 1.1e9), (4, 0, 4, 1e9)], columns={"rating": 3, "time": 4})
    recent = contenders.Popularity(train, days=7)
    recent.fit()
    assert recent.rank(np.array([3, 4]))[:, :2].tolist() == [[0, 1], [12, 1]]


def test_a_derived_set_is_skipped_by_name_where_it_is_absent(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TRUSTREC_DATA", str(tmp_path))
    assert not list(replay.plan("douban-book"))
    assert "DGRec" in capsys.readouterr().out


def test_hubs_reach_everyone():
    tables = data.with_hubs(data.tiny()).tables
    assert (tables.by_item.length.max(), tables.trusted_by.length.max()) == (300, 299)


def test_tuning_climbs_until_no_single_change_helps():
    choices = {"a": (0, 1, 2, 3), "b": (0, 1, 2, 3)}
    assert climb(lambda a, b: min(a, b + 1) + min(b, a + 1), choices) == {"a": 3, "b": 3}
