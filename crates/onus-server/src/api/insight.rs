//! What is read from the chain to explain it: the overview, shared inputs and whole rankings.

use std::{collections::BTreeMap, time::Duration};

use axum::{
    Json,
    extract::{Path, Query},
    http::StatusCode,
    response::IntoResponse,
};
use onus_history::{Activity, Recollection, RecordSummary, Span, recollect};
use onus_instance::Retrial;
use onus_json::Digest;
use onus_ledger::LedgerError;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::{
    App, Caller, Reply,
    chain::{line, visible_record},
};
use crate::problem::Problem;

/// How long one request counts before it answers with what it has.
const PATIENCE: Duration = Duration::from_millis(150);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lately {
    /// `day` by default.
    #[serde(default)]
    #[param(inline)]
    span: Span,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Overview {
    #[serde(flatten)]
    activity: Activity,
    /// The last record.
    head: Option<RecordSummary>,
    /// The last checkpoint.
    checkpoint: Option<RecordSummary>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct RoutingInForce {
    /// What records call the catalog.
    catalog: Digest,
    /// The routes, as the catalog records them.
    #[schema(value_type = Vec<Object>)]
    routes: Value,
    /// The host's envelope, as JSON text.
    envelope: String,
    /// Each profile's term, as JSON text.
    profiles: BTreeMap<String, String>,
}

/// Count recent decisions by outcome, and calls by route
///
/// While `uncounted` is above 0, the server is still counting.
#[utoipa::path(get, path = "/api/overview", tag = "chain", params(Lately), responses((status = OK, body = Overview)))]
pub(crate) async fn overview(app: App, Query(Lately { span }): Query<Lately>) -> Reply<Overview> {
    let overview = app.quick(move |instance| {
        let chain = &*instance.ledger().snapshot()?;
        let activity = Activity::of(chain, instance.ledger().now(), span, PATIENCE)?;
        let (head, checkpoint) = (chain.head()?, chain.open_range_start()?.filter(|it| it.seq.0 > 0));
        let [head, checkpoint] = [head, checkpoint].map(|it| it.as_ref().map(RecordSummary::of));
        Ok::<_, LedgerError>(Overview { activity, head, checkpoint })
    });
    overview.await.map(Json)
}

/// Get the record that loaded a policy, catalog or other input that verdicts name
#[utoipa::path(get, path = "/api/inputs/{digest}", tag = "chain",
    params(("digest" = String, Path, description = "A member of a verdict's `read`")), responses((status = OK, body = Object)))]
pub(crate) async fn get_input(app: App, Path(digest): Path<Digest>) -> Result<impl IntoResponse, Problem> {
    let record = app.quick(move |instance| instance.ledger().snapshot()?.record_of_input(digest)).await?;
    Ok(line(&record.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, format!("no record loads {digest}")))?))
}

/// Make a routing verdict again, to list every ranked and rejected route
#[utoipa::path(get, path = "/api/records/{seq}/ranking", tag = "chain", params(("seq", description = "Its position")),
    responses((status = OK, body = Recollection)))]
pub(crate) async fn get_ranking(app: App, token: Caller, Path(seq): Path<u64>) -> Reply<Recollection> {
    let verdict = app.quick(move |instance| visible_record(instance, &token, seq)).await?;
    app.quick(move |instance| recollect(&*instance.ledger().snapshot()?, &verdict)).await.map(Json)
}

/// Say what a verdict on claims or an action would be now, recording nothing
///
/// Its domain's newest build and policy are used, or its deployment's package. Totals are taken as recorded.
#[utoipa::path(post, path = "/api/records/{seq}/trial", tag = "chain", params(("seq", description = "Its position")),
    responses((status = OK, body = Retrial)))]
pub(crate) async fn retry_record(app: App, token: Caller, Path(seq): Path<u64>) -> Reply<Retrial> {
    let (verdict, place) =
        (app.quick(move |instance| visible_record(instance, &token, seq)).await?, app.readings.enter()?);
    app.slow(move |instance| (instance.try_again(&verdict), drop(place)).0).await.map(Json)
}

/// Get this server's routes, envelope and profiles
#[utoipa::path(get, path = "/api/routing", tag = "gateway", responses((status = OK, body = RoutingInForce)))]
pub(crate) async fn get_routing(app: App) -> Json<RoutingInForce> {
    let routing = &app.instance.routes().routing;
    Json(RoutingInForce {
        catalog: routing.catalog().digest,
        routes: json!(routing.catalog().routes),
        envelope: routing.envelope().1.to_owned(),
        profiles: routing.profiles().map(|(name, term)| (name.to_owned(), term.to_owned())).collect(),
    })
}
