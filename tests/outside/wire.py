"""A bare MCP client, for tests that look at exactly what the gateway sends."""

import http.client
import itertools
import json
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

STATELESS = "2026-07-28"
OLDER = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
CLIENT_INFO = {"name": "outside-tests", "version": "1"}
EVERY_LIST = {"toolsListChanged": True, "promptsListChanged": True, "resourcesListChanged": True}


@contextmanager
def exchange(method, url, tls=None, *, body=None, headers=None, source="127.0.0.1"):
    parts = urlsplit(url)
    options = {"timeout": 60, "source_address": (source, 0)}
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(parts.netloc, context=tls, **options)
    else:
        connection = http.client.HTTPConnection(parts.netloc, **options)
    with closing(connection):
        target = f"{parts.path}?{parts.query}" if parts.query else parts.path
        connection.request(method, target, body, headers or {})
        with connection.getresponse() as response:
            yield response


def get(url, tls=None):
    with exchange("GET", url, tls) as response:
        response.text = response.read().decode()
        return response


class Client:
    def __init__(self, version):
        self.version, self.ids = version, itertools.count(1)

    def message(self, method, **params):
        if self.version == STATELESS:
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
                "io.modelcontextprotocol/clientCapabilities": {},
            }
        return {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}

    def ask(self, method, **params):
        message = self.message(method, **params)
        answer = self.send(message)
        assert answer.get("id") == message["id"], answer
        return answer

    def result(self, method, **params):
        answer = self.ask(method, **params)
        assert "result" in answer, (method, params, answer)
        return answer["result"]

    def initialize(self):
        answer = self.ask("initialize", protocolVersion=self.version, capabilities={}, clientInfo=CLIENT_INFO)
        self.notify({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return answer

    def listed(self, method, key):
        page = self.result(method)
        items = page[key]
        while "nextCursor" in page:
            page = self.result(method, cursor=page["nextCursor"])
            items += page[key]
        return items

    def read(self, uri):
        [content] = self.result("resources/read", uri=uri)["contents"]
        assert content["uri"] == uri
        return content["text"]

    def text(self, tool, **arguments):
        result = self.result("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        [content] = result["content"]
        return content["text"]

    def tool(self, tool, **arguments):
        return json.loads(self.text(tool, **arguments))


class Http(Client):
    def __init__(self, url, version=OLDER[-1], *, tls=None, token=None, source="127.0.0.1", headers=None):
        super().__init__(version)
        self.url, self.tls, self.source = url, tls, source
        self.headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": version}
        self.headers |= headers or {}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def post(self, message):
        headers = self.headers | {"Content-Type": "application/json"}
        if self.version == STATELESS:
            headers["Mcp-Method"] = message["method"]
            if name := message["params"].get("name") or message["params"].get("uri"):
                headers["Mcp-Name"] = name
        body = json.dumps(message)
        return exchange("POST", self.url, self.tls, body=body, headers=headers, source=self.source)

    def send(self, message):
        with self.post(message) as response:
            body = response.read()
        assert response.headers.get_content_type() == "application/json", (response.status, body)
        return json.loads(body)

    def notify(self, message):
        with self.post(message) as response:
            assert (response.status, response.read()) == (202, b"")

    @contextmanager
    def notifications(self):
        if self.version == STATELESS:
            stream = self.post(self.message("subscriptions/listen", notifications=EVERY_LIST))
        else:
            stream = exchange(
                "GET", self.url, self.tls, headers=self.headers | {"Accept": "text/event-stream"}
            )
        with stream as response:
            assert (response.status, response.headers.get_content_type()) == (200, "text/event-stream")
            events = (line[5:].strip() for line in response if line.startswith(b"data:"))
            yield (json.loads(event) for event in events if event)


class Stdio(Client):
    def __init__(self, process, version):
        super().__init__(version)
        self.process = process
        self.incoming = (json.loads(line) for line in process.stdout)

    def notify(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def send(self, message):
        self.notify(message)
        return next(answer for answer in self.incoming if "method" not in answer)

    @contextmanager
    def notifications(self):
        if self.version == STATELESS:
            self.notify(self.message("subscriptions/listen", notifications=EVERY_LIST))
        yield self.incoming
