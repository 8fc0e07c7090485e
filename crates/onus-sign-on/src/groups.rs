//! What a person's groups allow.

use std::collections::{BTreeMap, BTreeSet};

use onus_json::{Fault, Node, deserialize};
use onus_records::{Grant, Reach, Role};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::SignOnError;

/// A person has one role: the first of these that any group of theirs gives.
const PRECEDENCE: [Role; 4] = [Role::Admin, Role::Reviewer, Role::Auditor, Role::Caller];

/// What a group gives, or what a person has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Access {
    /// What they may do.
    pub role: Role,
    /// The stored domains that they may use.
    #[serde(default)]
    pub domains: Reach,
    /// The actors that they may speak for.
    #[serde(default)]
    pub actors: Reach,
    /// Each person's limits on the gateway.
    #[serde(default)]
    pub grant: Grant,
}

#[derive(Debug)]
pub(crate) struct Groups {
    claim: String,
    by_name: BTreeMap<String, Access>,
}

impl Groups {
    pub(crate) fn read(sign_on: &Node<'_>) -> Result<Self, Fault> {
        let claim = sign_on.optional("groups_claim").map(|it| it.string()).transpose()?.unwrap_or("groups");
        let (table, mut by_name) = (sign_on.required("groups")?, BTreeMap::new());
        for (name, group) in table.members()? {
            let mut access: Access = deserialize(&group)?;
            if access.role != Role::Caller {
                if let Some(key) = group.optional("domains").or(group.optional("actors")) {
                    return Err(key.fault("only callers can be confined"));
                }
                (access.domains, access.actors) = (Reach::Any, Reach::Any);
            }
            by_name.insert(name.to_owned(), access);
        }
        if by_name.is_empty() {
            return Err(table.fault("with no group, nobody could sign in"));
        }
        Ok(Self { claim: claim.to_owned(), by_name })
    }

    pub(crate) fn each(&self) -> impl Iterator<Item = (&str, &Access)> {
        self.by_name.iter().map(|(name, access)| (name.as_str(), access))
    }

    /// The access of the person of whom a token has these `claims`.
    pub(crate) fn access(&self, claims: &Value) -> Result<Access, SignOnError> {
        // A claim's name may be a URL, with dots of its own.
        let listed = claims.get(&self.claim).or_else(|| self.claim.split('.').try_fold(claims, Value::get));
        let names = listed.map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        let theirs: BTreeMap<_, _> = names
            .into_iter()
            .flatten()
            .filter_map(|name| self.by_name.get_key_value(name.as_str()?))
            .collect();
        let role = PRECEDENCE.into_iter().find(|role| theirs.values().any(|it| it.role == *role));
        let mut giving = theirs.into_iter().filter(|(_, access)| Some(access.role) == role);
        let (first, access) = giving.next().ok_or_else(|| self.no_group(claims, listed.is_some()))?;
        giving.try_fold(access.clone(), |mut access, (name, other)| {
            // To take either's limits would let a person out of the other's.
            if other.grant != access.grant {
                let cause = format!(
                    "the groups {first:?} and {name:?} have different grants, and a person can have one"
                );
                return Err(SignOnError::NoAccess(cause));
            }
            (access.domains, access.actors) =
                (union(access.domains, &other.domains), union(access.actors, &other.actors));
            Ok(access)
        })
    }

    fn no_group(&self, claims: &Value, has_claim: bool) -> SignOnError {
        let claim = &self.claim;
        SignOnError::NoAccess(match claims.get("_claim_names").and_then(|it| it.get(claim)) {
            _ if has_claim => "you are in no group that has access to Onus".to_owned(),
            Some(_) => format!(
                "the provider left {claim:?} out of the token for its length; have it send only Onus's"
            ),
            None => format!("the token has no claim {claim:?}, so it gives no access"),
        })
    }
}

fn union(one: Reach, other: &Reach) -> Reach {
    match (one, other) {
        (Reach::Only(one), Reach::Only(other)) => Reach::Only(
            one.into_iter().chain(other.iter().cloned()).collect::<BTreeSet<_>>().into_iter().collect(),
        ),
        _ => Reach::Any,
    }
}
