//! Who may use a route.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::Response,
};
use onus_instance::{Admission, Token};
use onus_json::Digest;
use onus_records::Role;
use onus_sign_on::SignOn;

use crate::{gateway, problem::Problem, service::Service};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Access {
    /// No token is needed.
    Public,
    /// Every role. A handler confines a caller to its own reviews.
    AnyToken,
    /// Every role but reviewers. A handler confines a caller to its own results.
    Users,
    /// Every role but callers.
    Staff,
    /// Admins and callers. These, the reviewers' and the admins' routes are those that write.
    Deciders,
    /// Admins and reviewers.
    Reviewers,
    /// Admins and auditors.
    Readers,
    /// Admins alone.
    Admins,
}

/// A request's token as it was sent, which keys what must not be guessed from the database.
#[derive(Clone)]
pub(crate) struct Secret(pub(crate) String);

impl Access {
    /// `None` where no token is needed.
    pub(crate) fn roles(self) -> Option<&'static [Role]> {
        match self {
            Self::Public => None,
            Self::AnyToken => Some(&[Role::Admin, Role::Caller, Role::Auditor, Role::Reviewer]),
            Self::Users => Some(&[Role::Admin, Role::Caller, Role::Auditor]),
            Self::Staff => Some(&[Role::Admin, Role::Auditor, Role::Reviewer]),
            Self::Reviewers => Some(&[Role::Admin, Role::Reviewer]),
            Self::Deciders => Some(&[Role::Admin, Role::Caller]),
            Self::Readers => Some(&[Role::Admin, Role::Auditor]),
            Self::Admins => Some(&[Role::Admin]),
        }
    }
}

/// Lets a request through, with its [`Token`] as an extension, before any of its body is read.
pub(crate) async fn authorize(
    State((service, access)): State<(Arc<Service>, Access)>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    if let Some(roles) = access.roles() {
        let (token, secret) = authenticate(&service, request.headers()).await?;
        tracing::Span::current().record("token_id", &token.id);
        if !roles.contains(&token.role) {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                format!("a token with the role {} may not do this", token.role),
            ));
        }
        let names_people =
            service.instance.settings().sign_on.as_ref().is_some_and(|it| !it.allows_shared_admins);
        let is_change = token.role == Role::Admin && matches!(access, Access::Admins | Access::Reviewers);
        if names_people && is_change && !token.is_person {
            let cause = "this instance has single sign-on, so a change must name a person: sign on, in place of this token";
            return Err(Problem::new(StatusCode::FORBIDDEN, cause));
        }
        if matches!(access, Access::Deciders | Access::Reviewers | Access::Admins) {
            let is_gateway = gateway::dialect(request.uri().path(), request.headers()).is_some();
            service.count_write(&token, is_gateway).await?;
        }
        request.extensions_mut().insert(token);
        request.extensions_mut().insert(secret);
    }
    Ok(next.run(request).await)
}

async fn authenticate(service: &Arc<Service>, headers: &HeaderMap) -> Result<(Token, Secret), Problem> {
    let refusal = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
    let credentials =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let bearer = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    // Older Anthropic SDKs send their key so.
    let secret = bearer
        .map(|(_, secret)| secret)
        .or_else(|| headers.get("x-api-key")?.to_str().ok())
        .ok_or_else(|| refusal("this needs a bearer token, which `onus token create` makes"))?;
    let secret = secret.trim();
    // A JWT has dots, and a token of ours has none.
    let token = match service.instance.settings().sign_on.as_ref().filter(|_| secret.contains('.')) {
        Some(sign_on) => Box::pin(signed_on(service, sign_on, secret)).await?,
        None => service.instance.authenticate(Digest::of(secret)).await?,
    };
    Ok((token.ok_or_else(|| refusal("the token is unknown or revoked"))?, Secret(secret.to_owned())))
}

async fn signed_on(service: &Service, sign_on: &SignOn, jwt: &str) -> Result<Option<Token>, Problem> {
    let (person, issuer) = (sign_on.person(jwt).await?, sign_on.issuer().to_owned());
    match service.instance.admission(&issuer, &person).await? {
        Admission::Known(token) => Ok(Some(*token)),
        Admission::Revoked => Ok(None),
        Admission::New => service.slow(move |instance| instance.admit(&issuer, person)).await,
    }
}
