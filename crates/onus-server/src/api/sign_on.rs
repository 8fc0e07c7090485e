//! Signing on from a browser, by the authorization code flow with PKCE.

use axum::{Json, http::StatusCode};
use onus_sign_on::{Return, SignOn};
use serde::Serialize;
use utoipa::ToSchema;

use super::{App, Reply};
use crate::{body::Body, problem::Problem};

#[derive(Serialize, ToSchema)]
pub(crate) struct Offer {
    /// Where a browser goes, with its own `redirect_uri`, `state`, `nonce` and `code_challenge` added. Null if the
    /// instance has no single sign-on.
    authorization_url: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct SignedOn {
    /// The provider's ID token, for an `Authorization: Bearer` header.
    token: String,
}

/// Say where to sign on
#[utoipa::path(get, path = "/api/sign-on", tag = "access", responses((status = OK, body = Offer)))]
pub(crate) async fn offer_sign_on(app: App) -> Reply<Offer> {
    let Some(sign_on) = &app.instance.settings().sign_on else {
        return Ok(Json(Offer { authorization_url: None }));
    };
    Ok(Json(Offer { authorization_url: Some(sign_on.authorization_url().await?.into()) }))
}

/// Exchange the code that a browser came back with for a token
///
/// The body has `code`, `code_verifier`, `redirect_uri` and `nonce`.
#[utoipa::path(post, path = "/api/sign-on", tag = "access", request_body = Object,
    responses((status = OK, body = SignedOn)))]
pub(crate) async fn sign_on(app: App, Body(back): Body<Return>) -> Reply<SignedOn> {
    let none = || Problem::new(StatusCode::NOT_FOUND, "this instance has no single sign-on");
    let sign_on: &SignOn = app.instance.settings().sign_on.as_ref().ok_or_else(none)?;
    let _place = app.sign_ons.enter()?;
    Ok(Json(SignedOn { token: sign_on.redeem(&back).await? }))
}
