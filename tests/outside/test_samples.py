"""The configs and command lines under config/ and examples/deploy/."""

import json
import re
import textwrap

import pytest

from harness import ROOT, SAMPLES, Config, Gateway, binary, free_port, replaced, run
from wire import get

DEPLOY = ROOT / "examples/deploy"
TOKEN = "a-token-for-these-tests-only"


@pytest.fixture
def secrets(dead_address):
    return {
        "CI_TOKEN": TOKEN,
        "TEAM_TOKEN": TOKEN,
        "OIDC_SECRET": "a-third",
        "WIKI_AUTH": "Bearer another",
        "REDIS_URL": f"redis://{dead_address}",
    }


@pytest.fixture
def compose_config(tmp_path):
    text = (DEPLOY / "compose/config/gateway.toml").read_text()
    return Config(tmp_path, replaced(text, {"/srv/sites": SAMPLES}))


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.toml")), ids=lambda path: path.name)
def test_a_sample_config_is_valid(path, secrets, tmp_path):
    run([binary(), "check", "-c", path, "--offline"], tmp_path, **secrets)


def test_the_kubernetes_config_is_valid(secrets, tmp_path):
    block = re.search(
        r"gateway\.toml: \|\n(.*?)^---", (DEPLOY / "kubernetes.yaml").read_text(), re.DOTALL | re.MULTILINE
    )
    config = Config(tmp_path, textwrap.dedent(block[1]))
    run([binary(), "check", "-c", config.path, "--offline"], tmp_path, **secrets)


def test_the_compose_config_loads_its_sites(compose_config, secrets, tmp_path):
    report = run([binary(), "check", "-c", compose_config.path], tmp_path, **secrets)
    assert "garden" in report
    assert "handbook" in report


def test_the_first_sample_config_serves_its_sites(tmp_path):
    command = [binary(), "-c", ROOT / "config/sites.toml", "--listen", "127.0.0.1:0"]
    with Gateway(command, tmp_path, PDC_GATEWAY__GATEWAY__CACHE_DIR=str(tmp_path / "cache")) as gateway:
        client = gateway.client()
        states = {site["namespace"]: site["state"] for site in client.tool("list_sites")["sites"]}
        assert states == {"garden": "ready", "chaguan": "ready", "handbook": "ready"}
        assert client.read("bacio:///quote") in (ROOT / "config/sites.toml").read_text(encoding="utf-8")


def test_the_images_command_line_serves_logs_json_and_has_metrics(compose_config, secrets, tmp_path):
    arguments = re.search(r"^CMD (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)[1]
    ours = {"/etc/pdc-gateway/gateway.toml": compose_config.path, "0.0.0.0:8080": "127.0.0.1:0"}
    command = [binary(), *json.loads(replaced(arguments, ours))]
    admin = f"127.0.0.1:{free_port()}"
    with Gateway(command, tmp_path, PDC_GATEWAY__HTTP__ADMIN_LISTEN=admin, **secrets) as gateway:
        assert gateway.client(token=TOKEN).tool("search", query="compost")["results"][0]["site"] == "garden"
        metrics = get(f"http://{admin}/metrics")
        assert (metrics.status, '"garden"' in metrics.text) == (200, True)
        assert get(f"{gateway.base}/metrics").status in (401, 404)
        gateway.wait_for_log("tools/call")
    assert all(isinstance(json.loads(line), dict) for line in gateway.log().splitlines())
    assert TOKEN not in gateway.log()
