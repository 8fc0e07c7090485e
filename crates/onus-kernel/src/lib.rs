//! The only path from a request to a decision and its record, and the audit that replays it.
//!
//! A [`Kernel`] masks a request, decides it with a pure function, and hands back a [`Prepared`]
//! decision, which can be read only once it has been committed. [`audit`] calls the same functions
//! on the recorded requests.

mod activity;
mod audit;
mod backtest;
mod bundle;
mod by_name;
mod claims;
mod document;
mod domain;
mod error;
mod export;
mod folder;
mod hosted;
mod kernel;
mod members;
mod progress;
mod reach;
mod recorded;
mod retry;
pub mod routing;
mod settings;
mod storage;
mod summary;
mod trial;
mod verdict;

pub use activity::{Activity, Counter, Span};
pub use audit::{Allowance, AuditOptions, AuditReport, Divergence, InputUse, NotReplayed, Obstacle, audit};
pub use backtest::{Backtest, Candidate, Change, Example, Hindrance, NotRun, RuleCount, Share, Side};
pub use bundle::{Exported, export_archive, export_bundle, export_chain};
pub use claims::{
    Action, ActorStanding, Adjudicated, Adjudication, Ask, Decided, Difference, Evaluation, Expectation,
    ExpectationSummary, InlineSource, MAX_QUESTION_BYTES, MAX_SOURCE_BYTES, MAX_TEXT_BYTES, Mismatch,
    Package, PackageId, PolicySummary, Relay, ReplayComparison, Standalone, Submission,
};
pub use document::{Document, deserialize, read_text};
pub use domain::{Build, Domain, DomainFiles, Loader, MAX_DOMAIN_BYTES, MAX_FILE_BYTES};
pub use error::{FileFault, KernelError};
pub use export::{ExportFormat, Moment, Selection, export_records};
pub use folder::create_folder;
pub use hosted::{
    Administration, Deployed, Deployment, DomainBuilt, FrozenPackage, HostedDomain, PolicyVersion, StoredFile,
};
pub use kernel::Kernel;
pub use progress::Progress;
pub use reach::Reach;
pub use recorded::{Pending, Prepared, Recorded};
pub use retry::{Answer, Answered, Retry};
pub use routing::{PolicyChoice, RankedRoute, Ranking, RejectedRoute, RouteRequest, Routing};
pub use settings::Settings;
pub use storage::{Storage, back_up};
pub use summary::RecordSummary;
pub use trial::Trial;
pub use verdict::InputKind;

/// The names of the three decisions, as a `verdict` record's `capability` gives them.
pub mod capability {
    /// Which routes may serve a request, and in what order.
    pub const ROUTE: &str = "routing.route";
    /// Whether the sources support a text's claims.
    pub const EVALUATE: &str = "evidence.evaluate";
    /// Whether an action may go ahead.
    pub const DECIDE: &str = "decision.decide";
}
