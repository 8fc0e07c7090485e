//! What every request shares, and where its blocking work runs.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    sync::Arc,
    thread,
    time::Duration,
};

use onus_gateway::Gateway;
use onus_kernel::{Counter, Domain, Kernel, KernelError};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{Mutex, OnceCell, OwnedSemaphorePermit, Semaphore},
};

use crate::{
    Listener, ServeError, body::BodyLimits, gateway, housekeeping, metrics::Metrics, pace::Paces,
    probes::Readiness, problem::Problem, routes, supervisor::Supervisor,
};

/// Each export holds a thread and a snapshot for as long as its client reads.
const EXPORTS: usize = 4;
/// Each backtest keeps a core busy.
const BACKTESTS: usize = 2;

/// What a client can ask of a server.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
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
    pub(crate) kernel: Arc<Kernel>,
    /// Decides requests that bring their own sources and name no domain. The default reader is loaded for the
    /// first of them, so that a server that gets none never fetches it.
    pub(crate) sourceless: OnceCell<Arc<Domain>>,
    pub(crate) limits: Limits,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) supervisor: Supervisor,
    pub(crate) readiness: Readiness,
    pub(crate) paces: Paces,
    pub(crate) counter: Arc<Mutex<Counter>>,
    pub(crate) decisions: Queue,
    pub(crate) readings: Queue,
    pub(crate) exports: Queue,
    pub(crate) backtests: Queue,
    /// More threads than this would only contend for the cores and for database connections.
    workers: Arc<Semaphore>,
}

/// Room for a bounded number of one kind of work.
pub(crate) struct Queue {
    what: &'static str,
    depth: usize,
    room: Arc<Semaphore>,
}

/// Serves the API until SIGTERM or SIGINT, then finishes the requests that are under way.
///
/// `reader` is the model for requests that bring their own sources and name no domain.
pub async fn serve(
    kernel: Kernel,
    reader: Option<&str>,
    listener: Listener,
    limits: Limits,
) -> Result<(), ServeError> {
    let named =
        reader.map(|_| tokio::task::block_in_place(|| kernel.domain(None, reader, &()))).transpose()?;
    let sourceless = OnceCell::new_with(named.map(Arc::new));
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let (kernel, metrics) = (Arc::new(kernel), Arc::new(Metrics::new()));
    let service = Arc::new(Service {
        gateway: Arc::new(Gateway::new(Arc::clone(&kernel), Arc::clone(&metrics) as _)?),
        kernel,
        sourceless,
        limits,
        metrics,
        supervisor: Supervisor::default(),
        readiness: Readiness::default(),
        paces: Paces::default(),
        counter: Arc::default(),
        decisions: Queue::new("decisions", limits.queue_depth),
        readings: Queue::new("decisions that use a reader", limits.reader_queue_depth),
        exports: Queue::new("exports", EXPORTS),
        backtests: Queue::new("backtests", BACKTESTS),
        workers: Arc::new(Semaphore::new(4 * cores)),
    });
    let _housekeeping = housekeeping::start(&service)?;
    let reloading = tokio::spawn(gateway::reload_on(signal(SignalKind::hangup())?, Arc::clone(&service)));
    let served = listener.serve(routes::router(&service), limits.client_time).await;
    // A call whose connection has closed has still to record its outcome.
    _ = tokio::time::timeout(Duration::from_secs(3), service.gateway.drained()).await;
    reloading.abort();
    served
}

impl Service {
    /// Runs `work` that waits for nothing but the CPU and a read of the database.
    pub(crate) async fn quick<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Kernel) -> Result<T, KernelError> + Send + 'static,
    ) -> Result<T, Problem> {
        let worker = Arc::clone(&self.workers).acquire_owned().await;
        self.slow(move |kernel| (work(kernel), drop(worker)).0).await
    }

    /// Runs `work` that may wait for a commit, a model or a client, on a thread of its own.
    pub(crate) async fn slow<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Kernel) -> Result<T, KernelError> + Send + 'static,
    ) -> Result<T, Problem> {
        let kernel = Arc::clone(&self.kernel);
        blocking(move || work(&kernel)).await
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, KernelError> + Send + 'static,
) -> Result<T, Problem> {
    Ok(tokio::task::spawn_blocking(work).await??)
}

impl Queue {
    pub(crate) fn new(what: &'static str, depth: usize) -> Self {
        Self { what, depth, room: Arc::new(Semaphore::new(depth)) }
    }

    /// A place, which is held until it is dropped, or 503.
    pub(crate) fn enter(&self) -> Result<OwnedSemaphorePermit, Problem> {
        Arc::clone(&self.room).try_acquire_owned().map_err(|_| Problem::busy(self.what))
    }

    pub(crate) fn taken(&self) -> usize {
        self.depth - self.room.available_permits()
    }
}
