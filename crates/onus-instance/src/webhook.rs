//! `[reviews.webhook]`, and sending one message to it as Standard Webhooks specifies.

use std::{
    fmt,
    sync::{LazyLock, atomic::AtomicBool},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use onus_credentials::Variable;
use onus_http::HttpError;
use onus_json::{Fault, Node};
use reqwest::{
    Url,
    blocking::{Client, ClientBuilder},
};
use sha2::Sha256;
use zeroize::Zeroizing;

const TIMEOUT: Duration = Duration::from_secs(15);

static CLIENT: LazyLock<Result<Client, HttpError>> =
    LazyLock::new(|| Ok(ClientBuilder::from(onus_http::builder()?).timeout(TIMEOUT).build()?));

/// Where new and settled reviews are announced.
pub struct Webhook {
    /// No message quotes it, since its path or its query may be a credential.
    url: Url,
    secret: Variable,
    /// Whether this process has said that it lacks the secret.
    pub(crate) has_complained: AtomicBool,
}

/// One secret, or several while receivers move to a new one.
pub(crate) struct Secrets(Vec<Hmac<Sha256>>);

impl Webhook {
    /// Reads the table `[reviews]`.
    pub(crate) fn read(reviews: &Node<'_>) -> Result<Option<Self>, Fault> {
        reviews.only_keys(&["webhook"])?;
        let Some(table) = reviews.optional("webhook") else { return Ok(None) };
        table.only_keys(&["url", "secret_env"])?;
        let (url, variable) = (table.required("url")?, table.required("secret_env")?);
        let parsed = url.value().as_str().and_then(|text| Url::parse(text).ok());
        if variable.value().as_str().is_none_or(|name| name.starts_with("whsec_")) {
            return Err(variable.fault("expected the name of an environment variable, not its value"));
        }
        Ok(Some(Self {
            url: parsed
                .filter(|url| matches!(url.scheme(), "http" | "https"))
                .ok_or_else(|| url.fault("expected a URL that starts with https:// or http://"))?,
            secret: Variable::required(&table, "secret_env")?,
            has_complained: AtomicBool::new(false),
        }))
    }

    /// Fails unless this process has a usable secret.
    pub fn check(&self) -> Result<(), Fault> {
        self.secrets().map(drop)
    }

    pub(crate) fn secrets(&self) -> Result<Secrets, Fault> {
        let key = |secret: &str| {
            let bytes = Zeroizing::new(BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?);
            Hmac::new_from_slice(&bytes).ok().filter(|_| (24..=64).contains(&bytes.len()))
        };
        let value = self.secret.value().unwrap_or_default();
        let keys: Option<Vec<_>> = value.split_whitespace().map(key).collect();
        keys.filter(|keys| !keys.is_empty()).map(Secrets).ok_or_else(|| {
            Fault::new(
                "reviews.webhook.secret_env: that variable must hold whsec_ and then 24 to 64 random bytes in base64",
            )
        })
    }

    /// Blocks until the receiver has answered. Only 2xx is a delivery, and no redirect is followed.
    pub(crate) fn send(&self, secrets: &Secrets, id: &str, second: i64, body: &str) -> Result<(), String> {
        let sign = |key: &Hmac<Sha256>| {
            let code = key.clone().chain_update(format!("{id}.{second}.{body}")).finalize();
            format!("v1,{}", BASE64_STANDARD.encode(code.into_bytes()))
        };
        let request = CLIENT.as_ref().map_err(ToString::to_string)?.post(self.url.clone());
        let request = request
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", second)
            .header("webhook-signature", secrets.0.iter().map(sign).collect::<Vec<_>>().join(" "));
        let status =
            request.body(body.to_owned()).send().map_err(|it| HttpError::from(it).to_string())?.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Webhook")
    }
}
