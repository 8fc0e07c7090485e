//! Where a PostgreSQL ledger is, and how the way there is protected.

use std::{fmt, net::IpAddr, path::PathBuf, str::FromStr};

use percent_encoding::percent_decode_str;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};

use crate::LedgerError;

/// What a URL does not say otherwise. The system's own limits take minutes or hours to notice that a server
/// is gone.
const DEFAULTS: &str =
    "connect_timeout=5&tcp_user_timeout=15000&keepalives_idle=10&keepalives_interval=5&application_name=onus";

/// The address of a PostgreSQL database. Nothing prints its password, not even a refusal to parse it.
///
/// TLS is always verified, chain and host name. It is used unless the URL says `sslmode=disable`, or
/// says nothing and names only this machine.
#[derive(Clone)]
pub struct DatabaseUrl {
    pub(super) config: Box<Config>,
    /// The only authorities to trust, in place of the system's.
    roots: Option<PathBuf>,
}

impl DatabaseUrl {
    pub(super) fn tls(&self) -> Result<Option<ClientConfig>, LedgerError> {
        if self.config.get_ssl_mode() == SslMode::Disable {
            return Ok(None);
        }
        let unusable = |error| LedgerError::Store(format!("TLS cannot be set up: {error}"));
        #[expect(deprecated, reason = "ring lacks only post-quantum key exchange, and builds far faster")]
        let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().map_err(unusable)?;
        let Some(path) = &self.roots else {
            return Ok(Some(builder.with_platform_verifier().map_err(unusable)?.with_no_client_auth()));
        };
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_file_iter(path).map_err(LedgerError::at(path))? {
            roots.add(certificate.map_err(LedgerError::at(path))?).map_err(LedgerError::at(path))?;
        }
        if roots.is_empty() {
            return Err(LedgerError::at(path)("it holds no PEM certificate"));
        }
        Ok(Some(builder.with_root_certificates(roots).with_no_client_auth()))
    }
}

impl FromStr for DatabaseUrl {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        const FORM: &str =
            "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, with known names";
        let url = url.trim();
        let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")).ok_or(FORM)?;
        // Otherwise part of a password could be taken for the host, which messages name.
        if rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?'])) {
            return Err("write @ as %40, / as %2F and ? as %3F in a user name, a password or a parameter");
        }
        let (address, parameters) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut roots, mut others) = (None, None, vec![DEFAULTS]);
        for parameter in parameters.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", "disable")) => mode = Some(SslMode::Disable),
                Some(("sslmode", "require" | "verify-ca" | "verify-full")) => mode = Some(SslMode::Require),
                Some(("sslmode", _)) => {
                    return Err("sslmode is verify-full or disable: Onus never falls back");
                }
                Some(("sslrootcert", path)) => roots = Some(percent_decode_str(path).decode_utf8_lossy()),
                _ => others.push(parameter),
            }
        }
        // The driver's own error can quote the text.
        let mut config: Box<Config> =
            Box::new(format!("{address}?{}", others.join("&")).parse().map_err(|_| FORM)?);
        if config.get_hosts().is_empty() {
            return Err("it names no host");
        }
        let is_plain = roots.is_none() && is_on_this_machine(&config);
        config.ssl_mode(mode.unwrap_or(if is_plain { SslMode::Disable } else { SslMode::Require }));
        // A standby takes no record, and may not know of a revocation yet.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        Ok(Self { config, roots: roots.filter(|path| path != "system").map(|path| PathBuf::from(&*path)) })
    }
}

fn is_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback()),
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ports = self.config.get_ports();
        let hosts = self.config.get_hosts().iter().enumerate().map(|(index, host)| {
            let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
            match host {
                Host::Tcp(name) => format!("{name}:{port}"),
                Host::Unix(folder) => format!("{}:{port}", folder.display()),
            }
        });
        let database = self.config.get_dbname().unwrap_or_default();
        write!(f, "postgres://{}/{database}", hosts.collect::<Vec<_>>().join(","))
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_unless_it_is_declined_or_the_server_is_local() {
        let mode = |url: &str| url.parse::<DatabaseUrl>().unwrap().config.get_ssl_mode();

        for plain in ["localhost/d", "[::1]:5433/d", "%2Frun%2Fpostgresql/d", "db.example/d?sslmode=disable"]
        {
            assert_eq!(mode(&format!("postgres://u@{plain}")), SslMode::Disable, "{plain}");
        }
        for protected in [
            "db.example/d",
            "localhost,db.example/d",
            "localhost/d?hostaddr=192.0.2.1",
            "localhost/d?sslmode=require",
            "localhost/d?sslrootcert=ca.pem",
        ] {
            assert_eq!(mode(&format!("postgres://u@{protected}")), SslMode::Require, "{protected}");
        }
    }

    #[test]
    fn no_form_of_url_prints_its_password() {
        for url in [
            "postgres://u:hunter2@db.example/d",
            "postgres://db.example/d?password=hunter2",
            "postgres://u:x@hunter2@db.example/d",
            "postgres://u:x/hunter2@db.example/d",
            "postgres://db.example/d?password=x@hunter2",
            "postgres://db.example/d?password=x&hunter2=1",
            "postgres://u:hunter2/d",
            "host=db.example password=hunter2",
        ] {
            let printed = format!("{:?}", url.parse::<DatabaseUrl>());
            assert!(!printed.contains("hunter2"), "{printed}");
        }
    }
}
