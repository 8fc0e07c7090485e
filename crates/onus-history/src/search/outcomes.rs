//! Finding the outcomes of gateway calls, which come some way after their verdicts.

use std::{collections::BTreeMap, ops::ControlFlow};

use jiff::{SignedDuration, Timestamp};
use onus_ledger::{LedgerError, Query, Record, Snapshot, Volume};
use onus_records::{RecordType, Seq};
use serde::Deserialize;

use super::{index::Index, terms::Term};

/// Where there is no index, an outcome is looked for no further than this after its verdict.
const LONGEST_CALL: SignedDuration = SignedDuration::from_hours(24);

#[derive(Deserialize)]
struct Outcome {
    call: Seq,
}

/// The `execution_result` of each of `calls`, a verdict with its time, that has one.
pub(crate) fn outcomes_of<'t>(
    chain: &dyn Snapshot,
    calls: impl IntoIterator<Item = (Seq, &'t str)>,
) -> Result<BTreeMap<Seq, Record>, LedgerError> {
    let time = |ts: &str| ts.parse::<Timestamp>().unwrap_or_default();
    let mut pending: BTreeMap<_, _> = calls.into_iter().map(|(seq, ts)| (seq, time(ts))).collect();
    let (mut found, mut index, mut volume) = (BTreeMap::new(), Index::new(chain), Volume(0));
    let last = if pending.is_empty() { None } else { chain.head()?.map(|head| Volume::of(head.seq)) };
    while let Some(&first) = pending.keys().next() {
        volume = volume.max(Volume::of(first));
        if Some(volume) > last {
            break;
        }
        let (seqs, mut runs) = (volume.seqs(), Vec::new());
        if index.times(volume)?.is_some() {
            for (call, _) in pending.range(..Seq(seqs.end)) {
                let candidates = index.candidates(volume, &[Term::outcome_of(*call)])?;
                runs.extend(candidates.into_iter().map(|seq| (seq, seq)));
            }
        } else {
            runs.push((seqs.start.max(first.0), seqs.end - 1));
        }
        for (from, to) in runs {
            let kind = Some(RecordType::ExecutionResult.to_string());
            let query = Query { from: Some(Seq(from)), to: Some(Seq(to)), kind, ..Query::default() };
            chain.scan(&query, &mut |record| {
                let (signed, call) =
                    (time(&record.ts), record.read().ok().flatten().map(|Outcome { call }| call));
                found.extend(call.filter(|call| pending.remove(call).is_some()).map(|call| (call, record)));
                pending.retain(|_, opened| signed.duration_since(*opened) <= LONGEST_CALL);
                if pending.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
        }
        volume = Volume(volume.0 + 1);
    }
    Ok(found)
}
