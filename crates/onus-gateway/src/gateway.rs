use std::{fmt, io, sync::Arc};

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderMap, Response, StatusCode};
use onus_instance::{Instance, Routes, Token, count_call};
use onus_kernel::{Prepared, Recorded};
use onus_ledger::Committed;
use onus_records::{Attempt, Caller, Money};
use onus_routing::{Dialect, Observation, Route, RouteRequest};
use opentelemetry::Context;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::{
    Refusal,
    head::{JSON, response},
    health::{Health, RouteHealth},
    models,
    request::Choice,
    spans::{caller_in, name_record},
    upstream::Upstream,
};

/// The gateway of one instance. It needs a multi-threaded Tokio runtime.
#[derive(Debug)]
pub struct Gateway {
    pub(crate) instance: Arc<Instance>,
    pub(crate) observer: Arc<dyn Observer>,
    pub(crate) upstream: Upstream,
    pub(crate) health: Health,
    /// Each call in flight holds a receiver.
    pub(crate) in_flight: watch::Sender<()>,
}

/// Whatever counts what the gateway does.
pub trait Observer: fmt::Debug + Send + Sync {
    /// Takes note of an attempt that has ended, and of the least that it cost.
    fn attempted(&self, attempt: &Attempt, cost: Option<Money>);
}

/// A request that the host has authenticated and read.
#[derive(Debug)]
pub struct Inbound {
    /// Who sent it.
    pub caller: Token,
    /// The profile that its path names.
    pub profile: Option<String>,
    /// Only `anthropic-beta` is ever passed on.
    pub headers: HeaderMap,
    /// At most [`MAX_BODY_BYTES`](crate::MAX_BODY_BYTES).
    pub body: Bytes,
    /// Its span, if it is traced.
    pub span: Option<Context>,
}

impl Inbound {
    pub(crate) fn asker(&self) -> Caller {
        caller_in(self.caller.principal, self.span.as_ref())
    }

    pub(crate) fn name_record(&self, record: Committed) {
        name_record(self.span.as_ref(), record.link());
    }
}

impl Gateway {
    /// Providers' certificates are checked against the system's roots.
    pub fn new(instance: Arc<Instance>, observer: Arc<dyn Observer>) -> io::Result<Self> {
        let (in_flight, _) = watch::channel(());
        Ok(Self { instance, observer, upstream: Upstream::new()?, health: Health::default(), in_flight })
    }

    /// What this process has observed of each route.
    pub fn health(&self) -> Vec<RouteHealth> {
        self.instance.routes().routing.catalog().routes.iter().map(|route| self.health.of(route)).collect()
    }

    /// Closes the breaker of `route`'s provider, and ends any disablement and pause, in this process.
    pub fn reset(&self, route: &Route) {
        self.health.reset(route);
    }

    /// Ranks the routes as a call would, and calls none. The verdict is recorded, as every ranking is.
    pub async fn rank(&self, inbound: Inbound) -> Response<Body> {
        let ranked = async {
            let (request, observed) =
                self.route_request(Choice::read(&inbound.body)?, &inbound, &self.instance.routes())?;
            self.commit(self.instance.kernel().route(inbound.asker(), &observed, request)?, &inbound.caller)
                .await
                .inspect(|ranking| inbound.name_record(ranking.record()))
        };
        ranked
            .await
            .map_or_else(|refusal| refusal.reply(Dialect::OpenAi), |ranking| document(&json!(ranking)))
    }

    /// Lists the names that `model` can take.
    pub fn models(&self, dialect: Dialect) -> Response<Body> {
        document(&models::list(&self.instance.routes().routing, dialect))
    }

    /// Describes one of them, or a family by its bare name.
    pub fn model(&self, dialect: Dialect, name: &str) -> Response<Body> {
        let found = models::one(&self.instance.routes().routing, dialect, name);
        found.map_or_else(|refusal| refusal.reply(dialect), |model| document(&model))
    }

    /// How many calls have no outcome yet.
    pub fn calls_in_flight(&self) -> usize {
        self.in_flight.receiver_count()
    }

    /// Waits until every call has its outcome, those whose client has left among them.
    pub async fn drained(&self) {
        self.in_flight.closed().await;
    }

    pub(crate) fn route_request(
        &self,
        choice: Choice,
        inbound: &Inbound,
        routes: &Routes,
    ) -> Result<(RouteRequest, Arc<Observation>), Refusal> {
        let Token { id: account, grant, .. } = &inbound.caller;
        let observed = self.health.observe(self.instance.kernel(), Arc::clone(&routes.routing), account)?;
        let mut request = choice.resolve(observed.routing(), inbound.profile.as_deref())?;
        request.envelope.clone_from(&grant.envelope);
        request.narrowing.budgeted = grant.budget.is_some();
        Ok((request, observed))
    }

    /// Records a verdict, if the caller's rate allows another.
    pub(crate) async fn commit<T: Send + 'static>(
        &self,
        verdict: Prepared<'_, T>,
        caller: &Token,
    ) -> Result<Recorded<T>, Refusal> {
        let limit = caller.grant.calls_per_minute.map(|limit| (caller.id.clone(), limit));
        let committed = verdict.commit_through(move |books| {
            limit.map_or(Ok(Ok(())), |(account, limit)| count_call(books, &account, limit))
        });
        committed.await?.map_err(|wait| {
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", "this token is over its rate limit")
                .retry_after(Some(wait))
        })
    }
}

fn document(document: &Value) -> Response<Body> {
    response(JSON, Body::from(document.to_string().into_bytes()))
}
