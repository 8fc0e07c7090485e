//! The gateway's routes. Its errors, and ours on its paths, are in the caller's dialect.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    body::to_bytes,
    extract::{FromRequest, FromRequestParts, Path, Request, State},
    http::{HeaderMap, StatusCode, header},
    response::Response,
};
use onus_gateway::{Api, Inbound, Refusal};
use onus_instance::Token;
use onus_json::Digest;
use onus_routing::Dialect;
use serde::Serialize;
use serde_json::Value;
use tokio::signal::unix::Signal;
use utoipa::{
    IntoResponses, ToSchema,
    openapi::{
        ObjectBuilder, Paths, Required, Type,
        path::{ParameterBuilder, ParameterIn},
    },
};

use crate::{
    body::Raw,
    problem::{self, Problem},
    service::Service,
};

type App = State<Arc<Service>>;

/// A request for the gateway, with its token's grant.
pub(crate) struct Sent(Inbound);

/// The bodies are those of the providers' own APIs.
#[derive(IntoResponses)]
#[expect(dead_code, reason = "this only describes the answers")]
enum Replies {
    /// The reply, with `x_router`
    #[response(status = OK)]
    Reply(#[to_schema] Value),
    /// The request was refused
    #[response(status = "4XX")]
    Refused(#[to_schema] Value),
    /// No route served it
    #[response(status = "5XX")]
    Failed(#[to_schema] Value),
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Reloaded {
    /// What records call the catalog that is now in force.
    catalog: Digest,
    routes: usize,
}

/// Chat in OpenAI's dialect
#[utoipa::path(post, path = "/v1/chat/completions", tag = "gateway", request_body = Object, responses(Replies))]
pub(crate) async fn chat(app: App, sent: Sent) -> Result<Response, Problem> {
    call(&app, Api::Chat, sent).await
}

/// Chat in Anthropic's dialect
#[utoipa::path(post, path = "/v1/messages", tag = "gateway", request_body = Object, responses(Replies))]
pub(crate) async fn messages(app: App, sent: Sent) -> Result<Response, Problem> {
    call(&app, Api::Messages, sent).await
}

/// OpenAI's Responses, on a route that lists them
#[utoipa::path(post, path = "/v1/responses", tag = "gateway", request_body = Object, responses(Replies))]
pub(crate) async fn responses(app: App, sent: Sent) -> Result<Response, Problem> {
    call(&app, Api::Responses, sent).await
}

/// OpenAI's embeddings, on a route that lists them
#[utoipa::path(post, path = "/v1/embeddings", tag = "gateway", request_body = Object, responses(Replies))]
pub(crate) async fn embeddings(app: App, sent: Sent) -> Result<Response, Problem> {
    call(&app, Api::Embeddings, sent).await
}

/// List the names that a request's model can take
#[utoipa::path(get, path = "/v1/models", tag = "gateway", responses(Replies))]
pub(crate) async fn models(app: App, headers: HeaderMap) -> Response {
    app.gateway.models(dialect("/v1/models", &headers).unwrap_or(Dialect::OpenAi))
}

/// Rank the routes as a call would, and call none
#[utoipa::path(post, path = "/x/rank", tag = "gateway", request_body = Object, responses(Replies))]
pub(crate) async fn rank(app: App, Sent(inbound): Sent) -> Result<Response, Problem> {
    let _place = app.decisions.enter()?;
    Ok(app.gateway.rank(inbound).await)
}

/// Read this server's providers, routes and profiles again
#[utoipa::path(post, path = "/api/routing/reload", tag = "gateway", responses((status = OK, body = Reloaded)))]
pub(crate) async fn reload_routing(app: App, admin: Extension<Token>) -> Result<Json<Reloaded>, Problem> {
    let routes = app.slow(move |instance| instance.reload_routes(admin.principal)).await?;
    let catalog = routes.routing.catalog();
    Ok(Json(Reloaded { catalog: catalog.digest, routes: catalog.routes.len() }))
}

pub(crate) async fn reload_on(mut signal: Signal, service: Arc<Service>) {
    while signal.recv().await.is_some() {
        let reloaded = service
            .slow(|instance| instance.reload_routes(instance.ledger().principal("onus:signal", "hangup")?));
        match reloaded.await {
            Ok(routes) => {
                tracing::info!(catalog = %routes.routing.catalog().digest, "the routes were reloaded")
            }
            Err(problem) => tracing::error!(cause = problem.detail, "the old routes stay in force"),
        }
    }
}

/// Serves each of `paths` under `/{profile}` too.
pub(crate) fn add_profile(paths: &mut Paths) {
    for (path, mut item) in paths.paths.clone() {
        for operation in [&mut item.get, &mut item.post].into_iter().flatten() {
            let profile = ParameterBuilder::new().name("profile").parameter_in(ParameterIn::Path);
            let profile =
                profile.required(Required::True).schema(Some(ObjectBuilder::new().schema_type(Type::String)));
            operation.parameters = Some(vec![profile.build().into()]);
            operation.operation_id.iter_mut().for_each(|id| id.push_str("_by_profile"));
        }
        paths.paths.insert(format!("/{{profile}}{path}"), item);
    }
}

/// The dialect of a request for the gateway, whether or not it has such a route.
pub(crate) fn dialect(path: &str, headers: &HeaderMap) -> Option<Dialect> {
    let is_anthropic = path.contains("/v1/messages") || headers.contains_key("anthropic-version");
    let is_gateway = path == "/x/rank" || path.split('/').take(3).any(|segment| segment == "v1");
    is_gateway.then_some(if is_anthropic { Dialect::Anthropic } else { Dialect::OpenAi })
}

/// Rewrites a problem document for an SDK, which would not find the message in one.
pub(crate) async fn in_dialect(dialect: Option<Dialect>, response: Response) -> Response {
    let is_problem =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == problem::MEDIA_TYPE);
    let Some(dialect) = dialect.filter(|_| is_problem) else { return response };
    let (head, body) = response.into_parts();
    let problem: Value =
        serde_json::from_slice(&to_bytes(body, usize::MAX).await.unwrap_or_default()).unwrap_or_default();
    let member = |name| problem.get(name).and_then(Value::as_str).unwrap_or_default();
    let refusal =
        Refusal::new(head.status, member("title").to_lowercase().replace(' ', "_"), member("detail"));
    let wait = head.headers.get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let wait = wait.map(Duration::from_secs);
    let mut response = refusal.retry_after(wait).reply(dialect);
    for name in [header::ALLOW, header::WWW_AUTHENTICATE] {
        response.headers_mut().extend(head.headers.get(&name).map(|value| (name, value.clone())));
    }
    response
}

async fn call(service: &Service, api: Api, Sent(inbound): Sent) -> Result<Response, Problem> {
    if service.gateway.calls_in_flight() >= service.limits.gateway_calls {
        return Err(Problem::busy("gateway calls"));
    }
    Ok(service.gateway.call(api, inbound).await)
}

impl<S: Send + Sync> FromRequest<S> for Sent {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let (mut head, body) = request.into_parts();
        let token = head.extensions.remove::<Token>();
        let caller =
            token.ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "this needs a bearer token"))?;
        let path = Path::<HashMap<String, String>>::from_request_parts(&mut head, state).await;
        let profile = path.map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error))?.remove("profile");
        let headers = std::mem::take(&mut head.headers);
        let Raw(body) = Raw::from_request(Request::from_parts(head, body), state).await?;
        Ok(Self(Inbound { caller, profile, headers, body }))
    }
}
