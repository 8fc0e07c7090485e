//! A Σ_pol term on recorded rankings, each with the catalog, envelopes, pin, seed and observed state
//! that it had.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    ops::{ControlFlow, Range},
    sync::Arc,
};

use lru::LruCache;
use onus_audit::{Inputs, STATES_KEPT};
use onus_json::{Digest, Fault, Node};
use onus_ledger::{LedgerError, Query, Record, Snapshot};
use onus_records::{
    Capability, ExecutionResult, Heading, Narrowing, RecordType, RoutingInputs, RoutingVerdict, Seq,
};
use onus_routing::{Catalog, Route, Router};
use onus_sigma::Plan;

use super::{
    Blocked, Comparison, Trial, read,
    report::{Backtest, Hindrance},
    tally::Tally,
};
use crate::{HistoryError, Search, selection::scan};

/// What stands for the first route of an empty ranking. No route is called this, since each has a slash.
const NO_ROUTE: &str = "no route";
const ROUTERS_KEPT: NonZeroUsize = NonZeroUsize::new(256).unwrap();
/// How many records after its verdict a call's outcome is waited for.
const OUTCOME_WITHIN: u64 = 200_000;

const CAVEATS: [&str; 3] = [
    "The routes, their prices and the envelopes are those of the time.",
    "A route's latency and health are those observed at the time, under the traffic that it then had.",
    "A cost is the served reply's tokens at the first route's prices. Another model would count others.",
];

pub(super) struct RoutesTrial<'l> {
    ledger: &'l dyn Snapshot,
    end: u64,
    identity: Digest,
    term: String,
    profile: Option<String>,
    inputs: Inputs,
    routers: LruCache<(RoutingInputs, Narrowing), Result<Arc<Router>, Blocked>>,
    /// The gateway calls whose outcomes are still to come.
    calls: BTreeMap<u64, FirstRoutes>,
}

/// What each policy ranked first, by its place in the catalog.
struct FirstRoutes {
    catalog: Arc<Catalog>,
    recorded: Option<usize>,
    backtested: Option<usize>,
}

impl<'l> RoutesTrial<'l> {
    pub(super) fn new(
        ledger: &'l dyn Snapshot,
        mut inputs: Inputs,
        range: &Range<u64>,
        (identity, term): (Digest, String),
        profile: Option<String>,
    ) -> Result<Self, LedgerError> {
        let mut earlier = Vec::new();
        if let Some(last) = range.start.checked_sub(1) {
            let query = Query {
                to: Some(Seq(last)),
                kind: Some(RecordType::Proposal.to_string()),
                newest_first: true,
                ..Query::default()
            };
            Search { query, ..Search::default() }.each(ledger, |record| {
                earlier.push(record);
                if earlier.len() < STATES_KEPT { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
        }

        for record in earlier.into_iter().rev() {
            inputs.load(record.seq.0, &record.kind, record.payload.as_deref());
        }
        Ok(Self {
            ledger,
            end: range.end,
            identity,
            term,
            profile,
            inputs,
            routers: LruCache::new(ROUTERS_KEPT),
            calls: BTreeMap::new(),
        })
    }

    fn router(
        &mut self,
        seq: u64,
        read: RoutingInputs,
        narrowing: &Narrowing,
    ) -> Result<Arc<Router>, Blocked> {
        let read = RoutingInputs { profile: None, state: None, ..read };
        let compile = || {
            let term = onus_json::parse_rounding(&self.term).map_err(Fault::from)?;
            let policy =
                self.inputs.catalog(seq, read.catalog)?.schema.admit_policy(&Node::root(&term)).map_err(
                    |fault| {
                        Hindrance::FactsNotRecorded
                            .because(format!("in the catalog of the time, {}", fault.cause))
                    },
                )?;
            Ok(Arc::new(self.inputs.router_under(seq, read, policy, narrowing)?))
        };
        self.routers.get_or_insert((read, narrowing.clone()), compile).clone()
    }

    /// Prices the reply of the call that `outcome` closes, on the first route of each policy.
    fn close(&mut self, outcome: &Record, tally: &mut Tally) -> Option<()> {
        let ExecutionResult { call, outcome, .. } = outcome.read().ok()??;
        let FirstRoutes { catalog, recorded, backtested } = self.calls.remove(&call.0)?;
        let usage = outcome.served()?.usage?;
        let priced = |index: Option<usize>| {
            let route = catalog.routes.get(index?)?;
            Some((route.name(), route.cost(&usage)))
        };
        tally.charge(priced(recorded), priced(backtested));
        Some(())
    }
}

impl Trial for RoutesTrial<'_> {
    fn decide(
        &mut self,
        verdict: &Record,
        heading: &Heading,
        tally: &mut Tally,
    ) -> Result<Option<Comparison>, Blocked> {
        if heading.capability != Capability::Route {
            return Ok(None);
        }
        let (seq, RoutingVerdict { read, request, result: was, .. }) = (verdict.seq, read(verdict)?);
        if self.profile.is_some() && self.profile != request.profile {
            return Ok(None);
        }
        let router = self.router(seq.0, read, &request.narrowing)?;
        let (catalog, state) = (&router.catalog, self.inputs.state(seq.0, read)?);
        let (plan, RoutingVerdict { request, result: now, .. }) = router.rank(request, state.as_deref());

        let first = was.ranked.first().and_then(|name| name.split_once('/'));
        let recorded = catalog.routes.iter().position(|it| first == Some((it.provider(), it.family())));
        let backtested = plan.ordered.first().map(|rank| rank.index);
        let differs = (&was.ranked, was.ranked_count) != (&now.ranked, now.ranked_count);
        tally.report.fallbacks_changed += u64::from(recorded == backtested && differs);
        if request.call.is_some() {
            self.calls.insert(seq.0, FirstRoutes { catalog: Arc::clone(catalog), recorded, backtested });
            while let Some(stale) =
                self.calls.first_entry().filter(|call| call.key() + OUTCOME_WITHIN < seq.0)
            {
                stale.remove();
            }
        }
        let name = |index: Option<usize>| {
            index.and_then(|index| catalog.routes.get(index)).map_or_else(|| NO_ROUTE.to_owned(), Route::name)
        };
        Ok(Some(Comparison {
            rules: (recorded != backtested).then(|| fate(recorded, &plan)).into_iter().collect(),
            recorded: name(recorded),
            backtested: name(backtested),
        }))
    }

    fn observe(&mut self, record: &Record, tally: &mut Tally) {
        if record.is(RecordType::Proposal) {
            self.inputs.load(record.seq.0, &record.kind, record.payload.as_deref());
            self.inputs.trim();
        } else if record.is(RecordType::ExecutionResult) {
            self.close(record, tally);
        }
    }

    fn report(mut self, mut tally: Tally) -> Result<Backtest, HistoryError> {
        let awaited = self.end..self.calls.keys().next_back().map_or(0, |last| last + OUTCOME_WITHIN);
        scan(self.ledger, &awaited, Some(RecordType::ExecutionResult), |record| {
            self.observe(&record, &mut tally);
            Ok(if self.calls.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(tally.into_report(self.identity, &CAVEATS))
    }
}

/// What `plan` did with the route that was first.
fn fate(route: Option<usize>, plan: &Plan<'_>) -> String {
    let Some(route) = route else { return "a wider filter".to_owned() };
    match plan.rejected.iter().find(|refusal| refusal.index == route) {
        Some(refusal) => format!("filter {}", refusal.reason),
        None if plan.ordered.iter().any(|rank| rank.index == route) => "a lower rank".to_owned(),
        None => "not selected".to_owned(),
    }
}
