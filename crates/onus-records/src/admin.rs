//! The payload of an `admin_action` record.

use std::collections::BTreeMap;

use onus_json::Digest;
use onus_masking::Masked;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Grant, Principal, Reach, ReviewerKey, Role, Seq};

/// A change that an administrator made, or a purge.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "action")]
#[expect(missing_docs, reason = "each is named as records name it")]
pub enum AdminAction {
    #[serde(rename = "domain.create")]
    DomainCreate { domain_id: u64, domain_name: String },
    /// `files` has each changed file's new digest, or null where it is gone.
    #[serde(rename = "domain.upload")]
    DomainUpload { domain_id: u64, domain_name: String, files: BTreeMap<String, Option<Digest>> },
    #[serde(rename = "domain.policy")]
    DomainPolicy { domain_id: u64, domain_name: String, policy_version: u32, policy_hash: Digest },
    #[serde(rename = "domain.build")]
    DomainBuild { domain_id: u64, domain_name: String, kb_sha256: Digest },
    #[serde(rename = "domain.delete")]
    DomainDelete { domain_id: u64, domain_name: String },
    #[serde(rename = "domain.freeze")]
    DomainFreeze {
        frozen_domain_package_id: u64,
        frozen_domain_codename: String,
        domain_id: Option<u64>,
        substrate_identity: Digest,
        policy_hash: Digest,
        kb_sha256: Digest,
    },
    #[serde(rename = "deployment.create")]
    DeploymentCreate { deployment: Deployment },
    #[serde(rename = "deployment.delete")]
    DeploymentDelete { deployment: Deployment },
    #[serde(rename = "token.create")]
    TokenCreate {
        token_id: String,
        role: Role,
        #[serde(flatten)]
        binding: Binding,
        #[serde(default = "Reach::any")]
        domains: Reach,
        #[serde(default)]
        grant: Grant,
        /// The reviewer whose name the token has, and who therefore cannot approve its requests.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reviewer: Option<String>,
    },
    /// `callers` are the tokens and the local user of that name.
    #[serde(rename = "reviewer.add")]
    ReviewerAdd { reviewer: String, public_key: ReviewerKey, callers: Vec<Principal> },
    #[serde(rename = "reviewer.remove")]
    ReviewerRemove { reviewer: String, public_keys: Vec<ReviewerKey> },
    #[serde(rename = "token.give")]
    TokenGive { token_id: String, provider: String, objects: Vec<String> },
    #[serde(rename = "token.revoke")]
    TokenRevoke { token_id: String },
    #[serde(rename = "principal.erase")]
    PrincipalErase { principals: Vec<Principal> },
    /// The format's `key_rotated` has no place for who asked.
    #[serde(rename = "key.rotate")]
    KeyRotate,
    #[serde(rename = "route.reset")]
    RouteReset { route: String },
    #[serde(rename = "routing.reload")]
    RoutingReload { catalog: Digest, envelope: Digest },
    #[serde(rename = "comparison_waived")]
    ComparisonWaived { reason: Masked<String> },
    #[serde(rename = "fork_accepted")]
    ForkAccepted { hold: String, reason: Masked<String> },
    #[serde(rename = "retention_purge")]
    RetentionPurge {
        by_type: BTreeMap<String, usize>,
        purged: usize,
        from_seq: Seq,
        to_seq: Seq,
        oldest_ts: Option<String>,
        newest_ts: Option<String>,
        policy: Value,
    },
}

/// The part of a `token.create` that the audit holds decisions to. It is read on its own, so that no other member,
/// of a later release or of a forger, can make it unreadable.
#[derive(Debug, Serialize, Deserialize)]
pub struct Binding {
    /// The `caller` of the token's decisions.
    pub principal: Principal,
    /// Whom it may speak for.
    #[serde(default = "Reach::any")]
    pub actors: Reach,
    /// It is of someone who signs on, whose groups may later give them other actors.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub person: bool,
}

impl Binding {
    /// The one that the `payload` of an `admin_action` makes, if it makes one.
    pub fn of(payload: &str) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(tag = "action")]
        enum Made {
            #[serde(rename = "token.create")]
            Token(Binding),
        }
        serde_json::from_str(payload).ok().map(|Made::Token(binding)| binding)
    }
}

/// What a list shows of any [`AdminAction`], even one of a later release.
#[derive(Debug, Deserialize)]
pub struct AdminHeading {
    /// Its name.
    pub action: String,
    /// The stored domain that it changed.
    pub domain_name: Option<String>,
}

/// A frozen package in service.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deployment {
    /// Its number.
    pub id: u64,
    /// Its name, which stands for it wherever its id does.
    pub name: String,
    /// The package that it runs.
    pub frozen_domain_package_id: u64,
    /// The identity that it must state in every answer.
    pub substrate_identity: Digest,
    /// Where it runs. With none, the server runs the package's own binary as a child.
    pub url: Option<String>,
    /// When it was made.
    pub created_at: String,
}
