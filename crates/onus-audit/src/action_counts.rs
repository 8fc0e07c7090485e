//! What the report says of actions and reviewers.

use std::fmt;

use onus_records::ReviewerKey;
use serde::{Deserialize, Serialize};

/// What became of the actions and their reviews.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ActionCounts {
    /// The reviews that were opened.
    pub reviews: u64,
    /// Those that were approved.
    pub approved: u64,
    /// Those that were rejected.
    pub rejected: u64,
    /// Those that expired.
    pub expired: u64,
    /// The actions that were let through, by the policy or by an approval.
    pub released: u64,
    /// The verdicts of the calls that were let through to an MCP server and have no result: each ran once or not at all.
    pub without_result: Vec<u64>,
}

/// A reviewer's key, and what it signed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReviewerUse {
    /// Whose the chain says it is.
    pub name: String,
    /// The key.
    pub public_key: ReviewerKey,
    /// The record that enrolled it.
    pub enrolled_seq: u64,
    /// How many of its opinions hold.
    pub opinions: u64,
    /// Whether the auditor pinned it; `None` if they pinned none.
    pub pinned: Option<bool>,
}

impl fmt::Display for ActionCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { reviews, approved, rejected, expired, released, .. } = self;
        write!(
            f,
            "{released} let through; {reviews} review(s): {approved} approved, {rejected} rejected, {expired} expired"
        )
    }
}

impl ReviewerUse {
    pub(crate) fn standing(&self) -> &'static str {
        if self.pinned == Some(true) { "pinned" } else { "not pinned" }
    }
}
