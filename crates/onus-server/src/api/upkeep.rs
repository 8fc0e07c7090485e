//! Anchors, retention and erasure.

use std::ops::ControlFlow;

use axum::{Json, http::StatusCode};
use onus_anchors::Status;
use onus_instance::{Erasure, Instance};
use onus_ledger::Purge;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{App, Caller, Reply};
use crate::{body::Body, problem::Problem};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PurgeRequest {
    /// Only say what would be removed. There is no default, since a purge cannot be undone.
    dry_run: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ErasureRequest {
    /// A token's name or id, or a local user's name.
    person: String,
}

/// How far each publisher of anchors has come
#[utoipa::path(get, path = "/api/anchors", tag = "chain", responses((status = OK, body = Object)))]
pub(crate) async fn anchor_status(app: App) -> Reply<Status> {
    app.quick(Instance::anchor_status).await.map(Json)
}

/// Remove for good the payloads that are older than the settings allow
#[utoipa::path(post, path = "/api/retention/purge", tag = "chain", request_body = PurgeRequest,
    responses((status = OK, body = Object)))]
pub(crate) async fn purge(app: App, admin: Caller, Body(request): Body<PurgeRequest>) -> Reply<Purge> {
    let purge = app.slow(move |instance| {
        let (ledger, retention) = (instance.ledger(), &instance.settings().storage.retention);
        if retention.is_empty() {
            return Err(Problem::new(StatusCode::CONFLICT, "the settings give no period under [retention]"));
        }
        Ok(match request.dry_run {
            true => ledger.expired(retention)?,
            false => instance.purge(Some(admin.principal), |_| ControlFlow::Continue(()))?,
        })
    });
    purge.await.map(Json)
}

/// Delete a person's tokens, and every link from them to the callers in records
#[utoipa::path(post, path = "/api/principals/erase", tag = "access", request_body = ErasureRequest,
    responses((status = OK, body = Erasure)))]
pub(crate) async fn erase_principal(
    app: App,
    admin: Caller,
    Body(request): Body<ErasureRequest>,
) -> Reply<Erasure> {
    app.slow(move |instance| instance.erase_person(admin.principal, &request.person)).await.map(Json)
}
