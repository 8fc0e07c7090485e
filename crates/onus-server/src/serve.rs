//! Starting the server, and stopping it.

use std::{num::NonZeroUsize, sync::Arc, thread, time::Duration};

use onus_gateway::Gateway;
use onus_instance::Instance;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{OnceCell, Semaphore},
};

use crate::{
    Limits, Listener, ServeError, gateway, housekeeping, metrics::Metrics, pace::Paces, routes,
    service::Service, supervisor::Supervisor, traces::Traces, work::Queue,
};

/// Each export holds a thread and a snapshot for as long as its client reads.
const EXPORTS: usize = 4;

/// Each backtest keeps a core busy.
const BACKTESTS: usize = 2;

/// Each wait for a review holds a connection and no thread. This leaves most connections to other requests.
const WAITS: usize = 1024;

/// Anyone can make the server call the sign-on provider, so only this many do at once.
const SIGN_ONS: usize = 64;

/// Serves the API until SIGTERM or SIGINT, then finishes the requests that are under way.
///
/// `reader` is the model for requests that bring their own sources and name no domain.
pub async fn serve(
    instance: Instance,
    reader: Option<&str>,
    listener: Listener,
    limits: Limits,
) -> Result<(), ServeError> {
    let named =
        reader.map(|_| tokio::task::block_in_place(|| instance.domain(None, reader, &()))).transpose()?;
    let sourceless = OnceCell::new_with(named.map(Arc::new));
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let (instance, metrics) = (Arc::new(instance), Arc::new(Metrics::new()));
    let service = Arc::new(Service {
        gateway: Arc::new(Gateway::new(Arc::clone(&instance), Arc::clone(&metrics) as _)?),
        instance,
        sourceless,
        limits,
        metrics,
        supervisor: Supervisor::default(),
        readiness: Default::default(),
        openapi: Default::default(),
        paces: Paces::default(),
        decisions: Queue::new("decisions", limits.queue_depth),
        readings: Queue::new("decisions that use a reader", limits.reader_queue_depth),
        exports: Queue::new("exports", EXPORTS),
        backtests: Queue::new("backtests", BACKTESTS),
        waits: Queue::new("requests for reviews", WAITS),
        sign_ons: Queue::new("sign-ons", SIGN_ONS),
        traces: tokio::task::block_in_place(Traces::from_environment),
        workers: Arc::new(Semaphore::new(4 * cores)),
    });
    let _housekeeping = housekeeping::start(&service)?;
    let reloading = tokio::spawn(gateway::reload_on(signal(SignalKind::hangup())?, Arc::clone(&service)));
    let served = listener.serve(routes::router(&service), limits.client_time).await;
    // A call whose connection has closed has still to record its outcome.
    _ = tokio::time::timeout(Duration::from_secs(3), service.gateway.drained()).await;
    reloading.abort();
    tokio::task::block_in_place(|| service.traces.iter().for_each(Traces::flush));
    served
}
