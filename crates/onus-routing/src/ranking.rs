//! Ranking as a pure function of what is recorded. Serving and the audit both call [`Router::rank`].

use std::{fmt::Write, sync::Arc};

use onus_json::{Digest, Fault, Node, chain_form, deserialize};
use onus_records::{
    Capability, Narrowing, Order, RouteQuestion, RoutingInputs, RoutingSemantics, RoutingVerdict,
};
use onus_sigma::{Context, Plan, Policy, Population, Ranked, Request, Requirements};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Catalog, Route,
    catalog::observe,
    dialect::{PRICED, serves},
};

/// How many of the ranked routes a verdict names. Its `plan_sha256` covers the rest.
const RECORDED_ROUTES: usize = 3;

/// A catalog joined with the observed state that has this digest.
#[derive(Debug)]
pub struct RouteState {
    pub(crate) digest: Digest,
    population: Population,
}

impl RouteState {
    /// Reads the `content` of a `proposal` record.
    pub fn read(catalog: &Catalog, content: &Node<'_>) -> Result<Self, Fault> {
        let digest = Digest::of(chain_form(content.value())?);
        Ok(Self { digest, population: observe(&catalog.routes, &deserialize(content)?) })
    }

    /// What verdicts call it.
    pub fn digest(&self) -> Digest {
        self.digest
    }
}

/// A policy, within its envelopes, over a catalog.
#[derive(Debug)]
pub struct Router {
    /// The routes.
    pub catalog: Arc<Catalog>,
    pub(crate) policy: Policy,
    identity: Digest,
    fingerprint: String,
    read: RoutingInputs,
}

/// The routes that may serve a request, best first, and why each other may not.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Ranking {
    /// The identity of the policy, with the envelope applied.
    pub policy_identity: Digest,
    /// Its short name among Σ_pol hosts.
    pub policy_fingerprint: String,
    /// The seed that it was given.
    pub seed: i64,
    /// The failover order.
    pub ranked: Vec<RankedRoute>,
    /// The rest, in the catalog's order.
    pub rejected: Vec<RejectedRoute>,
}

/// A route that may serve a request.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct RankedRoute {
    /// Who serves it.
    pub provider: String,
    /// What is served.
    pub model_family: String,
    /// The provider's own name for that.
    pub model: String,
    /// Its index in the catalog, and its score.
    #[serde(flatten)]
    pub rank: Ranked,
}

/// A route that may not serve a request.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct RejectedRoute {
    /// Who serves it.
    pub provider: String,
    /// What is served.
    pub model_family: String,
    /// The first test that it failed, or `not_selected` if it passed and the selector left it out.
    pub reason: String,
}

impl Router {
    /// `policy` is already within its envelopes. The narrowing is joined to its filter too, and is no
    /// part of its identity, which is thus the one that any other host gives.
    pub fn new(
        catalog: Arc<Catalog>,
        policy: Policy,
        narrowing: &Narrowing,
        read: RoutingInputs,
    ) -> Result<Self, Fault> {
        let encoding = policy.encoding();
        let policy = policy.within(&catalog.schema.admit_envelope(&Node::root(&filter(narrowing)))?);
        Ok(Self { catalog, policy, identity: encoding.identity(), fingerprint: encoding.fingerprint(), read })
    }

    /// Gives the plan, and the verdict that records it.
    pub fn rank(&self, request: RouteQuestion, state: Option<&RouteState>) -> (Plan<'_>, RoutingVerdict) {
        let plan = self.policy.rank(self.population(state), &context(&request));
        let first = plan.ordered.iter().take(RECORDED_ROUTES);
        let result = Order {
            plan_sha256: plan_digest(&plan),
            policy_fingerprint: self.fingerprint.clone(),
            policy_identity: self.identity,
            ranked: first.filter_map(|rank| self.catalog.routes.get(rank.index)).map(Route::name).collect(),
            ranked_count: plan.ordered.len(),
            rejected_count: self.catalog.routes.len() - plan.ordered.len(),
        };
        let read = RoutingInputs { state: state.map(RouteState::digest), ..self.read };
        let semantics = RoutingSemantics { sigma_pol: onus_sigma::SEMANTICS_VERSION.into() };
        (plan, RoutingVerdict { capability: Capability::Route, read, request, result, semantics })
    }

    pub(crate) fn population<'a>(&'a self, state: Option<&'a RouteState>) -> &'a Population {
        state.map_or(&self.catalog.population, |snapshot| &snapshot.population)
    }

    /// `plan` by name, with at most `most` routes in each list.
    pub fn named(&self, plan: &Plan<'_>, seed: i64, most: usize) -> Ranking {
        let mut unranked: Vec<_> = self.catalog.routes.iter().map(Some).collect();
        let ordered =
            plan.ordered.iter().filter_map(|&rank| Some((unranked.get_mut(rank.index)?.take()?, rank)));
        let ranked = ordered.collect::<Vec<_>>().into_iter().take(most).map(|(route, rank)| RankedRoute {
            provider: route.provider().to_owned(),
            model_family: route.family().to_owned(),
            model: route.model.clone(),
            rank,
        });
        let mut refused = plan.rejected.iter().peekable();
        let rejected = unranked.into_iter().enumerate().filter_map(|(index, route)| {
            let route = route?;
            let refusal = refused.next_if(|refusal| refusal.index == index);
            Some(RejectedRoute {
                provider: route.provider().to_owned(),
                model_family: route.family().to_owned(),
                reason: refusal
                    .map_or_else(|| "not_selected".to_owned(), |refusal| refusal.reason.to_string()),
            })
        });
        Ranking {
            policy_identity: self.identity,
            policy_fingerprint: self.fingerprint.clone(),
            seed,
            ranked: ranked.collect(),
            rejected: rejected.take(most).collect(),
        }
    }
}

/// What a policy reads of a request.
pub(crate) fn context(question: &RouteQuestion) -> Context {
    let (requirements, scope) =
        (Requirements::clone(&question.requirements), question.scope.as_deref().cloned());
    Context { request: Request { requirements, scope, ..Request::default() }, seed: Some(question.seed) }
}

fn filter(narrowing: &Narrowing) -> Value {
    let tests = [
        ("provider_eq", narrowing.provider.as_deref()),
        ("family_eq", narrowing.family.as_deref()),
        ("has_cap", narrowing.endpoint.map(serves)),
        ("has_cap", narrowing.budgeted.then_some(PRICED)),
    ];
    let tests = tests.into_iter().filter_map(|(test, name)| Some(json!([test, name?])));
    [json!("and"), json!(["top"])].into_iter().chain(tests).collect()
}

/// The digest of a line for each route: `+INDEX SCORE_BITS` in rank order, then `-INDEX REASON`.
fn plan_digest(plan: &Plan<'_>) -> Digest {
    // A NaN's bits differ between CPUs.
    const NAN_BITS: u64 = 0x7ff8 << 48;

    let mut lines = String::new();
    for Ranked { index, score } in &plan.ordered {
        _ = writeln!(lines, "+{index} {:016x}", if score.is_nan() { NAN_BITS } else { score.to_bits() });
    }
    for refusal in &plan.rejected {
        _ = writeln!(lines, "-{} {}", refusal.index, refusal.reason);
    }
    Digest::of(lines)
}
