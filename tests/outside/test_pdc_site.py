"""PDC's reference site, served under two namespaces beside a dead site."""

import json
import re
from collections import Counter
from urllib.parse import quote, unquote

import pytest

from harness import binary, data, program, run

ENCRYPTED = "hexo-blog-encryption"
CHINESE_SLUG = "游戏设计框架-ccgs"
ONE_LINER = (
    '{"jsonrpc":"2.0","id":2,"method":"tools/call",'
    '"params":{"name":"search_posts","arguments":{"query":"PDC"}}}'
)

both_namespaces = pytest.mark.parametrize("namespace", ["blog", "mirror"])


@pytest.fixture
def client(hub):
    return hub.client()


def published(path):
    return data(f"pdc-site/{path}").read_bytes().decode()


def own(namespace, items):
    return [item for item in items if item["name"].startswith(f"{namespace}__")]


def found_slugs(text):
    return re.findall(r"^- \*\*.*\*\* \(`(.+)`\)", text, re.MULTILINE)


def test_sites_have_their_state_and_count(client):
    sites = client.tool("list_sites")["sites"]
    assert {site["namespace"]: (site["state"], site["posts"]) for site in sites} == {
        "blog": ("ready", 71),
        "mirror": ("ready", 71),
        "dead": ("down", 0),
    }
    assert [site["namespace"] for site in sites if site.get("error")] == ["dead"]


def test_a_dead_site_keeps_its_tools_and_fails_alone(client):
    hub_tools = ["search", "fetch", "outline", "recent_posts", "list_sites", "browse", "links"]
    site_tools = [
        f"{namespace}__{tool}"
        for namespace in ["blog", "dead", "mirror"]
        for tool in ["search_posts", "get_post", "list_categories"]
    ]
    names = [tool["name"] for tool in client.listed("tools/list", "tools")]
    assert sorted(names) == sorted(hub_tools + site_tools)
    assert client.result("tools/call", name="dead__search_posts", arguments={})["isError"]
    answer = client.tool("search", query="Syncthing")
    assert {hit["site"] for hit in answer["results"]} == {"blog", "mirror"}
    assert answer["notes"] == ["Results may be incomplete: `dead` is down."]


@both_namespaces
def test_every_listed_resource_reads_back_byte_for_byte(client, namespace):
    uris = [resource["uri"] for resource in own(namespace, client.listed("resources/list", "resources"))]
    assert len(set(uris)) == len(uris) == 74
    assert all(uri.isascii() for uri in uris)
    assert sum(not unquote(uri).isascii() for uri in uris) == 6
    uris.remove(f"pdc://{namespace}/api/posts/{ENCRYPTED}.md")
    for uri in uris:
        assert client.read(uri) == published(unquote(uri.removeprefix(f"pdc://{namespace}/"))), uri


@both_namespaces
def test_every_template_expands(client, namespace):
    values = {
        "api/posts/{slug}.md": ["pdc-protocol", CHINESE_SLUG],
        "api/posts/{slug}.json": ["pdc-protocol", CHINESE_SLUG],
        "api/categories/{slug}.md": ["mcp", "tcp-ip"],
    }
    templates = own(namespace, client.listed("resources/templates/list", "resourceTemplates"))
    base = f"pdc://{namespace}/"
    assert sorted(template["uriTemplate"] for template in templates) == sorted(base + path for path in values)
    for template, slugs in values.items():
        for slug in slugs:
            expected = published(template.format(slug=slug))
            assert client.read(base + template.format(slug=quote(slug))) == expected
            assert client.read(base + template.format(slug=slug)) == expected


def test_a_resource_is_read_by_its_public_url_from_the_copy(client, pdc_index):
    path = f"api/posts/{CHINESE_SLUG}.md"
    assert client.read(f"{pdc_index['url']}/{path}") == published(path)


def test_two_documents_with_one_file_name_stay_apart(client):
    assert client.read("pdc://blog/pdc-protocol.md") != client.read("pdc://blog/api/posts/pdc-protocol.md")


def test_a_file_neither_listed_nor_matched_is_not_read(client):
    assert published("robots.txt")
    assert "error" in client.ask("resources/read", uri="pdc://blog/robots.txt")


def test_the_encrypted_post_gives_its_error_and_is_never_fetched(client, pdc_site):
    for extension in ["md", "json"]:
        answer = client.ask("resources/read", uri=f"pdc://blog/api/posts/{ENCRYPTED}.{extension}")
        assert "encrypted" in answer["error"]["message"]
    for tool, arguments in [("blog__get_post", {"slug": ENCRYPTED}), ("fetch", {"id": f"blog/{ENCRYPTED}"})]:
        result = client.result("tools/call", name=tool, arguments=arguments)
        assert result["isError"]
        assert "encrypted" in result["content"][0]["text"]
    assert [path for path in pdc_site.asked if ENCRYPTED in path] == []


