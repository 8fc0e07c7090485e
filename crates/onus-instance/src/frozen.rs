//! The frozen packages that this instance made. Only their binaries are ever run.

use std::path::{Path, PathBuf};

use onus_domain::{Domain, DomainError, frozen_identity};
use onus_files::{FileFault, Progress};
use onus_json::Digest;
use onus_ledger::Shelf;
use onus_records::{AdminAction, Identity, Principal};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    Conflict, Instance, InstanceError,
    error::invalid,
    register::{Register, check_name, key},
};

pub(crate) const PACKAGES: Register<FrozenPackage> = Register::new("frozen package");
/// By package. With these and its knowledge base, a deployment's answers are recorded without its folder.
pub(crate) const CONTENTS: Shelf<Contents> = Shelf::new("frozen contents");

/// A frozen package that this instance made.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FrozenPackage {
    /// Its number.
    pub id: u64,
    /// Its name, which stands for it wherever its id does.
    pub codename: String,
    /// The stored domain that it was frozen from; none for a folder.
    pub domain_id: Option<u64>,
    /// What that domain was called.
    pub domain_name: Option<String>,
    /// The same for the same engine and inputs, from any path, at any time.
    pub substrate_identity: Digest,
    /// The policy that it captured.
    pub policy_hash: Digest,
    /// That policy's version.
    pub policy_version: Option<u32>,
    /// Its folder.
    #[schema(value_type = String)]
    pub package: PathBuf,
    /// When it was frozen.
    pub created_at: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Contents {
    pub(crate) identity: Identity,
    pub(crate) policy: Value,
}

impl Instance {
    /// Freezes `domain` into the folder `out`, or else into one under the instance's `frozen/`. A
    /// domain that fails its curriculum is refused. Freezing the same thing again changes nothing.
    pub fn freeze(
        &self,
        admin: Principal,
        domain: &Domain,
        codename: Option<&str>,
        out: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<FrozenPackage, InstanceError> {
        codename.map(|name| check_name(name, &self.settings.masker)).transpose()?;
        if let Some(summary) = domain.test(progress)?.filter(|summary| !summary.all_matched) {
            return Err(Conflict::Curriculum(summary).into());
        }
        let identity = frozen_identity(domain)?;
        let substrate_identity = identity.digest()?;
        let usual = self.settings.folder.join("frozen").join(format!("{substrate_identity:.16}"));
        let (folder, knowledge) = (out.unwrap_or(&usual), domain.knowledge()?.to_bytes());
        onus_domain::freeze(domain, &identity, &knowledge, folder)?;

        let mut package = FrozenPackage {
            id: 0,
            codename: codename.unwrap_or_default().to_owned(),
            domain_id: domain.basis.subject.domain_id,
            domain_name: domain.basis.subject.domain_name.as_deref().cloned(),
            substrate_identity,
            policy_hash: domain.policy().hash(),
            policy_version: domain.basis.subject.policy_version,
            package: folder.canonicalize().map_err(FileFault::of(folder))?,
            created_at: String::new(),
        };
        let contents = Contents { identity, policy: domain.policy().document().clone() };
        self.administer(admin, move |commit| {
            let known = PACKAGES.list(commit.view())?;
            if let Some(same) = known.iter().find(|known| package.repeats(known)) {
                return Ok(same.clone());
            }
            if package.codename.is_empty() {
                package.codename = package.free_codename(&known);
            }
            (package.id, package.created_at) = (PACKAGES.enrol(commit, &package.codename)?, commit.dated());
            PACKAGES.put(commit, package.id, &package)?;
            CONTENTS.put(commit, &key(package.id), &contents)?;
            let kb_sha256 = Digest::of(&knowledge);
            commit.keep_knowledge(kb_sha256, &knowledge)?;
            commit.record(&AdminAction::DomainFreeze {
                frozen_domain_package_id: package.id,
                frozen_domain_codename: package.codename.clone(),
                domain_id: package.domain_id,
                substrate_identity,
                policy_hash: package.policy_hash,
                kb_sha256,
            })?;
            Ok(package)
        })
    }

    /// Every package that this instance froze.
    pub fn frozen_packages(&self) -> Result<Vec<FrozenPackage>, InstanceError> {
        PACKAGES.list(&*self.ledger.snapshot()?)
    }

    /// The frozen package with this id or codename.
    pub fn frozen_package(&self, reference: &str) -> Result<FrozenPackage, InstanceError> {
        PACKAGES.find(&*self.ledger.snapshot()?, reference)
    }
}

impl FrozenPackage {
    /// The package's own engine, once every file in its folder is found to be what was frozen.
    pub fn checked_binary(&self) -> Result<PathBuf, InstanceError> {
        onus_domain::checked_binary(&self.package, self.substrate_identity).map_err(|error| match error {
            DomainError::File(fault) => invalid(fault.without_folder()),
            other => other.into(),
        })
    }

    fn repeats(&self, known: &Self) -> bool {
        let what = |it: &Self| (it.substrate_identity, it.domain_id, it.policy_version);
        what(self) == what(known)
            && self.package == known.package
            && ["", &known.codename].contains(&&*self.codename)
    }

    fn free_codename(&self, known: &[Self]) -> String {
        let stem =
            self.domain_name.as_deref().unwrap_or("domain").replace(|c: char| !c.is_alphanumeric(), "-");
        let is_free = |name: &String| known.iter().all(|package| package.codename != *name);
        (1..=known.len() + 1).map(|number| format!("{stem:.80}-v{number}")).find(is_free).unwrap_or_default()
    }
}
