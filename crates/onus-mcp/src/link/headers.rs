//! The headers that repeat parts of a message, and what the session must remember to make them.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use rmcp::transport::common::http_header::{
    BASE64_HEADER_PREFIX, BASE64_HEADER_SUFFIX, HEADER_MCP_METHOD, HEADER_MCP_NAME, HEADER_MCP_PARAM_PREFIX,
    HEADER_MCP_PROTOCOL_VERSION, HEADER_SESSION_ID,
};
use serde_json::Value;

use crate::message::{CALL, Message};

#[derive(Debug, Default)]
pub(super) struct Session {
    /// What the server called it in the handshake.
    pub(super) id: Option<String>,
    /// The version that the handshake agreed, or else that the last request named.
    version: Option<String>,
    pub(super) had_handshake: bool,
    /// For each listed tool, the arguments that its schema wants as headers: a JSON pointer and a name.
    mirrored: HashMap<String, Vec<(String, String)>>,
}

impl Session {
    /// The headers of every request.
    pub(super) fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        for (name, value) in [(HEADER_SESSION_ID, &self.id), (HEADER_MCP_PROTOCOL_VERSION, &self.version)] {
            value.iter().for_each(|value| add(&mut headers, name, value));
        }
        headers
    }

    pub(super) fn headers_of(&mut self, message: &Message) -> HeaderMap {
        if message.is("initialize") {
            *self = Self { had_handshake: true, ..Self::default() };
        }
        let own_version = message.own_version();
        if self.had_handshake && own_version.is_none() {
            return self.headers();
        }
        if !self.had_handshake && own_version.is_some() {
            self.version.clone_from(&own_version);
        }
        let mut headers = HeaderMap::new();
        if let Some(version) = own_version.as_ref().or(self.version.as_ref()) {
            add(&mut headers, HEADER_MCP_PROTOCOL_VERSION, version);
        }
        let Some(method) = &message.method else { return headers };
        add(&mut headers, HEADER_MCP_METHOD, method);
        let Some(name) = naming_member(method).and_then(|member| message.params.get::<String>(member)) else {
            return headers;
        };
        add(&mut headers, HEADER_MCP_NAME, &name);
        if let Some(mirrored) =
            self.mirrored.get(&name).filter(|mirrored| method == CALL && !mirrored.is_empty())
        {
            let arguments: Value = message.params.get("arguments").unwrap_or_default();
            for (pointer, name) in mirrored {
                match arguments.pointer(pointer) {
                    Some(Value::String(text)) => add(&mut headers, name, text),
                    Some(value @ (Value::Bool(_) | Value::Number(_))) => {
                        add(&mut headers, name, &value.to_string())
                    }
                    _ => {}
                }
            }
        }
        headers
    }

    /// Learns from the server's `reply` to a request with `method`.
    pub(super) fn note(&mut self, method: &str, reply: &Message) {
        let result = || reply.members.get::<Value>("result").unwrap_or_default();
        if method == "initialize" {
            self.version = result().get("protocolVersion").and_then(Value::as_str).map(str::to_owned);
        } else if method == "tools/list" {
            for tool in result().get("tools").and_then(Value::as_array).into_iter().flatten() {
                if let (Some(Value::String(name)), Some(schema)) = (tool.get("name"), tool.get("inputSchema"))
                {
                    self.mirrored.insert(name.clone(), mirrored(schema, ""));
                }
            }
        }
    }
}

fn naming_member(method: &str) -> Option<&'static str> {
    match method {
        CALL | "prompts/get" => Some("name"),
        "resources/read" | "resources/subscribe" | "resources/unsubscribe" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => None,
    }
}

fn mirrored(schema: &Value, pointer: &str) -> Vec<(String, String)> {
    let own = schema.get("x-mcp-header").and_then(Value::as_str);
    let own = own.map(|name| (pointer.to_owned(), format!("{HEADER_MCP_PARAM_PREFIX}{name}")));
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let inner = properties.flat_map(|(name, schema)| {
        mirrored(schema, &format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")))
    });
    own.into_iter().chain(inner).collect()
}

/// Adds a header, in the protocol's Base64 form if HTTP would not carry it as it is.
fn add(headers: &mut HeaderMap, name: &str, value: &str) {
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && value.trim() == value
        && !(value.starts_with(BASE64_HEADER_PREFIX) && value.ends_with(BASE64_HEADER_SUFFIX));
    let encoded = || format!("{BASE64_HEADER_PREFIX}{}{BASE64_HEADER_SUFFIX}", BASE64_STANDARD.encode(value));
    let value = HeaderValue::try_from(if is_plain { value.to_owned() } else { encoded() });
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value) {
        headers.insert(name, value);
    }
}
