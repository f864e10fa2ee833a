"""The hub's pages in Debian's Chromium."""

import json
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from harness import GARDEN, NO_QUOTA, SAMPLES, Config, Gateway, site_entry, static_site

OUR_SCRIPT = "[src^='/copy.js?']:empty"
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
    "/search?tag=" + "t" * 100,
    "/join",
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
    join = '[gateway]\njoin = "Add your blog to [the list](/sites)."\n'
    config = Config(
        tmp_path_factory.mktemp("pages"), join + NO_QUOTA + samples + site_entry("rogue", url=author.url)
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
            expect(
                page.locator(f"script:not({OUR_SCRIPT}), img, iframe, [onerror], [http-equiv]")
            ).to_have_count(0)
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


def tabs_to(page, target):
    """Presses Tab until `target` has the focus, and says how often."""
    for count in range(1, 200):
        page.keyboard.press("Tab")
        if target.evaluate("node => node === document.activeElement"):
            return count
    pytest.fail("the keyboard does not reach it")


def pasted(page):
    page.get_by_role("searchbox").press("ControlOrMeta+v")
    return page.get_by_role("searchbox").input_value()


@pytest.mark.parametrize("has_clipboard", [True, False], ids=["secure context", "plain HTTP"])
def test_a_sites_settings_are_copied_with_a_few_keys(browser, hub, has_clipboard):
    with tab(browser, hub) as page:
        if not has_clipboard:
            page.add_init_script("delete Navigator.prototype.clipboard")
        page.goto("/sites/blog")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        presses = tabs_to(page, page.get_by_role("link", name="Connect an assistant"))
        page.keyboard.press("Enter")
        presses += tabs_to(page, page.get_by_role("button", name="Copy the command for Claude Code"))
        page.keyboard.press("Enter")
        expect(page.get_by_role("status").filter(has_text="Copied")).to_have_count(1)
        assert presses <= 4
        assert pasted(page) == f"claude mcp add --transport http blog {hub.base}/sites/blog/mcp"


def test_without_javascript_settings_have_no_dead_button(browser, pages):
    with tab(browser, pages, java_script_enabled=False) as page:
        page.goto("/sites/garden")
        expect(page.locator(".connect button")).to_have_count(0)
        page.locator(".endpoint code").click()
        page.keyboard.press("ControlOrMeta+c")
        assert pasted(page) == f"{pages.base}/sites/garden/mcp"


@pytest.mark.parametrize("width", [320, 390])
@pytest.mark.parametrize("words", ["锁", "主从延迟", "docker"])
def test_a_phone_shows_every_match_and_the_tags(browser, hub, width, words):
    with tab(browser, hub, viewport={"width": width, "height": 800}) as page:
        page.goto(f"/search?site=blog&q={quote(words)}")
        expect(page.locator(".posts li:not(:has(mark))")).to_have_count(0)
        is_clipped = page.locator("mark").evaluate_all(
            """marks => marks.map(
                mark => mark.getBoundingClientRect().bottom > mark.parentNode.getBoundingClientRect().bottom + 1
            )"""
        )
        assert is_clipped and not any(is_clipped)
        assert page.locator(".tag:visible").count() == page.locator(".tag").count() > 0
