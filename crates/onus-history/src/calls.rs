//! Looking a ranking or a gateway call up again.

use onus_audit::Inputs;
use onus_ledger::{Record, Snapshot};
use onus_records::{RecordType, RoutingVerdict, Saved, Seq};
use onus_routing::Ranking;
use serde::Serialize;

use crate::{HistoryError, search::outcomes::outcomes_of};

/// A routing verdict, made again from what the chain holds.
#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct Recollection {
    #[serde(flatten)]
    ranking: Ranking,
    /// Whether the verdict's `result`, with its digest of the whole plan, is that of this ranking.
    reproduced: bool,
    /// The `execution_result` of the call that it opened, once there is one.
    outcome: Option<Seq>,
}

/// Ranks the routes again on the inputs that `verdict` names, since it lists only the first few.
pub fn recollect(chain: &dyn Snapshot, verdict: &Record) -> Result<Recollection, HistoryError> {
    let RoutingVerdict { read, request, result, .. } =
        verdict.read().ok().flatten().ok_or(HistoryError::NotARanking(verdict.seq))?;
    let (mut inputs, seq) = (Inputs::default(), verdict.seq.0);
    let named = [Some(read.catalog), Some(read.envelope), read.token_envelope, read.profile, read.state];
    for digest in named.into_iter().flatten() {
        let loaded = chain.record_of_input(digest)?.filter(|record| record.payload.is_some());
        let record = loaded.ok_or(HistoryError::InputPurged(digest))?;
        inputs.load(record.seq.0, &record.kind, record.payload.as_deref());
    }
    let (router, state) = (inputs.router(seq, read, &request)?, inputs.state(seq, read)?);
    let (plan, again) = router.rank(request, state.as_deref());
    let outcome = again.request.call.map(|_| outcome_of(chain, verdict)).transpose()?;
    Ok(Recollection {
        ranking: router.named(&plan, again.request.seed, usize::MAX),
        reproduced: again.result == result,
        outcome: outcome.flatten().map(|record| record.seq),
    })
}

/// What was recorded of the bodies of the call whose verdict or outcome is at `seq`.
pub fn saved_digests(chain: &dyn Snapshot, seq: Seq) -> Result<Saved, HistoryError> {
    let record = chain.record(seq)?.ok_or(HistoryError::NotACall(seq))?;
    let of = |record: &Record| Saved::of(record.payload.as_deref()?);
    let own = of(&record).ok_or(HistoryError::NotACall(seq))?;
    if record.is(RecordType::ExecutionResult) {
        return Ok(own);
    }
    Ok(outcome_of(chain, &record)?.as_ref().and_then(of).unwrap_or(own))
}

fn outcome_of(chain: &dyn Snapshot, verdict: &Record) -> Result<Option<Record>, HistoryError> {
    Ok(outcomes_of(chain, [(verdict.seq, verdict.ts.as_str())])?.into_values().next())
}
