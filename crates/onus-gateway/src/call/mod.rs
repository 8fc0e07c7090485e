//! One call, from its verdict to its outcome.

mod attempt;
mod closing;
mod exchange;
mod gating;
mod rulings;
mod x_router;

use std::{sync::Arc, time::Duration};

use axum::body::Body;
use http::{HeaderValue, Response, StatusCode};
use onus_instance::{Routes, Token};
use onus_kernel::{Call, KernelError, Recorded, Reservation};
use onus_records::{Attempt, CallFacts, Guard, Salt, Stop};
use onus_routing::{Next, Penalty};
use opentelemetry::Context;
use tokio::time::Instant;
use tracing::Instrument;

use crate::{
    Api, Gateway, Inbound, Refusal,
    client::Client,
    client_tools,
    objects::{self, Held},
    opaque::Origins,
    owed,
    reply::{Made, Proposal, Reply},
    request::Request,
    take_turns,
    tool_policy::ToolPolicy,
    translate::Dropped,
    upstream::ANTHROPIC_BETA,
};

/// A call whose verdict is durable.
struct Run<'g> {
    gateway: &'g Gateway,
    routes: &'g Routes,
    call: &'g Recorded<Call>,
    caller: Token,
    request: Request,
    client: Client,
    terms: Terms,
    reservation: Option<Reservation>,
    attempts: Vec<Attempt>,
    /// What to tell the client if no later route serves it.
    setback: Option<Setback>,
    /// The shortest wait after which a route that asked for one can be tried again.
    soonest_retry: Option<Duration>,
    /// The reply that the client is to get the rest of.
    served: Option<(Reply, Dropped)>,
    /// The tool calls of replies that failed, which are still to be recorded as denied.
    abandoned: Vec<Proposal>,
    /// What a provider has stored for a reply that the client has seen, or is to see.
    made: Option<(String, Made)>,
}

/// What a call was opened with, besides its request.
struct Terms {
    deadline: Instant,
    guards: Vec<Guard>,
    tools: Option<ToolPolicy>,
    /// The policy is the caller's, so what it does to a provider holds for that caller alone.
    is_own_policy: bool,
    beta: Option<HeaderValue>,
    salt: Salt,
    held: Held,
    /// The span of the request, which stays open for as long as this is held.
    span: Option<Context>,
}

struct Setback {
    refusal: Refusal,
    /// A provider was reached, which says more than a route that was skipped.
    is_failure: bool,
}

impl Gateway {
    /// Routes a call, and gives its reply once that has begun.
    ///
    /// The call runs as a task of its own. Dropping this future or the reply's body cancels the request
    /// to the provider, and the outcome is still recorded.
    pub async fn call(self: &Arc<Self>, api: Api, inbound: Inbound) -> Response<Body> {
        self.start(api, false, inbound).await
    }

    /// Routes and records a request as a call, since its prompt goes to a provider, who only counts its tokens.
    pub async fn count(self: &Arc<Self>, api: Api, inbound: Inbound) -> Response<Body> {
        self.start(api, true, inbound).await
    }

    async fn start(self: &Arc<Self>, api: Api, is_count: bool, inbound: Inbound) -> Response<Body> {
        let ((client, reply), gateway, in_flight) =
            (Client::new(api), Arc::clone(self), self.in_flight.subscribe());
        let task = async move {
            take_turns(gateway.calls_in_flight()).await;
            serve(&gateway, api, is_count, inbound, client).await;
            drop(in_flight);
        };
        tokio::spawn(Box::pin(task).in_current_span());
        let lost = || Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", "the call was lost");
        reply.await.unwrap_or_else(|_| lost().reply(api.dialect()))
    }
}

async fn serve(gateway: &Gateway, api: Api, is_count: bool, inbound: Inbound, mut client: Client) {
    let routes = &*gateway.instance.routes();
    let opened = open(gateway, routes, api, is_count, &inbound).await;
    // The headers share the connection's buffer, and the request holds what it needs of the body.
    drop((inbound.headers, inbound.body));
    let caller = inbound.caller;
    let (call, request, terms) = match opened {
        Ok(opened) => opened,
        Err(refusal) => return client.finish(refusal.whole(api.dialect())),
    };
    client.salt_with(&terms.salt);
    let mut run =
        Run {
            gateway,
            routes,
            call: &call,
            reservation: caller.grant.budget.filter(|_| !is_count).map(|budget| {
                Reservation::new(budget, caller.id.clone(), caller.principal, call.record().seq())
            }),
            caller,
            request,
            client,
            terms,
            attempts: Vec::new(),
            setback: None,
            soonest_retry: None,
            served: None,
            abandoned: Vec::new(),
            made: None,
        };
    match run.walk().await {
        Ok(stop) => run.close(stop).await,
        // The ledger cannot commit, so the call stays without an outcome.
        Err(refusal) => run.client.finish(refusal.whole(api.dialect())),
    }
}

