// A real OpenID provider, npm's oidc-provider. test_sign_in.py describes its input.

import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const plan = JSON.parse(process.argv[2]);
const groupsOf = (login) => plan.groups[login] ?? [];
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const provider = new Provider(plan.issuer, {
  clients: plan.clients,
  jwks: { keys: [key] },
  cookies: { keys: ["for-these-tests-only"] },
  scopes: ["openid", "offline_access", "kb:read"],
  claims: { profile: ["name", "groups"] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: `The ${sub}`, groups: groupsOf(sub) }) }),
  extraTokenClaims: (_, token) => ({ groups: groupsOf(token.accountId) }),
  features: {
    // Its own pages load a font from the internet.
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_, resource) => ({
        scope: "kb:read",
        audience: plan.audience ?? resource,
        accessTokenFormat: "jwt",
      }),
    },
  },
  renderError: (context, error) => void (context.body = error),
});

async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("content-type", "text/html");
    return response.end('<form method="post"><input name="login" aria-label="Login"><button>Go on</button></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("login");
  if (!(accountId in plan.groups)) {
    return provider.interactionFinished(request, response, { error: "access_denied" });
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  if (params.resource) grant.addResourceScope(params.resource, params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const answer = provider.callback();
createServer((request, response) =>
  (request.url.startsWith("/interaction/") ? interact : answer)(request, response),
).listen(new URL(plan.issuer).port, "127.0.0.1");
