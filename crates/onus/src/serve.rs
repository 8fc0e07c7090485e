//! `onus serve` and `onus run`.

use std::{
    io,
    num::{NonZeroU16, NonZeroU32},
    path::PathBuf,
    process, thread,
    time::Duration,
};

use anyhow::Result;
use clap::Args;
use onus_domain::Standalone;
use onus_server::{Limits, Listener, ServeError, Tls, run_standalone, serve};
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::NonBlockingBuilder;

use crate::{
    location::Location,
    output::{Reply, warn},
};

/// Serve the API, until SIGTERM or Ctrl-C
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus serve --listen 127.0.0.1:8080")]
pub(crate) struct Serve {
    /// An entailment model for requests that bring their own sources and name no domain, or none [default: the default reader, fetched for the first such request]
    #[arg(long, value_name = "MODEL")]
    reader: Option<String>,
    /// How many gateway calls may be in flight [default: 4096]
    #[arg(long, value_name = "N")]
    gateway_calls: Option<NonZeroU16>,
    /// How many requests that write one token may make in a minute [default: 60000]
    #[arg(long, value_name = "N")]
    writes_per_minute: Option<NonZeroU32>,
    #[command(flatten)]
    http: Http,
}

/// Serve one frozen package, with no instance; it takes no token and signs nothing
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  payments-v1/onus run payments-v1 --listen 127.0.0.1:8081")]
pub(crate) struct Run {
    /// The folder that `onus freeze` made
    package: PathBuf,
    /// Exit when standard input closes, so as not to outlive the process that started this one
    #[arg(long)]
    supervised: bool,
    #[command(flatten)]
    http: Http,
}

#[derive(Debug, Args)]
struct Http {
    #[command(flatten)]
    socket: Socket,
    /// The largest request body [default: 8 MiB]
    #[arg(long, value_name = "BYTES")]
    max_body_bytes: Option<NonZeroU32>,
    /// How long a client has to send its headers, and then its body [default: 30]
    #[arg(long, value_name = "SECONDS")]
    client_timeout: Option<NonZeroU16>,
    /// How many decisions may be under way [default: 1024]
    #[arg(long, value_name = "N")]
    queue_depth: Option<NonZeroU16>,
    /// How many more that use a reader [default: 64]
    #[arg(long, value_name = "N")]
    reader_queue_depth: Option<NonZeroU16>,
}

#[derive(Debug, Args)]
pub(crate) struct Socket {
    /// The address to listen on
    #[arg(long, env = "ONUS_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDR")]
    listen: String,
    /// Serve HTTPS with this certificate chain
    #[arg(long, env = "ONUS_TLS_CERT", requires = "tls_key", value_name = "PEM")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, env = "ONUS_TLS_KEY", requires = "tls_cert", value_name = "PEM")]
    tls_key: Option<PathBuf>,
    /// The least level that is logged, as JSON lines on standard error
    #[arg(long, env = "ONUS_LOG", default_value = "info", value_name = "LEVEL")]
    log: LevelFilter,
}

impl Serve {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let instance = location.open()?;
        let has_tokens = instance.settings().sign_on.is_some()
            || instance.tokens()?.iter().any(|token| token.revoked_at.is_none());
        self.http.run(async |listener, mut limits| {
            limits.gateway_calls =
                self.gateway_calls.map_or(limits.gateway_calls, |count| count.get().into());
            limits.writes_per_minute = self.writes_per_minute.unwrap_or(limits.writes_per_minute);
            if !has_tokens {
                tracing::warn!(
                    "there is no token yet: make one with `onus token create --name me --role admin`"
                );
            }
            serve(instance, self.reader.as_deref(), listener, limits).await
        })
    }
}

impl Run {
    pub(crate) fn run(self) -> Result<Reply> {
        if self.supervised {
            thread::spawn(|| {
                _ = io::copy(&mut io::stdin(), &mut io::sink());
                process::exit(0)
            });
        }
        let package = Standalone::open(&self.package)?;
        warn(package.domain().warnings(), true);
        self.http.run(async |listener, limits| run_standalone(package, listener, limits).await)
    }
}

impl Socket {
    pub(crate) fn run(&self, server: impl AsyncFnOnce(Listener) -> Result<(), ServeError>) -> Result<Reply> {
        let tls = self
            .tls_cert
            .as_ref()
            .zip(self.tls_key.as_ref())
            .map(|(chain, key)| Tls::load(chain, key))
            .transpose()?;
        // A log that nobody reads loses lines, and holds up no request.
        let (log, _flushed_at_the_end) =
            NonBlockingBuilder::default().buffered_lines_limit(8192).finish(io::stderr());
        let format =
            tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false).with_target(false);
        format.with_max_level(self.log).with_writer(log).init();

        // A busy worker ends each stage of its requests after this many tasks, which is as many as its queue holds.
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().event_interval(255).build()?;
        let served = runtime.block_on(async {
            let is_plain = tls.is_none();
            let listener = Listener::bind(&self.listen, tls).await?;
            if is_plain && !listener.address()?.ip().is_loopback() {
                tracing::warn!(
                    "this address is not loopback and there is no TLS, so requests can be read in transit"
                );
            }
            server(listener).await
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
        Ok(served.map(|()| Reply::streamed())?)
    }
}

impl Http {
    fn run(&self, server: impl AsyncFnOnce(Listener, Limits) -> Result<(), ServeError>) -> Result<Reply> {
        self.socket.run(async |listener| server(listener, self.limits()).await)
    }

    fn limits(&self) -> Limits {
        let usual = Limits::default();
        let count = |given: Option<NonZeroU16>, usual| given.map_or(usual, |count| count.get().into());
        Limits {
            body_bytes: self.max_body_bytes.map_or(usual.body_bytes, |bytes| bytes.get() as usize),
            client_time: self
                .client_timeout
                .map_or(usual.client_time, |it| Duration::from_secs(it.get().into())),
            queue_depth: count(self.queue_depth, usual.queue_depth),
            reader_queue_depth: count(self.reader_queue_depth, usual.reader_queue_depth),
            ..usual
        }
    }
}
