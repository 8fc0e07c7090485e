//! What every request shares, and where its blocking work runs.

use std::{
    num::NonZeroU32,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use axum::body::Bytes;
use onus_domain::Domain;
use onus_gateway::Gateway;
use onus_instance::{Instance, Token, count_call};
use onus_ledger::LedgerError;
use tokio::sync::{Mutex, OnceCell, Semaphore};

use crate::{
    body::BodyLimits,
    metrics::Metrics,
    pace::Paces,
    problem::Problem,
    supervisor::Supervisor,
    traces::Traces,
    work::{Queue, blocking},
};

/// A decision records its text, so each time this much of its body counts as another write.
const BYTES_A_WRITE: usize = 16 << 10;

/// What a client can ask of a server.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest body, other than an upload of a domain's files. A larger one gets 413.
    pub body_bytes: usize,
    /// How long a client has to send its headers, then its body, and to take each part of an answer.
    pub client_time: Duration,
    /// How many decisions may be under way. One more gets 503.
    pub queue_depth: usize,
    /// The same for decisions that use a reader, which do not count against the others.
    pub reader_queue_depth: usize,
    /// The same for gateway calls, which last as long as their streams.
    pub gateway_calls: usize,
    /// How many requests that write one token may make in a minute. One more gets 429.
    pub writes_per_minute: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 8 << 20,
            client_time: Duration::from_secs(30),
            queue_depth: 1024,
            reader_queue_depth: 64,
            gateway_calls: 4096,
            writes_per_minute: const { NonZeroU32::new(60_000).unwrap() },
        }
    }
}

impl Limits {
    pub(crate) fn body(&self) -> BodyLimits {
        BodyLimits { bytes: self.body_bytes, time: self.client_time }
    }
}

pub(crate) struct Service {
    pub(crate) instance: Arc<Instance>,
    /// Decides requests that bring their own sources and name no domain. The default reader is loaded for the
    /// first of them, so that a server that gets none never fetches it.
    pub(crate) sourceless: OnceCell<Arc<Domain>>,
    pub(crate) limits: Limits,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) supervisor: Supervisor,
    /// When the last check of readiness ended, and how. Checks that overlap share one commit.
    pub(crate) readiness: Mutex<Option<(Instant, Result<(), LedgerError>)>>,
    /// The OpenAPI document, which is made with the router.
    pub(crate) openapi: OnceLock<Bytes>,
    pub(crate) paces: Paces,
    pub(crate) decisions: Queue,
    pub(crate) readings: Queue,
    pub(crate) exports: Queue,
    pub(crate) backtests: Queue,
    pub(crate) waits: Queue,
    pub(crate) sign_ons: Queue,
    pub(crate) traces: Option<Traces>,
    /// More threads than this would only contend for the cores and for database connections.
    pub(crate) workers: Arc<Semaphore>,
}

impl Service {
    /// Counts a request that writes. A token's own limit holds across replicas, and the gateway counts its own calls.
    pub(crate) async fn count_write(&self, token: &Token, is_gateway: bool) -> Result<(), Problem> {
        self.paces.count(token, self.limits.writes_per_minute, 1)?;
        if is_gateway { Ok(()) } else { self.count_call(token).await }
    }

    pub(crate) async fn count_call(&self, token: &Token) -> Result<(), Problem> {
        let Some(limit) = token.grant.calls_per_minute else { return Ok(()) };
        let account = token.id.clone();
        let counted = self.instance.ledger().amend(move |books| count_call(books, &account, limit));
        counted.await?.map_err(Problem::too_fast)
    }

    /// Counts a body that will be recorded.
    pub(crate) fn count_bytes(&self, token: &Token, bytes: usize) -> Result<(), Problem> {
        match u32::try_from(bytes / BYTES_A_WRITE).unwrap_or(u32::MAX) {
            0 => Ok(()),
            writes => self.paces.count(token, self.limits.writes_per_minute, writes),
        }
    }

    /// Runs `work` that waits for nothing but the CPU and a read of the database.
    pub(crate) async fn quick<T: Send + 'static, E: Into<Problem>>(
        &self,
        work: impl FnOnce(&Instance) -> Result<T, E> + Send + 'static,
    ) -> Result<T, Problem> {
        let worker = Arc::clone(&self.workers).acquire_owned().await;
        self.slow(move |instance| (work(instance), drop(worker)).0).await
    }

    /// Runs `work` that may wait for a commit, a model or a client, on a thread of its own.
    pub(crate) async fn slow<T: Send + 'static, E: Into<Problem>>(
        &self,
        work: impl FnOnce(&Instance) -> Result<T, E> + Send + 'static,
    ) -> Result<T, Problem> {
        let instance = Arc::clone(&self.instance);
        blocking(move || work(&instance)).await
    }
}
