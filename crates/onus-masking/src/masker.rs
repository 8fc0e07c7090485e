//! Replacing what the finders find, in text and in JSON.

use std::{borrow::Cow, ops::Deref};

use onus_json::{Fault, Node};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{Addresses, PersonalData, found::Found, national, prose, secrets};

/// A user's value that masking has been over. Records take users' values only in this form.
///
/// Deserialising one is for reading a record back, whose values were masked when it was made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Masked<T>(T);

impl<T> Masked<T> {
    /// The value.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Masked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Finds and replaces what must not be recorded. Masking twice is the same as masking once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Masker {
    /// The kinds of personal data to leave alone. Secrets cannot be exempted.
    pub keep: Vec<PersonalData>,
    #[serde(skip)]
    keeps_domains: bool,
}

type Numbering<'a> = dyn FnMut(&str) -> Option<usize> + 'a;

impl Masker {
    /// A masker that keeps every kind of personal data.
    pub fn secrets_only() -> Self {
        Self::default().keeping(&PersonalData::ALL)
    }

    /// One that keeps these `kinds` too.
    #[must_use]
    pub fn keeping(&self, kinds: &[PersonalData]) -> Self {
        Self { keep: [&self.keep, kinds].concat(), ..*self }
    }

    /// One that masks only the part of an e-mail address before its `@`.
    #[must_use]
    pub fn keeping_domains(&self) -> Self {
        Self { keeps_domains: true, ..self.clone() }
    }

    /// Masks `text`. Every line keeps its number.
    pub fn text(&self, text: &str) -> Masked<String> {
        Masked(self.masked(text).into_owned())
    }

    /// Masks a source, and gives each piece of personal data in it a number: `[masked:email:1]`. JSON stays JSON,
    /// although a mask may take the place of a number.
    pub fn source(&self, text: &str, addresses: &mut Addresses) -> Masked<String> {
        addresses.reserve(text);
        let mut mask =
            |text: &str| self.numbered(text, &mut |found| Some(addresses.enrol(found))).into_owned();
        let parsed = |text: &str| {
            text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
        };
        let masked = mask(text);
        let broken = (masked != text && parsed(&masked).is_none()).then(|| parsed(text)).flatten();
        Masked(broken.map_or(masked, |record| mask(&format!("{:#}", with_long_numbers_quoted(record)))))
    }

    /// Masks a text that is to be checked against sources. What they also hold gets the number that it has there.
    pub fn claim(&self, text: &str, addresses: &Addresses) -> Masked<String> {
        Masked(self.numbered(text, &mut |found| addresses.number(found)).into_owned())
    }

    /// Masks every string in `value`, member names included, and no number.
    pub fn json(&self, value: &Value) -> Result<Masked<Value>, Fault> {
        self.masked_json(value, None).map(Masked)
    }

    /// Masks every string in the JSON form of `value`.
    pub fn value<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<Masked<T>, Fault> {
        onus_json::deserialize(&Node::root(&*self.json(&onus_json::to_value(value)?)?))
    }

    /// Refuses a document that masking would change: what decided would not be what is recorded.
    pub fn refuse_if_masked(&self, document: &Node<'_>) -> Result<(), Fault> {
        self.refuse_under(document, None)
    }

