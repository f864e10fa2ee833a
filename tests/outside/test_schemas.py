"""Answers and notifications against the JSON Schema of each protocol version, on both transports."""

import json
from contextlib import contextmanager
from subprocess import PIPE

import pytest
from jsonschema.validators import validator_for

from harness import GARDEN, Config, Gateway, data, environment, process
from wire import OLDER, STATELESS, Stdio

POST = "pdc://blog/api/posts/pdc-protocol.md"
OWN_RESOURCE = '[[resources]]\nuri = "bacio:///quote"\nname = "quote"\none_of = ["first", "second"]\n'
TOOL_CALLS = [
    ("blog__search_posts", {"query": "PDC"}),
    ("mirror__search_posts", {"tag": "Docker"}),
    ("blog__get_post", {"slug": "pdc-protocol"}),
    ("blog__list_categories", {}),
    ("search", {"query": "Syncthing"}),
    ("fetch", {"id": "blog/pdc-protocol", "max_chars": 500}),
    ("outline", {"id": "blog/pdc-protocol"}),
    ("recent_posts", {}),
    ("list_sites", {}),
]
FAILING_TOOL_CALLS = [("blog__get_post", {"slug": "no-such-post"}), ("dead__search_posts", {})]
REQUESTS = [
    ("ListResourcesResult", "resources/list", {}),
    ("ListResourceTemplatesResult", "resources/templates/list", {}),
    ("ListPromptsResult", "prompts/list", {}),
    ("ReadResourceResult", "resources/read", {"uri": POST}),
    ("ReadResourceResult", "resources/read", {"uri": "bacio:///quote"}),
    ("GetPromptResult", "prompts/get", {"name": "blog__prompt-code-review", "arguments": {"diff": "+1"}}),
    (
        "CompleteResult",
        "completion/complete",
        {
            "ref": {"type": "ref/resource", "uri": "pdc://blog/api/posts/{slug}.md"},
            "argument": {"name": "slug", "value": "pdc"},
        },
    ),
]


class Schema:
    def __init__(self, version):
        self.document = json.loads(data(f"mcp-spec/schema/{version}.json").read_bytes())
        self.definitions = "$defs" if "$defs" in self.document else "definitions"
        self.validator = validator_for(self.document)
        assert {"uri", "uri-template"} <= set(self.validator.FORMAT_CHECKER.checkers)

    def check(self, name, value):
        schema = self.document | {"$ref": f"#/{self.definitions}/{name}"}
        self.validator(schema, format_checker=self.validator.FORMAT_CHECKER).validate(value)

    def result(self, name, answer):
        self.check("JSONRPCMessage", answer)
        assert "error" not in answer, answer
        self.check(name, answer["result"])
        return answer["result"]

    def error_code(self, answer):
        self.check("JSONRPCMessage", answer)
        assert "result" not in answer, answer
        return answer["error"]["code"]


@contextmanager
def connected(config, transport, version):
    if transport == "http":
        with Gateway.of(config) as gateway:
            yield gateway.client(version=version)
    else:
        command = config.command("--transport", "stdio")
        with process(command, env=environment(config.folder), stdin=PIPE, stdout=PIPE) as gateway:
            yield Stdio(gateway, version)


def check_opening(client, schema):
    if client.version == STATELESS:
        discovered = schema.result("DiscoverResult", client.ask("server/discover"))
        assert STATELESS in discovered["supportedVersions"]
    else:
        assert schema.result("InitializeResult", client.initialize())["protocolVersion"] == client.version
        schema.result("EmptyResult", client.ask("ping"))


def check_tools(client, schema):
    tools = {
        tool["name"]: tool for tool in schema.result("ListToolsResult", client.ask("tools/list"))["tools"]
    }
    for name, arguments in TOOL_CALLS + FAILING_TOOL_CALLS:
        result = schema.result("CallToolResult", client.ask("tools/call", name=name, arguments=arguments))
        failing = (name, arguments) in FAILING_TOOL_CALLS
        assert result.get("isError", False) == failing, result
        schema.validator(tools[name]["inputSchema"]).validate(arguments)
        if "outputSchema" in tools[name] and not failing:
            schema.validator(tools[name]["outputSchema"]).validate(result["structuredContent"])


def check_errors(client, schema):
    not_found = -32602 if client.version == STATELESS else -32002
    assert schema.error_code(client.ask("resources/read", uri="pdc://blog/nothing")) == not_found
    assert schema.error_code(client.ask("tools/call", name="nothing")) == -32602
    assert schema.error_code(client.ask("prompts/get", name="nothing")) == -32602
    assert schema.error_code(client.ask("nothing/at/all")) == -32601


def check_batch(client, schema):
    batch = [client.message("tools/list"), client.message("nothing/at/all")]
    answers = client.send(batch)
    schema.check("JSONRPCBatchResponse", answers)
    assert sorted(answer["id"] for answer in answers) == [message["id"] for message in batch]


def check_notifications(client, schema, config):
    unheard = {f"notifications/{kind}/list_changed" for kind in ["tools", "resources", "prompts"]}
    with client.notifications() as notifications:
        if client.version == STATELESS:
            schema.check("SubscriptionsAcknowledgedNotification", next(notifications))
        config.add(GARDEN)
        while unheard:
            notification = next(notifications)
            schema.check("JSONRPCNotification", notification)
            schema.check("ServerNotification", notification)
            unheard.discard(notification["method"])


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("version", [*OLDER, STATELESS])
def test_all_that_is_sent_fits_the_schema(hub_toml, version, transport, tmp_path):
    schema, config = Schema(version), Config(tmp_path, hub_toml + OWN_RESOURCE)
    with connected(config, transport, version) as client:
        check_opening(client, schema)
        check_tools(client, schema)
        for name, method, params in REQUESTS:
            schema.result(name, client.ask(method, **params))
        check_errors(client, schema)
        if version == "2025-03-26":
            check_batch(client, schema)
        check_notifications(client, schema, config)
