// A certified OpenID provider on loopback. Its one page asks who is there, and takes their word.

import { createSign, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

export const CLIENT = { client_id: "onus-console", client_secret: "a secret: with +/ in it" };

export class Issuer {
  key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
  server = createServer();

  async listen() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.server.address().port}`;
  }

  /** `people` gives each person's groups. */
  serve(redirect, people) {
    const provider = new Provider(this.url, {
      clients: [{ ...CLIENT, redirect_uris: [redirect] }],
      jwks: { keys: [{ ...this.key.export({ format: "jwk" }), kid: "one" }] },
      claims: { email: ["email"], profile: ["groups"] },
      conformIdTokenClaims: false,
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => this.person(sub, people[sub]) }),
    });
    const protocol = provider.callback();
    this.server.on("request", async (request, response) => {
      if (!request.url.startsWith("/interaction/")) return protocol(request, response);
      if (request.method === "GET") {
        response.setHeader("content-type", "text/html");
        return response.end('<form method="post"><label>Who <input name="who"></label></form>');
      }
      const accountId = new URLSearchParams(await text(request)).get("who");
      const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
      grant.addOIDCScope("openid profile email");
      const granted = { login: { accountId }, consent: { grantId: await grant.save() } };
      await provider.interactionFinished(request, response, accountId ? granted : { error: "access_denied" });
    });
  }

  person = (sub, groups) => ({ sub, email: `${sub}@example.com`, groups });

  /** A token as the provider would sign it, but for the given changes. */
  token(claims, header = {}, key = this.key) {
    const iat = Math.floor(Date.now() / 1000);
    const signed = [
      { alg: "RS256", kid: "one", ...header },
      { iss: this.url, aud: CLIENT.client_id, iat, exp: iat + 600, ...claims },
    ]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${signed}.${key ? createSign("sha256").update(signed).sign(key, "base64url") : ""}`;
  }
}
