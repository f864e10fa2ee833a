"""Real sites that publish only an llms.txt or a feed."""

import json
import re
from contextlib import contextmanager
from urllib.parse import unquote

import pytest

from harness import NO_QUOTA, Config, Gateway, binary, data, run, site_entry, static_site

FASTSTREAM = "https://faststream.ag2.ai/latest"
FASTSTREAM_DEAD = [
    "getting-started/context/existed",
    "getting-started/context/custom",
    "getting-started/context/fields",
    "getting-started/context/extra",
    "getting-started/contributing",
    "nats/examples",
]
# Each is on every page, outside its article.
NAVIGATION = ["Skip to content", "Initializing search", "Table of contents", "Back to top", "Made with"]


@contextmanager
def member(folder, url, origin):
    """A client of a gateway whose one site is a copy of `origin`, of whatever kind it detects."""
    with Gateway.of(Config(folder, NO_QUOTA + site_entry("site", url=url, origin=origin))) as gateway:
        yield gateway.client()


def read_posts(client):
    """The text of each readable post and the error of each other one, by slug."""
    texts, errors = {}, {}
    for resource in client.listed("resources/list", "resources"):
        if post := re.fullmatch(r"pdc://site/api/posts/(.+)\.md", resource["uri"]):
            answer = client.ask("resources/read", uri=resource["uri"])
            if "error" in answer:
                errors[unquote(post[1])] = answer["error"]["message"]
            else:
                texts[unquote(post[1])] = answer["result"]["contents"][0]["text"]
    return texts, errors


def described(client):
    [site] = client.tool("list_sites")["sites"]
    assert site["state"] == "ready", site
    return site


def hits(client, query):
    return [hit["id"] for hit in client.tool("search", query=query)["results"]]


def test_sinon_has_222_readable_posts(tmp_path):
    folder = data("sinon")
    with static_site(folder) as site, member(tmp_path, site.url, "https://sinonjs.org") as client:
        assert (described(client)["kind"], described(client)["posts"]) == ("llms-txt", 222)
        texts, errors = read_posts(client)
        assert (len(texts), errors) == (222, {})
        for slug, text in texts.items():
            page = (folder / f"{slug}.md").read_bytes().decode()
            body = re.sub(r"\A---\n.*?\n---\n", "", page, flags=re.DOTALL)
            assert body.strip() in text, slug
        assert "site/concepts/spies/api/always-threw" in hits(client, "alwaysThrew")


@pytest.fixture(scope="module")
def faststream():
    with static_site(data("faststream")) as site:
        yield f"{site.url}/latest"


def test_faststream_has_122_readable_posts_without_navigation(faststream, tmp_path):
    folder = data("faststream/latest")
    with member(tmp_path, faststream, FASTSTREAM) as client:
        assert described(client)["kind"] == "llms-txt"
        texts, errors = read_posts(client)
        assert len(texts) == 122
        assert set(texts) == {str(page.parent.relative_to(folder)) for page in folder.rglob("index.html")}
        assert set(errors) <= set(FASTSTREAM_DEAD)
        assert [slug for slug, text in texts.items() if not text.strip()] == []
        assert [(slug, words) for slug in texts for words in NAVIGATION if words in texts[slug]] == []
        assert "site/getting-started/subscription/msgspec" in hits(client, "msgspec")


def test_check_reports_faststreams_6_dead_links(faststream, tmp_path):
    config = Config(tmp_path, site_entry("site", url=faststream, origin=FASTSTREAM))
    report = json.dumps(json.loads(run([binary(), "check", "-c", config.path, "--json"], tmp_path)))
    assert [path for path in FASTSTREAM_DEAD if path not in report] == []


def test_the_pdc_site_with_only_llms_txt_and_markdown(pdc_index, tmp_path):
    with (
        static_site(data("pdc-site"), lambda path: path == "/llms.txt" or path.endswith(".md")) as site,
        member(tmp_path, site.url, pdc_index["url"]) as client,
    ):
        assert (described(client)["kind"], described(client)["posts"]) == ("llms-txt", 73)
        texts, errors = read_posts(client)
        assert (len(texts), list(errors)) == (72, ["api/posts/hexo-blog-encryption"])
        assert "encrypted" in errors["api/posts/hexo-blog-encryption"]
        for slug, text in texts.items():
            assert text == data(f"pdc-site/{slug}.md").read_bytes().decode(), slug
        assert hits(client, "systemd-nspawn")[0] == "site/api/posts/cs-container-universe"
        assert hits(client, "软著")[0] == "site/api/posts/计算机基础-软著申请指南"


def test_the_pdc_site_with_only_its_feed(pdc_index, tmp_path):
    with (
        static_site(data("pdc-site"), lambda path: path == "/atom.xml") as site,
        member(tmp_path, f"{site.url}/atom.xml", pdc_index["url"]) as client,
    ):
        assert (described(client)["kind"], described(client)["posts"]) == ("feed", 20)
        texts, errors = read_posts(client)
        assert (len(texts), errors) == (20, {})
        assert hits(client, "systemd-nspawn")[0] == "site/2026/07/23/cs-container-universe"
        assert hits(client, "软著")[0] == "site/2026/07/23/计算机基础-软著申请指南"