async fn open(
    gateway: &Gateway,
    routes: &Routes,
    api: Api,
    is_count: bool,
    inbound: &Inbound,
) -> Result<(Recorded<Call>, Request, Terms), Refusal> {
    let (began, caller) = (Instant::now(), &inbound.caller);
    let (body, salt) = (&inbound.body, Salt::new(onus_ledger::random().map_err(KernelError::from)?));
    let (request, digest) = in_proportion_to(body.len(), || (Request::read(api, body), salt.commit(body)));
    let mut request = request?;
    (request.is_count, request.stream) = (is_count, request.stream && !is_count);
    let is_answered = api != Api::Embeddings && !is_count;
    let tools = if is_answered { ToolPolicy::of(caller, &inbound.headers)? } else { None };
    // A provider may reach a tool's server in order to count its description.
    if caller.grant.tools.is_some() && api != Api::Embeddings {
        in_proportion_to(body.len(), || client_tools::check(api, &request.members))?;
    }
    let is_own_policy = request.choice.policy_ir.is_some();
    let (mut routed, observed) =
        gateway.route_request(std::mem::take(&mut request.choice), inbound, routes)?;
    routed.narrowing.endpoint = Some(api.endpoint());
    let held = Held::of(&mut request, &caller.id, &gateway.instance).await?;
    if let Some(holder) = &held.provider
        && routed.narrowing.provider.get_or_insert_with(|| holder.clone()) != holder
    {
        return Err(objects::unknown());
    }
    if api != Api::Embeddings {
        request.origins = Origins::of(&request.members, &gateway.instance).await?;
    }
    if tools.is_some() {
        owed::pay(&mut request, &caller.id, &gateway.instance).await?;
    }

    let guards = routes.routing.catalog().guard.iter().chain(&caller.grant.guard).filter(|_| is_answered);
    let mut guards: Vec<_> = guards.cloned().collect();
    guards.dedup();

    let facts = CallFacts {
        request_sha256: digest,
        guards: guards.clone(),
        tools: tools.as_ref().map(|it| it.domain.clone()),
        counting: is_count,
    };
    let verdict = gateway.instance.kernel().open_call(inbound.asker(), &observed, routed, facts)?;
    let call = gateway.commit(verdict, caller).await?;
    inbound.name_record(call.record());
    let cap = routes.routing.catalog().caps.timeout_ms;
    let deadline = began + milliseconds(request.timeouts.total_ms.map_or(cap, |asked| asked.min(cap)));
    let beta = inbound.headers.get(ANTHROPIC_BETA).and_then(|it| HeaderValue::from_bytes(it.as_bytes()).ok());
    Ok((
        call,
        request,
        Terms { deadline, guards, tools, is_own_policy, beta, salt, held, span: inbound.span.clone() },
    ))
}

impl Run<'_> {
    /// Makes the attempts that the FailPlan gives.
    async fn walk(&mut self) -> Result<Stop, Refusal> {
        let mut next = self.call.course.next_step(&[]).next;
        loop {
            let (position, backoff_ms) = match next {
                Next::Try { position, backoff_ms } => (position, backoff_ms),
                Next::Stop(stop) => return Ok(stop),
            };
            let Some(route) = self.call.course.route(position) else { return Ok(Stop::Exhausted) };
            let (attempt, is_callers_doing) = self.attempt(position, route, backoff_ms).await?;
            self.gateway
                .observer
                .attempted(&attempt, attempt.usage.map(|_| route.cost_of(&attempt).at_least));
            self.attempts.push(attempt);

            let step = self.call.course.next_step(&self.attempts);
            // A provider that cannot count may still serve.
            if step.penalty != Penalty::default() && !self.request.is_count {
                let only_for = (self.terms.is_own_policy || is_callers_doing).then_some(&*self.caller.id);
                self.gateway.health.penalise(route, step.penalty, only_for);
            }
            next = step.next;
        }
    }

    /// Whether the whole reply waits for a guard.
    fn is_held(&self) -> bool {
        self.terms.guards.iter().any(Guard::is_enforced)
    }
}

/// Does `work` whose time grows with `bytes`. Much of it would hold up the streams that share this thread.
fn in_proportion_to<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes < 256 << 10 { work() } else { tokio::task::block_in_place(work) }
}

fn milliseconds(count: impl Into<u32>) -> Duration {
    Duration::from_millis(count.into().into())
}
