//! Single sign-on by OpenID Connect. It keeps no session: each request brings a JWT that the provider has signed.
//!
//! Start at [`SignOn::person`]. The console gets such a token by [`SignOn::redeem`].

mod algorithms;
mod groups;
mod issuer;
mod token;

use onus_credentials::Variable;
use onus_json::{Fault, Node, deserialize};
use reqwest::Url;
use serde::Deserialize;

pub use self::{
    groups::Access,
    token::{LEEWAY_SECONDS, Person},
};
use self::{groups::Groups, issuer::Issuer};

/// The table `[sign_on]`, and what is known of its provider.
#[derive(Debug)]
pub struct SignOn {
    /// Whether an administrator's token that is no person's may still make changes.
    pub allows_shared_admins: bool,
    issuer: Issuer,
    client_id: String,
    client_secret: Option<Variable>,
    /// What a token may be addressed to. The client is among them.
    audiences: Vec<String>,
    scopes: Vec<String>,
    name_claim: String,
    groups: Groups,
}

/// What a browser comes back from the provider with, and what it kept meanwhile.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(
    missing_docs,
    missing_debug_implementations,
    reason = "the names are OpenID Connect's, and the values secret"
)]
pub struct Return {
    pub code: String,
    pub code_verifier: String,
    pub redirect_uri: String,
    pub nonce: String,
}

/// Why nobody is signed in. No message repeats a token.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SignOnError {
    /// The token, or the code, proves nothing.
    #[error("{0}")]
    Invalid(String),
    /// The person is known, and has no access.
    #[error("{0}")]
    NoAccess(String),
    /// The provider cannot be asked.
    #[error("the sign-on provider {0}")]
    Unavailable(String),
}

impl SignOn {
    /// Reads `table`. The provider is not called until someone signs in.
    pub fn read(table: &Node<'_>) -> Result<Self, Fault> {
        table.only_keys(&[
            "issuer",
            "client_id",
            "client_secret_env",
            "audiences",
            "scopes",
            "name_claim",
            "groups_claim",
            "groups",
            "shared_admin_tokens",
        ])?;
        let list = |key| table.optional(key).as_ref().map(deserialize::<Vec<String>>).transpose();
        let client_id = table.required("client_id")?.string()?.to_owned();
        let name_claim = table.optional("name_claim").map(|it| it.string()).transpose()?;
        let shared = table.optional("shared_admin_tokens").as_ref().map(deserialize).transpose()?;
        Ok(Self {
            allows_shared_admins: shared.unwrap_or(false),
            issuer: Issuer::read(&table.required("issuer")?)?,
            client_secret: Variable::optional(table, "client_secret_env")?,
            audiences: list("audiences")?.into_iter().flatten().chain([client_id.clone()]).collect(),
            scopes: list("scopes")?.unwrap_or_else(|| ["profile", "email"].map(String::from).into()),
            name_claim: name_claim.unwrap_or("email").to_owned(),
            groups: Groups::read(table)?,
            client_id,
        })
    }

    /// The provider, as its tokens name it.
    pub fn issuer(&self) -> &str {
        &self.issuer.name
    }

    /// What each group is given.
    pub fn groups(&self) -> impl Iterator<Item = (&str, &Access)> {
        self.groups.each()
    }

    /// Where a browser goes to sign in, once it has added its own state, nonce, challenge and address.
    pub async fn authorization_url(&self) -> Result<Url, SignOnError> {
        let mut url = self.issuer.known(None).await?.authorization.clone();
        let scopes = self.scopes.iter().map(String::as_str).filter(|scope| *scope != "openid");
        let scope = ["openid"].into_iter().chain(scopes).collect::<Vec<_>>().join(" ");
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("scope", &scope),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    }

    /// Exchanges the code that a browser came back with for an ID token, if that is of a person who has access.
    pub async fn redeem(&self, back: &Return) -> Result<String, SignOnError> {
        let secret = self.client_secret.as_ref().map(Variable::value).transpose();
        let secret =
            secret.map_err(|error| SignOnError::Unavailable(format!("needs a secret, and {error}")))?;
        let token =
            self.issuer.exchange(back, &self.client_id, secret.as_deref().map(String::as_str)).await?;
        self.verify(&token, Some(&back.nonce)).await.map(|_| token)
    }

    /// Whose `token` is, and what they may do.
    pub async fn person(&self, token: &str) -> Result<Person, SignOnError> {
        self.verify(token, None).await
    }
}
