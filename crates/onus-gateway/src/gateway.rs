use std::{fmt, io, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, Response, StatusCode};
use onus_kernel::{
    Kernel, Prepared, Recorded,
    routing::{Attempt, Dialect, Money, RouteRequest},
};
use serde_json::{Value, json};
use tokio::sync::watch;
use tracing::Instrument;

use crate::{
    Api, Body, Caller, Refusal, allowance, call,
    client::{Client, JSON, response},
    health::Health,
    models,
    request::Choice,
    upstream::Upstream,
};

/// The gateway of one instance. It needs a multi-threaded Tokio runtime.
#[derive(Debug)]
pub struct Gateway {
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) observer: Arc<dyn Observer>,
    pub(crate) upstream: Upstream,
    pub(crate) health: Health,
    /// Each call in flight holds a receiver.
    in_flight: watch::Sender<()>,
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
    pub caller: Caller,
    /// The profile that its path names.
    pub profile: Option<String>,
    /// Only `anthropic-beta` is ever passed on.
    pub headers: HeaderMap,
    /// At most [`MAX_BODY_BYTES`](crate::MAX_BODY_BYTES).
    pub body: Bytes,
}

impl Gateway {
    /// Providers' certificates are checked against the system's roots.
    pub fn new(kernel: Arc<Kernel>, observer: Arc<dyn Observer>) -> io::Result<Self> {
        let (in_flight, _) = watch::channel(());
        Ok(Self { kernel, observer, upstream: Upstream::new()?, health: Health::default(), in_flight })
    }

    /// Routes a call, and gives its reply once that has begun.
    ///
    /// The call runs as a task of its own. Dropping this future or the reply's body cancels the request
    /// to the provider, and the outcome is still recorded.
    pub async fn call(self: &Arc<Self>, api: Api, inbound: Inbound) -> Response<Body> {
        let ((client, reply), gateway, in_flight) =
            (Client::new(api), Arc::clone(self), self.in_flight.subscribe());
        let task = async move {
            call::serve(&gateway, api, inbound, client).await;
            drop(in_flight);
        };
        tokio::spawn(task.in_current_span());
        let lost = || Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", "the call was lost");
        reply.await.unwrap_or_else(|_| lost().reply(api.dialect()))
    }

    /// Ranks the routes as a call would, and calls none. The verdict is recorded, as every ranking is.
    pub async fn rank(&self, inbound: Inbound) -> Response<Body> {
        let ranked = async {
            let request = self.route_request(Choice::read(&inbound.body)?, &inbound)?;
            self.commit(self.kernel.route(inbound.caller.principal, request)?, &inbound.caller).await
        };
        ranked
            .await
            .map_or_else(|refusal| refusal.reply(Dialect::OpenAi), |ranking| document(&json!(ranking)))
    }

    /// Lists the names that `model` can take.
    pub fn models(&self, dialect: Dialect) -> Response<Body> {
        document(&models::list(&self.kernel.routing(), dialect))
    }

    /// How many calls have no outcome yet.
    pub fn calls_in_flight(&self) -> usize {
        self.in_flight.receiver_count()
    }

    /// Waits until every call has its outcome, those whose client has left among them.
    pub async fn drained(&self) {
        self.in_flight.closed().await;
    }

    pub(crate) fn route_request(&self, choice: Choice, inbound: &Inbound) -> Result<RouteRequest, Refusal> {
        let Caller { account, grant, .. } = &inbound.caller;
        let observed = self.health.observe(&self.kernel, account)?;
        let mut request = choice.resolve(observed.routing(), inbound.profile.as_deref())?;
        request.envelope.clone_from(&grant.envelope);
        (request.narrowing.budgeted, request.observed) = (grant.budget.is_some(), Some(observed));
        Ok(request)
    }

    /// Records a verdict, if the caller's rate allows another.
    pub(crate) async fn commit<T: Send + 'static>(
        &self,
        verdict: Prepared<'_, T>,
        caller: &Caller,
    ) -> Result<Recorded<T>, Refusal> {
        let limit = caller.grant.calls_per_minute.map(|limit| (caller.account.clone(), limit));
        let committed = verdict.commit_through(move |books| {
            limit.map_or(Ok(Ok(())), |(account, limit)| allowance::count_call(books, &account, limit))
        });
        committed.await?.map_err(|wait| {
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", "this token is over its rate limit")
                .retry_after(Some(wait))
        })
    }
}

fn document(document: &Value) -> Response<Body> {
    response(JSON, Body::whole(document.to_string().into_bytes()))
}
