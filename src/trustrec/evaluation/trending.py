"""The baseline of a replay: trending, at the half-life that turns out best."""

from time import perf_counter

from trustrec.evaluation.adapters.base import Adapter, ModelAdapter, Ranked
from trustrec.evaluation.adapters.sites import LiveSite, joined
from trustrec.evaluation.replay import Replay
from trustrec.evaluation.scoring import Scoreboard, Trial
from trustrec.models.baselines import Trending

HALF_LIVES = (2, 7, 14, 30, 90)
HINDSIGHT = (
    "Trending has the best half-life of {}, {}, {}, {} and {} days, chosen with hindsight.".format(
        *HALF_LIVES
    )
)


def given_among(adapters: list[Adapter]) -> str | None:
    """The label of the first trending model that the caller gave."""
    models = (one for one in adapters if isinstance(one, ModelAdapter))
    return next((one.label for one in models if type(one.model) is Trending), None)


def score_best(board: Scoreboard, replay: Replay) -> Adapter:
    """Put the best trending model on the board."""
    models = [Trending(half_life=days) for days in HALF_LIVES]
    by_day: list[list[Ranked]] = [[] for _ in models]
    # Trending learns nothing, so one run of the site serves every half-life.
    site, started = LiveSite(replay, models[0]), perf_counter()
    for users in site.days():
        for model, lists in zip(models, by_day, strict=True):
            lists.append(site.rank_by(model.fit(site.live.data), users, board.plan.n))
    seconds = perf_counter() - started
    answers, search = [joined(lists) for lists in by_day], Scoreboard(board.plan)
    trials = [Trial(f"trending:half_life={days} (hindsight)") for days in HALF_LIVES]
    for trial, answer in zip(trials, answers, strict=True):
        search.add_visits(trial, replay, answer)
    best = max(range(len(trials)), key=lambda at: search.totals(trials[at])["ndcg"])
    board.add_visits(trials[best], replay, answers[best])
    board.tallies[trials[best]].add_seconds(site.fit_seconds, seconds)
    adapter = ModelAdapter(models[best].with_settings())
    adapter.label = trials[best].model
    return adapter
