//! A gateway call: the verdict that opens it and the `execution_result` that closes it.

use std::sync::Arc;

use jiff::SignedDuration;
use onus_json::{Digest, Members, Node, object};
use onus_ledger::{Entry, Principal, Record, Seq, Standing};
use onus_rules::Disposition;
use onus_sigma::{Context, Params};
use serde::{Deserialize, Serialize};

use super::{
    Asked, Attempt, Cost, Course, Ending, FailoverVersion, Guard, GuardResult, Money, Next, Observation,
    Ranking, Route, RouteRequest, Routing, Step, recollection::outcome_of,
};
use crate::{Kernel, KernelError, Prepared, Recorded, deserialize};

/// How many ranked and how many rejected routes a reply names.
const TRACED_ROUTES: usize = 10;

/// A ranking that the gateway will act on.
#[derive(Debug)]
pub struct Call {
    caller: Principal,
    request_sha256: Digest,
    trace: Ranking,
    course: Course,
    context: Context,
    observed: Arc<Observation>,
}

/// What a verdict's `request` says of the call that it opens.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CallFacts {
    pub(crate) request_sha256: Digest,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) guards: Vec<Guard>,
}

/// What happened in a call. The rest of its record follows from this and the verdict.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// In order.
    pub attempts: Vec<Attempt>,
    /// What each guard made of a reply that was served.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<GuardResult>,
    /// The commitment to the body that the client was sent.
    pub reply_sha256: Option<Digest>,
}

/// What was recorded of a call's bodies: commitments, or under `onus-failover/1` their plain digests.
#[derive(Clone, Copy, Debug, Deserialize)]
#[non_exhaustive]
pub struct Saved {
    /// That of the request's body.
    pub request_sha256: Digest,
    /// That of the reply's, if the call has an outcome and the client was sent one.
    pub reply_sha256: Option<Digest>,
}

impl Kernel {
    /// Ranks the routes for the request whose body has this commitment, to be checked by `guards`.
    pub fn open_call(
        &self,
        caller: Principal,
        request: RouteRequest,
        request_sha256: Digest,
        guards: Vec<Guard>,
    ) -> Result<Prepared<'_, Call>, KernelError> {
        let asked = self.ask(request, Some(CallFacts { request_sha256, guards }))?;
        let (trace, course, entry) = asked.rank(caller, TRACED_ROUTES)?;
        let Asked { question, observed, .. } = asked;
        let call = Call { caller, request_sha256, trace, course, context: question.context(), observed };
        Ok(Prepared::without_package(&self.ledger, entry.standing(Standing::Enforcing), call))
    }

    /// The digests of the call whose verdict or outcome is at `seq`.
    pub fn saved_digests(&self, seq: Seq) -> Result<Saved, KernelError> {
        let snapshot = self.ledger.snapshot()?;
        let record = snapshot.record(seq)?;
        let payload = record.as_ref().map(Record::payload_json).transpose()?.unwrap_or_default();
        let is_outcome = payload.get("attempts").is_some();
        let holder = if is_outcome { Some(&payload) } else { payload.pointer("/request/call") };
        let cause =
            || format!("record {seq} is not the verdict or the outcome of a gateway call, or was purged");
        let holder = holder.ok_or_else(|| KernelError::NotFound(cause()))?;
        let outcome =
            record.filter(|_| !is_outcome).map(|it| outcome_of(&*snapshot, &it, SignedDuration::MAX));
        let outcome = outcome.transpose()?.flatten().as_ref().map(Record::payload_json).transpose()?;
        Ok(deserialize(&Node::root(outcome.as_ref().unwrap_or(holder)))?)
    }
}

impl Call {
    /// The routing that it began with.
    pub fn routing(&self) -> &Routing {
        self.observed.routing()
    }

    /// The first few ranked and rejected routes.
    pub fn trace(&self) -> &Ranking {
        &self.trace
    }

    /// What the FailPlan and the host's caps make of `attempts`. The audit asks the same.
    pub fn next_step(&self, attempts: &[Attempt]) -> Step {
        self.course.next_step(attempts)
    }

    /// The route at this place in the ranking.
    pub fn route(&self, position: usize) -> Option<&Route> {
        self.course.route(position)
    }

    /// The ranked route that an attempt names.
    pub fn named(&self, name: &str) -> Option<&Route> {
        self.course.named(name)
    }

    /// Applies the policy's Xform for the route at this place in the ranking.
    pub fn transform(&self, position: usize, params: &mut Params) {
        let Course { router, ordered } = &self.course;
        if let Some(route) = ordered.get(position) {
            router.policy.transform(
                params,
                route,
                router.population(self.observed.snapshot()),
                &self.context,
            );
        }
    }

    /// What `attempts` cost.
    pub fn cost(&self, attempts: &[Attempt]) -> Cost {
        self.course.cost(attempts)
    }
}

impl Recorded<Call> {
    /// The record that closes the call.
    pub fn outcome_entry(&self, outcome: &Outcome) -> Result<Entry, KernelError> {
        let payload =
            self.course.conclude(self.record().seq(), self.request_sha256, outcome, FailoverVersion::Second);
        Ok(Entry::execution_result(&payload.and("caller", self.caller))?)
    }
}

impl Course {
    /// The payload of the `execution_result` of the verdict at `call`.
    pub(crate) fn conclude(
        &self,
        call: Seq,
        request_sha256: Digest,
        outcome: &Outcome,
        version: FailoverVersion,
    ) -> impl Serialize {
        let Outcome { attempts, guards, .. } = outcome;
        let stop = match self.next_step(attempts).next {
            Next::Stop(stop) => Some(stop),
            Next::Try { .. } => None,
        };
        let served =
            attempts.last().filter(|last| matches!(last.ending, Ending::Served | Ending::Interrupted(_)));
        let (cost, bounds) = match version {
            FailoverVersion::First => (self.guessed_cost(attempts), None),
            FailoverVersion::Second => (self.cost(attempts).exact(), self.cost(attempts).bounds()),
        };
        let is_released = |result: &&GuardResult| {
            version == FailoverVersion::First && result.decision == Some(Disposition::Review)
        };
        outcome
            .and("call", call)
            .and_some("cost_bounds_nanousd", bounds)
            .and("cost_nanousd", cost)
            .and("request_sha256", request_sha256)
            .and("semantics", object("failover", version))
            .and("served", served.map(|attempt| &attempt.route))
            .and("stop", stop)
            .and("withheld", guards.iter().filter(|result| !is_released(result)).any(GuardResult::withholds))
    }

    fn cost(&self, attempts: &[Attempt]) -> Cost {
        attempts.iter().filter_map(|attempt| Some(self.named(&attempt.route)?.cost_of(attempt))).sum()
    }

    fn guessed_cost(&self, attempts: &[Attempt]) -> Option<Money> {
        let charged = attempts.iter().filter_map(|attempt| Some((&attempt.route, attempt.usage.as_ref()?)));
        charged.map(|(route, usage)| self.named(route)?.cost(usage)).sum()
    }
}
