//! Microsoft Entra ID, by Microsoft's own library, which keeps and renews its tokens.

use std::{
    env,
    sync::{Arc, OnceLock},
};

use azure_core::{
    credentials::TokenCredential,
    error::ErrorKind,
    http::{AsyncRawResponse, ClientOptions, HttpClient, Request, RetryOptions, Transport, headers::Headers},
};
use azure_identity::{
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions,
    DeveloperToolsCredential, ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId,
    WorkloadIdentityCredential, WorkloadIdentityCredentialOptions,
};
use reqsign_core::HttpSend;
use zeroize::Zeroizing;

use crate::{CredentialError, host::Host};

const CLOUD: &str = "Microsoft Entra";

/// A client secret or a workload identity in the environment; else a managed identity, and then Azure's command lines.
#[derive(Debug)]
pub struct Entra {
    scope: String,
    /// The first source that gave a token. No other is used after it, so the identity never changes.
    source: OnceLock<Arc<dyn TokenCredential>>,
}

impl Entra {
    /// Gets tokens for `scope`.
    pub fn new(scope: &str) -> Self {
        Self { scope: scope.to_owned(), source: OnceLock::new() }
    }

    /// A bearer token that works now.
    pub async fn token(&self) -> Result<Zeroizing<String>, CredentialError> {
        let sources = self.source.get().map_or_else(sources, |known| Ok(vec![Arc::clone(known)]));
        let mut causes = Vec::new();
        for source in sources.map_err(CredentialError::of(CLOUD))? {
            match source.get_token(&[&self.scope], None).await {
                Ok(token) => {
                    self.source.get_or_init(|| source);
                    return Ok(Zeroizing::new(token.token.secret().to_owned()));
                }
                Err(error) => causes.push(error.to_string().lines().next().unwrap_or_default().to_owned()),
            }
        }
        Err(CredentialError::Cloud { cloud: CLOUD, cause: causes.join("; ") })
    }
}

fn sources() -> azure_core::Result<Vec<Arc<dyn TokenCredential>>> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let (tenant, client) = (variable("AZURE_TENANT_ID").unwrap_or_default(), variable("AZURE_CLIENT_ID"));
    // Whether to try again is for a call's FailPlan to say.
    let client_options = ClientOptions {
        transport: Some(Transport::new(Arc::new(Host))),
        retry: RetryOptions::none(),
        ..ClientOptions::default()
    };
    if let Some(secret) = variable("AZURE_CLIENT_SECRET") {
        let (client, options) =
            (client.unwrap_or_default(), ClientSecretCredentialOptions { client_options });
        return Ok(vec![ClientSecretCredential::new(&tenant, client, secret.into(), Some(options))?]);
    }
    if variable("AZURE_FEDERATED_TOKEN_FILE").is_some() {
        let credential_options = ClientAssertionCredentialOptions { client_options };
        let options = WorkloadIdentityCredentialOptions { credential_options, ..Default::default() };
        return Ok(vec![WorkloadIdentityCredential::new(Some(options))?]);
    }
    let user_assigned_id = client.map(UserAssignedId::ClientId);
    let managed = ManagedIdentityCredentialOptions { user_assigned_id, client_options };
    Ok(vec![ManagedIdentityCredential::new(Some(managed))?, DeveloperToolsCredential::new(None)?])
}

#[async_trait::async_trait]
impl HttpClient for Host {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        let failed = |cause: String| azure_core::Error::with_message(ErrorKind::Io, cause);
        let head = http::Request::builder().method(request.method().as_str()).uri(request.url().as_str());
        let head =
            request.headers().iter().fold(head, |it, (name, value)| it.header(name.as_str(), value.as_str()));
        let sent = head.body(request.body().into()).map_err(|error| failed(error.to_string()))?;
        let (head, body) =
            self.http_send(sent).await.map_err(|error| failed(error.to_string()))?.into_parts();
        let mut headers = Headers::new();
        for (name, value) in &head.headers {
            headers.insert(name.to_string(), value.to_str().unwrap_or_default().to_owned());
        }
        Ok(AsyncRawResponse::from_bytes(head.status.as_u16().into(), headers, body))
    }
}
