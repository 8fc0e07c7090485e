//! The backtest: what another policy would have made of the requests that are on record.
//!
//! It reads the instance's own ledger from one snapshot, a record at a time, and writes nothing.

mod claims;
mod report;
mod routes;
mod tally;

use std::ops::{ControlFlow, Range};

use onus_audit::{Failure, Inputs, Obstacle};
use onus_files::Progress;
use onus_json::{Digest, Fault};
use onus_ledger::{Record, Snapshot};
use onus_records::{Heading, RecordType};
use serde::de::DeserializeOwned;

pub use self::report::{Backtest, Change, Example, Hindrance, NotRun, RuleCount, Share, Side};
use self::{claims::ClaimsTrial, routes::RoutesTrial, tally::Tally};
use crate::{
    HistoryError, Selection,
    selection::{each_record, scan},
};

/// A policy to try, and the decisions to try it on.
#[derive(Debug)]
pub enum Candidate {
    /// A domain policy, on the decisions of the domain with this name, or of every domain.
    Domain(Box<onus_rules::Policy>, Option<String>),
    /// A Σ_pol term with its identity, as JSON text, on the rankings of this profile, or on all.
    Routing((Digest, String), Option<String>),
}

/// Runs the recorded decisions of `selection` under `candidate`, and says what would have changed.
pub fn backtest(
    chain: &dyn Snapshot,
    candidate: Candidate,
    selection: &Selection,
    progress: &dyn Progress,
) -> Result<Backtest, HistoryError> {
    let (range, mut inputs) = (selection.range_in(chain)?, Inputs::default());
    scan(chain, &(0..range.end), Some(RecordType::PolicyLoaded), |record| {
        inputs.load(record.seq.0, &record.kind, record.payload.as_deref());
        Ok(ControlFlow::Continue(()))
    })?;
    match candidate {
        Candidate::Domain(policy, domain) => {
            run(ClaimsTrial::new(chain, inputs, *policy, domain), chain, &range, progress)
        }
        Candidate::Routing(term, profile) => {
            run(RoutesTrial::new(chain, inputs, &range, term, profile)?, chain, &range, progress)
        }
    }
}

/// One kind of policy, on its way through the chain.
trait Trial {
    /// Makes the decision in `verdict` under the candidate, unless that would not have made it.
    fn decide(
        &mut self,
        verdict: &Record,
        heading: &Heading,
        tally: &mut Tally,
    ) -> Result<Option<Comparison>, Blocked>;

    /// Takes in a record that is not a verdict.
    fn observe(&mut self, _record: &Record, _tally: &mut Tally) {}

    fn report(self, tally: Tally) -> Result<Backtest, HistoryError>;
}

/// One decision under both policies.
struct Comparison {
    recorded: String,
    backtested: String,
    /// What accounts for the difference, if there is one.
    rules: Vec<String>,
}

/// Why a decision was not run, and what exactly stood in the way.
#[derive(Clone)]
struct Blocked(Hindrance, String);

fn run(
    mut trial: impl Trial,
    chain: &dyn Snapshot,
    range: &Range<u64>,
    progress: &dyn Progress,
) -> Result<Backtest, HistoryError> {
    let mut tally = Tally::over(range);
    each_record(chain, range, ("backtesting", progress), |record| {
        if !record.is(RecordType::Verdict) {
            trial.observe(&record, &mut tally);
            return Ok(());
        }
        match read(&record).and_then(|it: Heading| trial.decide(&record, &it, &mut tally)) {
            Ok(Some(comparison)) => tally.add(&record, comparison),
            Ok(None) => tally.report.passed_over += 1,
            Err(blocked) => tally.skip(record.seq, blocked),
        }
        Ok(())
    })?;
    trial.report(tally)
}

fn read<T: DeserializeOwned>(verdict: &Record) -> Result<T, Blocked> {
    let payload = verdict.read().map_err(|error| Hindrance::Unreadable.because(error))?;
    payload.ok_or_else(|| Hindrance::Purged.because("nothing is left to say whose decision it was"))
}

impl Hindrance {
    fn because(self, detail: impl ToString) -> Blocked {
        Blocked(self, detail.to_string())
    }
}

impl From<Fault> for Blocked {
    fn from(fault: Fault) -> Self {
        Hindrance::Unreadable.because(fault)
    }
}

impl From<Failure> for Blocked {
    fn from(failure: Failure) -> Self {
        let is_missing = matches!(failure, Failure::Blocked(Obstacle::InputMissing, _));
        if is_missing { Hindrance::InputMissing } else { Hindrance::Unreadable }.because(failure)
    }
}
