// A session of the official TypeScript client. test_sdk_clients.py describes its input and output.

import { EventEmitter, on } from "node:events";
import { readFileSync } from "node:fs";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const plan = JSON.parse(process.argv[2]);
const manifest = new URL("../node_modules/@modelcontextprotocol/client/package.json", import.meta.url);
const listers = { tools: "listTools", resources: "listResources", prompts: "listPrompts" };
const kinds = Object.keys(listers);

const options = plan.mode === "legacy" ? {} : { versionNegotiation: { mode: plan.mode } };
const client = new Client({ name: "outside-tests", version: "1" }, options);
const names = async (kind) => (await client[listers[kind]]())[kind].map((item) => item.name);

const emitter = new EventEmitter();
const changes = on(emitter, "change");
for (const kind of kinds) {
  client.setNotificationHandler(`notifications/${kind}/list_changed`, () => void emitter.emit("change", kind));
}

await client.connect(
  plan.command
    ? new StdioClientTransport({ command: plan.command[0], args: plan.command.slice(1), env: process.env })
    : new StreamableHTTPClientTransport(new URL(plan.url), { requestInit: { headers: plan.headers } }),
);
if (plan.mode !== "legacy") {
  await client.listen(Object.fromEntries(kinds.map((kind) => [`${kind}ListChanged`, true])));
}

const report = {
  sdk: JSON.parse(readFileSync(manifest)).version,
  protocol: client.getNegotiatedProtocolVersion(),
  calls: await Promise.all(plan.calls.map((call) => client.callTool(call))),
  read: await client.readResource({ uri: plan.uri }),
  prompt: await client.getPrompt(plan.prompt),
  lists: {},
};
for (const kind of kinds) report.lists[kind] = await names(kind);
console.log(JSON.stringify(report));

const added = {};
for await (const [kind] of changes) {
  const fresh = (await names(kind)).filter((name) => !report.lists[kind].includes(name));
  if (fresh.length > 0) added[kind] = fresh;
  if (Object.keys(added).length === kinds.length) break;
}
console.log(JSON.stringify(added));
await client.close();
