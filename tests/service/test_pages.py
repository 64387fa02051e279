"""The explorer and the API page, in a real browser."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

import trustrec as tr
from trustrec.service.access import Keys

MARKUP = "<img src=x onerror=\"document.title='run'\">/&#?"
expect.set_options(timeout=30_000)


def test_find_a_user_then_rate_and_trust_and_see_the_list_change(serve, club, browser_page):
    api, page, asked = (
        serve(club, model=tr.HybridCF(max_hops=2), full_detail=True),
        browser_page,
        [],
    )
    api.rate(("zoe", MARKUP, 5), ("zoe", "alien", 5), ("zoe", "brazil", 1))
    api.ok("PUT", "users", [{"user": "zoe", "name": MARKUP}])
    page.on("request", lambda request: asked.append(request.url))
    page.goto(str(api.base_url))
    page.get_by_label("Find a user").fill("ann")
    page.keyboard.press("Enter")
    titles = page.locator("#list .name")
    expect(titles).to_have_text(["emma", "fargo", "dune", "gigi", MARKUP])
    expect(page.locator("#list li").first).to_contain_text("1 person you trust rated it 4.25")

    titles.get_by_text("fargo").click()
    expect(page.locator(".paths .label")).to_have_text(["cat", "eve", "ann", "fargo"])

    page.locator("#list li").first.get_by_label("Rate 4").click()
    expect(titles).to_have_count(4)
    expect(page.locator("#ratings")).to_contain_text("emma")

    page.get_by_label("Trust someone").fill("zoe")
    page.locator("#find-trustee button").get_by_text(MARKUP).click()
    expect(titles.first).to_have_text(MARKUP)
    titles.first.click()
    expect(page.locator("#why h3")).to_have_text(MARKUP)
    page.locator("#list li").first.get_by_label("Not interested").click()
    expect(titles).to_have_count(3)
    assert api.ok("GET", "dismissals", user="ann")[0]["item"] == MARKUP
    assert page.locator("main img").count() == 0
    assert all(address.startswith(str(api.base_url)) for address in asked)


def test_the_pages_work_with_a_key_and_keep_strangers_unnamed(serve, club, browser_page):
    api, page = serve(club, keys=Keys("r" * 16, "w" * 16)), browser_page
    page.goto(f"{api.base_url}#user=ann")
    page.get_by_label("Write key").fill("w" * 16)
    page.keyboard.press("Enter")
    page.locator("#list .name").get_by_text("dune").click()
    labels = ["bob", "someone", "someone", "ann", "dune"]
    expect(page.locator(".paths .label")).to_have_text(labels)

    page.get_by_role("link", name="API").click()
    expect(page).to_have_title("trustrec API")


def test_the_api_page_sends_calls_with_a_key_and_loads_nothing_from_elsewhere(
    serve, club, browser_page
):
    api, page, asked, said = serve(club, keys=Keys("r" * 16, "w" * 16)), browser_page, [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: said.append(message.text))
    answer = page.goto(str(api.base_url.join("/docs?url=/health")))
    assert "unsafe" not in answer.headers["content-security-policy"]
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill("r" * 16)
    page.get_by_label("Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).last.click()
    call = page.locator(".opblock-get", has_text="/v1/recommendations")
    call.locator(".opblock-summary-control").click()
    call.get_by_placeholder("user", exact=True).fill("ann")
    call.get_by_role("button", name="Execute").click()
    expect(call.locator(".live-responses-table")).to_contain_text('"item": "emma"')
    assert all(address.startswith((str(api.base_url), "data:")) for address in asked)
    assert not [text for text in said if "Content Security Policy" in text]


def test_the_api_page_works_under_a_path_prefix(serve, club, browser_page):
    api, page = serve(club), browser_page

    def proxy(route):
        if "/shop/" not in route.request.url:
            return route.abort()
        return route.fulfill(response=route.fetch(url=route.request.url.replace("/shop/", "/")))

    page.route("**/*", proxy)
    page.goto(str(api.base_url.join("/shop/docs")))
    call = page.locator(".opblock-get", has_text="/health")
    call.locator(".opblock-summary-control").click()
    call.get_by_role("button", name="Execute").click()
    expect(call.locator(".live-responses-table")).to_contain_text('"status": "ok"')


def test_a_page_from_another_origin_is_refused(serve, club, browser_page):
    api = serve(club)
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as other:
        threading.Thread(target=other.serve_forever).start()
        try:
            browser_page.goto(f"http://127.0.0.1:{other.server_port}/")  # any page will do
        finally:
            other.shutdown()
    script = """async (base) => {
        await fetch(base + "v1/refit", {method: "POST", mode: "no-cors"}).catch(() => {});
        return fetch(base + "v1/ratings?user=ann").then(() => "read", () => "refused");
    }"""
    assert browser_page.evaluate(script, str(api.base_url.join("/"))) == "refused"
    assert api.ok("GET", "summary")["model_version"] == 1
    assert 'method="POST",route="other",status="403"' in api.get("/metrics").text
