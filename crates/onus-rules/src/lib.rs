//! Domain policy (`earl-domain-policy/1`): what to do about each claim, and who may act.
//!
//! Everything here can only add severity. A verdict gives a claim its first [`Disposition`], rules
//! raise it, the most severe claim gives the evidence decision, and authority raises that.
//! Start at [`Policy::decide`], in `decision`. `policy` reads the document, and `rule` has the rule types.

mod amount;
mod authority;
mod computed;
mod decision;
mod disposition;
mod evidence;
mod geometry;
mod input;
mod library;
mod likeness;
mod members;
mod names;
mod places;
mod policy;
mod proposal;
mod reading;
mod review;
mod rule;
mod total;

pub use amount::{Amount, Totals};
pub use authority::AuthorityResult;
pub use computed::Provenance;
pub use decision::{Decision, OutcomeClass, Reason};
pub use disposition::{Disposition, read_verdict};
pub use evidence::{ClaimPolicy, ClaimResult, Evidence, SkippedResult, Summary};
pub use names::Names;
pub use policy::Policy;
pub use proposal::Proposal;
pub use review::{ReviewTerms, is_same_name};
pub use rule::{Class, MatchedRule};
pub use total::Share;

/// Names the behaviour of this crate. It is raised by any change that can alter a result.
pub const SEMANTICS_VERSION: &str = "onus-rules/2";

/// The released versions of the rules. A record replays under the one that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Version {
    /// Values compare as they are written, and the map is flat.
    First,
    Second,
}

impl Version {
    fn name(self) -> &'static str {
        match self {
            Self::First => "onus-rules/1",
            Self::Second => SEMANTICS_VERSION,
        }
    }

    /// The keys or functions that it has. The first version refused those that came later, and must go on doing so.
    fn knows<T: Clone>(self, first: &[T], later: &[T]) -> Vec<T> {
        [first, if self == Self::First { &[] } else { later }].concat()
    }
}

/// `text` as a JSON string, for results. Rust's `{:?}` escapes by Unicode tables that change with the
/// compiler, so a result that used it might not replay.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Whether masking replaced part of `text`, so that what it said is unknown.
fn holds_mask(text: &str) -> bool {
    text.contains("[masked:")
}
