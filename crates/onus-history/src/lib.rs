//! Reading what is on record: search, totals, backtests and exports.
//!
//! Everything here takes a [`Snapshot`](onus_ledger::Snapshot) of the ledger, which cannot write, but for
//! [`index_next`] and [`count_to_head`]. Start at [`Search`] for lists, [`export_records`] and [`export_bundle`] for exports, and [`backtest`].

mod activity;
mod backtest;
mod bundle;
mod calls;
mod error;
mod excerpt;
mod export;
mod hindrances;
mod receipt;
mod search;
mod selection;
mod summary;
mod upkeep;

pub use activity::{Activity, Span};
pub use backtest::{
    Backtest, Candidate, Change, Example, Hindrance, NotRun, RuleCount, Share, Side, backtest,
};
pub use bundle::{Exported, export_archive, export_bundle};
pub use calls::{Recollection, recollect, saved_digests};
pub use error::HistoryError;
pub use excerpt::Sign;
pub use export::{ExportFormat, export_records};
pub use hindrances::AuditNeeds;
pub use onus_audit::Moment;
pub use receipt::receipt;
pub use search::{Page, Search};
pub use selection::Selection;
pub use summary::{CallEnding, RecordSummary};
pub use upkeep::{count_to_head, index_next};
