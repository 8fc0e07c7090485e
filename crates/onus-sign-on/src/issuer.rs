//! The provider: its addresses and keys, which are fetched when needed and then kept, and its token endpoint.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use jsonwebtoken::{
    DecodingKey, Header,
    jwk::{Jwk, PublicKeyUse},
};
use onus_http::HttpError;
use onus_json::{Fault, Node};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Return, SignOnError, algorithms};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 1 << 20;
/// A key that the provider withdraws stops working within this time.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// While the provider is down, its last keys serve for this long.
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
/// Anyone can send a token with an unknown key, so the provider is asked no more often than this.
const PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(crate) struct Issuer {
    pub(crate) name: String,
    known: Mutex<Option<Arc<Known>>>,
    /// Held while the provider is asked. It has the time of the last try, and any failure of it.
    last_try: tokio::sync::Mutex<Option<(Instant, Option<SignOnError>)>>,
}

#[derive(Debug)]
pub(crate) struct Known {
    pub(crate) authorization: Url,
    token: Url,
    takes_secret_in_header: bool,
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched: Instant,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

impl Issuer {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Fault> {
        onus_http::confidential_url(node.string()?).map_err(|cause| node.fault(cause))?;
        algorithms::install();
        Ok(Self { name: node.string()?.to_owned(), known: Mutex::default(), last_try: Default::default() })
    }

    /// What is known of it, which is fetched again if that is old, or lacks the key `key_id`.
    pub(crate) async fn known(&self, key_id: Option<&str>) -> Result<Arc<Known>, SignOnError> {
        let has_key =
            |known: &Known| key_id.is_none() || known.keys.iter().any(|(id, _)| id.as_deref() == key_id);
        let mut last_try = match (self.kept().filter(|known| has_key(known)), self.last_try.try_lock()) {
            (Some(known), _) if known.fetched.elapsed() < FRESH_FOR => return Ok(known),
            (Some(known), Err(_)) => return Ok(known),
            (_, Ok(last_try)) => last_try,
            (None, Err(_)) => self.last_try.lock().await,
        };
        if last_try.as_ref().is_none_or(|(at, _)| at.elapsed() > PAUSE) {
            let fetched = self.fetch().await.map(|known| {
                *self.known.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(known));
            });
            *last_try = Some((Instant::now(), fetched.err()));
        }
        match (self.kept(), last_try.as_ref().and_then(|(_, failure)| failure.clone())) {
            (Some(known), failure) if failure.is_none() || has_key(&known) => Ok(known),
            (_, failure) => Err(failure.unwrap_or_else(|| unavailable("has not answered"))),
        }
    }

    /// Gives the ID token for a code.
    pub(crate) async fn exchange(
        &self,
        back: &Return,
        client_id: &str,
        secret: Option<&str>,
    ) -> Result<String, SignOnError> {
        #[derive(Deserialize)]
        struct Granted {
            id_token: Option<String>,
            error: Option<String>,
        }

        let known = self.known(None).await?;
        let mut request = client()?.post(known.token.clone());
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", &back.code),
            ("code_verifier", &back.code_verifier),
            ("redirect_uri", &back.redirect_uri),
        ];
        match secret {
            Some(secret) if known.takes_secret_in_header => {
                let escaped =
                    |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(escaped(client_id), Some(escaped(secret)));
            }
            secret => form
                .extend([("client_id", client_id)].into_iter().chain(secret.map(|it| ("client_secret", it)))),
        }
        match json(request.form(&form)).await? {
            (StatusCode::OK, Granted { id_token: Some(token), .. }) => Ok(token),
            (_, Granted { error: Some(error), .. }) if error == "invalid_grant" => {
                Err(SignOnError::Invalid("the provider did not take the code; sign in again".to_owned()))
            }
            (status, Granted { error, .. }) => {
                Err(unavailable(format!("gave no ID token: {status} {:.40}", error.unwrap_or_default())))
            }
        }
    }

    fn kept(&self) -> Option<Arc<Known>> {
        self.known
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
            .filter(|it| it.fetched.elapsed() < KEPT_FOR)
    }

    async fn fetch(&self) -> Result<Known, SignOnError> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<Value>,
        }

        let (client, base) = (client()?, self.name.trim_end_matches('/'));
        let (_, found): (_, Discovery) =
            json(client.get(format!("{base}/.well-known/openid-configuration"))).await?;
        if found.issuer != self.name {
            return Err(unavailable(format!(
                "calls itself \"{:.200}\", which `issuer` must be exactly",
                found.issuer
            )));
        }
        let url =
            |text| onus_http::confidential_url(text).map_err(|_| unavailable("has an endpoint with no TLS"));
        let (_, KeySet { keys }) = json(client.get(url(&found.jwks_uri)?)).await?;
        // A key of a kind that is not known here must not spoil the others.
        let keys = keys.into_iter().filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
        let keys = keys.filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption));
        let methods = found.token_endpoint_auth_methods_supported.as_ref();
        Ok(Known {
            authorization: url(&found.authorization_endpoint)?,
            token: url(&found.token_endpoint)?,
            takes_secret_in_header: methods
                .is_none_or(|all| all.iter().any(|it| it == "client_secret_basic")),
            keys: keys
                .filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?)))
                .collect(),
            fetched: Instant::now(),
        })
    }
}

impl Known {
    /// The keys that could have signed a token with this header.
    pub(crate) fn keys_for(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        let named = self.keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid);
        named.map(|(_, key)| key).filter(|key| key.family().algorithms().contains(&header.alg))
    }
}

fn client() -> Result<Client, SignOnError> {
    onus_http::builder().and_then(|it| Ok(it.timeout(TIMEOUT).build()?)).map_err(unreached)
}

async fn json<T: DeserializeOwned>(request: RequestBuilder) -> Result<(StatusCode, T), SignOnError> {
    let (mut reply, mut body) = (request.send().await.map_err(unreached)?, Vec::new());
    while let Some(chunk) = reply.chunk().await.map_err(unreached)?.filter(|_| body.len() <= MAX_REPLY_BYTES)
    {
        body.extend_from_slice(&chunk);
    }
    let (status, path) = (reply.status(), reply.url().path());
    let read = serde_json::from_slice(&body).map(|read| (status, read));
    read.map_err(|_| unavailable(format!("answered {status} at {path}, and not as OpenID Connect specifies")))
}

fn unreached(error: impl Into<HttpError>) -> SignOnError {
    unavailable(format!("cannot be reached: {}", error.into()))
}

fn unavailable(cause: impl Into<String>) -> SignOnError {
    SignOnError::Unavailable(cause.into())
}
