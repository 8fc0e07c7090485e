//! The body of `tlog-witness`'s one request.

use std::{fmt, str::FromStr};

use onus_json::Digest;

use crate::{
    Note, TlogError,
    note::{decimal, decode, encode},
};

const MAX_PROOF_LINES: usize = 63;

/// A log asks a witness to cosign a checkpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddCheckpoint {
    /// The size of the last tree that the witness cosigned, as far as the log knows.
    pub old: u64,
    /// The proof that the checkpoint's tree starts with that one.
    pub proof: Vec<Digest>,
    /// The checkpoint.
    pub note: Note,
}

impl AddCheckpoint {
    /// The longest body that can be one.
    pub const MAX_BYTES: usize = Note::MAX_BYTES + 4096;
}

impl FromStr for AddCheckpoint {
    type Err = TlogError;

    fn from_str(body: &str) -> Result<Self, TlogError> {
        let fault = TlogError::Request;
        let (proof, note) = body.split_once("\n\n").ok_or(fault("it has no empty line"))?;
        let mut lines = proof.split('\n');
        let old = lines.next().and_then(|line| decimal(line.strip_prefix("old ")?));
        let old = old.ok_or(fault("line 1 is not `old` and a size"))?;
        let proof: Vec<_> =
            lines.map(decode).collect::<Option<_>>().ok_or(fault("a proof line is not a hash in base64"))?;
        if proof.len() > MAX_PROOF_LINES {
            return Err(fault("its proof has more than 63 lines"));
        }
        Ok(Self { old, proof, note: note.parse()? })
    }
}

impl fmt::Display for AddCheckpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "old {}", self.old)?;
        self.proof.iter().try_for_each(|&hash| writeln!(f, "{}", encode(hash)))?;
        write!(f, "\n{}", self.note)
    }
}
