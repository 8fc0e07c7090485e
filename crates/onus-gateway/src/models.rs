//! The names that a request's `model` can take.

use std::collections::BTreeSet;

use http::StatusCode;
use onus_routing::{Dialect, PolicyChoice, Route, RouteRequest, Routing};
use serde_json::{Value, json};

use crate::{Refusal, request::Choice};

/// How many names an error lists.
const LISTED: usize = 50;

impl Choice {
    /// A profile in the path stands for the body's `model`, and the caller's own term for any profile.
    pub(crate) fn resolve(self, routing: &Routing, in_path: Option<&str>) -> Result<RouteRequest, Refusal> {
        let model = in_path.map_or(self.model, |profile| format!("profile:{profile}"));
        let mut request = RouteRequest::default();
        let route = |provider: Option<&str>, family: &str| {
            let is_named =
                |route: &&Route| route.family() == family && provider.is_none_or(|it| it == route.provider());
            routing
                .catalog()
                .routes
                .iter()
                .find(is_named)
                .map(|_| (provider.map(str::to_owned), Some(family.to_owned())))
        };
        let narrowed = match model.split_once(':') {
            _ if model.is_empty() => Some((None, None)),
            Some(("profile", name)) => routing.profiles().any(|(known, _)| known == name).then(|| {
                request.policy = PolicyChoice::Profile(name.to_owned());
                (None, None)
            }),
            Some(("pin", pin)) => {
                pin.split_once('/').and_then(|(provider, family)| route(Some(provider), family))
            }
            Some(("family", family)) => route(None, family),
            _ => route(None, &model),
        };
        (request.narrowing.provider, request.narrowing.family) =
            narrowed.ok_or_else(|| unknown(routing, &model))?;
        request.policy = self.policy_ir.map_or(request.policy, PolicyChoice::Text);
        (request.requirements, request.scope) = (self.requirements, self.scope);
        Ok(request)
    }
}

/// The reply to `GET /v1/models`.
pub(crate) fn list(routing: &Routing, dialect: Dialect) -> Value {
    let names = names(routing);
    let data: Value = names.iter().map(|name| described(name, dialect)).collect();
    match dialect {
        Dialect::OpenAi => json!({"object": "list", "data": data}),
        Dialect::Anthropic => {
            json!({"data": data, "has_more": false, "first_id": names.first(), "last_id": names.last()})
        }
    }
}

/// The reply to `GET /v1/models/{id}`.
pub(crate) fn one(routing: &Routing, dialect: Dialect, name: &str) -> Result<Value, Refusal> {
    Choice { model: name.to_owned(), ..Choice::default() }.resolve(routing, None)?;
    Ok(described(name, dialect))
}

/// The catalog has no dates, so each is the epoch.
fn described(id: &str, dialect: Dialect) -> Value {
    match dialect {
        Dialect::OpenAi => json!({"id": id, "object": "model", "created": 0, "owned_by": "onus"}),
        Dialect::Anthropic => {
            json!({"id": id, "type": "model", "display_name": id, "created_at": "1970-01-01T00:00:00Z"})
        }
    }
}

fn names(routing: &Routing) -> Vec<String> {
    let families: BTreeSet<_> = routing.catalog().routes.iter().map(Route::family).collect();
    let profiles = routing.profiles().map(|(name, _)| format!("profile:{name}"));
    let families = families.into_iter().map(|family| format!("family:{family}"));
    profiles
        .chain(families)
        .chain(routing.catalog().routes.iter().map(|route| format!("pin:{}", route.name())))
        .collect()
}

fn unknown(routing: &Routing, model: &str) -> Refusal {
    let mut names = names(routing);
    let more = if names.len() > LISTED { ", and more that /v1/models lists" } else { "" };
    names.truncate(LISTED);
    let message = format!(
        "there is no model \"{model:.100}\"; leave it empty, or use one of: {}{more}",
        names.join(", ")
    );
    Refusal::new(StatusCode::NOT_FOUND, "model_not_found", message)
}
