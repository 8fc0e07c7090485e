//! Checkpoints that the auditor holds apart from the export.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::entry::{Entry, check_signatures};
use crate::keys::visible_entries;
use crate::lines::Lines;
use crate::report::{Problems, Quoted};
use crate::signatures::Signatures;
use crate::{Code, Keys};

/// Checkpoint records that were published when they were made. A chain must hold each of them, so they
/// expose a tail that was cut off and a history that was signed afresh.
#[derive(Clone, Debug, Default)]
pub struct Anchors(Vec<(PathBuf, Entry)>);

impl Anchors {
    /// Reads each file, and every file under each folder but those whose names start with a dot. A file
    /// holds one or more checkpoint records, as export lines. Their signatures are checked with the chain's.
    ///
    /// # Errors
    /// When a path is unreadable, or holds anything else, or holds nothing.
    pub fn load(paths: &[PathBuf]) -> Result<Self, AnchorError> {
        let mut anchors = Self::default();
        paths.iter().try_for_each(|path| anchors.add(path))?;
        Ok(anchors)
    }

    /// The seq of the latest.
    pub fn last_seq(&self) -> Option<u64> {
        self.0.iter().map(|(_, entry)| entry.seq).max()
    }

    fn add(&mut self, path: &Path) -> Result<(), AnchorError> {
        let unreadable = |cause| AnchorError::Read { path: path.to_owned(), cause };
        let invalid = |cause| AnchorError::NotAnAnchor { path: path.to_owned(), cause };
        let before = self.0.len();
        if path.is_dir() {
            visible_entries(path).map_err(unreadable)?.iter().try_for_each(|path| self.add(path))?;
        } else {
            let mut lines = Lines::new(BufReader::new(File::open(path).map_err(unreadable)?));
            while let Some(line) = lines.next_line().map_err(unreadable)? {
                let entry = Entry::read(line).map_err(|error| invalid(error.to_string()))?;
                if entry.kind != "checkpoint" {
                    return Err(invalid(format!(
                        "line {}: its type is {}",
                        entry.line_number,
                        Quoted(&entry.kind)
                    )));
                }
                self.0.push((path.to_owned(), entry));
            }
        }
        if self.0.len() == before { Err(invalid("it is empty".into())) } else { Ok(()) }
    }
}

/// Why [`Anchors::load`] failed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum AnchorError {
    #[error("cannot read anchors from {}: {cause}", .path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} should hold checkpoint records, one a line: {cause}", .path.display())]
    NotAnAnchor { path: PathBuf, cause: String },
}

/// The anchors that the chain has yet to reach, by seq.
pub(crate) struct Awaited<'a> {
    by_seq: BTreeMap<u64, Vec<&'a (PathBuf, Entry)>>,
    keys: Keys,
}

impl<'a> Awaited<'a> {
    pub(crate) fn new(anchors: &'a Anchors, keys: &Keys) -> Self {
        let mut by_seq = BTreeMap::<_, Vec<_>>::new();
        anchors.0.iter().for_each(|anchor| by_seq.entry(anchor.1.seq).or_default().push(anchor));
        Self { by_seq, keys: keys.clone() }
    }

    /// Compares the anchors for `seq` with the chain's record there, if it has one. Returns whether one matched.
    pub(crate) fn meet(&mut self, seq: u64, in_chain: Option<&Entry>, problems: &mut Problems) -> bool {
        let mut matched = false;
        for (path, anchor) in self.by_seq.remove(&seq).unwrap_or_default() {
            if let Some(voucher) = in_chain.and_then(|entry| entry.voucher.clone()) {
                _ = self.keys.honour_from(0, voucher, None);
            }
            let mut anchor = anchor.clone();
            check_signatures(&mut [&mut anchor], &self.keys, &Signatures::default());
            let hash = anchor.findings.codes().next().map_or(Ok(anchor.hash), Err);
            let fault = match (hash, in_chain.map(|entry| entry.hash)) {
                (Err(Code::UnknownKey), found) if found != Some(anchor.hash) => {
                    "is not in the export, and does not itself verify (unknown_key): its key is not among those given, \
                     or is a short-lived one whose voucher is gone with it".into()
                }
                (Err(code), _) => format!("does not itself verify ({code}), so it vouches for nothing"),
                (Ok(_), None) => "is a checkpoint that the export lacks".into(),
                (Ok(anchored), Some(found)) if anchored != found => {
                    format!("has the hash {anchored}, not {found}")
                }
                (Ok(_), Some(_)) => {
                    matched = true;
                    continue;
                }
            };
            problems.add(Some(seq), Code::AnchorMismatch, format!("the anchor in {path:?} {fault}"));
        }
        matched
    }

    /// Passes over those that are not in `range`.
    pub(crate) fn keep_within(&mut self, range: &RangeInclusive<u64>) {
        self.by_seq.retain(|seq, _| range.contains(seq));
    }

    pub(crate) fn report_unmet(&mut self, problems: &mut Problems) {
        while let Some(&seq) = self.by_seq.keys().next() {
            self.meet(seq, None, problems);
        }
    }
}