    fn refuse_under(&self, node: &Node<'_>, member: Option<&str>) -> Result<(), Fault> {
        let refuse = |place: &Node<'_>, kind: Option<&str>| {
            match kind {
            None => Ok(()),
            Some("secret") => Err(place.fault("this holds what looks like a secret, which cannot be recorded")),
            Some(kind) => Err(place.fault(format!(
                "this holds personal data that would be masked; if it is needed, add {kind:?} to [masking] keep"
            ))),
        }
        };
        match node.value() {
            Value::String(text) => {
                refuse(node, self.kind_by_name(member, text).or_else(|| self.first_kind(text)))
            }
            Value::Array(_) => node.items()?.try_for_each(|item| self.refuse_under(&item, member)),
            Value::Object(_) => node.members()?.try_for_each(|(name, value)| {
                // The parent is named, since the member's own path would repeat the secret.
                refuse(node, self.first_kind(name))?;
                self.refuse_under(&value, Some(name))
            }),
            _ => Ok(()),
        }
    }

    fn masked_json(&self, value: &Value, member: Option<&str>) -> Result<Value, Fault> {
        Ok(match value {
            Value::String(text) => self
                .kind_by_name(member, text)
                .map_or_else(|| self.masked(text).into(), |kind| mask(kind).into()),
            Value::Array(items) => {
                items.iter().map(|item| self.masked_json(item, member)).collect::<Result<_, _>>()?
            }
            Value::Object(members) => {
                let mut masked = Map::new();
                for (name, value) in members {
                    let name = self.masked(name);
                    if masked.insert(name.to_string(), self.masked_json(value, Some(&name))?).is_some() {
                        let cause = format!("two members are both called {name:?} once they are masked");
                        return Err(Fault::new(cause));
                    }
                }
                masked.into()
            }
            other => other.clone(),
        })
    }

    /// What a string is, by the name of the member that holds it.
    fn kind_by_name(&self, member: Option<&str>, text: &str) -> Option<&'static str> {
        let is_identifier =
            |name| !self.keep.contains(&PersonalData::NationalId) && national::is_member(name, text);
        let secret = member.filter(|name| secrets::is_secret_member(name, text)).map(|_| "secret");
        secret.or_else(|| member.filter(|name| is_identifier(name)).map(|_| national::KIND))
    }

    fn masked<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.numbered(text, &mut |_| None)
    }

    fn numbered<'t>(&self, text: &'t str, number: &mut Numbering<'_>) -> Cow<'t, str> {
        // A mask gives its neighbours a new boundary, at which a pattern may now match.
        let mut text = Cow::Borrowed(text);
        while let Some(masked) = replaced(&text, self.find(&text), number) {
            text = Cow::Owned(masked);
        }
        text
    }

    fn first_kind(&self, text: &str) -> Option<&'static str> {
        self.find(text).first().map(|&(_, kind)| kind)
    }

    fn find(&self, text: &str) -> Vec<Found> {
        let personal = PersonalData::ALL.into_iter().filter(|kind| !self.keep.contains(kind));
        let narrowed = |(range, kind): Found| {
            // A `%` can route mail on to another domain, and the mask would hide that it is there.
            let found = text.get(range.clone()).filter(|found| self.keeps_domains && !found.contains('%'));
            let at = found.and_then(|found| found.find('@'));
            (at.map_or(range.clone(), |at| range.start..range.start + at), kind)
        };
        secrets::find(text)
            .into_iter()
            .chain(prose::find(text))
            .chain(personal.flat_map(|kind| kind.find(text)).map(narrowed))
            .collect()
    }
}

/// `text` with everything `found` masked, if there is anything. Overlapping finds become one mask.
fn replaced(text: &str, mut found: Vec<Found>, number: &mut Numbering<'_>) -> Option<String> {
    if found.is_empty() {
        return None;
    }
    found.sort_by_key(|(range, _)| range.start);
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for (range, kind) in found {
        if range.start >= done {
            out.push_str(text.get(done..range.start).unwrap_or_default());
            let numbered = text.get(range.clone()).filter(|_| kind != "secret").and_then(&mut *number);
            out.push_str(&numbered.map_or_else(|| mask(kind), |number| mask(&format!("{kind}:{number}"))));
        }
        out.extend(text.get(done.max(range.start)..range.end).unwrap_or_default().matches('\n'));
        done = done.max(range.end);
    }
    Some(out + text.get(done..).unwrap_or_default())
}

fn mask(kind: &str) -> String {
    format!("[masked:{kind}]")
}

fn with_long_numbers_quoted(value: Value) -> Value {
    use serde_json::Value::{Array, Number, Object};
    match value {
        Number(number) if number.to_string().len() > 3 => number.to_string().into(),
        Array(items) => items.into_iter().map(with_long_numbers_quoted).collect(),
        Object(members) => {
            members.into_iter().map(|(name, it)| (name, with_long_numbers_quoted(it))).collect()
        }
        other => other,
    }
}
