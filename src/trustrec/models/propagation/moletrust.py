"""MoleTrust (Massa and Avesani, 2007): trust that fades to nothing at a horizon."""

from trustrec.data.rows import Tables
from trustrec.data.sparse_set import run_end
from trustrec.graph.search import Reach, aim_at, begin, extend_nearest, new_reach
from trustrec.models.base import Model
from trustrec.models.core.lists import ItemFilter, Lists
from trustrec.models.core.panel import Panel, answer, new_panel, offer_items, panel_parts
from trustrec.models.method import Pairs, one_pair
from trustrec.models.results import Part
from trustrec.models.settings import setting
from trustrec.support.arrays import Indices
from trustrec.support.jit import kernel


@kernel
def _seat_circle(
    tables: Tables, user: int, items: Indices, horizon: int, reach: Reach, panel: Panel
) -> None:
    """Seat those within the horizon who matter for `items`, or everyone if none is given."""
    begin(tables.distrusts, user, reach)
    for hop in range(1, horizon + 1):
        if hop == horizon > 2:
            aim_at(tables.by_item, items, reach)
        extend_nearest(tables.trusts, reach)
    for step in range(1, reach.layer[1]):
        decay = (horizon - reach.hops[step] + 1) / horizon
        panel.weight[step - 1] = reach.consensus[step] * decay


@kernel
def _predict(tables: Tables, pairs: Pairs, horizon: int, reach: Reach, panel: Panel) -> None:
    start = 0
    while start < len(pairs.users):
        end = run_end(pairs.users, start)
        _seat_circle(tables, pairs.users[start], pairs.items[start:end], horizon, reach, panel)
        answer(tables, pairs, start, end, panel)
        start = end


@kernel
def _rank(
    tables: Tables, lists: Lists, allowed: ItemFilter, horizon: int, reach: Reach, panel: Panel
) -> None:
    for row, user in enumerate(lists.users):
        _seat_circle(tables, user, lists.users[:0], horizon, reach, panel)
        offer_items(tables, lists, allowed, row, panel)


class MoleTrust(Model):
    """Everyone within a horizon H, weighted by the trust that reaches them.

    mean + sum(t d) / sum(t), where t is the trust-weighted mean of a person's links from the layer
    before, times (H - hops + 1) / H. A user without ratings gets sum(t r) / sum(t).
    """

    name = "moletrust"
    leaves_one_out = True

    max_hops: int = setting(default=3, about="The horizon H", low=1, high=6, search=(1, 3))

    def _new_scratch(self) -> tuple[Reach, Panel]:
        reach = new_reach(len(self.data.users), 1)
        return reach, new_panel(self.data.tables, reach.people, centred=True)

    def _predict(self, pairs: Pairs) -> None:
        _predict(self.data.tables, pairs, self.max_hops, *self.scratch)

    def _rank(self, lists: Lists, allowed: ItemFilter) -> None:
        _rank(self.data.tables, lists, allowed, self.max_hops, *self.scratch)

    def _explain(self, user: int, item: int) -> list[Part]:
        reach, panel = self.scratch
        self._predict(one_pair(user, item))
        return panel_parts(self.data.tables, user, item, panel, "trust", reach)
