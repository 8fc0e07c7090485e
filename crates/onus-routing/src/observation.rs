//! The routes as they were observed, and ranking them for a request.

use std::sync::Arc;

use onus_json::{Fault, Node};
use onus_masking::Masker;
use onus_records::{CallFacts, Input, RouteQuestion, RoutingVerdict};
use onus_sigma::{Context, Params, State};
use serde_json::{Map, Value, json};

use crate::{
    Course, Ranking, RouteRequest, RouteState, Routing, RoutingError, host::Compiled, ranking::context,
};

/// The most that a request's requirements and scope may hold, as JSON.
const MAX_REQUIREMENTS_BYTES: usize = 1024;

/// A host's routes as they stood at one moment. Any number of rankings can share it.
#[derive(Debug)]
pub struct Observation {
    routing: Arc<Routing>,
    /// With the `proposal` record that lets a ranking which read it be replayed.
    state: Option<(Arc<RouteState>, Arc<Input>)>,
}

/// A ranking, with all that recording it and acting on it takes.
#[derive(Debug)]
pub struct Routed {
    /// The routes by name.
    pub ranking: Ranking,
    /// What is recorded.
    pub verdict: RoutingVerdict,
    /// The records that must precede it.
    pub inputs: Vec<Arc<Input>>,
    /// The way of a call through the routes.
    pub course: Course,
    /// What the policy does to that call's parameters.
    pub xform: Xform,
}

/// A policy's Xform, with what it may read.
#[derive(Debug)]
pub struct Xform {
    context: Context,
    state: Option<Arc<RouteState>>,
}

impl Observation {
    /// With nothing known of the routes.
    pub fn none(routing: Arc<Routing>) -> Self {
        Self { routing, state: None }
    }

    /// Joins `state` to the routes.
    pub fn new(routing: Arc<Routing>, state: &State, taken_at: &str, nonce: &str) -> Result<Self, Fault> {
        if state.ema.is_empty() && state.breakers.is_empty() && state.disabled.is_empty() {
            return Ok(Self::none(routing));
        }
        let averages = state.ema.iter().map(|(route, it)| {
            let known = [
                ("ema_latency_ms", it.ema_latency_ms),
                ("ema_tok_s", it.ema_tok_s),
                ("success_rate_ewma", it.success_rate_ewma),
            ];
            let known = known.into_iter().filter_map(|(name, value)| Some((name, value?)));
            (route.clone(), known.collect::<Value>())
        });
        // The time makes each one new, so that no decision reads a record from long before it.
        let content = onus_json::to_value(&json!({
            "taken_at": taken_at,
            "ema": averages.collect::<Map<_, _>>(),
            "breakers": state.breakers,
            "disabled": state.disabled,
        }))?;
        let state = RouteState::read(routing.catalog(), &Node::root(&content))?;
        let input = Input::route_state(state.digest, &content, nonce)?;
        Ok(Self { routing, state: Some((Arc::new(state), Arc::new(input))) })
    }

    /// The routing that was observed.
    pub fn routing(&self) -> &Arc<Routing> {
        &self.routing
    }

    /// Masks `request` and ranks the routes for it, naming at most `named` in each list. `seed` serves if it has none.
    pub fn route(
        &self,
        request: RouteRequest,
        call: Option<CallFacts>,
        seed: i64,
        masker: &Masker,
        named: usize,
    ) -> Result<Routed, RoutingError> {
        let Compiled { policy, router, inputs } = &*self.routing.compile(&request, masker)?;
        let RouteRequest { requirements, scope, narrowing, .. } = request;
        if json!(requirements).to_string().len() + scope.as_ref().map_or(0, String::len)
            > MAX_REQUIREMENTS_BYTES
        {
            return Err(RoutingError::RequirementsTooLarge(MAX_REQUIREMENTS_BYTES));
        }
        let profile = request.policy.profile().map(str::to_owned);
        let policy_ir = profile.is_none().then(|| policy.text.clone());
        let (requirements, scope) = (masker.value(&requirements)?, scope.map(|scope| masker.text(&scope)));
        let seed = request.seed.unwrap_or(seed);
        let question = RouteQuestion { profile, policy_ir, requirements, scope, seed, narrowing, call };
        let (state, input) = self.state.clone().unzip();
        let (plan, verdict) = router.rank(question, state.as_deref());
        Ok(Routed {
            ranking: router.named(&plan, seed, named),
            inputs: inputs.iter().cloned().chain(input).collect(),
            course: Course { router: Arc::clone(router), ordered: plan.ordered },
            xform: Xform { context: context(&verdict.request), state },
            verdict,
        })
    }
}

impl Xform {
    /// Applies it for the route at this place in `course`.
    pub fn apply(&self, Course { router, ordered }: &Course, position: usize, params: &mut Params) {
        if let Some(route) = ordered.get(position) {
            router.policy.transform(params, route, router.population(self.state.as_deref()), &self.context);
        }
    }
}
