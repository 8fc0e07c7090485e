// An instance of the built binary on loopback, with the payments example, a map and a scripted provider.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

const BINARY = resolve(process.env.ONUS_BINARY ?? join(import.meta.dirname, "../../target/release/onus"));

export const SQUARE = [
  [50, 8],
  [50, 9],
  [51, 9],
  [51, 8],
];

/** The scripted model repeats the prompt, or calls the tool that it is offered, with the prompt as the arguments. */
function reply(prompt, name) {
  if (!name) return { message: { role: "assistant", content: prompt }, finish_reason: "stop" };
  const tool_calls = [{ id: "call_1", type: "function", function: { name, arguments: prompt } }];
  return { message: { role: "assistant", content: null, tool_calls }, finish_reason: "tool_calls" };
}

export class Instance {
  folder = mkdtempSync(join(tmpdir(), "onus-console-"));
  environment = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("ONUS_"))),
    ONUS_DIR: join(this.folder, ".onus"),
    PATH: `${dirname(BINARY)}:${process.env.PATH}`,
  };
  settings = join(this.folder, ".onus/onus.toml");
  tokens = {};

  /** `prepare` runs before the server starts. The ledger is SQLite, unless a `ledgerUrl` is given. */
  static async start(prepare, ledgerUrl) {
    const instance = new Instance();
    instance.environment.ONUS_LEDGER_URL = ledgerUrl;
    try {
      instance.run("init", "--instance-id", "console-test");
      for (const role of ["admin", "auditor", "caller"]) {
        instance.tokens[role] = instance
          .run("token", "create", "--name", `the ${role}`, "--role", role, "--any-domain", "--any-actor")
          .trim();
      }
      await prepare?.(instance);
      await instance.serve();
    } catch (error) {
      await instance.stop();
      throw error;
    }
    return instance;
  }

  run(...words) {
    return execFileSync(BINARY, words, {
      cwd: this.folder,
      env: this.environment,
      encoding: "utf8",
      stdio: "pipe",
    });
  }

  /** Runs lines that the console tells a user to run. */
  shell(lines) {
    return execFileSync("sh", ["-ec", lines], { cwd: this.folder, env: this.environment, encoding: "utf8" });
  }

  configure(toml) {
    appendFileSync(this.settings, `\n${toml}\n`);
  }

  addPayments(amend = () => {}) {
    this.run("domain", "new", "payments");
    const file = join(this.folder, "payments/policy.json");
    const policy = JSON.parse(readFileSync(file, "utf8"));
    policy.authority.actions.push({ id: "courier", action: "send_courier" });
    policy.data.FLOOD = SQUARE;
    policy.computed_facts.push({
      id: "dry",
      function: "geo.path_avoids",
      input: "path",
      data: ["FLOOD"],
      claim: "the path avoids the flood",
      actions: ["send_courier"],
    });
    amend(policy);
    writeFileSync(file, JSON.stringify(policy));
    this.run("domain", "put", "payments", "payments");
  }

  /** The cheapest route always fails, the next serves a million tokens in, and the envelope rejects the last. */
  async addRoutes(family = "small") {
    this.provider = createServer((request, response) => {
      json(request).then(({ messages, tools }) => {
        const choices = [{ index: 0, ...reply(messages[0].content, tools?.[0].function.name) }];
        response.writeHead(request.url.startsWith("/down") ? 503 : 200, {
          "content-type": "application/json",
        });
        response.end(JSON.stringify({ choices, usage: { prompt_tokens: 1_000_000, completion_tokens: 0 } }));
      });
    });
    await once(this.provider.listen(0, "127.0.0.1"), "listening");
    for (const [name, price, tier] of [
      ["down", 1, "partner"],
      ["steady", 2, "partner"],
      ["bargain", 0.1, "fallback"],
    ]) {
      this.configure(`[providers.${name}]
        kind = "openai"
        base_url = "http://127.0.0.1:${this.provider.address().port}/${name}/v1"
        tier = "${tier}"
        [[routes]]
        provider = "${name}"
        family = ${JSON.stringify(family)}
        supports = ["tools"]
        price_in = ${price}
        price_out = ${price}`);
    }
    this.configure('[routing]\nenvelope = ["min_tier", "marketplace"]');
  }

  async serve() {
    const stdio = ["ignore", "pipe", openSync(join(this.folder, "server.log"), "a")];
    this.server = spawn(BINARY, ["serve", "--listen", "127.0.0.1:0"], { env: this.environment, stdio });
    const { value } = await createInterface(this.server.stdout)[Symbol.asyncIterator]().next();
    assert.match(value ?? this.log(), /^listening on /);
    this.url = value.replace("listening on ", "");
  }

  log() {
    return readFileSync(join(this.folder, "server.log"), "utf8");
  }

  async call(method, path, body, role = "admin") {
    const headers = { authorization: `Bearer ${this.tokens[role]}` };
    const response = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    const answer = await response.json();
    assert.ok(response.ok, JSON.stringify(answer));
    return answer;
  }

  /** Gives the decision's record. */
  async decide(text, rest = {}, role = "admin") {
    const request = { text, action: "release_payment", actor: "treasury_approver", ...rest };
    return (await this.call("POST", "/api/domains/payments/decide", request, role)).record.seq;
  }

  /** Gives the record of the call's verdict. */
  async chat() {
    const request = { model: "", messages: [{ role: "user", content: "Hello" }] };
    return (await this.call("POST", "/v1/chat/completions", request)).x_router.record.seq;
  }

  /** Has the model call a tool for an agent under the payments policy, and gives the record of the verdict on that. */
  async callTool(name, text) {
    this.tokens.agent ??= this.run(
      "token",
      "create",
      "--name",
      "agent",
      "--role",
      "caller",
      "--actor",
      "support-agent",
      "--tools",
      "payments",
    ).trim();
    const tools = [{ type: "function", function: { name, parameters: { type: "object" } } }];
    await this.call(
      "POST",
      "/v1/chat/completions",
      { model: "", messages: [{ role: "user", content: text }], tools },
      "agent",
    );
    return (await this.call("GET", "/api/records?type=verdict&capability=decision.decide&limit=1"))
      .records[0];
  }

  /** It is kept under its name, and not its role. */
  addReviewerToken(name) {
    this.tokens[name] = this.run("token", "create", "--name", name, "--role", "reviewer").trim();
  }

  async head() {
    return (await this.call("GET", "/api/records?limit=1")).records[0].seq;
  }

  async stop() {
    this.provider?.close();
    if (this.server?.kill()) await once(this.server, "exit");
    rmSync(this.folder, { recursive: true });
  }
}
