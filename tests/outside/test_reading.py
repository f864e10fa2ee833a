"""Reading pages: real documentation's links and dialects, and pictures in Debian's Chromium."""

import base64
import posixpath
import re
from collections import Counter
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from harness import NO_QUOTA, Config, Gateway, data, site_entry
from wire import get

FENCED = re.compile(r"^ *(`{3,}).*?^ *\1", re.MULTILINE | re.DOTALL)
DEFINITION = re.compile(r"^\[([^]]+)\]: (\S+)", re.MULTILINE)
LINK = re.compile(r'(?<!!)\[((?:[^][]|\[[^]]*\])*)\](?:\(([^)\s]+)\)|\[([^]]*)\])?|href="([^"]+)"')
RAW = re.compile(r"</?[A-Za-z][\w.]*(?:\s[^<>]*)?/?>|^ *(?::::|!!!)|\[![A-Z]+\]", re.MULTILINE)
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
SCRIPTED_SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20" onload="this.id = 'ran'">
<script>document.documentElement.id = 'ran'</script><rect width="40" height="20" style="fill: teal"/></svg>"""


class ReadingPage(HTMLParser):
    """A page's ids, and the links, boxes and words outside code of the post's own text."""

    def __init__(self, source):
        super().__init__()
        self.ids, self.links, self.words, self.boxes = set(), [], "", 0
        self.is_in_text, self.code_depth = False, 0
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.ids.add(attributes.get("id"))
        self.is_in_text = attributes.get("class") == "prose" or (self.is_in_text and tag != "footer")
        self.code_depth += tag == "code"
        if self.is_in_text:
            self.links += [unquote(attributes["href"])] if tag == "a" else []
            self.boxes += "box" in attributes.get("class", "").split()

    def handle_endtag(self, tag):
        self.code_depth -= tag == "code"

    def handle_data(self, words):
        if self.is_in_text and not self.code_depth:
            self.words += words


def sources(folder):
    """Each file's text outside code, by its slug."""
    files = sorted(folder.rglob("*.md*"))
    slugs = [file.relative_to(folder).with_suffix("").as_posix().removesuffix("/index") for file in files]
    texts = [re.sub(r"\A---\n.*?\n---\n", "", file.read_text("utf-8"), flags=re.DOTALL) for file in files]
    return {slug: FENCED.sub("", text) for slug, text in zip(slugs, texts, strict=True)}


def spec_address(folder, slug):
    """Mintlify publishes a file under /specification, and an index as its folder."""
    return f"/specification/{slug}"


def sinon_address(folder, slug):
    """A page with a folder of its name was that folder's index.md before the build renamed it."""
    return f"/{slug}/" if (folder / slug).is_dir() else f"/{slug}"


def links_between(folder, address_of):
    """Each page's links to pages of the folder, as a browser follows them on the published site."""
    texts = sources(folder)
    slug_at = {address_of(folder, slug).rstrip("/"): slug for slug in texts}
    for slug, text in texts.items():
        links = []
        defined = {label.lower(): address for label, address in DEFINITION.findall(text)}
        for words, inline, label, href in LINK.findall(DEFINITION.sub("", text)):
            path, _, fragment = (inline or href or defined.get((label or words).lower(), "")).partition("#")
            address = posixpath.normpath(posixpath.join(posixpath.dirname(address_of(folder, slug)), path))
            target = slug_at.get(re.sub(r"(/index)?(\.mdx?|\.html)?$", "", address))
            if path and target:
                links.append((target, fragment))
        yield slug, links


def headings(text):
    """Their anchors by GitHub's rule."""
    lines = re.findall(r"^ *#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", line.strip().lower()).replace(" ", "-") for line in lines}


