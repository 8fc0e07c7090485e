//! Stored domains, and reading them.

use std::{
    collections::BTreeMap,
    sync::{Arc, PoisonError},
};

use onus_domain::{Blueprint, Domain, Knowledge, Origin};
use onus_files::Progress;
use onus_json::Digest;
use onus_ledger::{Shelf, Snapshot};
use onus_masking::Addresses;
use onus_records::PackageId;
use onus_rules::Policy;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    Conflict, Instance, InstanceError,
    in_memory::Loaded,
    register::{Register, key},
};

pub(crate) const DOMAINS: Register<HostedDomain> = Register::new("domain");
/// By domain.
pub(crate) const FILE_LISTS: Shelf<BTreeMap<String, StoredFile>> = Shelf::new("domain file lists");
/// Masked text, by `<domain>/<path>`.
pub(crate) const FILES: Shelf<String> = Shelf::new("domain files");
/// By domain. It only grows, so that a number means the same in every file and every build.
pub(crate) const ADDRESSES: Shelf<Addresses> = Shelf::new("domain addresses");
/// By `<domain>/<version>`.
pub(crate) const POLICIES: Shelf<PolicyVersion> = Shelf::new("domain policies");
/// By domain.
pub(crate) const BLUEPRINTS: Shelf<Blueprint> = Shelf::new("domain checkpoints");

/// A domain that the instance stores. It decides on its last build, under its newest policy.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HostedDomain {
    /// Its number.
    pub id: u64,
    /// Its name, which stands for it wherever its id does.
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    /// When it was made.
    pub created_at: String,
    /// The number of its newest policy. With none, the default dispositions apply.
    pub policy_version: Option<u32>,
    /// That policy's digest.
    pub policy_hash: Option<Digest>,
    /// How many times its files have changed.
    pub revision: u64,
    /// The revision that it decides on.
    pub built_revision: Option<u64>,
    /// How many times it has been built.
    pub builds: u64,
}

/// One of a stored domain's files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StoredFile {
    /// Its length, once masked.
    pub bytes: usize,
    /// Its digest, once masked.
    pub sha256: Digest,
    /// The digest of the PDF, Word, Excel or HTML file that its text was extracted from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file_sha256: Option<Digest>,
}

/// One version of a stored domain's policy.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PolicyVersion {
    /// From 1.
    pub version: u32,
    /// The document's digest.
    pub policy_hash: Digest,
    /// When it came into force.
    pub created_at: String,
    /// The `earl-domain-policy/1` document.
    #[schema(value_type = Object)]
    pub policy: Value,
}

impl Instance {
    /// Every stored domain.
    pub fn hosted_domains(&self) -> Result<Vec<HostedDomain>, InstanceError> {
        DOMAINS.list(&*self.ledger.snapshot()?)
    }

    /// The stored domain with this id or name.
    pub fn hosted_domain(&self, reference: &str) -> Result<HostedDomain, InstanceError> {
        DOMAINS.find(&*self.ledger.snapshot()?, reference)
    }

    /// A stored domain's files, by path.
    pub fn hosted_files(&self, reference: &str) -> Result<BTreeMap<String, StoredFile>, InstanceError> {
        let ledger = &*self.ledger.snapshot()?;
        Ok(FILE_LISTS.get(ledger, &key(DOMAINS.find(ledger, reference)?.id))?.unwrap_or_default())
    }

    /// The text of one of them, as it is stored: extracted and masked.
    pub fn hosted_file(&self, reference: &str, path: &str) -> Result<String, InstanceError> {
        let ledger = &*self.ledger.snapshot()?;
        FILES.get(ledger, &DOMAINS.find(ledger, reference)?.key_of(path))?.ok_or_else(|| no_file(path))
    }

    /// Every policy that a stored domain has had, oldest first.
    pub fn policy_versions(&self, reference: &str) -> Result<Vec<PolicyVersion>, InstanceError> {
        let ledger = &*self.ledger.snapshot()?;
        let versions = POLICIES.list(ledger, &DOMAINS.find(ledger, reference)?.key_of(""))?;
        Ok(versions.into_iter().map(|(_, version)| version).collect())
    }

    /// A stored domain's newest policy, if it has one.
    pub fn newest_policy(&self, reference: &str) -> Result<Option<PolicyVersion>, InstanceError> {
        let ledger = &*self.ledger.snapshot()?;
        DOMAINS.find(ledger, reference)?.newest_policy(ledger)
    }

