//! Making, listing and revoking tokens.

use axum::{Extension, Json, extract::Path};
use onus_instance::{NewToken, Token, TokenRequest};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{App, Caller, Created, Reply, created};
use crate::body::Body;

#[derive(Serialize, ToSchema)]
pub(crate) struct TokenList {
    tokens: Vec<Token>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gift {
    /// Which of the catalog's providers holds them.
    provider: String,
    /// Their ids there.
    objects: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Session {
    token: Token,
    instance_id: String,
    /// The release of Onus.
    version: &'static str,
}

/// Say whose token this is, and which instance it is for
#[utoipa::path(get, path = "/api/session", tag = "access", responses((status = OK, body = Session)))]
pub(crate) async fn session(app: App, Extension(token): Caller) -> Json<Session> {
    let instance_id = app.instance.ledger().instance_id().to_owned();
    Json(Session { token, instance_id, version: env!("CARGO_PKG_VERSION") })
}

/// List the tokens, without their secrets
#[utoipa::path(get, path = "/api/tokens", tag = "access", responses((status = OK, body = TokenList)))]
pub(crate) async fn list_tokens(app: App) -> Reply<TokenList> {
    Ok(Json(TokenList { tokens: app.quick(|instance| instance.tokens()).await? }))
}

/// Make a token
///
/// This answer is the only place where its secret is ever shown.
#[utoipa::path(post, path = "/api/tokens", tag = "access", request_body = TokenRequest,
    responses((status = CREATED, body = NewToken)))]
pub(crate) async fn create_token(
    app: App,
    admin: Caller,
    Body(new): Body<TokenRequest>,
) -> Created<NewToken> {
    app.slow(move |instance| instance.create_token(admin.principal, new)).await.map(created)
}

/// Revoke a token, with effect at once
#[utoipa::path(delete, path = "/api/tokens/{id}", tag = "access", params(("id", description = "Its id or name")),
    responses((status = OK, body = Token)))]
pub(crate) async fn revoke_token(app: App, admin: Caller, Path(id): Path<String>) -> Reply<Token> {
    app.slow(move |instance| instance.revoke_token(admin.principal, &id)).await.map(Json)
}

/// Let a token use files or other objects that were made at a provider outside the gateway
#[utoipa::path(post, path = "/api/tokens/{id}/objects", tag = "access", params(("id", description = "Its id or name")),
    request_body = Gift, responses((status = OK, body = Token)))]
pub(crate) async fn give_objects(
    app: App,
    admin: Caller,
    Path(id): Path<String>,
    Body(gift): Body<Gift>,
) -> Reply<Token> {
    app.slow(move |instance| instance.give_objects(admin.principal, &id, &gift.provider, gift.objects))
        .await
        .map(Json)
}
