//! AWS: finding keys as its SDKs do, and signing a request with them.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{
        PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
        UriPathNormalizationMode, sign,
    },
    sign::v4::SigningParams,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use reqsign_aws_core::DefaultCredentialProvider;
use reqsign_core::ProvideCredential;

use crate::{CredentialError, Variable, host::Host};

const CLOUD: &str = "AWS";
/// Keys are looked for again this long before they expire, and this often if they do not: a file's may be replaced.
const RENEWAL: Duration = Duration::from_secs(300);
/// The least time between two looks, while the last keys still work.
const PAUSE: Duration = Duration::from_secs(10);

/// Where keys for AWS come from.
#[derive(Debug)]
pub struct Aws(Source);

#[derive(Debug)]
enum Source {
    Variables { id: Variable, secret: Variable, session: Option<Variable> },
    Chain(Box<Chain>),
}

#[derive(Debug)]
struct Chain {
    provider: DefaultCredentialProvider,
    /// The last keys, and when to look again.
    known: Mutex<Option<(AwsKeys, SystemTime)>>,
    looking: tokio::sync::Mutex<()>,
}

/// Keys that work now.
#[derive(Clone, Debug)]
pub struct AwsKeys(Credentials);

impl Aws {
    /// The environment, a profile with its role, sign-on or process, a web identity, a container, and an instance.
    pub fn chain(profile: Option<&str>) -> Self {
        let builder = DefaultCredentialProvider::builder();
        // As in the SDKs, a profile that is asked for by name comes before the environment's keys.
        let builder = match profile {
            Some(profile) => builder.no_env().with_profile(profile),
            None => builder,
        };
        let (known, looking) = Default::default();
        Self(Source::Chain(Box::new(Chain { provider: builder.build(), known, looking })))
    }

    /// Only these variables.
    pub fn variables(id: Variable, secret: Variable, session: Option<Variable>) -> Self {
        Self(Source::Variables { id, secret, session })
    }

    /// The keys to use now.
    pub async fn keys(&self) -> Result<AwsKeys, CredentialError> {
        match &self.0 {
            Source::Chain(chain) => chain.keys().await,
            Source::Variables { id, secret, session } => {
                let session = session.as_ref().map(Variable::value).transpose()?.as_deref().cloned();
                Ok(AwsKeys(Credentials::new(&*id.value()?, &*secret.value()?, session, None, "onus")))
            }
        }
    }

    /// The same, for a thread that runs no asynchronous task.
    pub fn keys_blocking(&self) -> Result<AwsKeys, CredentialError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(CredentialError::of(CLOUD))?.block_on(self.keys())
    }
}

impl Chain {
    /// While one caller renews keys that still work, the others go on with them.
    async fn keys(&self) -> Result<AwsKeys, CredentialError> {
        let _looking = match (self.usable(), self.looking.try_lock()) {
            (Some((keys, false)), _) | (Some((keys, true)), Err(_)) => return Ok(keys),
            (_, Ok(looking)) => looking,
            (None, Err(_)) => self.looking.lock().await,
        };
        if let Some((keys, false)) = self.usable() {
            return Ok(keys);
        }
        let (found, now) = (self.find().await, SystemTime::now());
        let (keys, due) = match (found, self.usable()) {
            (Ok(keys), _) => (keys.clone(), keys.0.expiry().map_or(now + RENEWAL, |expiry| expiry - RENEWAL)),
            (Err(_), Some((keys, _))) => (keys, now),
            (Err(error), None) => return Err(error),
        };
        *self.known() = Some((keys.clone(), due.max(now + PAUSE)));
        Ok(keys)
    }

    /// The last keys unless they have expired, and whether it is time to look again.
    fn usable(&self) -> Option<(AwsKeys, bool)> {
        let ((keys, due), now) = (self.known().clone()?, SystemTime::now());
        keys.0.expiry().is_none_or(|expiry| now < expiry).then_some((keys, due <= now))
    }

    async fn find(&self) -> Result<AwsKeys, CredentialError> {
        let none =
            "there are none in the environment, a profile, a web identity, the container or the instance";
        let found = self.provider.provide_credential(&Host::context()).await;
        let it =
            found.map_err(CredentialError::of(CLOUD))?.ok_or(none).map_err(CredentialError::of(CLOUD))?;
        let expiry = it.expires_in.map(|time| time.as_system_time());
        Ok(AwsKeys(Credentials::new(
            it.access_key_id,
            it.secret_access_key,
            it.session_token,
            expiry,
            "onus",
        )))
    }

    fn known(&self) -> MutexGuard<'_, Option<(AwsKeys, SystemTime)>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AwsKeys {
    /// The headers that sign a request to `service` in `region`. `url` must be as it is sent, with no default port.
    pub fn sign<'h>(
        &self,
        (service, region): (&str, &str),
        (method, url): (&'h Method, &'h str),
        headers: impl Iterator<Item = (&'h str, &'h str)>,
        body: &'h [u8],
    ) -> Result<HeaderMap, CredentialError> {
        let mut settings = SigningSettings::default();
        if service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let signed = || -> Result<_, Box<dyn std::error::Error>> {
            let identity = self.0.clone().into();
            let signer = SigningParams::builder().identity(&identity).region(region).name(service);
            let signer = signer.time(SystemTime::now()).settings(settings).build()?.into();
            let request = SignableRequest::new(method.as_str(), url, headers, SignableBody::Bytes(body))?;
            let mut signature = HeaderMap::new();
            for (name, value) in sign(request, &signer)?.output().headers() {
                let mut value = HeaderValue::try_from(value)?;
                value.set_sensitive(true);
                signature.insert(HeaderName::try_from(name)?, value);
            }
            Ok(signature)
        };
        signed().map_err(CredentialError::of(CLOUD))
    }
}
