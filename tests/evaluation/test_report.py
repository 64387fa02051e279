import polars as pl

from trustrec.reports.page import Callout, Page, Plot, Section, TableBlock

HOSTILE = '<script>document.title = "run"</script> $\\nonsense$'


def test_text_stays_text_wherever_it_is_put(browser_page, tmp_path):
    blocks = [
        HOSTILE,
        Callout(HOSTILE, HOSTILE),
        TableBlock(pl.DataFrame({HOSTILE: [HOSTILE], "value": [None]}), HOSTILE),
        Plot(HOSTILE, lambda axes: axes.bar([HOSTILE], [1])),
    ]
    Page(HOSTILE, HOSTILE, [Section(HOSTILE, blocks)]).save(tmp_path / "page.html")
    browser_page.goto((tmp_path / "page.html").as_uri())
    assert browser_page.title() == HOSTILE
    assert browser_page.locator("script").count() == 0
    assert browser_page.locator("td").first.inner_text() == HOSTILE
    assert browser_page.locator("img").evaluate("image => image.naturalWidth") > 0
