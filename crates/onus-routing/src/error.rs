//! Why routes could not be ranked.

use onus_json::{Fault, unknown};

/// What is wrong with a request for a ranking.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum RoutingError {
    #[error("{}", unknown("profile", name, known.iter().map(String::as_str)))]
    UnknownProfile { name: String, known: Vec<String> },
    #[error("{what} is larger than the limit of {} KiB", limit >> 10)]
    TermTooLarge { what: &'static str, limit: usize },
    #[error("the requirements and scope are larger than the limit of {0} bytes")]
    RequirementsTooLarge(usize),
    #[error(transparent)]
    Invalid(#[from] Fault),
}
