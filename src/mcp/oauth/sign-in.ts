// Signs in to an MCP server with OAuth's authorization code flow and PKCE. Only the user starts a sign-in, so a server
// cannot make a browser open.

import { hash, randomBytes } from "node:crypto";
import { unlessAborted } from "../../base/abort.ts";
import type { Network } from "../../llm/network.ts";
import type { Challenge } from "../errors.ts";
import type { HttpTarget } from "../types.ts";
import { withTimeout } from "../waiting.ts";
import { listenForCallback } from "./callback.ts";
import { type AuthorizationServer, discoverAuthorizationServer } from "./discovery.ts";
import { requestGrant } from "./grant.ts";
import { obtainClient } from "./registration.ts";
import { loadGrant, secretsOf, updateGrant } from "./store.ts";

type SignInOptions = {
  /** What the server last said about the sign-in that it needs. */
  challenge: Challenge;
  /** Shows the consent page at this URL to the user. */
  open(url: string): void;
  /** Called with each token or client secret that is obtained, so that it can be redacted. */
  onSecret(secret: string): void;
  signal: AbortSignal;
};

const CONSENT_TIMEOUT_MS = 300_000;
const TOO_SLOW = "The sign-in was not finished in 5 minutes.";

const randomToken = (): string => randomBytes(32).toString("base64url");

/**
 * Chooses the scopes to request. A request for more access includes those already granted, or two tools that need
 * different scopes would keep locking each other out.
 */
function scopeFor(authServer: AuthorizationServer, challenge: Challenge, configured?: string[], granted = ""): string {
  const demandedScopes = challenge.scope?.split(" ");
  const usual = configured ?? demandedScopes ?? authServer.resourceScopes;
  const scopes = challenge.wantsMoreScope ? [...granted.split(" "), ...usual, ...(demandedScopes ?? [])] : usual;
  // Asking for `offline_access` alone would replace the authorization server's default scopes.
  const offline = authServer.offersOfflineAccess && scopes.some(Boolean) ? ["offline_access"] : [];
  return [...new Set([...scopes, ...offline])].filter(Boolean).join(" ");
}

/**
 * Returns the code from the browser's redirect. The issuer is checked first (RFC 9207), so that nothing from another
 * one is believed, not even an error.
 */
function readAuthorizationCode(params: URLSearchParams, { issuer, sendsIssuer }: AuthorizationServer): string {
  const isFromIssuer = params.has("iss") ? params.get("iss") === issuer : !sendsIssuer;
  if (!isFromIssuer) {
    throw new Error(`The answer to the sign-in did not come from ${issuer}.`);
  }
  const code = params.get("code");
  if (code) return code;
  throw new Error(
    `The sign-in was refused: ${params.get("error_description") ?? params.get("error") ?? "no reason given"}`,
  );
}

/**
 * Signs in to a remote server, and stores the tokens. It waits up to five minutes for the user to consent in a browser.
 */
export async function signIn(
  network: Network,
  { url, oauth }: HttpTarget,
  { challenge, open, onSecret, signal }: SignInOptions,
): Promise<void> {
  if (!oauth) throw new Error('This server has an Authorization header or "oauth": false. Remove that to sign in.');
  const previous = loadGrant(network.env, url);
  const authServer = await discoverAuthorizationServer(network, url, challenge, signal);
  const { issuer, resource, tokenUrl, revocationUrl } = authServer;
  if (previous && previous.clientId === oauth.clientId && previous.issuer !== issuer) {
    throw new Error(`The "clientId" belongs to ${previous.issuer}, not ${issuer}. If it has moved, log out first.`);
  }

  const state = randomToken();
  const verifier = randomToken();
  const callback = await listenForCallback(state, oauth.callbackPort);
  try {
    const client = await obtainClient(network, oauth, authServer, callback.url, signal);
    if (client.clientSecret) onSecret(client.clientSecret);
    const scope = scopeFor(authServer, challenge, oauth.scopes, previous?.issuer === issuer ? previous.scope : "");
    const consentUrl = new URL(authServer.authorizationUrl);
    const query = {
      response_type: "code",
      client_id: client.clientId,
      redirect_uri: callback.url,
      code_challenge: hash("sha256", verifier, "base64url"),
      code_challenge_method: "S256",
      state,
      resource,
      scope,
    };
    for (const [name, value] of Object.entries(query)) {
      if (value) consentUrl.searchParams.set(name, value);
    }
    open(consentUrl.href);

    const params = await withTimeout(CONSENT_TIMEOUT_MS, TOO_SLOW, signal, (timeLimited) =>
      unlessAborted(callback.params, timeLimited),
    );
    const code = readAuthorizationCode(params, authServer);
    const fields = { grant_type: "authorization_code", code, code_verifier: verifier, redirect_uri: callback.url };
    const grant = await requestGrant(
      network,
      { ...client, issuer, resource, tokenUrl, revocationUrl, scope },
      fields,
      signal,
    );
    for (const secret of secretsOf(grant)) onSecret(secret);
    await updateGrant(network.env, url, () => grant);
  } finally {
    callback.close();
  }
}
