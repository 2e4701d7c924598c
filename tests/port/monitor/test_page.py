"""The page in Chromium, at a phone's width."""

import shutil
import ssl

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from crestline.port import serving
from tests.support.quay import QUAY, add_flood_map
from tests.support.scripted_store import STEP
from tests.support.tls_proxy import run_tls_proxy

TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("Chromium is not on the path")
    expect.set_options(timeout=20_000)
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def shared_page(browser):
    return browser.new_page(
        viewport={"width": 360, "height": 700},
        ignore_https_errors=True,  # the test's certificate authority is not installed
        http_credentials={"username": "duty", "password": TOKEN},
    )


@pytest.fixture
def page(shared_page):
    yield shared_page
    shared_page.goto("about:blank")


def test_page_shows_flood_map_on_phone_and_hides_it_without_server(harness, page):
    add_flood_map(harness.path, assets={"<img src=x>" + "W" * 60: QUAY})
    harness.agency.now = harness.high_water - 3 * 3600
    with harness.create_monitor() as monitor:
        monitor.once()
    with serving(harness.store, port=0, clock=harness.get_time, refresh_s=0.2) as address:
        with page.expect_response("**/terrain.png*") as terrain:
            page.goto(address)
        assert terrain.value.ok
        expect(page.locator(".maps svg:visible")).to_have_count(2)
        expect(page.locator(".flood-unknown")).to_be_hidden()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("img").count() == 0
    expect(page.locator(".flood-unknown")).to_contain_text("extent is unknown", use_inner_text=True)
    expect(page.locator(".flood-unknown")).to_be_visible()
    expect(page.locator(".maps svg:visible, #assets:visible")).to_have_count(0)


def list_notes(scripted, name):
    episode = scripted.get_status(name)["episode"]
    return [(item["state"], item["note"]) for item in episode["acknowledgements"]]


def test_page_keeps_note_and_focus_and_then_shows_unacknowledged_warning(scripted, page):
    scripted.advance_step(B="watch")
    with scripted.serve_page() as address:
        page.goto(address)
        page.get_by_label("Your name").fill("Duty")
        page.get_by_label("Note").fill("<script>Gate")
        scripted.advance_step(A="warning")
        expect(page.locator("#others a")).to_have_text("A: flood warning, not acknowledged")
        assert page.title() == "Flood warning: A"
        page.keyboard.type(" closed")
        page.get_by_role("button", name="Acknowledge watch at B").dblclick()
        expect(page.locator(".name")).to_have_text("A")
        assert list_notes(scripted, "B") == [("watch", "<script>Gate closed")]
        assert list_notes(scripted, "A") == []

        page.get_by_role("button", name="Acknowledge warning at A").click()
        expect(page.locator("header b")).to_have_text("Acknowledged.")
        page.locator("nav a", has_text="B:").focus()
        scripted.advance_step(B="warning")
        expect(page.locator(".name")).to_have_text("B")
        expect(page.locator("nav a", has_text="B:")).to_be_focused()
        expect(page.locator("ol")).to_contain_text("<script>Gate closed")

        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        heights = page.locator("a, input, button").evaluate_all(
            "all => all.map(e => e.offsetHeight)"
        )
        assert min(heights) >= 44  # WCAG 2.5.5
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(17, 22, 28)")
    expect(page.locator("#lost")).to_contain_text("No connection")


def test_page_acknowledges_shown_watch_when_warning_arrives_before_refresh(scripted, page):
    scripted.advance_step(A="watch")
    with scripted.serve_page() as address:
        page.route("**/panel*", lambda route: route.abort())
        page.goto(address)
        page.get_by_label("Your name").fill("Duty")
        scripted.advance_step(A="warning")
        page.get_by_role("button").click()
        expect(page.locator("output")).to_have_text("Saved for the watch at A.")
        page.unroute("**/panel*")
        expect(page.locator("h1")).to_have_text("Flood warning")
        expect(page.locator("header b")).to_have_text("Not yet acknowledged.")
        scripted.now += 8 * STEP
        expect(page.locator("h1")).to_have_text("Flood warning, on old data")


def test_page_reports_end_of_playback(scripted, page):
    scripted.store.run_query("UPDATE ports SET about = json_set(about, '$.exercise', json('true'))")
    with scripted.serve_page(playback_end=scripted.now + STEP) as address:
        page.goto(address)
        scripted.advance_step()
        expect(page.locator(".exercise")).to_contain_text("The playback has ended")
    page.wait_for_timeout(500)  # more than two refresh intervals
    expect(page.locator("#lost")).to_be_hidden()


def test_page_works_behind_tls_proxy_and_loads_nothing_else(scripted, page, server_context):
    scripted.advance_step(A="warning")
    with (
        scripted.serve_page(token=TOKEN) as upstream,
        run_tls_proxy(upstream, server_context) as address,
    ):
        requested_urls = []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto(address)
        page.get_by_label("Your name").fill("Duty")
        page.get_by_role("button").click()
        expect(page.locator("header b")).to_have_text("Acknowledged.")
        page.get_by_label("Note").fill("A draft")
        page.locator("nav a", has_text="B:").click()
        expect(page.locator("h1")).to_have_text("Clear")
        page.locator("nav a", has_text="A:").click()
        expect(page.get_by_label("Note")).to_have_value("A draft")
    assert all(url.startswith((address, "data:")) for url in requested_urls)


@pytest.mark.parametrize(("token", "expected"), [(None, 403), (TOKEN, 401)])
def test_tls_proxy_requires_token(scripted, certificate_authority, server_context, token, expected):
    client_context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    certificate_authority.configure_trust(client_context)
    with (
        scripted.serve_page(token=token) as upstream,
        run_tls_proxy(upstream, server_context) as address,
    ):
        assert httpx.get(address, verify=client_context, trust_env=False).status_code == expected
