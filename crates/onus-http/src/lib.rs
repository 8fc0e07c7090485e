//! The HTTP client behind every call that Onus makes: `reqwest`, set up in one place.
//!
//! Start at [`builder`]. Each use adds its own time limits to what that gives.

use std::{env, error::Error, iter, sync::Arc};

use reqwest::{ClientBuilder, NoProxy, Proxy, redirect};
use rustls::{ClientConfig, RootCertStore, crypto::CryptoProvider};
use rustls_platform_verifier::BuilderVerifierExt;

/// A proxy would take these for itself, and would see what was meant to stay on this machine.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1,::ffff:127.0.0.0/104";

/// Why a call could not be made. No message holds a URL, since that can hold a credential.
#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    /// The named variable cannot be used.
    #[error("{0} is not the URL of a proxy")]
    Proxy(&'static str),
    /// The cryptography lacks something that TLS needs.
    #[error("TLS cannot be set up: {0}")]
    Tls(rustls::Error),
    /// The client failed. The message is the innermost cause: a refused connection, an unknown name, a bad
    /// certificate.
    #[error("{}", causes(.0).last().unwrap_or(.0))]
    Call(reqwest::Error),
}

/// A client of HTTP/1.1 that follows no redirect and decompresses nothing, unless it is then told to.
///
/// It trusts the certificates that the operating system does. On a host with none it trusts no one, so
/// that plain HTTP still works there.
///
/// It follows `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`, in either case, but always calls a
/// loopback address directly.
pub fn builder() -> Result<ClientBuilder, HttpError> {
    let mut client = ClientBuilder::new()
        .tls_backend_preconfigured(tls().map_err(HttpError::Tls)?)
        .user_agent(concat!("onus/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .no_gzip()
        .no_deflate()
        .no_proxy();
    // reqwest reads these variables too, but then takes no further exceptions.
    let exceptions =
        NoProxy::from_string(&format!("{LOOPBACK},{}", variable("NO_PROXY").unwrap_or_default()));
    let kinds: [fn(String) -> _; 3] = [Proxy::https, Proxy::http, Proxy::all];
    for (name, kind) in iter::zip(["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"], kinds) {
        if let Some(url) = variable(name) {
            client =
                client.proxy(kind(url).map_err(|_| HttpError::Proxy(name))?.no_proxy(exceptions.clone()));
        }
    }
    Ok(client)
}

/// The cryptography behind TLS, for calls and for serving.
pub fn tls_provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "ring lacks only post-quantum key exchange, and builds far faster")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// `error`, and then each error that led to the one before.
pub fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

impl From<reqwest::Error> for HttpError {
    fn from(error: reqwest::Error) -> Self {
        Self::Call(error.without_url())
    }
}

fn tls() -> Result<ClientConfig, rustls::Error> {
    let builder =
        ClientConfig::builder_with_provider(tls_provider()).with_safe_default_protocol_versions()?;
    let trusting = builder.clone().with_platform_verifier();
    let trusting = trusting.unwrap_or_else(|_| builder.with_root_certificates(RootCertStore::empty()));
    Ok(trusting.with_no_client_auth())
}

fn variable(name: &str) -> Option<String> {
    [name, &name.to_lowercase()].iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
}
