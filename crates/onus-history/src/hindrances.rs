//! What an auditor will have to supply or accept, told before the export.

use std::ops::ControlFlow;

use onus_ledger::{Query, Snapshot};
use onus_records::{Identity, InputKind, RecordType, Seq, Shared};
use serde::Serialize;

use crate::{HistoryError, Search, Selection};

/// What may keep the audit of a bundle from passing with the keys alone.
#[derive(Debug, Default, Serialize, utoipa::ToSchema)]
pub struct AuditNeeds {
    /// The records that the bundle would hold.
    pub records: u64,
    /// Payloads have been purged.
    pub purged: bool,
    /// It starts after record 0, so an approval or a total may rest on what it lacks.
    pub before_period: bool,
    /// The chain has decisions by another version of the claims engine.
    pub other_claims_engine: bool,
    /// It has decisions by a reader.
    pub reader: bool,
}

impl AuditNeeds {
    /// Those of a bundle of `selection`.
    pub fn of(chain: &dyn Snapshot, selection: &Selection) -> Result<Self, HistoryError> {
        let range = selection.range_in(chain)?;
        let of_type = |kind: RecordType| Query { kind: Some(kind.to_string()), ..Query::default() };
        let purges = Search {
            query: Query { from: Some(Seq(range.start)), ..of_type(RecordType::AdminAction) },
            text: Some("retention_purge".to_owned()),
            ..Search::default()
        };
        let mut needs = Self {
            records: range.end.saturating_sub(range.start),
            purged: purges.first(chain)?.is_some(),
            before_period: range.start > 0,
            ..Self::default()
        };
        let query = Query { to: Some(Seq(range.end)), ..of_type(RecordType::PolicyLoaded) };
        Search { query, input: Some(InputKind::Substrate), ..Search::default() }.each(chain, |record| {
            if let Ok(Some(Shared::<Identity> { content: Identity { engine, reader, .. }, .. })) =
                record.read()
            {
                needs.reader |= reader.is_some();
                needs.other_claims_engine |= engine.semantics_version != onus_claims::SEMANTICS_VERSION;
            }
            ControlFlow::Continue(())
        })?;
        Ok(needs)
    }
}
