//! Enrolling, listing and removing reviewers.

use axum::{
    Json,
    extract::{Path, Query},
    http::StatusCode,
};
use onus_instance::{Enrolment, Instance};
use onus_records::{Reviewer, ReviewerKey, Role};
use onus_rules::is_same_name;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{App, Caller, Created, Reply, created};
use crate::{body::Body, problem::Problem};

#[derive(Serialize, ToSchema)]
pub(crate) struct ReviewerList {
    reviewers: Vec<Reviewer>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewKey {
    /// Whose it is; by default, the token's name.
    name: Option<String>,
    public_key: ReviewerKey,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(crate) struct Retired {
    /// Only this key; by default, all of theirs.
    #[param(value_type = Option<String>, pattern = "^[0-9a-f]{64}$")]
    key: Option<ReviewerKey>,
}

/// List everyone who was ever enrolled, with the keys that they have now
#[utoipa::path(get, path = "/api/reviewers", tag = "reviews", responses((status = OK, body = ReviewerList)))]
pub(crate) async fn list_reviewers(app: App) -> Reply<ReviewerList> {
    Ok(Json(ReviewerList { reviewers: app.quick(Instance::reviewers).await?.reviewers().to_vec() }))
}

/// Enrol a reviewer's public key
///
/// A reviewer's token can enrol only the first key of its own name.
#[utoipa::path(post, path = "/api/reviewers", tag = "reviews", request_body = NewKey,
    responses((status = CREATED, body = Reviewer)))]
pub(crate) async fn add_reviewer(app: App, token: Caller, Body(new): Body<NewKey>) -> Created<Reviewer> {
    let (name, enrolment) = match new.name {
        name if token.role == Role::Admin => (name.unwrap_or_else(|| token.name.clone()), Enrolment::ByAdmin),
        Some(name) if !is_same_name(&name, &token.name) => {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "a reviewer's token can enrol only its own name",
            ));
        }
        _ => (token.name.clone(), Enrolment::OwnFirst),
    };
    app.slow(move |instance| instance.add_reviewer(token.principal, &name, new.public_key, enrolment))
        .await
        .map(created)
}

/// Retire a reviewer's keys, with effect at once
///
/// What they signed before stands.
#[utoipa::path(delete, path = "/api/reviewers/{name}", tag = "reviews",
    params(("name", description = "The reviewer's name"), Retired), responses((status = OK, body = Reviewer)))]
pub(crate) async fn remove_reviewer(
    app: App,
    admin: Caller,
    Path(name): Path<String>,
    Query(Retired { key }): Query<Retired>,
) -> Reply<Reviewer> {
    app.slow(move |instance| instance.remove_reviewer(admin.principal, &name, key)).await.map(Json)
}
