//! The routes that an orchestrator and a monitor use.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use onus_instance::Instance;
use onus_ledger::Shelf;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{problem::Problem, service::Service};

/// What a readiness check writes, so that it proves a commit without adding to the chain.
const PROBE: Shelf<String> = Shelf::new("readiness");
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize, ToSchema)]
pub(crate) struct Status {
    /// Always `ok`.
    status: &'static str,
}

/// Whether the process is alive
#[utoipa::path(get, path = "/health", tag = "operation", responses((status = OK, body = Status)))]
pub(crate) async fn health() -> Json<Status> {
    Json(Status { status: "ok" })
}

/// Whether the ledger can commit, and so whether decisions can be made
#[utoipa::path(get, path = "/ready", tag = "operation", responses((status = OK, body = Status)))]
pub(crate) async fn ready(State(service): State<Arc<Service>>) -> Result<Json<Status>, Problem> {
    if service.instance.ledger().doubt().is_some() {
        let cause = "the chain has not been compared with its anchors; the server's log has the cause";
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, cause));
    }
    let asked = Instant::now();
    // On its own task, so that a check that times out does not let another queue up behind it.
    let check = tokio::spawn(async move {
        let mut last = service.readiness.lock().await;
        if let Some((_, outcome)) = last.as_ref().filter(|(ended, _)| *ended > asked) {
            return outcome.clone();
        }
        let outcome =
            service.instance.ledger().amend(|books| PROBE.put(books, "", &books.now().to_string())).await;
        last.insert((Instant::now(), outcome)).1.clone()
    });
    match tokio::time::timeout(PATIENCE, check).await {
        Ok(Ok(outcome)) => Ok(outcome.map(|()| Json(Status { status: "ok" }))?),
        _ => Err(Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("the ledger did not commit within {PATIENCE:?}"),
        )),
    }
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "operation",
    responses((status = OK, body = String, content_type = "application/openmetrics-text")))]
pub(crate) async fn metrics(State(service): State<Arc<Service>>) -> Result<impl IntoResponse, Problem> {
    let Service { metrics, decisions, readings, exports, waits, .. } = &*service;
    let head = service.quick(|instance| instance.ledger().snapshot()?.head()).await?;
    metrics.head.set(head.map_or(0, |head| head.seq.0 as i64));
    for (name, queue) in
        [("decisions", decisions), ("reader", readings), ("exports", exports), ("waits", waits)]
    {
        metrics.set_queue(name, queue.taken());
    }
    metrics.open_reviews.set(service.quick(|instance| instance.kernel().count_open()).await? as i64);
    metrics.set_anchors(&service.quick(Instance::anchor_status).await?);
    let ledger = service.instance.ledger();
    if let Some(term) = ledger.term() {
        metrics.set_key_seconds(term.ends.map_or(0, |ends| ends.as_second() - ledger.now().as_second()));
    }
    metrics.set_queue("gateway", service.gateway.calls_in_flight());
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        metrics.text(),
    ))
}
