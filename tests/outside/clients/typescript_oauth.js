// The official TypeScript client, knowing only an endpoint's URL. It prints the address at which to sign in, reads
// the address that the browser ended at, and prints its token's claims and the tools' view of the sites.

import { once } from "node:events";
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [endpoint, redirectUrl, mode] = process.argv.slice(2);
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "outside-tests", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  redirectToAuthorization: (url) => console.log(url.href),
};
const saved = {};
for (const name of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
  authProvider[name] = () => saved[name];
  authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => void (saved[name] = value);
}

const options = mode === "legacy" ? {} : { versionNegotiation: { mode } };
const newClient = () => new Client({ name: "outside-tests", version: "1" }, options);
const newTransport = () => new StreamableHTTPClientTransport(new URL(endpoint), { authProvider });

const first = newTransport();
try {
  await newClient().connect(first);
  throw new Error("it was let in without signing in");
} catch (error) {
  if (!(error instanceof UnauthorizedError)) throw error;
}
const [callback] = await once(createInterface(process.stdin), "line");
await first.finishAuth(new URL(callback).searchParams);

const client = newClient();
await client.connect(newTransport());
const claims = JSON.parse(Buffer.from(saved.tokens.access_token.split(".")[1], "base64url"));
const { resources } = await client.listResources();
console.log(JSON.stringify({ claims, uris: resources.map((resource) => resource.uri) }));
await client.close();
