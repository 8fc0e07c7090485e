//! Finding reviews, settling them, and using their approvals.

use std::time::Duration;

use axum::{
    Extension, Json,
    extract::{Path, Query},
    http::StatusCode,
};
use onus_instance::{Conflict, Dossier, Lessons, ListedReview, TaughtDomain, Token};
use onus_kernel::{Case, Gated, KernelError};
use onus_records::{Review, ReviewId, ReviewState, SignedOpinion, ToolOutcome, ToolStatus};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{App, Caller, Reply, paging::page_size, requests::Nothing};
use crate::{body::Body, listener::Draining, problem::Problem};

const MAX_WAIT_SECONDS: u64 = 60;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct Named {
    /// The review's id.
    #[param(example = "rv_5f0c1b8e2a9d4c7f")]
    id: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(crate) struct Length {
    /// How many at most; 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// How many to pass over first.
    offset: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(crate) struct Patience {
    /// How many seconds to wait for it to be settled. A server that is stopping answers sooner.
    #[param(maximum = 60)]
    wait: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ReviewList {
    reviews: Vec<ListedReview>,
    /// Whether others follow.
    has_more: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ActionResult {
    status: ToolStatus,
}

/// List the open reviews, from the one that expires soonest
///
/// A caller sees only its own.
#[utoipa::path(get, path = "/api/reviews", tag = "reviews", params(Length), responses((status = OK, body = ReviewList)))]
pub(crate) async fn list_reviews(app: App, token: Caller, Query(length): Query<Length>) -> Reply<ReviewList> {
    let offset = length.offset.unwrap_or(0) as usize;
    let end = offset + page_size(length.limit)?;
    let first =
        app.quick(move |instance| instance.open_reviews(end + 1, |review| token.may_see(review))).await?;
    Ok(Json(ReviewList {
        has_more: first.len() > end,
        reviews: first.into_iter().take(end).skip(offset).collect(),
    }))
}

/// Get a review with its verdict, or wait for it to be settled
#[utoipa::path(get, path = "/api/reviews/{id}", tag = "reviews", params(Named, Patience),
    responses((status = OK, body = Dossier)))]
pub(crate) async fn get_review(
    app: App,
    token: Caller,
    Extension(draining): Extension<Draining>,
    Path(named): Path<Named>,
    Query(Patience { wait }): Query<Patience>,
) -> Reply<Dossier> {
    if wait > Some(MAX_WAIT_SECONDS) {
        return Err(Problem::new(StatusCode::BAD_REQUEST, format!("wait: expected 0 to {MAX_WAIT_SECONDS}")));
    }
    let mut case = named.visible_case(&app, &token).await?;
    if let (Some(seconds @ 1..), ReviewState::Open) = (wait, case.review.state) {
        let _place = app.waits.enter()?;
        tokio::select! {
            waited = app.instance.await_review(&case.review.id, Duration::from_secs(seconds)) => drop(waited?),
            () = draining.begun() => {}
        }
        case = app.instance.kernel().case(&case.review.id).await?;
    }
    app.quick(|instance| instance.dossier(case)).await.map(Json)
}

/// Approve or reject a review
///
/// The signature says whose opinion it is. The token only lets it in.
#[utoipa::path(post, path = "/api/reviews/{id}/opinions", tag = "reviews", params(Named), request_body = SignedOpinion,
    responses((status = OK, body = Review)))]
pub(crate) async fn give_opinion(
    app: App,
    token: Caller,
    Path(named): Path<Named>,
    Body(signed): Body<SignedOpinion>,
) -> Reply<Review> {
    Ok(Json(app.instance.kernel().hear(token.principal, &named.id()?, signed).await?))
}

/// Use a review's approval, once
///
/// Only the token that asked can. Carry the action out on 200, and on nothing else.
#[utoipa::path(post, path = "/api/reviews/{id}/execution", tag = "reviews", params(Named),
    responses((status = OK, body = Review)))]
pub(crate) async fn use_approval(
    app: App,
    token: Caller,
    Path(named): Path<Named>,
    Body(Nothing {}): Body<Nothing>,
) -> Reply<Review> {
    let (review, kernel) = (named.visible_case(&app, &token).await?.review, app.instance.kernel());
    let refused = match review.matter.gate {
        Some(_) => Conflict::Gated.to_string(),
        None => match kernel.redeem(token.principal, &review.id).await? {
            Gated::Released(_) => return Ok(Json(kernel.case(&review.id).await?.review)),
            Gated::Held(_) => "the review is still open".to_owned(),
            Gated::Refused(refusal) => refusal.to_string(),
        },
    };
    Err(Problem::new(StatusCode::CONFLICT, refused))
}

/// Report what came of an approved action
#[utoipa::path(post, path = "/api/reviews/{id}/result", tag = "reviews", params(Named), request_body = ActionResult,
    responses((status = OK, body = Review)))]
pub(crate) async fn report_result(
    app: App,
    token: Caller,
    Path(named): Path<Named>,
    Body(ActionResult { status }): Body<ActionResult>,
) -> Reply<Review> {
    let outcome = ToolOutcome { status, result_sha256: None };
    Ok(Json(app.instance.kernel().report(token.principal, &named.id()?, outcome).await?))
}

/// Add reviewers' verdicts on a settled review's claims to its stored domain's curriculum
#[utoipa::path(post, path = "/api/reviews/{id}/curriculum", tag = "reviews", params(Named),
    responses((status = OK, body = TaughtDomain)))]
pub(crate) async fn teach(
    app: App,
    admin: Caller,
    Path(named): Path<Named>,
    Body(Nothing {}): Body<Nothing>,
) -> Reply<TaughtDomain> {
    let case = named.visible_case(&app, &admin).await?;
    app.slow(move |instance| instance.teach(admin.principal, None, Lessons::of(&instance.dossier(case)?)?))
        .await
        .map(Json)
}

impl Named {
    fn id(self) -> Result<ReviewId, KernelError> {
        self.id.parse().map_err(|_| KernelError::NoReview(ReviewId(self.id)))
    }

    /// Another caller's review is not found, so that its existence is not given away either.
    async fn visible_case(self, app: &App, token: &Token) -> Result<Case, KernelError> {
        let case = app.instance.kernel().case(&self.id()?).await?;
        if token.may_see(&case.review) { Ok(case) } else { Err(KernelError::NoReview(case.review.id)) }
    }
}
