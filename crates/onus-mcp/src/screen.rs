//! What the client may not send: anything that a server could take for a tool call other than the one that Onus sees.

use rmcp::model::{ErrorData, RequestId};

use crate::message::{CALL, Message, Object, failure};

/// A message that goes no further, and the reply to it.
#[derive(Debug)]
pub(crate) struct Rejected(pub(crate) String);

impl Rejected {
    pub(crate) fn new(id: Option<RequestId>, error: ErrorData) -> Self {
        Self(failure(id.as_ref(), error))
    }
}

/// Reads one line from the client.
pub(crate) fn admit(line: &[u8]) -> Result<Message, Rejected> {
    let unreadable =
        |cause: String| Rejected::new(None, ErrorData::parse_error(format!("Onus: {cause}"), None));
    let text = str::from_utf8(line).map_err(|_| unreadable("a message must be UTF-8".into()))?;
    let invalid =
        |id, cause: &str| Rejected::new(id, ErrorData::invalid_request(format!("Onus: {cause}"), None));
    if text.trim_start().starts_with('[') {
        return Err(invalid(None, "batches are not supported; send one message a line"));
    }
    let message = Message::read(text).map_err(|cause| match serde_json::from_str::<Object>(text) {
        Ok(members) => invalid(members.get("id"), "a member of params appears twice, or has a bad name"),
        Err(_) => unreadable(cause.to_string()),
    })?;
    match fault(&message) {
        Some(cause) => Err(invalid(message.request_id().cloned(), cause)),
        None => Ok(message),
    }
}

fn fault(message: &Message) -> Option<&'static str> {
    let has = |name| message.members.raw(name).is_some();
    let misspells = |object: &Object, names: &[&str]| {
        object.names().any(|name| !names.contains(&name) && names.contains(&letters(name).as_str()))
    };
    if misspells(&message.members, &["id", "method", "params"]) {
        return Some("id, method and params must be spelled exactly so");
    }
    let Some(method) = &message.method else {
        let is_reply = !has("method") && (has("result") || has("error"));
        return (!is_reply).then_some("a message needs a method that is a string, a result or an error");
    };
    if has("id") && message.id.is_none() {
        return Some("a request's id must be a string or an integer");
    }
    if method != CALL {
        return (letters(method) == letters(CALL)).then_some("tools/call must be spelled exactly so");
    }
    if message.id.is_none() {
        return Some("tools/call needs an id");
    }
    if misspells(&message.params, &["name", "arguments"]) {
        return Some("name and arguments must be spelled exactly so");
    }
    message.params.get::<String>("name").is_none().then_some("tools/call needs a name that is a string")
}

/// Some JSON readers ignore case, even that of `ſ`, and some ignore `_` and `-`.
fn letters(name: &str) -> String {
    name.to_uppercase().to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}
