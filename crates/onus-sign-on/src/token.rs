//! Checking a JWT.

use jsonwebtoken::{Validation, decode, decode_header, errors::ErrorKind};
use serde_json::Value;

use crate::{Access, SignOn, SignOnError, algorithms};

/// How far the provider's clock may be from ours.
pub const LEEWAY_SECONDS: u64 = 30;
const MAX_NAME_CHARS: usize = 200;

/// Someone whom the provider vouches for, or a service that it does.
#[derive(Clone, Debug)]
pub struct Person {
    /// The provider's id for them, which never changes.
    pub subject: String,
    /// What people know them by.
    pub name: String,
    /// When their token was issued, in seconds since 1970.
    pub issued_at: i64,
    /// What their groups allow.
    pub access: Access,
}

impl SignOn {
    /// With a `nonce`, it must be an ID token that was made for that.
    pub(crate) async fn verify(&self, token: &str, nonce: Option<&str>) -> Result<Person, SignOnError> {
        let header = decode_header(token).map_err(|_| invalid("is not a signed JWT"))?;
        if !algorithms::is_accepted(header.alg) {
            return Err(invalid("is not signed with a private key"));
        }
        let mut rules = Validation::new(header.alg);
        rules.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        rules.set_issuer(&[self.issuer()]);
        rules.set_audience(if nonce.is_some() {
            std::slice::from_ref(&self.client_id)
        } else {
            &self.audiences
        });
        (rules.leeway, rules.validate_nbf) = (LEEWAY_SECONDS, true);

        let known = self.issuer.known(header.kid.as_deref()).await?;
        let mut outcomes = known.keys_for(&header).map(|key| decode::<Value>(token, key, &rules));
        let signed =
            outcomes.find(|it| !it.as_ref().is_err_and(|error| *error.kind() == ErrorKind::InvalidSignature));
        let signed = signed.ok_or_else(|| invalid("is not signed by any of the provider's keys"))?;
        let claims = signed.map_err(|error| self.refusal(error.kind()))?.claims;
        let text = |name: &str| claims.get(name).and_then(Value::as_str).filter(|text| !text.is_empty());
        if nonce.is_some() && text("nonce") != nonce {
            return Err(invalid("was made for another sign-in"));
        }
        let subject = text("sub").ok_or_else(|| invalid("names nobody"))?;
        // Revoking a person goes by this.
        let issued_at =
            claims.get("iat").and_then(Value::as_f64).ok_or_else(|| invalid("has no claim \"iat\""))?;
        if issued_at > (jsonwebtoken::get_current_timestamp() + LEEWAY_SECONDS) as f64 {
            return Err(invalid("is not valid yet"));
        }
        // A name can make its bearer a reviewer, so an address that anyone could have typed is not one.
        let is_unverified = self.name_claim == "email"
            && claims.get("email_verified").is_some_and(|verified| verified == false || verified == "false");
        let name = text(&self.name_claim).filter(|_| !is_unverified).unwrap_or(subject);
        Ok(Person {
            subject: subject.to_owned(),
            name: name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect(),
            issued_at: issued_at as i64,
            access: self.groups.access(&claims)?,
        })
    }

    fn refusal(&self, kind: &ErrorKind) -> SignOnError {
        match kind {
            ErrorKind::ExpiredSignature => invalid("has expired"),
            ErrorKind::ImmatureSignature => invalid("is not valid yet"),
            ErrorKind::InvalidAudience => invalid("is addressed to another service"),
            ErrorKind::InvalidIssuer => invalid(&format!("was not issued by {}", self.issuer())),
            ErrorKind::MissingRequiredClaim(claim) => invalid(&format!("has no claim {claim:?}")),
            _ => invalid("is not a signed JWT"),
        }
    }
}

fn invalid(cause: &str) -> SignOnError {
    SignOnError::Invalid(format!("the token {cause}"))
}
