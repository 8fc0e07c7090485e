//! The witnesses that an auditor trusts, and how many of them must have cosigned.

use serde::Serialize;

use crate::{Note, TlogError, WitnessKey, read_keys};

/// An auditor's witnesses and quorum.
#[derive(Clone, Debug)]
pub struct Witnesses {
    keys: Vec<WitnessKey>,
    quorum: usize,
}

/// Which of the auditor's witnesses cosigned a note.
#[derive(Clone, Debug, Serialize)]
pub struct Cosigned {
    /// How many must have.
    pub quorum: usize,
    /// Whether that many did.
    pub is_met: bool,
    /// Each of them, in the auditor's order.
    pub witnesses: Vec<WitnessSeen>,
}

/// One of the auditor's witnesses.
#[derive(Clone, Debug, Serialize)]
pub struct WitnessSeen {
    /// The name in its key.
    pub name: String,
    /// When it cosigned, by its own clock, if it did.
    pub cosigned_at: Option<String>,
}

impl Witnesses {
    /// Reads keys as [`read_keys`] does. One that is given twice counts once. The quorum is all of them by default.
    pub fn load(keys_or_files: &[String], quorum: Option<usize>) -> Result<Self, TlogError> {
        let mut keys = Vec::<WitnessKey>::new();
        for key in read_keys::<WitnessKey>(keys_or_files)? {
            // A cosignature does not cover the witness's name, so anyone could copy it to a second one.
            match keys.iter().find(|other| other.0.public == key.0.public) {
                None => keys.push(key),
                Some(other) if *other == key => {}
                Some(other) => {
                    return Err(TlogError::SameKey(other.name().to_owned(), key.name().to_owned()));
                }
            }
        }
        let quorum = quorum.unwrap_or(keys.len());
        if !(1..=keys.len()).contains(&quorum) {
            return Err(TlogError::Quorum(quorum, keys.len()));
        }
        Ok(Self { keys, quorum })
    }

    /// Checks the cosignatures on `note`. Whether its origin and its tree are the right ones is for the caller to check.
    pub fn check(&self, note: Option<&Note>) -> Cosigned {
        let seen = |key: &WitnessKey| WitnessSeen {
            name: key.name().to_owned(),
            cosigned_at: note.and_then(|note| note.cosigned_at(key)).map(|time| time.to_string()),
        };
        let witnesses: Vec<_> = self.keys.iter().map(seen).collect();
        let count = witnesses.iter().filter(|witness| witness.cosigned_at.is_some()).count();
        Cosigned { quorum: self.quorum, is_met: count >= self.quorum, witnesses }
    }
}
