//! A chat request, from one dialect into the other.
//!
//! A setting that the other dialect lacks is dropped and named. Content that it cannot carry makes the
//! whole request untranslatable, since an answer without it would be an answer to another question.

mod to_chat;
mod to_messages;

use std::collections::BTreeSet;

use onus_records::Adaptation;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{
    Api,
    members::{Members, Untranslatable},
};

/// How many names of dropped members a reply lists.
const MAX_DROPPED: usize = 32;

/// What a translation left out or changed, such as `messages[].name`.
#[derive(Debug, Default, Serialize)]
#[serde(transparent)]
pub(crate) struct Dropped {
    names: BTreeSet<String>,
    /// The changes among them, as they are recorded.
    #[serde(skip)]
    pub(crate) adapted: BTreeSet<Adaptation>,
}

/// `request` in the format `to`, which is not the one that it is in.
pub(crate) fn translate(
    request: &Members,
    to: Api,
    limit_member: &str,
    dropped: &mut Dropped,
) -> Result<Members, Untranslatable> {
    let trees = request.names().map(|name| Ok((name.to_owned(), request.tree(name)?.unwrap_or_default())));
    let mut source = Source { members: trees.collect::<Result<_, Untranslatable>>()?, path: "" };
    source.take("model");
    let translated = if to == Api::Messages {
        to_messages::request(&mut source, dropped)?
    } else {
        to_chat::request(&mut source, limit_member, dropped)?
    };
    source.finish(dropped);
    Ok(translated.into())
}

impl Dropped {
    pub(crate) fn add_all(&mut self, other: &Self) {
        self.names.extend(other.names.iter().take(MAX_DROPPED.saturating_sub(self.names.len())).cloned());
    }

    pub(crate) fn add(&mut self, path: &str, name: &str) {
        if self.names.len() < MAX_DROPPED {
            self.names.insert(format!("{path}{name:.64}"));
        }
    }
}

/// An object that is taken apart. Whatever is left of it at the end was dropped.
struct Source {
    members: Map<String, Value>,
    /// Where it stands, ending in a dot.
    path: &'static str,
}

impl Source {
    fn new(value: Value, path: &'static str) -> Result<Self, Untranslatable> {
        match value {
            Value::Object(members) => Ok(Self { members, path }),
            _ => Err(Untranslatable(format!("{}: expected an object", path.trim_end_matches('.')))),
        }
    }

    fn take(&mut self, name: &str) -> Option<Value> {
        self.members.remove(name).filter(|value| !value.is_null())
    }

    fn text(&mut self, name: &str) -> Result<String, Untranslatable> {
        match self.take(name) {
            Some(Value::String(text)) => Ok(text),
            _ => Err(self.refuse(name, "expected a string")),
        }
    }

    fn object(&mut self, name: &str, path: &'static str) -> Result<Self, Untranslatable> {
        Self::new(self.take(name).unwrap_or_default(), path)
    }

    fn list(&mut self, name: &str, path: &'static str) -> Result<Vec<Self>, Untranslatable> {
        match self.take(name) {
            Some(Value::Array(items)) => items.into_iter().map(|item| Self::new(item, path)).collect(),
            None => Ok(Vec::new()),
            Some(_) => Err(self.refuse(name, "expected an array")),
        }
    }

    /// Content as a list of parts, which is what a string stands for in both dialects.
    fn parts(&mut self, name: &str, path: &'static str) -> Result<Vec<Self>, Untranslatable> {
        if !self.members.get(name).is_some_and(Value::is_string) {
            return self.list(name, path);
        }
        Ok(vec![Self { members: object([("type", Some("text".into())), ("text", self.take(name))]), path }])
    }

    fn refuse(&self, name: &str, cause: &str) -> Untranslatable {
        Untranslatable(format!("{}{name}: {cause}", self.path))
    }

    fn no_counterpart(&self, name: &str, value: &str) -> Untranslatable {
        self.refuse(name, &format!("\"{value:.64}\" has no counterpart in the route's dialect"))
    }

    fn finish(self, dropped: &mut Dropped) {
        let left = self.members.iter().filter(|(_, value)| !value.is_null());
        left.for_each(|(name, _)| dropped.add(self.path, name));
    }
}

/// An object of the members that have a value. Unlike `json!`, this moves them.
fn object<const N: usize>(members: [(&str, Option<Value>); N]) -> Map<String, Value> {
    members.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

/// An object with a `type`.
fn typed<const N: usize>(kind: &str, members: [(&str, Option<Value>); N]) -> Value {
    object([("type", Some(kind.into()))]).into_iter().chain(object(members)).collect()
}

fn unless_empty(items: Vec<Value>) -> Option<Value> {
    (!items.is_empty()).then(|| items.into())
}
