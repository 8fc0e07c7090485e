//! Connections: accepting them, timing them out, and draining them at the end.

use std::{
    io::{self, Write},
    net::SocketAddr,
    path::Path,
    sync::Arc,
    time::Duration,
};

use axum::{Router, http::StatusCode};
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use onus_files::FileFault;
use onus_instance::InstanceError;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::JoinSet,
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use crate::problem::{self, Problem};

/// Further clients wait in the operating system's backlog.
const MAX_CONNECTIONS: usize = 8192;
const MAX_HEADER_BYTES: usize = 64 << 10;
/// How long requests that are under way have to finish after a signal.
const DRAIN: Duration = Duration::from_secs(25);
/// How long the rest of a refused body is read and dropped. Closing on unread bytes resets the
/// connection, and the client would never see why it was refused.
const LINGER: Duration = Duration::from_secs(2);

/// A bound address.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    tls: Option<Tls>,
}

/// A certificate chain and its key.
#[derive(Clone, Debug)]
pub struct Tls(Arc<ServerConfig>);

/// Among each request's extensions, so that one that only waits does not hold up the server's end.
#[derive(Clone)]
pub(crate) struct Draining(watch::Receiver<()>);

/// Why a server could not start.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    /// The address is taken, or is not this host's.
    #[error("cannot listen on {0}: {1}")]
    Bind(String, io::Error),
    /// The operating system refused something else.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The instance, or a model, is unusable.
    #[error(transparent)]
    Instance(#[from] InstanceError),
}

impl Draining {
    pub(crate) async fn begun(mut self) {
        _ = self.0.changed().await;
    }
}

impl Tls {
    /// Reads both from PEM files.
    pub fn load(certificates: &Path, key: &Path) -> Result<Self, FileFault> {
        let chain = CertificateDer::pem_file_iter(certificates).and_then(Iterator::collect);
        let chain = chain.map_err(FileFault::of(certificates))?;
        // The parser's own message can quote a line of the key.
        let private = PrivateKeyDer::from_pem_file(key)
            .map_err(|_| FileFault::new(key, "no private key can be read"))?;
        let config = ServerConfig::builder_with_provider(onus_http::tls_provider())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(chain, private));
        Ok(Self(Arc::new(config.map_err(FileFault::of(certificates))?)))
    }
}

impl Listener {
    /// Binds `address`, such as `127.0.0.1:8080`. Port 0 takes any free one.
    pub async fn bind(address: &str, tls: Option<Tls>) -> Result<Self, ServeError> {
        let socket =
            TcpListener::bind(address).await.map_err(|error| ServeError::Bind(address.to_owned(), error))?;
        Ok(Self { socket, tls })
    }

    /// The address that was bound.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Prints `listening on URL` on standard output, and serves until a signal.
    pub(crate) async fn serve(self, router: Router, client_time: Duration) -> Result<(), ServeError> {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let url = format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address()?);
        tracing::info!(url, "listening");
        // Nobody need be reading it.
        _ = writeln!(io::stdout(), "listening on {url}");

        let (drain, draining) = watch::channel(());
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.socket.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => {
                        let connection = Connection { router: router.clone(), client_time, draining: draining.clone() };
                        connections.spawn(connection.accept(stream, self.tls.clone()));
                    }
                    Err(error) => {
                        // Most likely no file descriptor is free, and one soon will be.
                        tracing::warn!(%error, "a connection could not be accepted");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                },
                Some(_) = connections.join_next() => {}
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
            }
        }
        drop((self.socket, drain));
        tracing::info!(connections = connections.len(), "draining");
        if timeout(DRAIN, connections.join_all()).await.is_err() {
            tracing::warn!("requests that did not finish in {DRAIN:?} were cut off");
        }
        Ok(())
    }
}

struct Connection {
    router: Router,
    client_time: Duration,
    /// Closed when the server stops.
    draining: watch::Receiver<()>,
}

impl Connection {
    async fn accept(self, stream: TcpStream, tls: Option<Tls>) {
        _ = stream.set_nodelay(true);
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(self.client_time));
        let stream = Box::pin(stream);
        let Some(Tls(config)) = tls else { return self.converse(stream).await };
        if let Ok(Ok(stream)) = timeout(self.client_time, TlsAcceptor::from(config).accept(stream)).await {
            self.converse(stream).await;
        }
    }

    async fn converse(mut self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let (router, draining) = (TowerToHyperService::new(self.router), Draining(self.draining.clone()));
        let service = service_fn(move |mut request| {
            request.extensions_mut().insert(draining.clone());
            router.call(request)
        });
        let mut connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.client_time)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        let ended = tokio::select! {
            // A request that has already arrived is answered, even if the server is stopping.
            biased;
            ended = &mut connection => ended,
            _ = self.draining.changed() => {
                std::pin::Pin::new(&mut connection).graceful_shutdown();
                _ = connection.await;
                return;
            }
        };
        let parts = connection.into_parts();
        let mut stream = parts.io.into_inner();
        let close = async {
            // An idle connection times out in the same way, and is owed nothing.
            if ended.is_err_and(|error| error.is_timeout()) && !parts.read_buf.is_empty() {
                stream.write_all(headers_timed_out(self.client_time).as_bytes()).await?;
            }
            stream.shutdown().await?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        _ = timeout(LINGER, close).await;
    }
}

fn headers_timed_out(time: Duration) -> String {
    let status = StatusCode::REQUEST_TIMEOUT;
    let body = serde_json::json!(Problem::new(status, format!("the headers did not arrive within {time:?}")))
        .to_string();
    let (kind, length) = (problem::MEDIA_TYPE, body.len());
    format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: {kind}\r\ncontent-length: {length}\r\n\r\n{body}"
    )
}
