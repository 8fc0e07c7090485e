//! A record that is checked apart from its chain.

use crate::entry::{Entry, check_signatures};
use crate::lines::Line;
use crate::signatures::Signatures;
use crate::{Code, Keys, Record};

/// A record that is unaltered and signed. Nothing here shows that any chain holds it.
#[derive(Clone, Debug)]
pub struct Lone(pub(crate) Entry);

impl Lone {
    /// Checks one line of an export. Its payload may be withheld, whatever its type.
    ///
    /// # Errors
    /// With the first thing that is wrong with it.
    pub fn verify(line: &str, keys: &Keys) -> Result<Self, String> {
        let mut entry =
            Entry::read(Line { number: 1, bytes: line.into() }).map_err(|error| error.to_string())?;
        check_signatures(&mut [&mut entry], keys, &Signatures::default());
        match entry.findings.0.iter().find(|(code, _)| *code != Code::StructuralPayloadMissing) {
            Some((code, detail)) => Err(format!("record {}: {code}: {detail}", entry.seq)),
            None => Ok(Self(entry)),
        }
    }

    /// What it says.
    pub fn record(&self) -> Record<'_> {
        self.0.as_record()
    }
}
