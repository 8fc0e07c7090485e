//! The audit: verify a bundle, make every decision in it again, and compare.
//!
//! Nothing in the bundle is trusted, and nothing in it is run. Keys, the instance id, anchors and reader weights come
//! from the auditor. Start at [`audit`]. This crate links no database, server or network code.

mod action_counts;
mod actions;
mod actors;
mod archive;
mod bundle;
mod calls;
mod command;
mod custody;
mod difference;
mod engine;
mod failure;
mod head;
mod inputs;
mod listed;
mod material;
mod moment;
mod options;
mod packages;
mod page;
mod pass;
mod proof;
mod receipt;
mod replay;
mod report;
mod run;
mod scope;
mod stamps;
mod tally;
mod totals;
mod witnessing;

pub use action_counts::{ActionCounts, ReviewerUse};
pub use bundle::Bundle;
pub use command::Audit;
pub use engine::EngineUse;
pub use failure::{Allowance, Breach, Failure, Obstacle};
pub use head::AuditHead;
pub use inputs::{Inputs, STATES_KEPT};
pub use listed::Listed;
pub use moment::Moment;
pub use options::{AuditError, AuditOptions};
pub use proof::{Proof, Proved};
pub use receipt::Receipt;
pub use report::{AuditReport, Divergence, InputUse, NotReplayed, Violation};
pub use run::audit;
pub use scope::{Extent, Scope};
pub use stamps::{AuthorityUse, BadStamp, Postdated, Stamped, TimeStamps, time_stamp_in};
pub use tally::{
    Approval, DecisionKind, Decisions, InForce, Outcome, Outcomes, Policies, Purge, RecordTime, Request,
    SignedBy, Tally,
};
pub use witnessing::{Witness, Witnessed};
