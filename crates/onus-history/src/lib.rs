//! Reading what is on record: search, totals, backtests and exports.
//!
//! Everything here takes a [`Snapshot`](onus_ledger::Snapshot) of the ledger, which cannot write. Start at
//! [`RecordSummary`] for lists, [`export_records`] and [`export_bundle`] for exports, and [`backtest`].

mod activity;
mod backtest;
mod bundle;
mod calls;
mod error;
mod excerpt;
mod export;
mod receipt;
mod search;
mod selection;
mod summary;

pub use activity::{Activity, Counter, Span};
pub use backtest::{
    Backtest, Candidate, Change, Example, Hindrance, NotRun, RuleCount, Share, Side, backtest,
};
pub use bundle::{Exported, export_archive, export_bundle};
pub use calls::{Recollection, recollect, saved_digests};
pub use error::HistoryError;
pub use excerpt::Sign;
pub use export::{ExportFormat, export_records};
pub use onus_audit::Moment;
pub use receipt::receipt;
pub use search::{Page, page};
pub use selection::Selection;
pub use summary::RecordSummary;
