//! Reading a document by hand, with errors that say where.

use std::fmt;

use serde_json::Value;

use crate::{ParseError, Path, Unrecordable};

/// A value and its place in its document.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    value: &'a Value,
    path: Path,
}

/// What is wrong with a document, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Fault {
    /// The place; empty for the whole document.
    pub path: Path,
    /// The cause.
    pub cause: String,
}

impl<'a> Node<'a> {
    /// The root of a document.
    pub fn root(value: &'a Value) -> Self {
        Self::at(value, Path::default())
    }

    /// A value that stands at `path` in some larger document.
    pub fn at(value: &'a Value, path: Path) -> Self {
        Self { value, path }
    }

    /// The value itself.
    pub fn value(&self) -> &'a Value {
        self.value
    }

    /// A fault at this place.
    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault { path: self.path.clone(), cause: cause.into() }
    }

    /// The fault of a value that is not what was `wanted`.
    pub fn expected(&self, wanted: &str) -> Fault {
        let found = match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
            Value::Object(_) => "an object",
        };
        self.fault(format!("expected {wanted}, found {found}"))
    }

    /// The value as a string.
    pub fn string(&self) -> Result<&'a str, Fault> {
        self.value.as_str().ok_or_else(|| self.expected("a string"))
    }

    /// The value as a finite double.
    pub fn number(&self) -> Result<f64, Fault> {
        self.value.as_f64().ok_or_else(|| self.expected("a finite number"))
    }

    /// The choice that this string names. `what` is the word for such a name.
    pub fn choice<T: Copy>(&self, what: &str, choices: &[(&str, T)]) -> Result<T, Fault> {
        let name = self.string()?;
        let chosen = choices.iter().find(|(known, _)| *known == name).map(|&(_, choice)| choice);
        chosen.ok_or_else(|| self.fault(unknown(what, name, choices.iter().map(|&(known, _)| known))))
    }

    /// The items of an array.
    pub fn items(&self) -> Result<impl ExactSizeIterator<Item = Node<'a>>, Fault> {
        let items = self.value.as_array().ok_or_else(|| self.expected("an array"))?;
        Ok(items.iter().enumerate().map(|(index, item)| Node::at(item, self.path.join(index))))
    }

    /// Each item of an array, as `read` gives it.
    pub fn list<T>(&self, mut read: impl FnMut(&Node<'a>) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        self.items()?.map(|item| read(&item)).collect()
    }

    /// The members of an object.
    pub fn members(&self) -> Result<impl Iterator<Item = (&'a str, Node<'a>)>, Fault> {
        let members = self.value.as_object().ok_or_else(|| self.expected("an object"))?;
        Ok(members.iter().map(|(name, value)| (&**name, Node::at(value, self.path.join(&**name)))))
    }

    /// Refuses anything but an object whose members all have `known` names.
    pub fn only_keys(&self, known: &[&str]) -> Result<(), Fault> {
        match self.members()?.find(|(name, _)| !known.contains(name)) {
            Some((name, member)) => Err(member.fault(unknown("key", name, known.iter().copied()))),
            None => Ok(()),
        }
    }

    /// The member called `name`, unless it is absent or null.
    pub fn optional(&self, name: &str) -> Option<Node<'a>> {
        let value = self.value.get(name).filter(|value| !value.is_null())?;
        Some(Node::at(value, self.path.join(name)))
    }

    /// The member called `name`.
    pub fn required(&self, name: &str) -> Result<Node<'a>, Fault> {
        self.optional(name).ok_or_else(|| match self.value {
            Value::Object(_) => self.fault(format!("missing key {name:?}")),
            _ => self.expected("an object"),
        })
    }
}

/// Says that `name` is no known `what`, and offers the nearest known name or, if there are few, all.
pub fn unknown<'k>(what: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    const LONGEST_QUOTED: usize = 80;
    const MOST_LISTED: usize = 10;

    let name: String = name.chars().take(LONGEST_QUOTED).collect();
    let known: Vec<&str> = known.into_iter().collect();
    let folded = name.to_lowercase();
    let nearest =
        known.iter().map(|known| (strsim::osa_distance(&folded, &known.to_lowercase()), known)).min();
    match nearest {
        Some((distance, nearest)) if distance <= name.len().div_ceil(4) => {
            format!("unknown {what} {name:?}; did you mean {nearest:?}?")
        }
        Some(_) if known.len() <= MOST_LISTED => {
            format!("unknown {what} {name:?}; expected one of: {}", known.join(", "))
        }
        _ => format!("unknown {what} {name:?}"),
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.steps() {
            [] => f.write_str(&self.cause),
            _ => write!(f, "{}: {}", self.path, self.cause),
        }
    }
}

impl Fault {
    /// A fault of the whole document.
    pub fn new(cause: impl fmt::Display) -> Self {
        Self { path: Path::default(), cause: cause.to_string() }
    }
}

impl From<Unrecordable> for Fault {
    fn from(error: Unrecordable) -> Self {
        Self::new(error)
    }
}

impl From<ParseError> for Fault {
    fn from(error: ParseError) -> Self {
        Self::new(error)
    }
}
