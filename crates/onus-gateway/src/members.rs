//! A JSON object whose values stay as they were written, so that forwarding changes nothing else.

use std::fmt;

use bytes::Bytes;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, MapAccess, Visitor},
};
use serde_json::{Map, Value, value::RawValue};

const MAX_MEMBERS: usize = 256;
/// A tree takes far more memory than its text where the values are small, so their number is bounded.
const MAX_TREE_COMMAS: usize = 1 << 20;

/// The members in order, each value as JSON text that shares the original's memory.
#[derive(Clone, Debug, Default)]
pub(crate) struct Members(Vec<(String, Bytes)>);

impl Members {
    /// A name given twice is refused, since the gateway and a provider might read different values.
    pub(crate) fn parse(json: &Bytes) -> Result<Self, serde_json::Error> {
        let mut reader = serde_json::Deserializer::from_slice(json);
        let members = reader.deserialize_map(Splitter(json))?;
        reader.end().map(|()| members)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(name, value)| (name.as_str(), &**value))
    }

    /// The text of a member, unless it is absent or null.
    pub(crate) fn raw(&self, name: &str) -> Option<&Bytes> {
        self.0.iter().find(|(found, value)| found == name && value != "null").map(|(_, value)| value)
    }

    /// A member as a `T`, or what is wrong with it and where.
    pub(crate) fn get<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<Option<T>, String> {
        let Some(raw) = self.raw(name) else { return Ok(None) };
        serde_json::from_slice(raw).map(Some).map_err(|error| {
            // Tracking the path costs time, so only a second reading does it.
            let tracked =
                serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(raw));
            let path = tracked.err().map(|error| error.path().to_string()).filter(|path| path != ".");
            let path = path.map(|path| if path.starts_with('[') { path } else { format!(".{path}") });
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            format!("{name}{:.80}: {cause:.200}", path.unwrap_or_default())
        })
    }

    /// Gives a member a new value where it stands, or adds it at the end.
    pub(crate) fn set(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        self.set_raw(name, serde_json::to_vec(value).map_or(Bytes::from_static(b"null"), Bytes::from));
    }

    pub(crate) fn set_raw(&mut self, name: &str, value: Bytes) {
        match self.0.iter_mut().find(|(found, _)| found == name) {
            Some((_, old)) => *old = value,
            None => self.0.push((name.to_owned(), value)),
        }
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.retain(|(found, _)| found != name);
    }

    /// A member as a tree, for the few steps that must change what is inside it.
    pub(crate) fn tree(&self, name: &str) -> Result<Option<Value>, Untranslatable> {
        if self.raw(name).is_some_and(|raw| memchr::memchr_iter(b',', raw).count() > MAX_TREE_COMMAS) {
            return Err(Untranslatable(format!("{name:.80} has too many values to be rewritten")));
        }
        self.get(name).map_err(Untranslatable)
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        let length: usize = self.0.iter().map(|(name, value)| name.len() + value.len() + 4).sum();
        let mut json = Vec::with_capacity(length + 2);
        json.push(b'{');
        for (index, (name, value)) in self.0.iter().enumerate() {
            json.extend((index > 0).then_some(b','));
            _ = serde_json::to_writer(&mut json, name);
            json.push(b':');
            json.extend_from_slice(value);
        }
        json.push(b'}');
        json
    }
}

impl From<Map<String, Value>> for Members {
    fn from(members: Map<String, Value>) -> Self {
        Self(members.into_iter().map(|(name, value)| (name, value.to_string().into())).collect())
    }
}

struct Splitter<'a>(&'a Bytes);

impl<'a> Visitor<'a> for Splitter<'a> {
    type Value = Members;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Members, M::Error> {
        let mut members = Members::default();
        while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
            if members.0.len() == MAX_MEMBERS {
                return Err(de::Error::custom(format!("it has more than {MAX_MEMBERS} members")));
            }
            if members.names().any(|seen| seen == name) {
                return Err(de::Error::custom(format!("the member \"{name:.80}\" is given twice")));
            }
            members.0.push((name, self.0.slice_ref(value.get().as_bytes())));
        }
        Ok(members)
    }
}

/// Why a route cannot be sent a request.
#[derive(Debug)]
pub(crate) struct Untranslatable(pub(crate) String);
