//! Making and changing stored domains.

use std::{collections::BTreeMap, path::Path};

use onus_json::{Digest, Node};
use onus_ledger::{Addresses, Principal, random_id};
use onus_rules::Policy;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Administration, HostedDomain, PolicyVersion, StoredFile, check_name,
    domains::{ADDRESSES, CHECKPOINTS, DOMAINS, FILE_LISTS, FILES, POLICIES},
    register::key,
};
use crate::{
    Build, DomainFiles, Kernel, KernelError, MAX_DOMAIN_BYTES, Progress,
    claims::resolve_names,
    domain::{Built, MAX_DOMAIN_FILES, SourceFile},
    members::with,
};

const MAX_DESCRIPTION_BYTES: usize = 4096;

/// A stored domain, just built.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct DomainBuilt {
    /// The domain as it now stands.
    pub domain: HostedDomain,
    /// What now decides its claims.
    pub substrate_identity: Digest,
    /// What grounding read.
    #[serde(flatten)]
    pub build: Build,
    /// What was obeyed or passed over, and is probably not meant.
    pub warnings: Vec<String>,
}

/// Files as they are to be stored, with the domain's table of personal data before and after them.
struct Masked {
    files: DomainFiles,
    known: Option<Addresses>,
    addresses: Addresses,
}

impl Kernel {
    /// Stores a new domain, with no files and no policy.
    pub fn create_domain(
        &self,
        admin: Principal,
        name: &str,
        description: Option<&str>,
    ) -> Result<HostedDomain, KernelError> {
        check_name(name, &self.settings.masker)?;
        if description.is_some_and(|text| text.len() > MAX_DESCRIPTION_BYTES) {
            return Err(KernelError::Refused(format!(
                "a description is at most {MAX_DESCRIPTION_BYTES} bytes"
            )));
        }
        let (name, description) =
            (name.to_owned(), description.map(|text| self.settings.masker.text(text).into_inner()));
        self.administer(admin, move |commit| commit.create_domain(name, description))
    }

    /// Stores `files`, by their paths, in place of a domain's others or beside them. Decisions go on
    /// using its last build.
    pub fn upload(
        &self,
        admin: Principal,
        reference: &str,
        files: BTreeMap<String, Vec<u8>>,
        keep_others: bool,
    ) -> Result<HostedDomain, KernelError> {
        let masked = || self.masked_for(reference, &DomainFiles::uploaded(files, SourceFile::of)?);
        let files = masked().map_err(KernelError::of_sent_files)?;
        let reference = reference.to_owned();
        self.administer(admin, move |commit| {
            let mut domain = DOMAINS.find(commit.books.view(), &reference)?;
            commit.put_files(&mut domain, &files, keep_others).map(|()| domain)
        })
    }

    /// Makes `document` a domain's policy from now on, as a new version unless it is the newest already.
    /// It comes back with any warnings.
    pub fn put_policy(
        &self,
        admin: Principal,
        reference: &str,
        document: &Value,
    ) -> Result<(PolicyVersion, Vec<String>), KernelError> {
        self.settings.masker.refuse_if_masked(&Node::root(document))?;
        let policy = Policy::read(document)?;
        // A domain that cannot be loaded can still be given a policy; its build will warn.
        let built = self.hosted(reference).ok();
        let unknown = built
            .iter()
            .flat_map(|domain| domain.knowledge())
            .flat_map(|base| resolve_names(&policy, base).1);
        let warnings =
            policy.warnings().iter().cloned().chain(unknown).map(|fault| fault.to_string()).collect();
        let reference = reference.to_owned();
        let version = self.administer(admin, move |commit| {
            commit.put_policy(&mut DOMAINS.find(commit.books.view(), &reference)?, &policy)
        });
        Ok((version?, warnings))
    }

