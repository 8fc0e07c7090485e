//! A record as the flat, named values that the renderings for people show.

use onus_ledger::Record;

use crate::{RecordSummary, summary::Details};

pub(super) const NAMES: [&str; 16] = [
    "seq",
    "ts",
    "type",
    "capability",
    "decision",
    "action",
    "actor",
    "about",
    "reasons",
    "caller",
    "package_id",
    "purged",
    "key_id",
    "payload_hash",
    "prev_hash",
    "hash",
];

/// Even with its marks, this many characters fit a spreadsheet's cell, whose overflow would start another.
const MAX_CHARS: usize = 16_000;

/// In the order of [`NAMES`]. What does not apply is empty.
pub(super) fn values(record: &Record) -> [String; NAMES.len()] {
    let (summary, Details { action, actor, text, reasons, caller }) = RecordSummary::with_details(record);
    let values = [
        record.seq.to_string(),
        summary.ts,
        summary.kind,
        summary.capability.unwrap_or_default(),
        summary.decision.unwrap_or_default(),
        action.unwrap_or_default(),
        actor.unwrap_or_default(),
        text.unwrap_or(summary.about),
        reasons.join("\n"),
        caller.map(|caller| caller.to_string()).unwrap_or_default(),
        summary.package_id.unwrap_or_default(),
        record.payload.is_none().to_string(),
        record.key_id().to_string(),
        record.payload_hash.to_string(),
        record.prev_hash.to_string(),
        record.hash.to_string(),
    ];
    values.map(
        |value| {
            if value.chars().nth(MAX_CHARS).is_some() { format!("{value:.MAX_CHARS$}…") } else { value }
        },
    )
}
