"""The hub's pages in Debian's Chromium."""

import json
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from harness import GARDEN, NO_QUOTA, SAMPLES, Config, Gateway, site_entry, static_site

SCRIPT_TITLE = "<script>alert('title')</script> Marmalade"
HOSTILE_BODY = """\
<script>alert('block')</script>

Marmalade <img src=x onerror="alert('inline')"> [click me](javascript:alert('link')) ![pixel](AUTHOR/pixel.png)

<iframe src="AUTHOR/frame"></iframe><meta http-equiv="refresh" content="0;url=AUTHOR/refresh">

| left | right |
| :--- | ----: |
| LONG | 2 |

    LONG
"""
PAGES = [
    "/",
    "/search",
    "/search?q=marmalade",
    "/search?q=" + quote("绿茶"),
    "/search?q=" + "z" * 300 + "&tag=none",
    "/sites",
    "/sites/garden",
    "/sites/chaguan",
    "/sites/rogue",
    "/posts/handbook/how-to/borrowing-tools",
    "/posts/rogue/trap",
]


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """A PDC site with one honest post, which has a page, and one trap."""
    folder = tmp_path_factory.mktemp("author")
    (folder / "api/posts").mkdir(parents=True)
    with static_site(folder) as site:
        posts = [
            {
                "slug": "quince",
                "title": "Quince jelly",
                "date": "2026-09-01",
                "url": f"{site.url}/quince.html",
            },
            {
                "slug": "trap",
                "title": SCRIPT_TITLE,
                "date": "2026-09-02",
                "url": "javascript:alert('url')",
                "description": '"><img src=x onerror=alert(1)>' + "w" * 200,
                "tags": ["</a><script>alert('tag')</script>"],
            },
        ]
        files = {
            "api/index.json": json.dumps({"site": "<b>Rogue</b>" + "m" * 100, "posts": posts}),
            "api/posts/quince.md": "Simmer the fruit until the pectin sets.",
            "api/posts/trap.md": HOSTILE_BODY.replace("AUTHOR", site.url).replace("LONG", "x" * 300),
            "quince.html": "<title>The author's page</title>",
        }
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        yield site


@pytest.fixture(scope="module")
def pages(author, tmp_path_factory):
    samples = GARDEN + "".join(site_entry(name, path=SAMPLES / name) for name in ["chaguan", "handbook"])
    config = Config(
        tmp_path_factory.mktemp("pages"), NO_QUOTA + samples + site_entry("rogue", url=author.url)
    )
    with Gateway.of(config) as gateway:
        yield gateway


@contextmanager
def tab(browser, gateway, **options):
    """Afterwards, fails if a dialog opened or the browser blocked or missed anything."""
    mishaps = []
    with browser.new_context(base_url=gateway.base, **options) as context:
        page = context.new_page()
        page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
        page.on(
            "console", lambda line: line.location["url"].endswith("/favicon.ico") or mishaps.append(line.text)
        )
        yield page
    assert mishaps == []


def search(page, words):
    page.goto("/")
    page.get_by_role("searchbox").fill(words)
    page.keyboard.press("Enter")
    page.wait_for_url("**/search?q=*")


def test_a_result_leads_to_its_authors_page_without_javascript(browser, pages, author):
    with tab(browser, pages, java_script_enabled=False) as page:
        search(page, "pectin")
        expect(page.locator("mark")).to_have_text(["pectin"])
        with page.expect_request(f"{author.url}/quince.html") as sent:
            page.get_by_role("link", name="Quince jelly").click()
        expect(page).to_have_title("The author's page")
        assert not sent.value.header_value("referer")


def test_a_result_with_no_public_page_opens_at_its_section(browser, pages):
    with tab(browser, pages) as page:
        search(page, "bonfires")
        page.get_by_role("link", name="Plot rules").click()
        expect(page.locator(":target")).to_have_text("Waste")


def test_chinese_is_found_and_marked(browser, pages):
    with tab(browser, pages) as page:
        search(page, "盖碗")
        expect(page.locator("mark:lang(zh)").first).to_have_text("盖碗")


def test_a_script_title_and_a_javascript_link_do_nothing(browser, pages, author):
    # With the policy off, so that escaping alone has to hold.
    with tab(browser, pages, bypass_csp=True) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        search(page, "marmalade")
        page.get_by_role("link", name=SCRIPT_TITLE).click()
        expect(page).to_have_url(f"{pages.base}/posts/rogue/trap")
        expect(page.get_by_role("heading", level=1)).to_have_text(SCRIPT_TITLE)
        expect(page.get_by_role("link", name="click me")).to_have_count(0)
        expect(page.get_by_role("link", name="pixel")).to_have_attribute("href", f"{author.url}/pixel.png")
        for path in PAGES:
            page.goto(path)
            expect(page.locator("script, img, iframe, [onerror], [http-equiv]")).to_have_count(0)
            assert set(page.evaluate("[...document.links].map(link => link.protocol)")) <= {"http:", "https:"}
        assert [url for url in asked if not url.startswith(f"{pages.base}/")] == []


def test_the_policy_stops_a_script_that_got_in(browser, pages):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(pages.base)
        page.evaluate(
            "document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))"
        )
        assert page.evaluate("typeof ran") == "undefined"


@pytest.mark.parametrize(("width", "scheme"), [(320, "light"), (390, "dark"), (1280, "light")])
def test_every_page_is_styled_and_fits(browser, pages, width, scheme):
    with tab(browser, pages, viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
        for path in PAGES:
            assert page.goto(path).status == 200, path
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
            assert int(red) in (range(200, 256) if scheme == "light" else range(1, 50)), path


def test_the_keyboard_reaches_search_and_the_snippets(browser, pages):
    with tab(browser, pages) as page:
        page.goto("/")
        page.keyboard.press("Tab")
        expect(page.get_by_role("link", name="Skip to content")).to_be_in_viewport()
        page.keyboard.press("Enter")
        page.keyboard.press("Tab")
        expect(page.get_by_role("searchbox")).to_be_focused()

        page.locator("summary", has_text="VS Code").press("Enter")
        page.locator("details[open] pre code").click()
        selected = json.loads(page.evaluate("getSelection().toString()"))
        assert selected == {"servers": {"pdc-gateway": {"type": "http", "url": pages.url}}}
