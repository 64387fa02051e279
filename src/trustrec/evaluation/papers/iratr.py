"""The IRATR paper's three experiments: training rounds, cold users and sparse data."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from trustrec.data.dataset import COLD_BELOW, Dataset
from trustrec.data.rows import Entries
from trustrec.evaluation.metrics import errors
from trustrec.evaluation.papers.findings import Reproduction, Row, check_usable, figures
from trustrec.evaluation.splits import holdout
from trustrec.models.base import by_index
from trustrec.models.core.scorer import Estimates
from trustrec.models.registry import create
from trustrec.reports.papers.iratr import COLD, SPARSE, WELL, iratr_page
from trustrec.support.arrays import Flags
from trustrec.support.progress import track

ROUNDS = (0, 5, 10, 20, 30, 40, 50)
TEST_SHARES = (20, 40, 60, 80)
_TRAINED = 30
_SAMPLE, _WELL_RATED = 1_526, 20
_RIVALS = ("ncut", "trustwalker-list")
_VALUES = ("paper", "ours", "item_mean")

# Experiment, the cases averaged, their name, and by what percentage IRATR beats each rival there.
# For well-rated users the paper says that it does, and not by how much.
_LATE = tuple(f"{rounds} rounds" for rounds in ROUNDS if rounds >= _TRAINED)
_CLAIMS = (
    (WELL, _LATE, "well-rated users, 30 to 50 rounds", (None, None)),
    (COLD, _LATE, "cold users, 30 to 50 rounds", (28.5, 8.6)),
    (SPARSE, ("40%",), "40% test data", (33.4, 13.6)),
)


def reproduce_iratr(data: Dataset, seed: int = 0) -> Reproduction:
    """Compare IRATR with NCut, TrustWalkerList and the item's mean, on splits drawn from `seed`."""
    check_usable(data, seed)
    counts = data.tables.by_user.length
    least = min(_WELL_RATED, int(np.quantile(counts[counts > 0], 0.9)))
    sample = np.random.default_rng(seed).permutation(np.flatnonzero(counts >= least))[:_SAMPLE]
    rows = [
        *_by_rounds(data, np.isin(np.arange(len(counts)), sample), seed),
        *_by_share(data, seed),
    ]
    measured = figures(rows, _VALUES)
    table = pl.concat([figures(_claims(measured), _VALUES), measured])
    protocol = [
        f"One 80/20 split serves the first two experiments. They test a seeded sample of "
        f"{len(sample):,} users with at least {least} ratings, and the users with 1 to 4. The "
        f"third tests everyone, with IRATR trained for {_TRAINED} rounds.",
        "Errors cover every test rating. Where a method has no answer, IRATR gives the item's mean "
        "and its rivals give bias, so the methods are also compared on the pairs that all three "
        "answer. The rivals have no training rounds. The paper's claims are for Epinions.",
    ]
    return Reproduction(table, iratr_page(table, data, protocol))


def _answer(train: Dataset, test: Entries, name: str, **settings: int) -> Estimates:
    return by_index(create(name, **settings).fit(train)).estimate(test.row, test.column)


def _others(train: Dataset, test: Entries, seed: int) -> dict[str, Estimates]:
    rivals = {name: _answer(train, test, name, seed=seed) for name in _RIVALS}
    return {**rivals, "item-mean": _answer(train, test, "item-mean")}


def _by_rounds(data: Dataset, sampled: Flags, seed: int) -> Iterator[Row]:
    train, test, _ = holdout(data, 0.2, seed)
    groups = {WELL: sampled, COLD: data.tables.by_user.length < COLD_BELOW}
    test = test.take((groups[WELL] | groups[COLD])[test.row])
    others = _others(train, test, seed)
    for rounds in track(ROUNDS, "Training rounds"):
        answers = {"iratr": _answer(train, test, "iratr", rounds=rounds, seed=seed), **others}
        for group, members in groups.items():
            yield from _scores(group, f"{rounds} rounds", answers, test, members[test.row])


def _by_share(data: Dataset, seed: int) -> Iterator[Row]:
    for share in track(TEST_SHARES, "Test shares"):
        train, test, _ = holdout(data, share / 100, seed)
        answers = {
            "iratr": _answer(train, test, "iratr", rounds=_TRAINED, seed=seed),
            **_others(train, test, seed),
        }
        yield from _scores(SPARSE, f"{share}%", answers, test, np.ones(test.size, bool))


def _scores(
    experiment: str, case: str, answers: dict[str, Estimates], test: Entries, chosen: Flags
) -> Iterator[Row]:
    if not chosen.any():
        return
    methods = ("iratr", *_RIVALS)
    shared = np.all([answers[name].covered[chosen] for name in methods], axis=0)
    scores = {
        name: errors(answer.rating[chosen], test.value[chosen], shared)
        for name, answer in answers.items()
    }
    for name in methods:
        for metric, key in (("rmse", "rmse"), ("shared rmse", "covered_rmse")):
            yield experiment, case, name, metric, None, scores[name][key], scores["item-mean"][key]
        yield experiment, case, name, "coverage", None, answers[name].covered[chosen].mean(), None


def _claims(table: pl.DataFrame) -> Iterator[Row]:
    for experiment, cases, name, claimed in _CLAIMS:
        rows = table.filter(pl.col("case").is_in(cases), experiment=experiment, metric="rmse")
        if not rows.height:
            continue
        ours = rows.filter(method="iratr").select("ours", "item_mean").mean().row(0)
        for rival, paper in zip(_RIVALS, claimed, strict=True):
            theirs = rows.filter(method=rival)["ours"].to_numpy().mean()
            gains = (100 * (1 - own / theirs) if theirs else None for own in ours)
            yield "claims", name, "iratr", f"% lower RMSE than {rival}", paper, *gains
