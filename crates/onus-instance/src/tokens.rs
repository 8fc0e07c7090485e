//! Bearer tokens. Only a token's digest is kept, so the database cannot give one away.

use std::fmt;

use onus_json::Digest;
use onus_kernel::{Administration, roster, spent};
use onus_ledger::{LedgerError, Record, Shelf, Snapshot, random};
use onus_records::{AdminAction, Binding, Grant, Money, Principal, Reach, Review, Role};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Conflict, Instance, InstanceError, admissions::ADMISSIONS, error::invalid, objects::give_object,
};

/// By the digest of the secret, or a key of a person's.
pub(crate) const TOKENS: Shelf<Token> = Shelf::new("tokens");
const ISSUER: &str = "onus:token";
/// Who vouches for the user of a command line.
pub const LOCAL_ISSUER: &str = "onus:local";
const MAX_NAME_CHARS: usize = 200;
const MAX_GIVEN_BYTES: usize = 1024;

/// A token, without its secret.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    /// What lists, logs and records call it.
    pub id: String,
    /// Whose it is. This is not recorded in the chain.
    pub name: String,
    /// It stands for someone who signs on, and has no secret.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_person: bool,
    /// What it may do.
    pub role: Role,
    /// The `caller` in the records of what it asked for.
    #[schema(value_type = String)]
    pub principal: Principal,
    /// The stored domains that it may use, and with them their deployments.
    #[serde(default = "Reach::any")]
    pub domains: Reach,
    /// The actors that it may speak for.
    #[serde(default = "Reach::any")]
    pub actors: Reach,
    /// Its limits on the gateway.
    #[serde(default)]
    pub grant: Grant,
    /// In a list, what it has spent or reserved of its budget in this period.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u64>)]
    pub spent_nanousd: Option<Money>,
    /// When it was made.
    pub created_at: String,
    /// When it stopped working.
    pub revoked_at: Option<String>,
}

/// A token to be made. A caller has no domain and no actor that it is not given.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    /// Whose it is.
    #[schema(min_length = 1, max_length = 200)]
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// For a caller, the names of the stored domains that it may use, or `"any"`.
    #[serde(default)]
    pub domains: Reach,
    /// For a caller, the actors that it may speak for, or `"any"`.
    #[serde(default)]
    pub actors: Reach,
    /// Its limits on the gateway.
    #[serde(default)]
    pub grant: Grant,
}

/// A token that was just made. This is the only time that its secret is known.
#[derive(Serialize, ToSchema)]
pub struct NewToken {
    /// The secret, for an `Authorization: Bearer` header.
    pub token: String,
    /// The rest.
    #[serde(flatten)]
    pub details: Token,
}

/// What is left of a person who was erased.
#[derive(Debug, Serialize, ToSchema)]
pub struct Erasure {
    /// The callers, in records, that nothing links to them any more.
    #[schema(value_type = Vec<String>)]
    pub principals: Vec<Principal>,
    /// Whether a reader, such as an export, keeps the name in SQLite's log until the next purge or erasure.
    pub log_remains: bool,
}

