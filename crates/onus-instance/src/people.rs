//! People who sign on. Each is kept as a token with no secret, so whatever holds for tokens holds for them.

use jiff::Timestamp;
use onus_json::Digest;
use onus_sign_on::{Access, LEEWAY_SECONDS, Person, SignOn};

use crate::{
    Instance, InstanceError, Token,
    admissions::{ADMISSIONS, Admissions},
    error::invalid,
    tokens::{TOKENS, record_creation},
};

/// What is known of a person before anything is written.
#[derive(Debug)]
pub enum Admission {
    /// The chain has recorded this access of theirs.
    Known(Box<Token>),
    /// [`Instance::admit`] must record it first.
    New,
    /// Their JWT is from before they were revoked.
    Revoked,
}

impl Instance {
    /// How `person` stands. Two of their JWTs may give different access at once, and each request has its own JWT's.
    pub async fn admission(&self, issuer: &str, person: &Person) -> Result<Admission, InstanceError> {
        let key = key(issuer, person);
        let (token, past) =
            (TOKENS.latest(&self.ledger, &key).await?, ADMISSIONS.latest(&self.ledger, &key).await?);
        let Some((token, past)) = token.zip(past) else { return Ok(Admission::New) };
        if revoked(&token, &past) >= Some(person.issued_at) {
            return Ok(Admission::Revoked);
        }
        let own = as_of(token.clone(), person);
        let is_stale =
            token.revoked_at.is_some() || digest(&own) != digest(&token) && person.issued_at > past.followed;
        Ok(if is_stale || !past.recorded.contains(&digest(&own)) {
            Admission::New
        } else {
            Admission::Known(own.into())
        })
    }

    /// Records the access that `person` has now, and gives it, unless they have been revoked meanwhile.
    pub fn admit(&self, issuer: &str, person: Person) -> Result<Option<Token>, InstanceError> {
        let (key, principal) = (key(issuer, &person), self.ledger.principal(issuer, &person.subject)?);
        let first = Admissions {
            issuer: issuer.to_owned(),
            subject: person.subject.clone(),
            ..Admissions::default()
        };
        self.administer(principal, move |commit| {
            let (before, mut past) =
                (TOKENS.get(commit.view(), &key)?, ADMISSIONS.get(commit.view(), &key)?.unwrap_or(first));
            past.revoked = before.as_ref().and_then(|token| revoked(token, &past));
            if past.revoked >= Some(person.issued_at) {
                return Ok(None);
            }
            let Access { role, domains, actors, grant } = person.access;
            let token = Token {
                id: format!("{principal:.12}"),
                name: person.name,
                is_person: true,
                role,
                principal,
                domains,
                actors,
                grant,
                spent_nanousd: None,
                created_at: before.as_ref().map_or_else(|| commit.dated(), |it| it.created_at.clone()),
                revoked_at: None,
            };
            let is_same = before.is_some_and(|it| it.revoked_at.is_none() && digest(&it) == digest(&token));
            if !is_same {
                past.recorded.insert(digest(&token));
                past.followed = past.followed.max(person.issued_at);
                TOKENS.put(commit, &key, &token)?;
                ADMISSIONS.put(commit, &key, &past)?;
                record_creation(commit, &token)?;
            }
            Ok(Some(token))
        })
    }

    /// Holds each group to what a token's own grant is held to.
    pub fn check_groups(&self, sign_on: &SignOn) -> Result<(), InstanceError> {
        sign_on.groups().try_for_each(|(name, Access { domains, actors, grant, .. })| {
            let checked = self.check_names(domains, "a domain").and(self.check_names(actors, "an actor"));
            let checked = checked.and_then(|()| self.check_envelope(grant));
            checked.map_err(|cause| invalid(format!("sign_on.groups.{name}: {cause}")))
        })
    }
}

/// No secret's digest has this form.
fn key(issuer: &str, person: &Person) -> String {
    format!("person {}", Digest::of(format!("{issuer} {}", person.subject)))
}

/// The last second in which a JWT that has been revoked can say that it was issued.
fn revoked(token: &Token, past: &Admissions) -> Option<i64> {
    let lately = token
        .revoked_at
        .as_ref()
        .map(|at| at.parse().map_or(i64::MAX, |at: Timestamp| at.as_second() + LEEWAY_SECONDS as i64));
    lately.or(past.revoked)
}

fn as_of(token: Token, person: &Person) -> Token {
    let Access { role, domains, actors, grant } = person.access.clone();
    Token { name: person.name.clone(), role, domains, actors, grant, ..token }
}

fn digest(Token { name, role, domains, actors, grant, .. }: &Token) -> Digest {
    Digest::of(serde_json::json!([name, role, domains, actors, grant]).to_string())
}
