//! Trying a policy on recorded decisions.

use axum::{Json, http::StatusCode};
use onus_history::{Backtest, Selection};
use onus_instance::Instance;
use onus_routing::PolicyChoice;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{App, Reply, paging::moment};
use crate::{body::Body, problem::Problem};

/// One of `{domain, policy}`, `{term}` and `{profile}`, and the range of records, which is by default all.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BacktestRequest {
    /// The id or name of the domain whose decisions are run. By default, those of every domain.
    #[schema(example = "payments")]
    domain: Option<String>,
    /// The domain policy to try. By default, the domain's newest.
    #[schema(value_type = Option<Object>)]
    policy: Option<Value>,
    /// The Σ_pol term to try. Send it as JSON text if it holds a number past 2^53.
    term: Option<Value>,
    /// The profile to try, as it is now.
    profile: Option<String>,
    /// The profile whose rankings are run, or `*` for all. By default, a profile's own, and all for a term.
    replacing: Option<String>,
    /// The first record.
    from: Option<u64>,
    /// The last record.
    to: Option<u64>,
    /// Start at this date (in UTC) or RFC 3339 time.
    since: Option<String>,
    /// End before this date or time.
    until: Option<String>,
}

/// Say what another policy would have made of recorded decisions
///
/// It records nothing.
#[utoipa::path(post, path = "/api/backtest", tag = "chain", request_body = BacktestRequest,
    responses((status = OK, body = Backtest)))]
pub(crate) async fn backtest(app: App, Body(request): Body<BacktestRequest>) -> Reply<Backtest> {
    let BacktestRequest { domain, policy, term, profile, replacing, from, to, since, until } = request;
    let selection = Selection { from, to, since: moment("since", since)?, until: moment("until", until)? };
    let place = app.backtests.enter()?;
    let routing = match (domain.is_some() || policy.is_some(), term, profile) {
        (true, None, None) if replacing.is_none() => None,
        (false, None, Some(name)) => Some(PolicyChoice::Profile(name)),
        (false, Some(term), None) => {
            Some(PolicyChoice::Text(term.as_str().map_or_else(|| term.to_string(), str::to_owned)))
        }
        _ => {
            let detail = "give one of {domain, policy}, {term, replacing?} and {profile, replacing?}";
            return Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail));
        }
    };
    let run = move |instance: &Instance| match routing {
        Some(routing) => instance.backtest_routing(routing, replacing, &selection, &()),
        None => instance.backtest_policy(policy, domain, &selection, &()),
    };
    app.slow(move |instance| (run(instance), drop(place)).0).await.map(Json)
}
