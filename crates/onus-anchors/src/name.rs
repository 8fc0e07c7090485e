//! What anchors are called: `<instance>/[<branch>/]<seq>-<hash>.jsonl`.

use std::{fmt, str::FromStr};

use onus_json::Digest;
use onus_ledger::{LedgerError, Record, Snapshot};
use onus_records::Seq;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

/// A record by its place and its hash. As file names these sort by seq, and two histories never clash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Name {
    pub(crate) seq: Seq,
    pub(crate) hash: Digest,
}

impl Name {
    pub(crate) fn of(record: &Record) -> Self {
        Self { seq: record.seq, hash: record.hash }
    }

    pub(crate) fn is_in(self, chain: &dyn Snapshot) -> Result<bool, LedgerError> {
        Ok(chain.record(self.seq)?.is_some_and(|record| record.hash == self.hash))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016}-{}.jsonl", self.seq, self.hash)
    }
}

impl FromStr for Name {
    type Err = ();

    fn from_str(file: &str) -> Result<Self, ()> {
        let (seq, hash) = file.strip_suffix(".jsonl").and_then(|stem| stem.split_once('-')).ok_or(())?;
        Ok(Self { seq: Seq(seq.parse().map_err(drop)?), hash: hash.parse().map_err(drop)? })
    }
}

/// The folder that holds one history's anchors, with its final slash.
pub(crate) fn folder_of(instance_id: &str, branch: Option<&str>) -> String {
    // An id may hold slashes and dots, and must still be one visible folder.
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    let instance = utf8_percent_encode(instance_id, ESCAPED);
    branch.map_or_else(|| format!("{instance}/"), |branch| format!("{instance}/{branch}/"))
}

/// The branch that starts with the record at `seq`.
pub(crate) fn branch(seq: Seq, hash: Digest) -> String {
    format!("fork-{seq}-{hash:.16}")
}

pub(crate) fn is_branch(folder: &str) -> bool {
    folder.strip_prefix("fork-").is_some_and(|rest| rest.chars().all(|c| c.is_ascii_hexdigit() || c == '-'))
}
