//! The lists that the set functions read.

use onus_json::{Fault, Node};
use serde_json::Value;

use crate::{holds_mask, likeness};

/// A string or a number, on a list or held against one.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) written: Value,
    /// A string without its form.
    bare: Option<String>,
    /// The number that it is, or spells.
    number: Option<f64>,
}

impl Member {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Fault> {
        let written = node.value().clone();
        match &written {
            Value::String(text) if holds_mask(text) => Err(node.fault("the value was masked")),
            Value::String(text) => {
                let bare = likeness::bare(text);
                Ok(Self { number: bare.parse().ok(), bare: Some(bare), written })
            }
            Value::Number(_) => Ok(Self { number: Some(node.number()?), bare: None, written }),
            _ => Err(node.expected("a string or a number")),
        }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        match (&self.bare, &other.bare) {
            (None, None) => self.number == other.number,
            _ => self.written == other.written,
        }
    }

    /// Whether the two differ at most in form, or as a number does from its digits.
    pub(crate) fn resembles(&self, other: &Self) -> bool {
        match (&self.bare, &other.bare) {
            (Some(own), Some(others)) => own == others,
            _ => self.number == other.number,
        }
    }
}