impl Instance {
    /// Makes a token, which works at once.
    pub fn create_token(&self, admin: Principal, request: TokenRequest) -> Result<NewToken, InstanceError> {
        let TokenRequest { name, role, domains, actors, grant } = request;
        if name.trim().is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control)
        {
            return Err(invalid(format!("a token's name is 1 to {MAX_NAME_CHARS} printable characters")));
        }
        self.check_envelope(&grant)?;
        grant.guard.iter().try_for_each(|guard| self.hosted_domain(&guard.domain).map(drop))?;
        grant.tools.iter().try_for_each(|domain| self.hosted_domain(domain).map(drop))?;
        let (mut domains, actors) =
            (self.checked(domains, role, "a domain")?, self.checked(actors, role, "an actor")?);
        if let Reach::Only(names) = &mut domains {
            for id in names.iter_mut().filter(|name| name.parse::<u64>().is_ok()) {
                *id = self.hosted_domain(id)?.name;
            }
        }
        let token = format!("onus_{}", hex::encode(random::<32>()?));
        let (digest, id) = (Digest::of(&token), hex::encode(random::<6>()?));
        let principal = self.ledger().principal(ISSUER, &id)?;
        let details = self.administer(admin, move |commit| {
            let token = Token {
                id,
                name,
                is_person: false,
                role,
                principal,
                domains,
                actors,
                grant,
                spent_nanousd: None,
                created_at: commit.dated(),
                revoked_at: None,
            };
            TOKENS.put(commit, &digest.to_string(), &token)?;
            record_creation(commit, &token)?;
            Ok(token)
        })?;
        Ok(NewToken { token, details })
    }

    /// Only a caller can be confined.
    fn checked(&self, reach: Reach, role: Role, what: &str) -> Result<Reach, InstanceError> {
        let Reach::Only(names) = &reach else { return Ok(reach) };
        if role != Role::Caller && !names.is_empty() {
            return Err(invalid(format!("only a caller's token can be given {what}")));
        }
        self.check_names(&reach, what)?;
        Ok(if role == Role::Caller { reach } else { Reach::Any })
    }

    pub(crate) fn check_envelope(&self, grant: &Grant) -> Result<(), InstanceError> {
        Ok(grant
            .envelope
            .iter()
            .try_for_each(|it| self.routes().routing.check_envelope(it, &self.settings.masker))?)
    }

    pub(crate) fn check_names(&self, reach: &Reach, what: &str) -> Result<(), InstanceError> {
        let Reach::Only(names) = reach else { return Ok(()) };
        names.iter().try_for_each(|name| self.check_given(name, what))
    }

    pub(crate) fn check_given(&self, name: &str, what: &str) -> Result<(), InstanceError> {
        let is_plain =
            !name.trim().is_empty() && name.len() <= MAX_GIVEN_BYTES && !name.contains(char::is_control);
        if is_plain && *self.settings.masker.text(name) == name {
            return Ok(());
        }
        Err(invalid(format!(
            "the name of {what} is 1 to {MAX_GIVEN_BYTES} printable bytes, with nothing that would be masked"
        )))
    }

    /// Lets a token use files, vector stores or other objects that were made at `provider` outside the gateway.
    pub fn give_objects(
        &self,
        admin: Principal,
        reference: &str,
        provider: &str,
        ids: Vec<String>,
    ) -> Result<Token, InstanceError> {
        let providers = &self.routes().providers;
        if !providers.contains_key(provider) {
            let known = providers.keys().map(String::as_str);
            return Err(invalid(onus_json::unknown("provider", provider, known)));
        }
        ids.iter().try_for_each(|id| self.check_given(id, "an object"))?;
        let (reference, provider) = (reference.to_owned(), provider.to_owned());
        self.administer(admin, move |commit| {
            let (_, token) = find(commit.view(), &reference)?;
            ids.iter().try_for_each(|id| give_object(commit, &token.id, &provider, id))?;
            commit.record(&AdminAction::TokenGive { token_id: token.id.clone(), provider, objects: ids })?;
            Ok(token)
        })
    }

    /// Every token, revoked or not, oldest first.
    pub fn tokens(&self) -> Result<Vec<Token>, InstanceError> {
        let stored = TOKENS.list(&*self.ledger().snapshot()?, "")?;
        let mut tokens: Vec<_> = stored.into_iter().map(|(_, token)| token).collect();
        for token in &mut tokens {
            token.spent_nanousd =
                token.grant.budget.map(|it| spent(self.ledger(), &it, &token.id)).transpose()?;
        }
        tokens.sort_by(|one, other| one.created_at.cmp(&other.created_at));
        Ok(tokens)
    }

    /// Revokes the token with this id, or the only working one with this name. No later request can use it.
    pub fn revoke_token(&self, admin: Principal, reference: &str) -> Result<Token, InstanceError> {
        let reference = reference.to_owned();
        self.administer(admin, move |commit| {
            let (digest, mut token) = find(commit.view(), &reference)?;
            if token.revoked_at.is_none() {
                token.revoked_at = Some(commit.dated());
                TOKENS.put(commit, &digest, &token)?;
                commit.record(&AdminAction::TokenRevoke { token_id: token.id.clone() })?;
            }
            Ok(token)
        })
    }

    /// Deletes the tokens that have `person` for their name or id, and every link from those, or from
    /// the local user of that name, to a principal. No record changes.
    pub fn erase_person(&self, admin: Principal, person: &str) -> Result<Erasure, InstanceError> {
        let person = person.to_owned();
        let principals = self.administer(admin, move |commit| {
            let mut theirs = TOKENS.list(commit.view(), "")?;
            theirs.retain(|(_, token)| token.id == person || token.name == person);
            theirs.iter().try_for_each(|(digest, _)| TOKENS.remove(commit, digest))?;
            let mut signed_on = Vec::new();
            for (key, _) in theirs.iter().filter(|(_, token)| token.is_person) {
                signed_on.extend(ADMISSIONS.get(commit.view(), key)?);
                ADMISSIONS.remove(commit, key)?;
            }
            let tokens = theirs.iter().map(|(_, token)| (ISSUER, token.id.as_str()));
            let signed_on = signed_on.iter().map(|it| (it.issuer.as_str(), it.subject.as_str()));
            let callers: Vec<_> = tokens.chain(signed_on).chain([(LOCAL_ISSUER, person.as_str())]).collect();
            let principals = commit.unlink(&callers)?;
            if principals.is_empty() {
                return Err(InstanceError::NoPerson);
            }
            commit.record(&AdminAction::PrincipalErase { principals: principals.clone() })?;
            Ok(principals)
        });
        // Whatever the outcome, so that erasing again clears what a reader held back the first time.
        let log_remains = !self.ledger().wipe_log()?;
        Ok(Erasure { principals: principals?, log_remains })
    }

    /// The working token whose secret has this digest. Nothing is cached, so a revocation needs no wait.
    pub async fn authenticate(&self, secret: Digest) -> Result<Option<Token>, InstanceError> {
        let token = TOKENS.latest(self.ledger(), &secret.to_string()).await?;
        Ok(token.filter(|token| token.revoked_at.is_none()))
    }
}

