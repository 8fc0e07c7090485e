//! The HTTP client behind every call that Onus makes: `reqwest`, set up in one place.
//!
//! Start at [`builder`]. Each use adds its own time limits to what that gives.

use std::{env, error::Error, iter, net::IpAddr, sync::Arc};

use reqwest::{ClientBuilder, NoProxy, Proxy, Url, redirect};
use rustls::{
    ClientConfig, RootCertStore,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, pem::PemObject},
};
use rustls_platform_verifier::Verifier;

/// A proxy would take these for itself, and would see what was meant to stay on this machine.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1,::ffff:127.0.0.0/104";
/// The same for where a cloud gives a machine its credentials.
const METADATA: &str = "169.254.0.0/16,fd00:ec2::/32,metadata.google.internal";
const CA_FILE: &str = "ONUS_CA_FILE";

/// Why a call could not be made. No message holds a URL, since that can hold a credential.
#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    /// The named variable cannot be used.
    #[error("{0} is not the URL of a proxy")]
    Proxy(&'static str),
    /// A company's own authorities cannot be read.
    #[error("{CA_FILE} must name a file of certificates in PEM: {0}")]
    Authorities(String),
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
/// It trusts the certificates that the operating system does, and those in `ONUS_CA_FILE`. On a host with none it
/// trusts no one, so that plain HTTP still works there.
///
/// It follows `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`, in either case, but always calls a
/// loopback address or a cloud's metadata service directly.
pub fn builder() -> Result<ClientBuilder, HttpError> {
    let mut client = ClientBuilder::new()
        .tls_backend_preconfigured(tls()?)
        .user_agent(concat!("onus/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .no_gzip()
        .no_deflate()
        .no_proxy();
    // reqwest reads these variables too, but then takes no further exceptions.
    let exceptions =
        NoProxy::from_string(&format!("{LOOPBACK},{METADATA},{}", variable("NO_PROXY").unwrap_or_default()));
    let kinds: [fn(String) -> _; 3] = [Proxy::https, Proxy::http, Proxy::all];
    for (name, kind) in iter::zip(["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"], kinds) {
        if let Some(url) = variable(name) {
            client =
                client.proxy(kind(url).map_err(|_| HttpError::Proxy(name))?.no_proxy(exceptions.clone()));
        }
    }
    Ok(client)
}

/// Reads the URL of a service that is sent secrets or is trusted for keys, and so must be reached by TLS or on loopback.
pub fn confidential_url(text: &str) -> Result<Url, &'static str> {
    let is_loopback = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    let is_confidential = |url: &Url| {
        url.scheme() == "https" || url.scheme() == "http" && url.host_str().is_some_and(is_loopback)
    };
    let url = Url::parse(text).ok().filter(|url| is_confidential(url) && url.password().is_none());
    url.ok_or("expected a URL with no password that starts with https://, or with http:// on loopback")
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

fn tls() -> Result<ClientConfig, HttpError> {
    let builder = ClientConfig::builder_with_provider(tls_provider()).with_safe_default_protocol_versions();
    let (builder, own) = (builder.map_err(HttpError::Tls)?, own_authorities()?);
    let trusting = match (own.is_empty(), Verifier::new_with_extra_roots(own, tls_provider())) {
        (_, Ok(verifier)) => builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)),
        (true, Err(_)) => builder.with_root_certificates(RootCertStore::empty()),
        (false, Err(error)) => return Err(HttpError::Authorities(error.to_string())),
    };
    Ok(trusting.with_no_client_auth())
}

fn own_authorities() -> Result<Vec<CertificateDer<'static>>, HttpError> {
    let Some(path) = variable(CA_FILE) else { return Ok(Vec::new()) };
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(HttpError::Authorities("it holds none".to_owned())),
        found => found.map_err(|error| HttpError::Authorities(error.to_string())),
    }
}

fn variable(name: &str) -> Option<String> {
    [name, &name.to_lowercase()].iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
}
