//! Which records to read, and reading them.

use std::ops::{ControlFlow, Range};

use onus_audit::Moment;
use onus_files::Progress;
use onus_ledger::{LedgerError, Query, Record, Snapshot};
use onus_records::{RecordType, Seq};

use crate::{HistoryError, Search};

/// Bounds on an export. The default is the whole chain.
///
/// A time cuts the chain before the first record dated at or after it. So even where a clock went
/// back, an export has no gap, and those of consecutive periods join into the chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// The first record.
    pub from: Option<u64>,
    /// The last record.
    pub to: Option<u64>,
    /// The cut that it starts at.
    pub since: Option<Moment>,
    /// The cut that it ends at.
    pub until: Option<Moment>,
}

impl Selection {
    /// Refuses bounds that are the wrong way round.
    pub fn check(&self) -> Result<(), HistoryError> {
        match (self.from.zip(self.to), self.since.zip(self.until)) {
            (Some((from, to)), _) if from > to => Err(HistoryError::FromAfterTo),
            (_, Some((since, until))) if since >= until => Err(HistoryError::SinceAfterUntil),
            _ => Ok(()),
        }
    }

    /// Refuses those too, and bounds that no record is within.
    pub fn check_holds_records(&self, chain: &dyn Snapshot) -> Result<(), HistoryError> {
        if self.range_in(chain)?.is_empty() { Err(HistoryError::EmptyPeriod) } else { Ok(()) }
    }

    pub(crate) fn range_in(&self, chain: &dyn Snapshot) -> Result<Range<u64>, HistoryError> {
        self.check()?;
        let end = chain.head()?.map_or(0, |head| head.seq.0 + 1);
        let cut = |time: Moment| {
            let query = Query { since: Some(time.into()), ..Query::default() };
            let first = Search { query, ..Search::default() }.first(chain)?;
            Ok::<_, LedgerError>(first.map_or(end, |seq| seq.0))
        };
        let (since, until) = (self.since.map_or(Ok(0), cut)?, self.until.map_or(Ok(end), cut)?);
        Ok(since.max(self.from.unwrap_or(0))..until.min(self.to.unwrap_or(end).saturating_add(1)))
    }
}

/// Hands `visit` the records in `range`, or those of one type, until it fails or breaks.
pub(crate) fn scan(
    chain: &dyn Snapshot,
    range: &Range<u64>,
    kind: Option<RecordType>,
    mut visit: impl FnMut(Record) -> Result<ControlFlow<()>, HistoryError>,
) -> Result<(), HistoryError> {
    let Some(last) = range.clone().next_back() else { return Ok(()) };
    let (from, to, mut outcome) = (Some(Seq(range.start)), Some(Seq(last)), Ok(()));
    let query = Query { from, to, kind: kind.map(|it| it.to_string()), ..Query::default() };
    let mut visit =
        |record| visit(record).map_err(|error| outcome = Err(error)).unwrap_or(ControlFlow::Break(()));
    match kind {
        // The index spares it the records of other types.
        Some(_) => _ = Search { query, ..Search::default() }.each(chain, visit)?,
        None => chain.scan(&query, &mut visit)?,
    }
    outcome
}

/// Hands `visit` every record in `range`.
pub(crate) fn read_all(
    chain: &dyn Snapshot,
    range: Range<u64>,
    mut visit: impl FnMut(&Record),
) -> Result<(), LedgerError> {
    let query = Query { from: Some(Seq(range.start)), to: range.last().map(Seq), ..Query::default() };
    chain.scan(&query, &mut |record| {
        visit(&record);
        ControlFlow::Continue(())
    })
}

/// Hands `visit` every record in `range`, as a task of `progress`, and counts them.
pub(crate) fn each_record(
    chain: &dyn Snapshot,
    range: &Range<u64>,
    (task, progress): (&str, &dyn Progress),
    mut visit: impl FnMut(Record) -> Result<(), HistoryError>,
) -> Result<u64, HistoryError> {
    let records = range.end.saturating_sub(range.start);
    progress.begin(task, records);
    scan(chain, range, None, |record| {
        visit(record).map(|()| progress.advance(1)).map(ControlFlow::Continue)
    })?;
    progress.end();
    Ok(records)
}