/// Records what `token` may do.
pub(crate) fn record_creation(
    commit: &mut Administration<'_, '_, '_, '_>,
    token: &Token,
) -> Result<(), LedgerError> {
    let Token { id: token_id, role, principal, domains, actors, grant, is_person, .. } = token.clone();
    let binding = Binding { principal, actors, person: is_person };
    let reviewer = roster(commit.view())?.named(&token.name).map(|it| it.name.clone());
    commit
        .record_for_reviewer(&AdminAction::TokenCreate { token_id, role, binding, domains, grant, reviewer })
        .map(drop)
}

/// The token with this id, or the only working one with this name, and its key.
fn find(ledger: &dyn Snapshot, reference: &str) -> Result<(String, Token), InstanceError> {
    let mut found = TOKENS.list(ledger, "")?;
    found.retain(|(_, token)| token.id == reference || token.name == reference && token.revoked_at.is_none());
    match (found.pop(), found.len()) {
        (Some(only), 0) => Ok(only),
        (Some(_), _) => Err(Conflict::SeveralTokens.into()),
        (None, _) => Err(InstanceError::NoToken),
    }
}

impl Token {
    /// The caller whose records are the only ones that it may read, if it may not read all.
    pub fn confined_to(&self) -> Option<Principal> {
        matches!(self.role, Role::Caller | Role::Reviewer).then_some(self.principal)
    }

    /// Whether it may see `review`. A reviewer sees every one, and through it no record but its verdict.
    pub fn may_see(&self, review: &Review) -> bool {
        self.role != Role::Caller || review.matter.caller == self.principal
    }

    /// Whether it may read `record`.
    pub fn may_read(&self, record: &Record) -> bool {
        self.confined_to().is_none_or(|caller| record.is_of(caller))
    }
}

impl fmt::Debug for NewToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NewToken").field("details", &self.details).finish_non_exhaustive()
    }
}
