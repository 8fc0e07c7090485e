//! JSON-RPC messages, kept as text. The SDK's types would drop members that they do not know, and round numbers.

use std::{collections::HashSet, fmt};

use rmcp::model::{ErrorData, RequestId};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error, MapAccess, Visitor},
};
use serde_json::{Value, json, value::RawValue};

pub(crate) const CALL: &str = "tools/call";
pub(crate) const CANCELLED: &str = "notifications/cancelled";
pub(crate) const PROGRESS: &str = "notifications/progress";

#[derive(Debug)]
pub(crate) struct Message {
    /// One line, without its ending.
    pub(crate) text: String,
    pub(crate) members: Object,
    pub(crate) params: Object,
    pub(crate) id: Option<RequestId>,
    pub(crate) method: Option<String>,
    /// It stands for a reply that the server never gave.
    pub(crate) is_stand_in: bool,
}

impl Message {
    pub(crate) fn read(text: &str) -> Result<Self, serde_json::Error> {
        let members: Object = serde_json::from_str(text)?;
        let params = members.raw("params").filter(|params| params.starts_with('{'));
        Ok(Self {
            // In JSON these can only be white space, but to the next reader they could start another message.
            text: text.trim().replace(['\r', '\n'], " "),
            params: params.map(serde_json::from_str).transpose()?.unwrap_or_default(),
            id: members.get("id"),
            method: members.get("method"),
            members,
            is_stand_in: false,
        })
    }

    pub(crate) fn stand_in(id: RequestId, cause: impl fmt::Display) -> Self {
        Self {
            text: failure(Some(&id), ErrorData::internal_error(format!("Onus: {cause}"), None)),
            members: Object::default(),
            params: Object::default(),
            id: Some(id),
            method: None,
            is_stand_in: true,
        }
    }

    pub(crate) fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    pub(crate) fn request_id(&self) -> Option<&RequestId> {
        self.id.as_ref().filter(|_| self.method.is_some())
    }

    /// The request that it is the reply to.
    pub(crate) fn answers(&self) -> Option<&RequestId> {
        self.id.as_ref().filter(|_| self.method.is_none())
    }

    pub(crate) fn cancels(&self) -> Option<RequestId> {
        self.is(CANCELLED).then(|| self.params.get("requestId"))?
    }

    pub(crate) fn progress_token(&self) -> Option<Value> {
        self.params.get::<Object>("_meta")?.get("progressToken").filter(|token: &Value| !token.is_null())
    }

    /// From 2026-07-28 there is no handshake, and each request names its version.
    pub(crate) fn own_version(&self) -> Option<String> {
        self.params.get::<Object>("_meta")?.get("io.modelcontextprotocol/protocolVersion")
    }
}

/// The text of an error reply.
pub(crate) fn failure(id: Option<&RequestId>, error: ErrorData) -> String {
    json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string()
}

/// An object's members, in order, each as its text. No name appears twice.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object(Vec<(String, String)>);

impl Object {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub(crate) fn raw(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|member| member.0 == name).map(|member| member.1.as_str())
    }

    /// The member, if it is there and is a `T`.
    pub(crate) fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.raw(name)?).ok()
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.0.retain(|member| member.0 != name);
        self
    }

    /// With `json`, which must display as JSON, for that member.
    pub(crate) fn with(self, name: &str, json: impl fmt::Display) -> Self {
        let mut object = self.without(name);
        object.0.push((name.to_owned(), json.to_string()));
        object
    }

    pub(crate) fn of(value: &impl Serialize) -> Self {
        serde_json::from_str(&json!(value).to_string()).unwrap_or_default()
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (position, (name, json)) in self.0.iter().enumerate() {
            write!(f, "{}{}:{json}", if position == 0 { "" } else { "," }, json!(name))?;
        }
        f.write_str("}")
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut names = HashSet::new();
        while let Some((name, json)) = map.next_entry::<String, &RawValue>()? {
            if !names.insert(name.clone()) {
                return Err(A::Error::custom("a member appears twice"));
            }
            self.0.push((name, json.get().replace(['\r', '\n'], " ")));
        }
        Ok(self)
    }
}
