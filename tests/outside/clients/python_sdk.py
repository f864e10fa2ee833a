"""A session of the official Python client, 1.x or 2.x. test_sdk_clients.py describes its input and output."""

import asyncio
import json
import os
import ssl
import sys
from contextlib import asynccontextmanager
from importlib.metadata import version

import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

PLAN = json.loads(sys.argv[1])
SDK = version("mcp")
KINDS = ["tools", "resources", "prompts"]

if SDK.startswith("1."):
    import httpx
else:
    import httpx2 as httpx


@asynccontextmanager
async def transport():
    if "command" in PLAN:
        command, *arguments = PLAN["command"]
        streams = stdio_client(
            mcp.StdioServerParameters(command=command, args=arguments, env=dict(os.environ))
        )
        async with streams as opened:
            yield opened
    else:
        trust = ssl.create_default_context(cafile=PLAN.get("ca"))
        async with (
            httpx.AsyncClient(headers=PLAN.get("headers"), verify=trust, timeout=120) as http,
            streamable_http_client(PLAN["url"], http_client=http) as opened,
        ):
            yield opened[:2]


@asynccontextmanager
async def connect(changes):
    async def on_message(message):
        method = getattr(getattr(message, "root", message), "method", "")
        if method.endswith("/list_changed"):
            changes.put_nowait(method.split("/")[1])

    if SDK.startswith("1."):
        async with transport() as streams, mcp.ClientSession(*streams, message_handler=on_message) as session:
            yield session, (await session.initialize()).protocolVersion
    elif PLAN["mode"] == "legacy":
        async with mcp.Client(transport(), mode="legacy", message_handler=on_message) as client:
            yield client, client.protocol_version
    else:
        async with (
            mcp.Client(transport(), mode=PLAN["mode"], message_handler=on_message) as client,
            client.listen(**{f"{kind}_list_changed": True for kind in KINDS}),
        ):
            yield client, client.protocol_version


def plain(result):
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


async def names(client, kind):
    return [item["name"] for item in plain(await getattr(client, f"list_{kind}")())[kind]]


async def main():
    changes = asyncio.Queue()
    async with connect(changes) as (client, protocol):
        report = {
            "sdk": SDK,
            "protocol": protocol,
            "calls": [
                plain(await client.call_tool(call["name"], call["arguments"])) for call in PLAN["calls"]
            ],
            "read": plain(await client.read_resource(PLAN["uri"])),
            "prompt": plain(await client.get_prompt(PLAN["prompt"]["name"], PLAN["prompt"]["arguments"])),
            "lists": {kind: await names(client, kind) for kind in KINDS},
        }
        print(json.dumps(report), flush=True)

        added = {}
        while len(added) < len(KINDS):
            kind = await changes.get()
            if new := [name for name in await names(client, kind) if name not in report["lists"][kind]]:
                added[kind] = new
        print(json.dumps(added), flush=True)


asyncio.run(main())
