//! Checking and trying drafts. Nothing is saved or recorded, so no answer here is a decision.

use axum::{Json, extract::Path};
use onus_domain::{Action, Submission};
use onus_instance::Trial;
use onus_routing::Ranking;
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{App, Reply, domains::Named, requests::RankRequest};
use crate::body::Body;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PolicyTrial {
    /// An `earl-domain-policy/1` document as JSON text, so that a fault can be given its line.
    policy: String,
    /// What to try it on. With none, it is only checked.
    request: Option<Tried>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Tried {
    text: String,
    /// With none, the text's claims are only evaluated.
    action: Option<String>,
    actor: Option<String>,
    #[schema(value_type = Option<Object>)]
    facts_input: Option<Map<String, Value>>,
}

/// Check a draft of a domain's policy, and try it on a text, recording nothing
///
/// A faulty draft is answered with 200 and its `fault`. The `result` is the one that a verdict would have.
#[utoipa::path(post, path = "/api/domains/{id}/policy/trial", tag = "domains", params(Named),
    request_body = PolicyTrial, responses((status = OK, body = Trial<Value>)))]
pub(crate) async fn try_policy(
    app: App,
    Path(Named { id }): Path<Named>,
    Body(PolicyTrial { policy, request }): Body<PolicyTrial>,
) -> Reply<Trial<Value>> {
    let (place, parts) = (app.readings.enter()?, request.map(Tried::parts));
    app.slow(move |instance| (instance.try_policy(&id, policy, parts), drop(place)).0).await.map(Json)
}

/// Check a term, and rank the routes by it or by a profile, recording nothing
///
/// A faulty term is answered with 200 and its `fault`. Send it as JSON text to be given the line.
#[utoipa::path(post, path = "/api/routing/trial", tag = "gateway", request_body = RankRequest,
    responses((status = OK, body = Trial<Ranking>)))]
pub(crate) async fn try_route(app: App, Body(request): Body<RankRequest>) -> Reply<Trial<Ranking>> {
    let request = request.request()?;
    app.quick(move |instance| instance.try_route(request)).await.map(Json)
}

impl Tried {
    fn parts(self) -> (Submission, Option<Action>) {
        let Self { text, action, actor, facts_input } = self;
        let action = action.map(|name| Action {
            name,
            actor,
            facts_input: facts_input.map(Value::Object),
            ..Action::default()
        });
        (Submission { text, ..Submission::default() }, action)
    }
}
