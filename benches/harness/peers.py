"""The MCP servers that the gateway is compared with."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import BenchError, build
from .client import HttpClient
from .gateway import Gateway
from .process import Server, free_port
from .real import READS
from .settings import Settings


@contextmanager
def rmcp(settings: Settings, folder: Path, gateway: Gateway) -> Iterator[Server]:
    results = {json.loads(sent)["method"]: gateway.client.result(sent) for sent in READS.values()}
    results["resources/list"] = gateway.client.request("resources/list")
    answers, port = folder / "answers.json", free_port()
    answers.write_text(json.dumps(results))
    threads = {"TOKIO_WORKER_THREADS": str(settings.threads)}
    with Server("rmcp", [build.rmcp_peer(), f"127.0.0.1:{port}", answers], port, folder, threads) as peer:
        check_agrees(peer, gateway)
        yield peer


@contextmanager
def fastmcp(settings: Settings, folder: Path, gateway: Gateway) -> Iterator[Server]:
    """A proxy in front of the rmcp peer."""
    with rmcp(settings, folder, gateway) as backend:
        port = free_port()
        command = [
            str(build.fastmcp_python()),
            "-m",
            "uvicorn",
            "fastmcp_proxy:app",
            "--app-dir",
            str(build.PEERS),
        ]
        command += ["--host", "127.0.0.1", "--port", str(port), "--workers", str(settings.threads)]
        variables = {
            "BACKEND_URL": f"http://127.0.0.1:{backend.port}/mcp",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
        }
        with Server("FastMCP", [*command, "--no-access-log"], port, folder, variables) as proxy:
            check_agrees(proxy, gateway)
            proxy.wait_until_idle()
            yield proxy


def check_agrees(peer: Server, gateway: Gateway) -> None:
    """The same tools and the same text. SDKs add fields of their own around those."""
    peer.wait_until_listening()
    essentials = {"tools/list": ("tools", "name"), "get_post": ("content", "text")}
    for name, (items, field) in (essentials | {"resources/read": ("contents", "text")}).items():
        theirs, ours = (
            sorted(item[field] for item in client.result(READS[name])[items])
            for client in (HttpClient(peer.port), gateway.client)
        )
        if theirs != ours or not ours:
            raise BenchError(f"{peer.name} and the gateway answer {name} differently")
