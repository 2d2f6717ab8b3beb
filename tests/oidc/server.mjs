// An OpenID provider on loopback, at which dev@example.com approves every login. It prints its
// address. The argument is the lifetime of its access tokens, in seconds.
import { once } from "node:events";
import { createServer } from "node:http";
import process from "node:process";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(url, {
  clients: [{
    client_id: "test-client",
    // A native client may come back to any port on loopback.
    application_type: "native",
    redirect_uris: ["http://127.0.0.1/v0/management/oauth-callback"],
    token_endpoint_auth_method: "none",
    grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
  }],
  features: { devInteractions: { enabled: false }, deviceFlow: { enabled: true } },
  claims: { openid: ["sub"], email: ["email"] },
  conformIdTokenClaims: false,
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: "dev@example.com" }) }),
  pkce: { required: () => true },
  issueRefreshToken: () => true,
  // A refresh token that is used twice revokes its grant.
  rotateRefreshToken: true,
  ttl: { AccessToken: Number(process.argv[2]) },
});

async function approve(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "user-1", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId: "user-1" }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
server.on("request", (request, response) =>
  request.url.startsWith("/interaction/") ? approve(request, response) : serve(request, response));
process.stdout.write(`${url}\n`);
// The test holds the other end, so the server does not outlive it.
process.stdin.resume().on("end", () => process.exit());
