//! What each record and evidence package holds. The kernel writes these types, and the audit and the history read them.
//!
//! Start at [`ClaimsVerdict`], [`ToolVerdict`] and [`RoutingVerdict`], the payloads of a decision. A [`Judgement`] is the
//! pure function from a recorded [`Question`] to the first of them, which serving and replaying both call. Member names
//! here are the stored format: none is ever renamed, and a new one needs a default, for older records.

mod adjudication;
mod admin;
mod attempt;
mod attribution;
mod call;
mod canonical;
mod capability;
mod chain;
mod commitment;
mod comparison;
mod cost;
mod expectations;
mod grant;
mod guard;
mod identity;
mod input;
mod judgement;
mod package;
mod package_id;
mod question;
mod ranking;
mod reach;
mod review;
mod reviewer;
mod reviewer_key;
mod stake;
mod tool;
mod voucher;

pub use adjudication::{Adjudication, Findings, Gist, Outcome, PolicySummary};
pub use admin::{AdminAction, AdminHeading, Binding, Deployment};
pub use attempt::{Adaptation, Attempt, Ending, FailureReason, Halt, Skip};
pub use attribution::{Attribution, Caller, Heading, Trace, Versioned};
pub use call::{CallOutcome, CallSemantics, ExecutionResult, Reserve, Stop};
pub use canonical::{Canonical, LINE_SEPARATORS, MAX_LINE_BYTES};
pub use capability::Capability;
pub use chain::{
    Checkpoint, Genesis, KeyId, KeyRotated, Link, Position, Principal, Receipt, RecordType, Seq,
};
pub use commitment::{Salt, Saved};
pub use comparison::{Difference, Evaluation, Original, ReplayComparison};
pub use cost::{Cost, Money, Uncounted, Usage};
pub use expectations::{Expectation, ExpectationSummary, Mismatch};
pub use grant::{Budget, BudgetPeriod, Grant, Role};
pub use guard::{Guard, GuardMode, GuardResult};
pub use identity::{
    AuthoredInputs, AuthoredSource, Engine, Identity, ReaderIdentity, SUPPORT_MODEL, Scope, Substrate,
};
pub use input::{Input, InputKind, Shared};
pub use judgement::{ClaimsInputs, ClaimsSemantics, ClaimsVerdict, Judgement, resolve_names};
pub use package::{Contents, Decider, Issue, Submitted};
pub use package_id::{PackageId, PackageReference};
pub use question::{ActorStanding, DeploymentSubject, Passage, ProposedAction, Question, Subject};
pub use ranking::{
    CallFacts, Endpoint, Narrowing, Order, RouteQuestion, RoutingInputs, RoutingSemantics, RoutingVerdict,
};
pub use reach::Reach;
pub use review::{
    GivenOpinion, HeldRequest, HeldVerdict, Matter, Objection, Requested, Review, ReviewId, ReviewState,
    ReviewStep, StepOf,
};
pub use reviewer::{Label, Opinion, ReviewOutcome, Reviewer, Roster, SignedOpinion};
pub use reviewer_key::ReviewerKey;
pub use stake::Stake;
pub use tool::{
    Executed, Gate, ToolInputs, ToolOutcome, ToolQuestion, ToolResult, ToolSemantics, ToolStatus, ToolVerdict,
};
pub use voucher::{MandateIssued, Voucher};
