//! `routing.route`: a ranking on its own, or the verdict that opens a gateway call and the record that closes it.

use std::sync::Arc;

use onus_json::{Digest, Members};
use onus_ledger::{Books, Committed, Entry, LedgerError, Standing, random, random_id};
use onus_records::{Attribution, CallFacts, CallOutcome, Caller, RecordType};
use onus_routing::{Course, Failover, Observation, Ranking, RouteRequest, Routed, Routing, Xform};
use onus_sigma::State;

use crate::{Kernel, KernelError, Prepared, Recorded, Reservation};

/// How many ranked and how many rejected routes a reply names.
const TRACED_ROUTES: usize = 10;

/// A ranking that the gateway will act on.
#[derive(Debug)]
pub struct Call {
    /// The first few ranked and rejected routes.
    pub trace: Ranking,
    /// Where the call goes after each attempt. The audit asks the same.
    pub course: Course,
    /// What the policy does to its parameters.
    pub xform: Xform,
    caller: Caller,
    request_sha256: Digest,
}

impl Kernel {
    /// Joins `state` to the routes. It is recorded with the first decision that reads it.
    pub fn observe(&self, routing: Arc<Routing>, state: &State) -> Result<Observation, LedgerError> {
        Ok(Observation::new(routing, state, &self.recorder.now().to_string(), &random_id()?)?)
    }

    /// Ranks the `observed` routes for `request`.
    pub fn route(
        &self,
        caller: impl Into<Caller>,
        observed: &Observation,
        request: RouteRequest,
    ) -> Result<Prepared<'_, Ranking>, KernelError> {
        let Routed { ranking, verdict, inputs, .. } =
            observed.route(request, None, fresh_seed()?, &self.masker, usize::MAX)?;
        if observed.routing().catalog().routes.is_empty() {
            return Err(KernelError::NoRoutes);
        }
        let entry = Entry::verdict(&verdict.and_all(Attribution::to(caller)), inputs)?;
        Ok(Prepared::without_package(&self.recorder, entry, ranking))
    }

    /// The same, for a call with these `facts`.
    pub fn open_call(
        &self,
        caller: Caller,
        observed: &Observation,
        request: RouteRequest,
        facts: CallFacts,
    ) -> Result<Prepared<'_, Call>, KernelError> {
        let request_sha256 = facts.request_sha256;
        let Routed { ranking: trace, verdict, inputs, course, xform } =
            observed.route(request, Some(facts), fresh_seed()?, &self.masker, TRACED_ROUTES)?;
        let entry =
            Entry::verdict(&verdict.and_all(Attribution::to(caller)), inputs)?.standing(Standing::Enforcing);
        Ok(Prepared::without_package(
            &self.recorder,
            entry,
            Call { trace, course, xform, caller, request_sha256 },
        ))
    }

    /// Records what happened in `call`, and charges it to any budget. `keep` runs in the same commit, given that record.
    pub async fn close_call(
        &self,
        call: &Recorded<Call>,
        outcome: CallOutcome,
        reservation: Option<Reservation>,
        keep: impl FnOnce(&Books<'_, '_>, Committed) -> Result<(), LedgerError> + Send + 'static,
    ) -> Result<(), LedgerError> {
        let cost = call.course.cost(&outcome.attempts);
        let result =
            call.course.conclude(call.record().seq(), call.request_sha256, outcome, Failover::Second);
        let entry = Entry::new(RecordType::ExecutionResult, &result.and_all(Attribution::to(call.caller)))?;
        let committed = self.recorder.record(move |commit| {
            reservation.map_or(Ok(()), |reservation| reservation.settle(commit, cost))?;
            let record = commit.append(&entry)?;
            keep(commit, record)
        });
        committed.await
    }
}

/// A seed for a ranking whose request brings none.
pub fn fresh_seed() -> Result<i64, LedgerError> {
    random().map(|bytes| u32::from_le_bytes(bytes).into())
}
