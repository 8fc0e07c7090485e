//! Numbers the personal data of some sources, so that a claim's copy of it compares equal once both are masked.

use std::collections::BTreeMap;

use onus_json::Digest;
use serde::{Deserialize, Serialize};

/// The number of each address, account or card that a set of sources holds, in the order of its first mention.
///
/// A record holds only the numbers, which follow from nothing in the data, so nobody can confirm a guess from it.
/// The table itself is never exported.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Addresses {
    salt: String,
    numbers: BTreeMap<Digest, usize>,
    /// The highest number in use, which a source that was masked before may have raised.
    last: usize,
}

impl Addresses {
    /// An empty table that is to be stored, and so must not list its data under a digest that others have too.
    pub fn salted(salt: String) -> Self {
        Self { salt, ..Self::default() }
    }

    /// Whether it has numbered nothing.
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    /// Keeps the numbers that `text` already has from being given to anything else.
    pub(crate) fn reserve(&mut self, text: &str) {
        let number = |mask: &str| {
            mask.get(..mask.floor_char_boundary(24))?.split_once(']')?.0.split_once(':')?.1.parse().ok()
        };
        self.last = text.split("[masked:").skip(1).filter_map(number).fold(self.last, usize::max);
    }

    pub(crate) fn enrol(&mut self, found: &str) -> usize {
        *self.numbers.entry(self.key(found)).or_insert_with(|| {
            self.last += 1;
            self.last
        })
    }

    pub(crate) fn number(&self, found: &str) -> Option<usize> {
        self.numbers.get(&self.key(found)).copied()
    }

    fn key(&self, found: &str) -> Digest {
        let spelled = if found.contains('@') { found.to_owned() } else { found.replace([' ', '-'], "") };
        Digest::of(format!("{}{}", self.salt, spelled.to_lowercase()))
    }
}
