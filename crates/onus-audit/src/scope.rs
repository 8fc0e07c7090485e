//! How far an audit reaches: its records, what binds them to the chain, and who else vouches.

use jiff::Timestamp;
use onus_records::Link;
use serde::Serialize;

use crate::{EngineUse, Witnessed};

/// What was audited.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Scope {
    /// How much of the chain it is.
    pub kind: Extent,
    /// The time of the record before the first. Every record between that and the next time is here.
    pub after_time: Option<Timestamp>,
    /// The time of the record after the last.
    pub before_time: Option<Timestamp>,
    /// The last record of the earlier audit that this one continues.
    pub continues: Option<Link>,
    /// How many records the signed tree has, if the bundle's proof was checked.
    pub tree_size: Option<u64>,
    /// What the auditor's witnesses cosigned, if they named any.
    pub witnessed: Option<Witnessed>,
    /// The earlier releases that the auditor named.
    pub engines: Vec<EngineUse>,
}

/// How much of a chain a bundle holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// From record 0 to the end that the chain had.
    #[default]
    Chain,
    /// A stretch.
    Period,
    /// One record.
    Receipt,
}

impl Scope {
    /// How many records up to `last` the auditor's witnesses have not seen.
    pub(crate) fn unwitnessed(&self, last: Option<Link>) -> u64 {
        let seen = self.witnessed.as_ref().and_then(|it| it.to_seq);
        last.zip(seen).map_or(0, |(last, seen)| last.seq.0.saturating_sub(seen))
    }

    /// Each line is under a label of at most ten letters.
    pub(crate) fn in_words(&self) -> Vec<(&'static str, String)> {
        let Scope { kind, after_time, before_time, continues, tree_size, witnessed, engines } = self;
        let mut lines = Vec::new();
        if *kind == Extent::Period {
            let start = after_time.map_or("the chain's start".to_owned(), |time| format!("one dated {time}"));
            let end = before_time
                .map_or("the end of the export, where a cut would not be seen".to_owned(), |time| {
                    format!("one dated {time}")
                });
            lines.push(("period", format!("every record between {start} and {end}")));
        }
        match continues {
            Some(last) => lines.push(("continues", format!("the audit that ended with record {}", last.seq))),
            None if *kind == Extent::Period && after_time.is_some() => {
                let unseen = "no earlier audit, so the tokens and reviewers from before the period are those that the operator included";
                lines.push(("continues", unseen.to_owned()));
            }
            None => {}
        }
        lines.extend(
            tree_size.map(|size| ("tree", format!("the instance signed a tree of {size} record(s)"))),
        );
        if let Some(Witnessed { quorum, to_seq, witnesses, .. }) = witnessed {
            let reach =
                to_seq.map_or("none of this chain".to_owned(), |seq| format!("the chain to record {seq}"));
            lines
                .push(("witnessed", format!("a quorum of {quorum} in {} has seen {reach}", witnesses.len())));
            lines.extend(witnesses.iter().map(|it| match it.to_seq.zip(it.cosigned_at.as_ref()) {
                Some((seq, time)) => ("witness", format!("{} cosigned to record {seq} at {time}", it.name)),
                None => ("witness", format!("{} has cosigned none of it", it.name)),
            }));
        }
        lines.extend(engines.iter().map(|EngineUse { path, sha256, versions, replayed }| {
            (
                "engine",
                format!("{} ({sha256}) replayed {replayed} decision(s) of {versions:?}", path.display()),
            )
        }));
        lines
    }
}
