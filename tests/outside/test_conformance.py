"""The scenarios of the official conformance suite that need none of its fixture tools."""

import json

import pytest

from harness import HERE, program, run
from wire import STATELESS

SUITE = HERE / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
LISTS = ["tools-list", "resources-list", "prompts-list"]
SCENARIOS = {
    "2025-06-18": [*LISTS, "server-initialize", "ping"],
    "2025-11-25": [*LISTS, "server-initialize", "ping", "dns-rebinding-protection"],
    STATELESS: [
        *LISTS,
        "dns-rebinding-protection",
        "caching",
        "sep-2164-resource-not-found",
        "http-header-validation",
        "server-stateless",
    ],
}


@pytest.mark.parametrize(
    ("version", "scenario"), [(version, name) for version, names in SCENARIOS.items() for name in names]
)
def test_scenario(hub, version, scenario, tmp_path):
    command = [program("node"), SUITE, "server", "--url", hub.url, "--output-dir", tmp_path]
    command += ["--scenario", scenario, "--spec-version", version]
    run([*command, "--expected-failures", HERE / "conformance-failures.yml"], tmp_path)
    # The suite also exits with 0 when it skips a scenario.
    [checks] = tmp_path.rglob("checks.json")
    assert "SUCCESS" in {check["status"] for check in json.loads(checks.read_bytes())}