    /// Grounds a stored domain's files, and has it decide on the result from now on.
    pub fn build_hosted(&self, admin: Principal, reference: &str) -> Result<DomainBuilt, KernelError> {
        let ledger = self.ledger.snapshot()?;
        let domain = DOMAINS.find(&*ledger, reference)?;
        let (prefix, policy) = (domain.key_of(""), domain.policy(&*ledger)?);
        let stored = FILES.list(&*ledger, &prefix)?.into_iter();
        let listed = FILE_LISTS.get(&*ledger, &key(domain.id))?.unwrap_or_default();
        drop(ledger);
        let files = DomainFiles::uploaded(
            stored.map(|(key, text)| (key.replacen(&prefix, "", 1), text)),
            |path, text| {
                Ok(SourceFile {
                    text,
                    original: listed.get(&*path.to_string_lossy()).and_then(|it| it.file_sha256),
                })
            },
        )?;

        if !files.has_sources() {
            return Err(KernelError::Conflict(format!(
                "the domain {:?} has no sources to build",
                domain.name
            )));
        }

        let ground =
            || self.loader.ground(&files, &files.masked_again(&self.settings.masker)?, None, None, &());
        let built = ground().map_err(KernelError::of_sent_files)?;
        let doubts = policy.warnings().iter().cloned().chain(resolve_names(&policy, &built.knowledge.base).1);
        let warnings = doubts.map(|fault| format!("policy: {fault}")).collect();
        self.commit_build(admin, built, warnings, move |commit| {
            let now = DOMAINS.find(commit.books.view(), &domain.id.to_string())?;
            let changed =
                || KernelError::Conflict("its files changed during the build; build it again".to_owned());
            Some(now).filter(|now| now.revision == domain.revision).ok_or_else(changed)
        })
    }

    /// Stores the domain in `folder` under `name`, with its policy if it has one, and builds it. Either
    /// all of that happens or none.
    pub fn put_domain(
        &self,
        admin: Principal,
        name: &str,
        folder: &Path,
        progress: &dyn Progress,
    ) -> Result<DomainBuilt, KernelError> {
        let masker = &self.settings.masker;
        check_name(name, masker)?;
        let authored = DomainFiles::read(folder)?;
        let (document, policy) = authored.policy(masker)?;
        let files = self.masked_for(name, &authored)?;
        let built = self.loader.ground(&files.files, &files.files, None, None, progress)?;
        let warnings = authored.warnings(&document, &policy, &built.knowledge.base);

        let (name, policy) = (name.to_owned(), authored.has_policy().then_some(policy));
        self.commit_build(admin, built, warnings.iter().map(ToString::to_string).collect(), move |commit| {
            let mut domain = match DOMAINS.find(commit.books.view(), &name) {
                Err(KernelError::NotFound(_)) => commit.create_domain(name, None),
                found => found,
            }?;
            commit.put_files(&mut domain, &files, false)?;
            policy.map(|policy| commit.put_policy(&mut domain, &policy)).transpose()?;
            Ok(domain)
        })
    }

    fn masked_for(&self, reference: &str, files: &DomainFiles) -> Result<Masked, KernelError> {
        let ledger = self.ledger.snapshot()?;
        let known = match DOMAINS.find(&*ledger, reference) {
            Err(KernelError::NotFound(_)) => None,
            found => ADDRESSES.get(&*ledger, &key(found?.id))?,
        };
        drop(ledger);
        let mut addresses = known.clone().map_or_else(|| random_id().map(Addresses::salted), Ok)?;
        Ok(Masked { files: files.for_storage(&self.settings.masker, &mut addresses)?, known, addresses })
    }

