//! What anyone may fetch, to check evidence offline and to write a client.

use axum::{Json, http::header, response::IntoResponse};
use onus_json::Digest;
use serde::Serialize;
use utoipa::ToSchema;

use super::{App, Reply};
use crate::problem::Problem;

const PYTHON: &str = "text/x-python; charset=utf-8";

#[derive(Serialize, ToSchema)]
pub(crate) struct PublicKey {
    /// `Ed25519`.
    algorithm: &'static str,
    /// The digest of the raw key: what `--pin-key` takes.
    key_id: Digest,
    /// The raw key, in hex.
    public_key: String,
    /// The same, in PEM.
    public_key_pem: String,
}

/// Get the key that signs evidence packages now, or the root key that vouches for those that do
#[utoipa::path(get, path = "/api/evidence/public-key", tag = "evidence", responses((status = OK, body = PublicKey)))]
pub(crate) async fn public_key(app: App) -> Reply<PublicKey> {
    let key = app.quick(|instance| instance.ledger().package_key()).await?;
    let (raw, public_key_pem) = (key.bytes(), key.pem()?);
    Ok(Json(PublicKey {
        algorithm: "Ed25519",
        key_id: Digest::of(raw),
        public_key: hex::encode(raw),
        public_key_pem,
    }))
}

/// Get every public key that the instance has had, as one PEM file
#[utoipa::path(get, path = "/api/evidence/public-keys", tag = "evidence",
    responses((status = OK, body = String, content_type = "application/x-pem-file")))]
pub(crate) async fn public_keys(app: App) -> Result<impl IntoResponse, Problem> {
    let pems = app.quick(|instance| instance.ledger().public_keys()).await?;
    Ok(([(header::CONTENT_TYPE, "application/x-pem-file")], pems))
}

/// Get `verify_evidence_package.py`, which checks a package offline
#[utoipa::path(get, path = "/api/evidence/verifier", tag = "evidence",
    responses((status = OK, body = String, content_type = "text/x-python")))]
pub(crate) async fn verifier() -> impl IntoResponse {
    script("verify_evidence_package.py", include_str!("../../python/verify_evidence_package.py"))
}

/// Get `domain_policy.py`, which applies a domain policy offline
#[utoipa::path(get, path = "/api/evidence/policy-evaluator", tag = "evidence",
    responses((status = OK, body = String, content_type = "text/x-python")))]
pub(crate) async fn policy_evaluator() -> impl IntoResponse {
    script("domain_policy.py", include_str!("../../python/domain_policy.py"))
}

/// Get this document
#[utoipa::path(get, path = "/api/openapi.json", tag = "operation", responses((status = OK, body = Object)))]
pub(crate) async fn openapi(app: App) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], app.openapi.get().cloned().unwrap_or_default())
}

fn script(name: &str, source: &'static str) -> impl IntoResponse + use<> {
    let saved_as = format!("attachment; filename=\"{name}\"");
    ([(header::CONTENT_TYPE, PYTHON.to_owned()), (header::CONTENT_DISPOSITION, saved_as)], source)
}
