//! Google Cloud's application default credentials.

use http::{HeaderMap, Request};
use reqsign_core::{Context, Error, ProvideCredential, Signer};
use reqsign_google::{
    Credential, EnvCredentialProvider, RequestSigner, VmMetadataCredentialProvider,
    WellKnownCredentialProvider,
};

use crate::{CredentialError, host::Host};

const CLOUD: &str = "Google Cloud";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// The file that `GOOGLE_APPLICATION_CREDENTIALS` names, else gcloud's own, else the metadata server.
#[derive(Debug)]
pub struct Google(Signer<Credential>);

/// The library's own chain goes on after an error, which would turn a bad file into the machine's identity.
#[derive(Debug)]
struct FirstThatIsThere;

impl Default for Google {
    fn default() -> Self {
        Self(Signer::new(
            Host::context(),
            FirstThatIsThere,
            RequestSigner::new("aiplatform").with_scope(SCOPE),
        ))
    }
}

impl Google {
    /// The headers that authorise a request to `url`: a bearer token, and any project to charge quota to.
    pub async fn headers(&self, url: &str) -> Result<HeaderMap, CredentialError> {
        let (mut head, ()) = Request::post(url).body(()).map_err(CredentialError::of(CLOUD))?.into_parts();
        self.0.sign(&mut head, None).await.map_err(CredentialError::of(CLOUD))?;
        Ok(head.headers)
    }
}

impl ProvideCredential for FirstThatIsThere {
    type Credential = Credential;

    async fn provide_credential(&self, host: &Context) -> Result<Option<Credential>, Error> {
        if let Some(named) = EnvCredentialProvider::new().with_scope(SCOPE).provide_credential(host).await? {
            return Ok(Some(named));
        }
        if let Some(own) =
            WellKnownCredentialProvider::new().with_scope(SCOPE).provide_credential(host).await?
        {
            return Ok(Some(own));
        }
        let none =
            "GOOGLE_APPLICATION_CREDENTIALS is not set, gcloud has no file, and no metadata server answers";
        let of_machine = VmMetadataCredentialProvider::new().with_scope(SCOPE).provide_credential(host).await;
        of_machine.ok().flatten().map(Some).ok_or_else(|| Error::config_invalid(none))
    }
}