    fn commit_build(
        &self,
        admin: Principal,
        Built { checkpoint, knowledge, build }: Built,
        warnings: Vec<String>,
        prepare: impl FnOnce(&mut Administration<'_, '_, '_>) -> Result<HostedDomain, KernelError>
        + Send
        + 'static,
    ) -> Result<DomainBuilt, KernelError> {
        let domain = self.administer(admin, move |commit| {
            let mut domain = prepare(commit)?;
            (domain.builds, domain.built_revision) = (domain.builds + 1, Some(domain.revision));
            commit.books.keep_knowledge(knowledge.digest, &knowledge.bytes)?;
            CHECKPOINTS.put(commit.books, &key(domain.id), &checkpoint)?;
            commit.save(&domain, "domain.build", json!({"kb_sha256": knowledge.digest})).map(|()| domain)
        })?;
        let substrate_identity = self.hosted(&domain.name)?.substrate_identity();
        Ok(DomainBuilt { domain, substrate_identity, build, warnings })
    }
}

impl Administration<'_, '_, '_> {
    fn create_domain(
        &mut self,
        name: String,
        description: Option<String>,
    ) -> Result<HostedDomain, KernelError> {
        let domain = HostedDomain {
            id: DOMAINS.enrol(self.books, &name)?,
            name,
            description,
            created_at: self.now(),
            policy_version: None,
            policy_hash: None,
            revision: 0,
            built_revision: None,
            builds: 0,
        };
        self.save(&domain, "domain.create", json!({})).map(|()| domain)
    }

    fn put_files(
        &mut self,
        domain: &mut HostedDomain,
        Masked { files, known, addresses }: &Masked,
        keep_others: bool,
    ) -> Result<(), KernelError> {
        if !addresses.is_empty() && known.as_ref() != Some(addresses) {
            if ADDRESSES.get(self.books.view(), &key(domain.id))? != *known {
                return Err(KernelError::Conflict(
                    "its files changed during the upload; send them again".to_owned(),
                ));
            }
            ADDRESSES.put(self.books, &key(domain.id), addresses)?;
        }
        let old = FILE_LISTS.get(self.books.view(), &key(domain.id))?.unwrap_or_default();
        let mut new = if keep_others { old.clone() } else { BTreeMap::new() };
        new.extend(files.iter().map(|(path, SourceFile { text, original })| {
            (
                path.to_owned(),
                StoredFile { bytes: text.len(), sha256: Digest::of(text), file_sha256: *original },
            )
        }));
        if new.len() > MAX_DOMAIN_FILES
            || new.values().map(|file| file.bytes).sum::<usize>() > MAX_DOMAIN_BYTES
        {
            let limit = MAX_DOMAIN_BYTES >> 20;
            return Err(KernelError::TooLarge(format!(
                "a domain holds at most {MAX_DOMAIN_FILES} files and {limit} MiB"
            )));
        }
        if new == old {
            return Ok(());
        }
        // Each changed file's new digest, or null where it is gone.
        let mut changed = BTreeMap::new();
        for path in old.keys().filter(|path| !new.contains_key(*path)) {
            FILES.remove(self.books, &domain.key_of(path))?;
            changed.insert(path.as_str(), None);
        }
        for (path, file) in files.iter().filter(|(path, _)| old.get(*path) != new.get(*path)) {
            FILES.put(self.books, &domain.key_of(path), &file.text)?;
            changed.insert(path, new.get(path).map(|file| file.sha256));
        }
        FILE_LISTS.put(self.books, &key(domain.id), &new)?;
        domain.revision += 1;
        self.save(domain, "domain.upload", json!({"files": changed}))
    }

    fn put_policy(
        &mut self,
        domain: &mut HostedDomain,
        policy: &Policy,
    ) -> Result<PolicyVersion, KernelError> {
        if let Some(same) =
            domain.newest_policy(self.books.view())?.filter(|newest| newest.policy_hash == policy.hash())
        {
            return Ok(same);
        }
        let (version, policy_hash) = (domain.policy_version.unwrap_or(0) + 1, policy.hash());
        let newest =
            PolicyVersion { version, policy_hash, created_at: self.now(), policy: policy.document().clone() };
        POLICIES.put(self.books, &domain.key_of(&key(version.into())), &newest)?;
        (domain.policy_version, domain.policy_hash) = (Some(version), Some(policy_hash));
        self.save(domain, "domain.policy", json!({"policy_version": version, "policy_hash": policy_hash}))?;
        Ok(newest)
    }

    fn save(&mut self, domain: &HostedDomain, action: &str, details: Value) -> Result<(), KernelError> {
        DOMAINS.put(self.books, domain.id, domain)?;
        let named = [("domain_id", json!(domain.id)), ("domain_name", json!(domain.name))];
        Ok(self.record(action, with(details, named))?)
    }
}