@pytest.mark.parametrize(
    ("name", "keys", "address_of", "counts"),
    [
        ("mcp-spec", {"kind": "markdown"}, spec_address, (47, 211, 76, 63)),
        ("sinon", {"kind": "markdown"}, sinon_address, (222, 838, 6, 3)),
        ("sinon", {"kind": "llms-txt"}, sinon_address, (222, 838, 6, 3)),
        ("sinon", {"kind": "llms-txt", "origin": "https://sinonjs.org"}, sinon_address, (222, 838, 6, 3)),
    ],
)
def test_real_documentation_has_working_links_and_no_raw_markup(tmp_path, name, keys, address_of, counts):
    folder = data(name)
    texts = sources(folder)
    with Gateway.of(Config(tmp_path, NO_QUOTA + site_entry("docs", path=folder, **keys))) as gateway:
        answers = {slug: get(f"{gateway.base}/posts/docs/{slug}") for slug in texts}
    assert {slug: answer.status for slug, answer in answers.items() if answer.status != 200} == {}
    pages = {slug: ReadingPage(answer.text) for slug, answer in answers.items()}

    wrong, links, landed = {}, 0, 0
    for slug, expected in links_between(folder, address_of):
        shown = [link.removeprefix("/posts/docs/") for link in pages[slug].links if link.startswith("/")]
        shown = Counter(link.partition("#")[::2] for link in shown)
        if shown != Counter(expected):
            wrong[slug] = {"missing": Counter(expected) - shown, "unexpected": shown - Counter(expected)}
        links += len(expected)
        for target, fragment in expected:
            if fragment in headings(texts[target]):
                assert fragment in pages[target].ids, (slug, target, fragment)
                landed += 1
    assert wrong == {}
    assert {slug: raw for slug, page in pages.items() if (raw := RAW.findall(page.words))} == {}
    assert (len(pages), links, landed, sum(page.boxes for page in pages.values())) == counts


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    config = Config(tmp_path_factory.mktemp("album"), site_entry("album", path="album"))
    files = {
        "a.md": b"![A pixel](pixel.png) ![[drawing.svg]]\n\n## One\n\n## Two\n\n## Three\n\n[[b]]",
        "b.md": b"# B",
        "pixel.png": base64.b64decode(PIXEL),
        "drawing.svg": SCRIPTED_SVG.encode(),
    }
    (config.folder / "album").mkdir()
    for name, content in files.items():
        (config.folder / "album" / name).write_bytes(content)
    with Gateway.of(config) as gateway:
        yield gateway


def test_pictures_are_shown_and_an_svg_runs_no_script(browser, album):
    with browser.new_context(base_url=album.base) as context:
        page = context.new_page()
        page.goto("/posts/album/a")
        expect(page.get_by_alt_text("A pixel")).to_have_js_property("naturalWidth", 1)
        drawing = page.get_by_alt_text("drawing.svg")
        expect(drawing).to_have_js_property("naturalWidth", 40)

        page.goto(drawing.get_attribute("src"))
        assert page.evaluate("[document.documentElement.id, origin]") == ["", "null"]
        assert page.evaluate("getComputedStyle(document.querySelector('rect')).fill") == "rgb(0, 128, 128)"
        # Without the hub's headers, the same file does run.
        page.route(
            "**/bare.svg", lambda route: route.fulfill(body=SCRIPTED_SVG, content_type="image/svg+xml")
        )
        page.goto("/bare.svg")
        assert page.evaluate("document.documentElement.id") == "ran"


@pytest.mark.parametrize(("width", "is_folded"), [(390, True), (1280, False)])
def test_both_tables_of_contents_work_without_javascript(browser, album, width, is_folded):
    options = {"viewport": {"width": width, "height": 800}, "java_script_enabled": False}
    with browser.new_context(base_url=album.base, **options) as context:
        page = context.new_page()
        page.goto("/posts/album/a")
        for label, name, then in [("On this page", "Two", ":target"), ("In this site", "B", "h1")]:
            contents = page.get_by_role("navigation", name=label)
            link = contents.locator("a", has_text=name)
            expect(link).to_be_visible(visible=not is_folded)
            if is_folded:
                contents.locator("summary").click()
            link.click()
            expect(page.locator(then)).to_have_text(name)
