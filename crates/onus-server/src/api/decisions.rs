//! The routes that decide. Each answers 200 whatever the decision, and only once its record is durable.

use axum::{extract::Path, response::Response};
use onus_instance::InstanceError;
use onus_kernel::{Ask, Decided, Recorded};
use onus_records::PackageId;
use onus_routing::Ranking;
use utoipa::IntoParams;

use super::{
    packages::{EvidencePackage, visible_package},
    requests::{DecideRequest, EvaluateRequest, Nothing, RankRequest, VerifyRequest},
};
use crate::{
    deciding::{Asked, Target},
    problem::Problem,
};

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it describes the header that `Asked` reads")]
struct Idempotency {
    /// Makes a retry of this request return its first answer and record nothing.
    #[param(rename = "Idempotency-Key", min_length = 1, max_length = 255, nullable = false)]
    key: Option<String>,
}

/// Decide whether an action may go ahead
#[utoipa::path(post, path = "/api/domains/{id}/decide", tag = "decisions", request_body = DecideRequest,
    params(("id", description = "The domain's id or name", example = "payments"), Idempotency),
    responses((status = OK, body = Recorded<Decided>)))]
pub(crate) async fn decide(
    Path(id): Path<String>,
    Asked(asker, request): Asked<DecideRequest>,
) -> Result<Response, Problem> {
    let (submission, action) = request.parts();
    asker.adjudicate(Target::Domain(id), Ask::Decide(submission, action)).await
}

/// Check a text's claims against a domain
#[utoipa::path(post, path = "/api/domains/{id}/adjudication-runs", tag = "decisions", request_body = VerifyRequest,
    params(("id", description = "The domain's id or name", example = "payments"), Idempotency),
    responses((status = OK, body = EvidencePackage)))]
pub(crate) async fn adjudication_run(
    Path(id): Path<String>,
    Asked(asker, request): Asked<VerifyRequest>,
) -> Result<Response, Problem> {
    asker.adjudicate(Target::Domain(id), Ask::Evaluate(request.submission()?)).await
}

/// Check a text's claims against the passages that come with it
#[utoipa::path(post, path = "/api/evaluate", tag = "decisions", request_body = EvaluateRequest, params(Idempotency),
    responses((status = OK, body = EvidencePackage)))]
pub(crate) async fn evaluate(Asked(asker, mut request): Asked<EvaluateRequest>) -> Result<Response, Problem> {
    let target = request.domain.take().map_or(Target::OwnSources, Target::Domain);
    let submission = if request.has_files() {
        // A long PDF takes as long as a reader does.
        let place = asker.service.readings.enter()?;
        asker.service.slow(move |_| (request.submission(), drop(place)).0).await?
    } else {
        request.submission()?
    };
    asker.adjudicate(target, Ask::Evaluate(submission)).await
}

/// Rank the configured routes
#[utoipa::path(post, path = "/api/route", tag = "decisions", request_body = RankRequest, params(Idempotency),
    responses((status = OK, body = Recorded<Ranking>)))]
pub(crate) async fn route(Asked(asker, request): Asked<RankRequest>) -> Result<Response, Problem> {
    let (caller, mut request) = (asker.caller(), request.request()?);
    request.envelope.clone_from(&asker.token.grant.envelope);
    asker.decide(move |instance| instance.route(caller, request)).await
}

/// Evaluate a package's text again on its domain or deployment, and compare
#[utoipa::path(post, path = "/api/evidence-packages/{id}/replay", tag = "decisions",
    params(("id" = String, Path, description = "The package's id"), Idempotency),
    responses((status = OK, body = EvidencePackage)))]
pub(crate) async fn replay(
    Path(id): Path<PackageId>,
    Asked(asker, Nothing {}): Asked<Nothing>,
) -> Result<Response, Problem> {
    let token = asker.token.clone();
    let target = asker.service.quick(move |instance| {
        visible_package(instance, &token, id)?;
        match instance
            .kernel()
            .origin_of(id)?
            .deployment
            .map(|deployment| instance.deployment(&deployment.to_string()))
        {
            Some(Ok(deployment)) => Ok(Target::Deployment(deployment.id.to_string())),
            Some(Err(InstanceError::NotFound { .. })) | None => Ok(Target::OriginOf(id)),
            Some(Err(error)) => Err(Problem::from(error)),
        }
    });
    let target = target.await?;
    asker.adjudicate(target, Ask::Replay(id)).await
}

/// Check a text's claims through a deployment
#[utoipa::path(post, path = "/api/deployments/{id}/verify", tag = "decisions", request_body = VerifyRequest,
    params(("id", description = "The deployment's id or name", example = "live"), Idempotency),
    responses((status = OK, body = EvidencePackage)))]
pub(crate) async fn verify_through_deployment(
    Path(id): Path<String>,
    Asked(asker, request): Asked<VerifyRequest>,
) -> Result<Response, Problem> {
    asker.adjudicate(Target::Deployment(id), Ask::Evaluate(request.submission()?)).await
}

/// Decide whether an action may go ahead, through a deployment
#[utoipa::path(post, path = "/api/deployments/{id}/decide", tag = "decisions", request_body = DecideRequest,
    params(("id", description = "The deployment's id or name", example = "live"), Idempotency),
    responses((status = OK, body = Recorded<Decided>)))]
pub(crate) async fn decide_through_deployment(
    Path(id): Path<String>,
    Asked(asker, request): Asked<DecideRequest>,
) -> Result<Response, Problem> {
    let (submission, action) = request.parts();
    asker.adjudicate(Target::Deployment(id), Ask::Decide(submission, action)).await
}
