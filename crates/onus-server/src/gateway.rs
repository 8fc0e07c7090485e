//! The gateway's routes. Its errors, and ours on its paths, are in the caller's dialect.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    body::to_bytes,
    extract::{FromRequest, FromRequestParts, Path, Query, Request, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::Response,
};
use onus_gateway::{Api, Gateway, Inbound, Refusal, Stored};
use onus_instance::Token;
use onus_json::Digest;
use onus_routing::Dialect;
use serde::{Deserialize, Serialize};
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

/// A question about one of the caller's stored responses.
pub(crate) struct About {
    service: Arc<Service>,
    caller: Token,
    id: String,
    query: Vec<(String, String)>,
}

#[derive(Deserialize)]
pub(crate) struct Named {
    id: String,
    family: Option<String>,
}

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

/// Describe one of those names
#[utoipa::path(get, path = "/v1/models/{id}", tag = "gateway", params(("id" = String, Path)), responses(Replies))]
pub(crate) async fn model(app: App, Path(Named { id, family }): Path<Named>, headers: HeaderMap) -> Response {
    let name = [Some(id), family].into_iter().flatten().collect::<Vec<_>>().join("/");
    app.gateway.model(dialect("/v1/models", &headers).unwrap_or(Dialect::OpenAi), &name)
}

/// The same for a pin, from a client that does not escape its slash
#[utoipa::path(get, path = "/v1/models/{id}/{family}", tag = "gateway",
    params(("id" = String, Path), ("family" = String, Path)), responses(Replies))]
pub(crate) async fn pinned_model(app: App, name: Path<Named>, headers: HeaderMap) -> Response {
    model(app, name, headers).await
}

/// Count a message's tokens, on a route in Anthropic's dialect
#[utoipa::path(post, path = "/v1/messages/count_tokens", tag = "gateway", request_body = Object, responses(Replies))]
pub(crate) async fn count_message_tokens(app: App, Sent(inbound): Sent) -> Result<Response, Problem> {
    Ok(with_room(&app)?.count(Api::Messages, inbound).await)
}

/// Count a response's input tokens
#[utoipa::path(post, path = "/v1/responses/input_tokens", tag = "gateway", request_body = Object, responses(Replies))]
pub(crate) async fn count_response_tokens(app: App, Sent(inbound): Sent) -> Result<Response, Problem> {
    Ok(with_room(&app)?.count(Api::Responses, inbound).await)
}

/// Get one of this token's stored responses
#[utoipa::path(get, path = "/v1/responses/{id}", tag = "gateway", params(("id" = String, Path)), responses(Replies))]
pub(crate) async fn get_response(about: About) -> Result<Response, Problem> {
    about.ask(Stored::Retrieve).await
}

/// Delete one
#[utoipa::path(delete, path = "/v1/responses/{id}", tag = "gateway", params(("id" = String, Path)), responses(Replies))]
pub(crate) async fn delete_response(about: About) -> Result<Response, Problem> {
    about.ask(Stored::Delete).await
}

/// Cancel one
#[utoipa::path(post, path = "/v1/responses/{id}/cancel", tag = "gateway", params(("id" = String, Path)),
    responses(Replies))]
pub(crate) async fn cancel_response(about: About) -> Result<Response, Problem> {
    about.ask(Stored::Cancel).await
}

/// List the input of one
#[utoipa::path(get, path = "/v1/responses/{id}/input_items", tag = "gateway", params(("id" = String, Path)),
    responses(Replies))]
pub(crate) async fn list_response_input(about: About) -> Result<Response, Problem> {
    about.ask(Stored::InputItems).await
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
        for operation in [&mut item.get, &mut item.post, &mut item.delete].into_iter().flatten() {
            let profile = ParameterBuilder::new().name("profile").parameter_in(ParameterIn::Path);
            let profile =
                profile.required(Required::True).schema(Some(ObjectBuilder::new().schema_type(Type::String)));
            operation.parameters.get_or_insert_default().insert(0, profile.build().into());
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
    Ok(with_room(service)?.call(api, inbound).await)
}

fn with_room(service: &Service) -> Result<&Arc<Gateway>, Problem> {
    let has_room = service.gateway.calls_in_flight() < service.limits.gateway_calls;
    has_room.then_some(&service.gateway).ok_or_else(|| Problem::busy("gateway calls"))
}

impl About {
    async fn ask(&self, asked: Stored) -> Result<Response, Problem> {
        // The gateway counts a token's rate with each verdict, and this has none.
        self.service.count_call(&self.caller).await?;
        Ok(with_room(&self.service)?.stored(&self.caller, asked, &self.id, &self.query).await)
    }
}

impl FromRequestParts<Arc<Service>> for About {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, service: &Arc<Service>) -> Result<Self, Problem> {
        let path = Path::<Named>::from_request_parts(head, service).await;
        let Path(Named { id, .. }) = path.map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error))?;
        let query =
            Query::try_from_uri(&head.uri).map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error))?;
        Ok(Self { service: Arc::clone(service), caller: caller(head)?, id, query: query.0 })
    }
}

fn caller(head: &mut Parts) -> Result<Token, Problem> {
    head.extensions
        .remove()
        .ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "this needs a bearer token"))
}

impl<S: Send + Sync> FromRequest<S> for Sent {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let (mut head, body) = request.into_parts();
        let (caller, span) = (caller(&mut head)?, head.extensions.remove());
        let path = Path::<HashMap<String, String>>::from_request_parts(&mut head, state).await;
        let profile = path.map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error))?.remove("profile");
        let headers = std::mem::take(&mut head.headers);
        let Raw(body) = Raw::from_request(Request::from_parts(head, body), state).await?;
        Ok(Self(Inbound { caller, profile, headers, body, span }))
    }
}
