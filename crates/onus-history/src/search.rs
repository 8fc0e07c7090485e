//! Pages of records, by position, so that a page is the same however many records come after it.

use std::ops::ControlFlow;

use onus_ledger::{LedgerError, Query, Snapshot};
use onus_records::Seq;
use serde::Serialize;
use utoipa::ToSchema;

use crate::RecordSummary;

/// Some records, in a few words each.
#[derive(Debug, Serialize, ToSchema)]
pub struct Page {
    /// In the order that was asked for.
    pub records: Vec<RecordSummary>,
    /// The `cursor` of the next page, if there is one.
    pub next_cursor: Option<Seq>,
}

/// The first `limit` records that match any of `queries`, which all go in the same direction.
pub fn page(chain: &dyn Snapshot, queries: &[Query], limit: usize) -> Result<Page, LedgerError> {
    let mut records = Vec::new();
    for query in queries {
        let enough = records.len().saturating_add(limit);
        chain.scan(query, &mut |record| {
            records.push(RecordSummary::of(&record));
            if records.len() <= enough { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
    }
    let newest_first = queries.iter().any(|query| query.newest_first);
    records.sort_by_key(|record| if newest_first { !record.seq.0 } else { record.seq.0 });
    let next_cursor = records.get(limit).map(|record| record.seq);
    records.truncate(limit);
    Ok(Page { records, next_cursor })
}
