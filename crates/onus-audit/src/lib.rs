//! The audit: verify a bundle, make every decision in it again, and compare.
//!
//! Nothing in the bundle is trusted, and nothing in it is run. Keys, the instance id, anchors and reader weights come
//! from the auditor. Start at [`audit`]. This crate links no database, server or network code.

mod actions;
mod actors;
mod bundle;
mod calls;
mod command;
mod difference;
mod failure;
mod inputs;
mod material;
mod page;
mod pass;
mod replay;
mod report;
mod totals;

pub use bundle::Bundle;
pub use command::Audit;
pub use failure::{Breach, Failure, Obstacle};
pub use inputs::{Inputs, STATES_KEPT};
pub use pass::{AuditError, AuditOptions, audit};
pub use report::{
    ActionCounts, Allowance, AuditReport, Divergence, InputUse, NotReplayed, ReviewerUse, Violation,
};
