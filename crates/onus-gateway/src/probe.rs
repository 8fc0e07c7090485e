//! Trying each route with a few words of the gateway's own, to say what is wrong with it. Nothing is recorded.

use std::{io, sync::Arc, time::Duration};

use onus_instance::Routes;
use onus_masking::Masker;
use onus_providers::Provider;
use onus_records::{Endpoint, FailureReason};
use onus_routing::{Dialect, ProviderKind, Route};
use serde::Serialize;
use serde_json::json;
use tokio::{sync::Semaphore, task::JoinSet, time::Instant};

use crate::{
    Api, MAX_BODY_BYTES, failure::Failure, outbound::Outbound, reply::Reply, request::Request,
    upstream::Upstream,
};

const AT_ONCE: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(60);
/// The least that every API takes.
const OUTPUT_TOKENS: u32 = 16;

/// What came of trying one endpoint of one route.
#[derive(Debug, Serialize)]
pub struct Probed {
    /// `PROVIDER/FAMILY`.
    pub route: String,
    /// The kind of call.
    pub endpoint: Endpoint,
    /// Whether it served.
    pub ok: bool,
    /// How long it took.
    pub elapsed_ms: u32,
    /// The provider's status, if it gave one.
    pub status: Option<u16>,
    /// Why it did not serve.
    pub reason: Option<FailureReason>,
    /// What went wrong and what to do about it, or what it lacks although it served.
    pub detail: String,
}

/// Tries each route that `is_wanted`, at each of its endpoints, and tells `done` as each ends.
pub async fn probe(
    routes: &Arc<Routes>,
    masker: &Masker,
    is_wanted: impl Fn(&Route) -> bool,
    done: impl Fn(),
) -> io::Result<Vec<Probed>> {
    let shared = Arc::new((Upstream::new()?, Semaphore::new(AT_ONCE), Arc::clone(routes), masker.clone()));
    let mut tasks = JoinSet::new();
    for (position, route) in
        routes.routing.catalog().routes.iter().enumerate().filter(|(_, it)| is_wanted(it))
    {
        for api in
            [Api::Chat, Api::Responses, Api::Embeddings].into_iter().filter(|it| route.serves(it.endpoint()))
        {
            let (shared, order) = (Arc::clone(&shared), tasks.len());
            tasks.spawn(async move {
                let (upstream, places, routes, masker) = &*shared;
                let (_place, route) =
                    (places.acquire().await, routes.routing.catalog().routes.get(position)?);
                Some((
                    order,
                    try_one(upstream, routes.providers.get(route.provider())?, route, api, masker).await,
                ))
            });
        }
    }
    let mut found = Vec::new();
    while let Some(probed) = tasks.join_next().await {
        found.extend(probed?);
        done();
    }
    found.sort_by_key(|(order, _)| *order);
    Ok(found.into_iter().map(|(_, probed)| probed).collect())
}

async fn try_one(
    upstream: &Upstream,
    provider: &Provider,
    route: &Route,
    api: Api,
    masker: &Masker,
) -> Probed {
    let (began, mut status) = (Instant::now(), None);
    let exchange = async {
        let (mut reply, request) = prepare(provider, route, api)?;
        let answer = upstream.send(provider, request).await?;
        status = Some(answer.status);
        reply.read_whole(&answer.accepted().await?.whole(MAX_BODY_BYTES).await?)?;
        Ok(reply.usage())
    };
    let late =
        || Err(Failure::new(FailureReason::Timeout, format!("no answer in {} seconds", TIMEOUT.as_secs())));
    let outcome = tokio::time::timeout(TIMEOUT, exchange).await.unwrap_or_else(|_| late());
    let detail = match &outcome {
        Ok(None) => "it reports no usage, so its costs are known only within bounds".to_owned(),
        Ok(Some(usage)) if route.cost(usage).is_none() => {
            "it has no prices, so no budget can use it".to_owned()
        }
        Ok(Some(_)) => String::new(),
        Err(failure) => {
            let said = failure.for_operator(provider, masker);
            let advice = advice(provider, route, failure.reason, status, &said);
            [said.trim_end_matches('.'), &advice].join(if advice.is_empty() { "" } else { ". " })
        }
    };
    Probed {
        route: route.name(),
        endpoint: api.endpoint(),
        ok: outcome.is_ok(),
        elapsed_ms: began.elapsed().as_millis() as u32,
        status,
        reason: outcome.err().map(|failure| failure.reason),
        detail,
    }
}

/// By the same steps as a caller's request.
fn prepare(provider: &Provider, route: &Route, api: Api) -> Result<(Reply, reqwest::Request), Failure> {
    let body = match api {
        Api::Responses => json!({"input": "Say OK.", "max_output_tokens": OUTPUT_TOKENS, "store": false}),
        Api::Embeddings => json!({"input": "OK"}),
        _ => json!({"messages": [{"role": "user", "content": "Say OK."}], "max_tokens": OUTPUT_TOKENS}),
    };
    let prepared = || {
        let request = Request::read(api, &body.to_string().into()).ok()?;
        let mut outbound = Outbound::new(&request, route, provider).ok()?;
        outbound.adapt(provider).ok()?;
        Some((Reply::new(&outbound, &request, route, false), outbound.request((provider, route), None).ok()?))
    };
    prepared().ok_or_else(|| Failure::new(FailureReason::BadRequest, "the provider has no such endpoint"))
}

fn advice(
    provider: &Provider,
    route: &Route,
    reason: FailureReason,
    status: Option<u16>,
    said: &str,
) -> String {
    use {FailureReason::*, ProviderKind::*};

    let model = route.model();
    match (reason, provider.kind, status) {
        (AuthError, _, None) => "",
        (AuthError, Bedrock, Some(403)) => {
            "Check the keys, bedrock:InvokeModel, and access to the model in this region"
        }
        (AuthError, Vertex, Some(403)) => "The identity needs the role Vertex AI User in this project",
        (AuthError, Azure, _) => {
            "Check the key, or give the identity the role Cognitive Services OpenAI User"
        }
        (AuthError, ..) => "Check the key, and what it may use",
        (ModelUnavailable, Azure, _) => {
            return format!("The route's model, {model:?}, must be a deployment's name");
        }
        (ModelUnavailable, Bedrock | Vertex, _) => return format!("Check that this region serves {model:?}"),
        (ModelUnavailable, ..) => {
            return format!("Check the model, {model:?}, and that base_url includes any /v1");
        }
        (BadRequest, ..) if provider.dialect == Dialect::OpenAi && said.contains("max_completion_tokens") => {
            "Set the provider's limit_member to the name that it takes"
        }
        (NetworkError, ..) if said.contains("certificate") => {
            "For a company's own authority, set ONUS_CA_FILE"
        }
        (NetworkError | Timeout, ..) => "Check its address, HTTPS_PROXY and NO_PROXY",
        (BadResponse, ..) => "Check that base_url is the API's own address, and the provider's kind",
        (RateLimit, ..) => "The credentials work, and the provider wants fewer calls",
        _ => "",
    }
    .to_owned()
}