    /// A stored domain, ready to decide as it stands now, whichever process last changed it.
    ///
    /// The first call after a change loads it, which can take seconds.
    pub fn hosted(&self, reference: &str) -> Result<Arc<Domain>, InstanceError> {
        let row = self.hosted_domain(reference)?;
        let slot = self.in_memory.slot(row.id, &row.name);
        let mut slot = slot.write().unwrap_or_else(PoisonError::into_inner);
        row.current(&slot).map_or_else(|| Ok(Arc::clone(&slot.insert(self.load_hosted(row.id)?).1)), Ok)
    }

    /// The same, but only if that is what its files now say.
    pub fn hosted_as_built(&self, reference: &str) -> Result<Arc<Domain>, InstanceError> {
        let row = self.hosted_domain(reference)?;
        if row.built_revision.is_some_and(|built| built != row.revision) {
            return Err(Conflict::ChangedSinceBuild(row.name).into());
        }
        self.hosted(reference)
    }

    /// The same, unless it would have to be loaded or is being loaded.
    pub async fn hosted_if_loaded(&self, reference: &str) -> Result<Option<Arc<Domain>>, InstanceError> {
        let Some((id, slot)) = self.in_memory.known(reference) else { return Ok(None) };
        let row = DOMAINS.latest(&self.ledger, id).await?;
        Ok(row.and_then(|row| row.current(&*slot.try_read().ok()?)))
    }

    /// The domain that the package `id` was issued for, as it is now. For a deployment's package that is the frozen
    /// package, in this process.
    pub fn domain_of(&self, id: PackageId, progress: &dyn Progress) -> Result<Arc<Domain>, InstanceError> {
        match self.kernel.origin_of(id)? {
            Origin { domain: Some(id), .. } => self.hosted(&id.to_string()),
            Origin { folder, reader, .. } => {
                self.domain(folder.as_deref(), reader.as_deref(), progress).map(Arc::new)
            }
        }
    }

    fn load_hosted(&self, id: u64) -> Result<Loaded, InstanceError> {
        let ledger = self.ledger.snapshot()?;
        let row = DOMAINS.find(&*ledger, &id.to_string())?;
        let unbuilt = || Conflict::Unbuilt(row.name.clone());
        let blueprint = BLUEPRINTS.get(&*ledger, &key(id))?.ok_or_else(unbuilt)?;
        let bytes = ledger.knowledge(blueprint.kb_sha256)?.ok_or_else(unbuilt)?;
        let policy = row.policy(&*ledger)?;
        let addresses = ADDRESSES.get(&*ledger, &key(id))?.unwrap_or_default();
        drop(ledger);

        let knowledge =
            Knowledge::from_bytes(&bytes).map_err(|error| Conflict::Stale(row.name.clone(), error))?;
        let origin = Origin { domain: Some(id), ..Origin::default() };
        let mut domain = self.loader.assemble(origin, policy, blueprint, knowledge)?;
        domain.basis.addresses = addresses;
        domain.basis.subject.domain_id = Some(id);
        domain.basis.subject.domain_name = Some(self.settings.masker.text(&row.name));
        domain.basis.subject.policy_version = row.policy_version;
        Ok((row.stamp(), Arc::new(domain)))
    }
}

pub(crate) fn no_file(path: &str) -> InstanceError {
    InstanceError::NotFound { what: "file", reference: path.to_owned() }
}

impl HostedDomain {
    /// The key of one of its files or policies.
    pub(crate) fn key_of(&self, part: &str) -> String {
        format!("{}/{part}", key(self.id))
    }

    pub(crate) fn newest_policy(
        &self,
        ledger: &dyn Snapshot,
    ) -> Result<Option<PolicyVersion>, InstanceError> {
        let newest =
            self.policy_version.map(|version| POLICIES.get(ledger, &self.key_of(&key(version.into()))));
        Ok(newest.transpose()?.flatten())
    }

    pub(crate) fn policy(&self, ledger: &dyn Snapshot) -> Result<Policy, InstanceError> {
        Ok(Policy::stored(
            &self.newest_policy(ledger)?.map_or_else(Policy::default_document, |newest| newest.policy),
        )?)
    }

    fn current(&self, loaded: &Option<Loaded>) -> Option<Arc<Domain>> {
        loaded.as_ref().filter(|(stamp, _)| *stamp >= self.stamp()).map(|(_, domain)| Arc::clone(domain))
    }

    /// Both parts only ever grow.
    fn stamp(&self) -> (u64, Option<u32>) {
        (self.builds, self.policy_version)
    }
}
