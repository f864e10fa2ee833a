"""The official clients list, call, read, get a prompt and hear a change.

Each script under clients/ takes a plan as JSON, carries it out and prints a line of what it got. It then lists
again only when told of a change, and prints a second line, of the new names, once all three lists have grown.

Over HTTP in the older protocol, the Python client opens its notification stream only if it was given a session id,
so it alone is served with `http.session_ids`.
"""

import json
import sys
from subprocess import PIPE
from urllib.parse import quote

import pytest

from harness import GARDEN, HERE, PATIENCE, Config, Gateway, data, environment, path_from, process, program
from wire import CLIENT_INFO, OLDER, STATELESS

TOKEN = "a-token-for-these-tests-only"
POST = "api/posts/游戏设计框架-ccgs.md"
PLAN = {
    "calls": [
        {"name": "blog__search_posts", "arguments": {"query": "PDC"}},
        {"name": "mirror__search_posts", "arguments": {"query": "软著"}},
        {"name": "outline", "arguments": {"id": "blog/pdc-protocol"}},
    ],
    "uri": f"pdc://mirror/{quote(POST)}",
    "prompt": {"name": "blog__prompt-code-review", "arguments": {"diff": "+ our line"}},
}

every_client = pytest.mark.parametrize(
    ("language", "sdk", "mode"),
    [
        ("python", "1.30.0", "legacy"),
        ("python", "2.4.1", "legacy"),
        ("python", "2.4.1", "auto"),
        ("python", "2.4.1", STATELESS),
        ("typescript", "2.6.0", "legacy"),
        ("typescript", "2.6.0", "auto"),
    ],
)


def script(language, sdk):
    if language == "typescript":
        return [program("node"), HERE / "clients/typescript_sdk.js"]
    python = path_from("PDC_MCP1_PYTHON") if sdk.startswith("1.") else sys.executable
    return [python, HERE / "clients/python_sdk.py"]


def http_table(language, mode):
    return "[http]\nsession_ids = true\n" if (language, mode) == ("python", "legacy") else "[http]\n"


def next_report(client):
    line = client.stdout.readline()
    assert line, "the client ended early; see its stderr"
    return json.loads(line)


def check_answers(report):
    blog, mirror, outline = report["calls"]
    assert blog["content"][0]["text"].startswith("找到 7 篇文章：")
    assert mirror["content"][0]["text"].startswith("找到 1 篇文章：")
    assert outline["structuredContent"] == json.loads(outline["content"][0]["text"])
    assert outline["structuredContent"]["sections"]
    assert report["read"]["contents"][0]["text"] == data(f"pdc-site/{POST}").read_bytes().decode()
    assert "+ our line" in report["prompt"]["messages"][0]["content"]["text"]
    counts = {kind: len(names) for kind, names in report["lists"].items()}
    assert counts == {"tools": 7 + 3 * 3, "resources": 2 * 74, "prompts": 2 * 2}


def check_session(language, sdk, mode, config, **target):
    command = [*script(language, sdk), json.dumps(PLAN | target | {"mode": mode})]
    trust = {"NODE_EXTRA_CA_CERTS": target["ca"]} if "ca" in target else {}
    with process(command, env=environment(config.folder, **trust), stdout=PIPE) as client:
        report = next_report(client)
        assert (report["sdk"], report["protocol"]) == (sdk, OLDER[-1] if mode == "legacy" else STATELESS)
        check_answers(report)

        config.add(GARDEN)
        added = next_report(client)
        assert "garden__get_post" in added["tools"]
        assert "garden__Compost basics" in added["resources"]
        assert added["prompts"] == ["garden__prompt-planting-plan"]
        assert client.wait(PATIENCE) == 0


def test_no_session_id_is_issued(hub):
    client = hub.client()
    message = client.message("initialize", protocolVersion=OLDER[-1], capabilities={}, clientInfo=CLIENT_INFO)
    with client.post(message) as response:
        assert (response.status, response.headers["Mcp-Session-Id"]) == (200, None)


@every_client
def test_over_stdio(hub_toml, language, sdk, mode, tmp_path):
    config = Config(tmp_path, hub_toml)
    check_session(language, sdk, mode, config, command=config.command("--transport", "stdio"))


@every_client
def test_over_http(hub_toml, language, sdk, mode, tmp_path):
    config = Config(tmp_path, http_table(language, mode) + hub_toml)
    with Gateway.of(config) as gateway:
        check_session(language, sdk, mode, config, url=gateway.url)


@every_client
def test_over_tls_with_a_token(hub_toml, certificate, language, sdk, mode, tmp_path):
    tls = f"{http_table(language, mode)}tls = {{ cert = '{certificate.cert}', key = '{certificate.key}' }}\n"
    config = Config(tmp_path, f'{tls}[[clients]]\nname = "sdk"\ntoken = "{TOKEN}"\n{hub_toml}')
    with Gateway.of(config, tls=certificate.trust) as gateway:
        assert gateway.url.startswith("https://")
        for stranger in [gateway.client(), gateway.client(token="wrong")]:
            with stranger.post(stranger.message("tools/list")) as response:
                assert response.status == 401
        headers = {"Authorization": f"Bearer {TOKEN}"}
        check_session(language, sdk, mode, config, url=gateway.url, ca=str(certificate.ca), headers=headers)
