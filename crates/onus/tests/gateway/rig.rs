//! A gateway with three routes, cheapest first: `alpha/small` and `gamma/large` speak OpenAI's dialect,
//! and `beta/small`, between them, Anthropic's.

use std::{io::Write, net::TcpStream};

use serde_json::{Value, json};

use crate::{
    gateway::provider::Providers,
    support::{Client, Response, Sandbox, Server},
};

pub(crate) const CHAT: &str = "/v1/chat/completions";
pub(crate) const MESSAGES: &str = "/v1/messages";
/// It has the shape of no provider's key, so only the gateway's own knowledge of it can hide it.
pub(crate) const KEY: &str = "plain-words-that-unlock";

pub(crate) struct Rig {
    pub(crate) providers: Providers,
    pub(crate) server: Server,
    pub(crate) sandbox: Sandbox,
    pub(crate) token: String,
    pub(crate) client: Client,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::with("")
    }

    /// `settings` are added to `onus.toml`.
    pub(crate) fn with(settings: &str) -> Self {
        let (sandbox, providers) = (Sandbox::new(), Providers::start());
        let [alpha, beta, gamma] = ["alpha", "beta", "gamma"].map(|name| providers.url(name));
        let catalog = format!(
            r#"
            [providers]
            alpha = {{ kind = "openai", base_url = "{alpha}", api_key_env = "PROVIDER_KEY" }}
            beta = {{ kind = "anthropic", base_url = "{beta}", api_key_env = "PROVIDER_KEY" }}
            gamma = {{ kind = "openai", base_url = "{gamma}", tier = "partner" }}

            [[routes]]
            provider = "alpha"
            family = "small"
            model = "alpha-1"
            price_in = 1
            price_out = 2
            price_cache_read = 0.1
            supports = ["tools", "vision", "json_mode"]
            endpoints = ["chat", "responses"]

            [[routes]]
            provider = "beta"
            family = "small"
            model = "beta-1"
            price_in = 3
            price_out = 15
            price_cache_write = 3.75
            supports = ["tools", "vision", "json_mode"]

            [[routes]]
            provider = "gamma"
            family = "large"
            price_in = 5
            price_out = 20
            "#
        );
        sandbox.write(".onus/onus.toml", catalog + settings);
        let (token, server) = (sandbox.token("caller"), serve(&sandbox));
        Self { client: server.client(&token), providers, server, sandbox, token }
    }

    /// Kills the server, and starts another.
    pub(crate) fn restart(&mut self) {
        self.server.child.kill().unwrap();
        self.server = serve(&self.sandbox);
        self.client = self.server.client(&self.token);
    }

    /// A new caller's token.
    pub(crate) fn grant(&self, name: &str, options: &str) -> String {
        let created = self.sandbox.run(&format!("token create --name {name} --role caller {options}"));
        created.exits(0).stdout.trim().to_owned()
    }

    pub(crate) fn granted(&self, name: &str, options: &str) -> Client {
        self.server.client(&self.grant(name, options))
    }

    pub(crate) fn chat(&self, members: Value) -> Response {
        self.client.post(CHAT, &ask(members))
    }

    pub(crate) fn messages(&self, members: Value) -> Response {
        self.client.post(MESSAGES, &ask(members))
    }

    /// Sends a chat request, and leaves the reply to be read, or not.
    pub(crate) fn open(&self, token: &str, members: Value) -> TcpStream {
        self.open_with(token, "", members)
    }

    /// Each of the `headers` ends in CRLF.
    pub(crate) fn open_with(&self, token: &str, headers: &str, members: Value) -> TcpStream {
        let mut connection = TcpStream::connect(self.server.url.trim_start_matches("http://")).unwrap();
        let body = ask(members).to_string();
        let head = format!(
            "POST {CHAT} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\nconnection: close"
        );
        write!(connection, "{head}\r\n{headers}content-length: {}\r\n\r\n{body}", body.len()).unwrap();
        connection
    }

    /// The payloads of the records of one type.
    pub(crate) fn payloads(&self, kind: &str) -> Vec<Value> {
        let records = self.sandbox.records().into_iter().filter(|record| record["type"] == kind);
        records.map(|mut record| record["payload"].take()).collect()
    }

    /// The outcomes, once an audit has verified the chain and checked one for every call.
    #[track_caller]
    pub(crate) fn audited(&self) -> Vec<Value> {
        self.sandbox.export_bundle();
        let (report, outcomes) = (self.sandbox.audit_bundle(""), self.payloads("execution_result"));
        let found = json!([report["ok"], report["outcomes_checked"], report["calls_without_outcome"]]);
        assert_eq!(found, json!([true, outcomes.len(), []]), "{report:#}");
        outcomes
    }

    /// The [`path`] of each audited outcome.
    #[track_caller]
    pub(crate) fn audited_paths(&self) -> Vec<String> {
        self.audited().iter().map(|outcome| path(&outcome["attempts"])).collect()
    }
}

fn serve(sandbox: &Sandbox) -> Server {
    let mut command = sandbox.command("serve --listen 127.0.0.1:0");
    command.env("PROVIDER_KEY", KEY);
    sandbox.start(command)
}

/// A short request in either dialect, with more `members`.
pub(crate) fn ask(members: Value) -> Value {
    let mut request = json!({"model": "", "messages": [{"role": "user", "content": "Hello"}]});
    request.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    request
}

/// A caller's own policy, which takes the cheapest route first.
pub(crate) fn term(xform: Value, action: Value) -> Value {
    json!([
        "policy",
        ["not", ["is", "disabled"]],
        ["neg", ["field", "price_in"]],
        ["argmax"],
        xform,
        ["always", action]
    ])
}

/// Attempts in brief, such as `alpha:rate_limit beta:served`.
pub(crate) fn path(attempts: &Value) -> String {
    let brief = |attempt: &Value| {
        let provider = attempt["route"].as_str().unwrap().split('/').next().unwrap();
        format!("{provider}:{}", attempt["reason"].as_str().or(attempt["ending"].as_str()).unwrap())
    };
    attempts.as_array().unwrap().iter().map(brief).collect::<Vec<_>>().join(" ")
}

/// The code of an error in either dialect.
#[track_caller]
pub(crate) fn code(response: &Response, status: u16) -> String {
    response.json(status)["error"]["code"].as_str().unwrap().to_owned()
}