def test_get_post_gives_every_other_post_as_published(client, pdc_index):
    for slug in {post["slug"] for post in pdc_index["posts"]} - {ENCRYPTED}:
        assert client.text("mirror__get_post", slug=slug) == published(f"api/posts/{slug}.md"), slug


@both_namespaces
def test_search_posts_finds_what_pdc_finds(client, namespace):
    counts = {"PDC": 7, "mcp": 12, "提示词": 6, "加密": 4, "Docker": 2, "软著": 1, "Agent": 16}
    for query, count in counts.items():
        text = client.text(f"{namespace}__search_posts", query=query)
        assert text.startswith(f"找到 {count} 篇文章："), query
        assert len(found_slugs(text)) == count


def test_posts_of_one_date_keep_the_order_of_the_index(client, pdc_index):
    assert found_slugs(client.text("blog__search_posts")) == [post["slug"] for post in pdc_index["posts"]]


def test_categories_are_counted_from_the_index(client, pdc_index):
    counts = Counter(category for post in pdc_index["posts"] for category in post["categories"])
    assert len(counts) == 17
    assert [counts[name] for name in ["技术", "人工智能", "建站", "MCP", "AI"]] == [71, 26, 9, 4, 1]
    text = client.text("blog__list_categories")
    for name, count in counts.items():
        assert re.search(rf"(?<!\w){re.escape(name)}(?!\w)[^\d\n]*{count}(?!\d)", text), (name, text)
        assert len(found_slugs(client.text("blog__search_posts", category=name))) == count


@both_namespaces
def test_prompts_are_the_manifests(client, namespace):
    prompts = {"prompt-weekly-report": ("records", 691), "prompt-code-review": ("diff", 2071)}
    listed = own(namespace, client.listed("prompts/list", "prompts"))
    assert sorted(prompt["name"] for prompt in listed) == sorted(f"{namespace}__{slug}" for slug in prompts)

    def filled(slug, argument, value):
        result = client.result("prompts/get", name=f"{namespace}__{slug}", arguments={argument: value})
        [message] = result["messages"]
        assert message["role"] == "user"
        return message["content"]["text"]

    for slug, (argument, length) in prompts.items():
        placeholder = "{{" + argument.upper() + "}}"
        template = filled(slug, argument, placeholder)
        assert len(template) == length
        assert template in published(f"api/posts/{slug}.md")
        assert filled(slug, argument, "ours") == template.replace(placeholder, "ours") != template
        assert client.ask("prompts/get", name=f"{namespace}__{slug}")["error"]["code"] == -32602
    assert client.ask("prompts/get", name=f"{namespace}__prompt-meta-prompt")["error"]["code"] == -32602


def test_slugs_are_completed(client):
    template = {"type": "ref/resource", "uri": "pdc://blog/api/posts/{slug}.md"}
    result = client.result("completion/complete", ref=template, argument={"name": "slug", "value": "游戏"})
    assert CHINESE_SLUG in result["completion"]["values"]


def test_outlines_total_the_real_headings(client, pdc_index):
    slugs = {post["slug"] for post in pdc_index["posts"]} - {ENCRYPTED}
    outlines = {slug: client.tool("outline", id=f"blog/{slug}")["sections"] for slug in slugs}
    assert sum(map(len, outlines.values())) == 1815
    for sections in outlines.values():
        assert len({section["section"] for section in sections}) == len(sections)
        assert all(section["level"] > 1 for section in sections)
    assert [section["heading"] for section in outlines["ai-token-saving"]].count("评价") == 10


def assert_answers_the_one_liner(output):
    [line] = output.splitlines()
    assert "找到 7 篇文章：" in line, "a person reads this line, so it is not escaped"
    answer = json.loads(line)
    assert answer["id"] == 2
    assert answer["result"]["content"][0]["text"].startswith("找到 7 篇文章：")


def test_the_stdio_one_liner(pdc_site, tmp_path):
    assert_answers_the_one_liner(run([binary()], tmp_path, stdin=ONE_LINER + "\n", SITE_URL=pdc_site.url))


@both_namespaces
@pytest.mark.parametrize("header", [[], ["-H", "Content-Type: application/json"]], ids=["bare", "typed"])
def test_the_curl_one_liner(hub, namespace, header, tmp_path):
    command = [program("curl"), "-X", "POST", f"{hub.base}/sites/{namespace}/mcp", *header, "-d", ONE_LINER]
    assert_answers_the_one_liner(run(command, tmp_path))
