//! Making and changing stored domains.

use std::{collections::BTreeMap, path::Path};

use onus_domain::{
    Build, Built, DomainError, DomainFiles, MAX_DOMAIN_BYTES, MAX_DOMAIN_FILES, SourceFile, doubts,
    usual_place,
};
use onus_files::Progress;
use onus_json::{Digest, Fault, Node};
use onus_kernel::Administration;
use onus_ledger::random_id;
use onus_masking::Addresses;
use onus_records::{AdminAction, Principal};
use onus_rules::Policy;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    Conflict, HostedDomain, Instance, InstanceError, PolicyVersion, StoredFile,
    domains::{ADDRESSES, BLUEPRINTS, DOMAINS, FILE_LISTS, FILES, POLICIES},
    error::invalid,
    register::{check_name, key},
};

const MAX_DESCRIPTION_BYTES: usize = 4096;

/// A stored domain, just built.
#[derive(Clone, Debug, Serialize, ToSchema)]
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
struct ForStorage {
    files: DomainFiles,
    known: Option<Addresses>,
    addresses: Addresses,
}

impl Instance {
    /// Stores a new domain, with no files and no policy.
    pub fn create_domain(
        &self,
        admin: Principal,
        name: &str,
        description: Option<&str>,
    ) -> Result<HostedDomain, InstanceError> {
        check_name(name, &self.settings.masker)?;
        if description.is_some_and(|text| text.len() > MAX_DESCRIPTION_BYTES) {
            return Err(invalid(format!("a description is at most {MAX_DESCRIPTION_BYTES} bytes")));
        }
        let (name, description) =
            (name.to_owned(), description.map(|text| self.settings.masker.text(text).into_inner()));
        self.administer(admin, move |commit| create_domain(commit, name, description))
    }

    /// Stores `files`, by their paths, in place of a domain's others or beside them. Decisions go on
    /// using its last build.
    pub fn upload(
        &self,
        admin: Principal,
        reference: &str,
        files: BTreeMap<String, Vec<u8>>,
        keep_others: bool,
    ) -> Result<HostedDomain, InstanceError> {
        let files = files.into_iter().map(|(path, bytes)| (usual_place(path), bytes));
        let files = DomainFiles::uploaded(files, SourceFile::of).map_err(invalid)?;
        let files = self.masked_for(reference, &files).map_err(|error| match error {
            InstanceError::File(fault) => invalid(fault),
            other => other,
        })?;
        let reference = reference.to_owned();
        self.administer(admin, move |commit| {
            let mut domain = DOMAINS.find(commit.view(), &reference)?;
            put_files(commit, &mut domain, &files, keep_others).map(|()| domain)
        })
    }

    /// Changes one file that holds no sources, in one commit, so that no other change is lost. It gives the domain as
    /// it was. What `edit` adds must be masked already.
    pub(crate) fn edit_file<T: Send + 'static>(
        &self,
        admin: Principal,
        reference: String,
        path: &'static str,
        edit: impl FnOnce(&Path, &mut String) -> Result<T, InstanceError> + Send + 'static,
    ) -> Result<(HostedDomain, T), InstanceError> {
        self.administer(admin, move |commit| {
            let before = DOMAINS.find(commit.view(), &reference)?;
            let old = FILES.get(commit.view(), &before.key_of(path))?.unwrap_or_default();
            let mut text = old.clone();
            let edited = edit(Path::new(path), &mut text)?;
            if text != old {
                let files = DomainFiles::uploaded([(path.to_owned(), text.into_bytes())], SourceFile::of)?;
                let files = ForStorage { files, known: None, addresses: Addresses::default() };
                put_files(commit, &mut before.clone(), &files, true)?;
            }
            Ok((before, edited))
        })
    }

    /// Makes `document` a domain's policy from now on, as a new version unless it is the newest already.
    /// It comes back with any warnings. With a `base`, it is refused unless that is the newest version, or 0 for none.
    pub fn put_policy(
        &self,
        admin: Principal,
        reference: &str,
        document: &Value,
        base: Option<u32>,
    ) -> Result<(PolicyVersion, Vec<String>), InstanceError> {
        self.settings.masker.refuse_if_masked(&Node::root(document))?;
        let policy = Policy::read(document)?;
        // A domain that cannot be loaded can still be given a policy; its build will warn.
        let built = self.hosted(reference).ok();
        let knowledge = built.as_ref().and_then(|domain| domain.knowledge().ok());
        let warnings = doubts(&policy, knowledge).iter().map(Fault::to_string).collect();
        let reference = reference.to_owned();
        let version = self.administer(admin, move |commit| {
            let mut domain = DOMAINS.find(commit.view(), &reference)?;
            let (newest, is_same) =
                (domain.policy_version.unwrap_or(0), domain.policy_hash == Some(policy.hash()));
            match base.filter(|base| *base != newest && !is_same) {
                Some(base) => Err(Conflict::PolicyMoved { base, newest }.into()),
                None => put_policy(commit, &mut domain, &policy),
            }
        });
        Ok((version?, warnings))
    }

    /// Grounds a stored domain's files, and has it decide on the result from now on.
    pub fn build_hosted(&self, admin: Principal, reference: &str) -> Result<DomainBuilt, InstanceError> {
        self.build_revision(admin, reference, None)
    }

    /// The same, but only if its files are at `revision`, where one is given.
    pub(crate) fn build_revision(
        &self,
        admin: Principal,
        reference: &str,
        revision: Option<u64>,
    ) -> Result<DomainBuilt, InstanceError> {
        let ledger = self.ledger.snapshot()?;
        let domain = DOMAINS.find(&*ledger, reference)?;
        if revision.is_some_and(|revision| revision != domain.revision) {
            return Err(Conflict::ChangedInBuild.into());
        }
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

        if !files.has_sources() && domain.policy_version.is_none() {
            return Err(Conflict::NoSources(domain.name).into());
        }

        let ground = || self.loader.ground(&files, &files.masked_again(&self.settings.masker)?, &());
        let built = ground().map_err(DomainError::of_sent_files)?;
        let warnings = doubts(&policy, Some(&built.knowledge.base));
        let warnings = warnings.iter().map(|fault| format!("policy: {fault}")).collect();
        self.commit_build(admin, built, warnings, move |commit| {
            let now = DOMAINS.find(commit.view(), &domain.id.to_string())?;
            Some(now).filter(|now| now.revision == domain.revision).ok_or(Conflict::ChangedInBuild.into())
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
    ) -> Result<DomainBuilt, InstanceError> {
        let masker = &self.settings.masker;
        check_name(name, masker)?;
        let authored = DomainFiles::read(folder)?;
        let (document, policy) = authored.policy(masker)?;
        let files = self.masked_for(name, &authored)?;
        let built = self.loader.ground(&files.files, &files.files, progress)?;
        let warnings = authored.warnings(&document, &policy, &built.knowledge.base);

        let (name, policy) = (name.to_owned(), authored.has_policy().then_some(policy));
        self.commit_build(admin, built, warnings.iter().map(ToString::to_string).collect(), move |commit| {
            let mut domain = match DOMAINS.find(commit.view(), &name) {
                Err(InstanceError::NotFound { .. }) => create_domain(commit, name, None),
                found => found,
            }?;
            let stored = FILE_LISTS.get(commit.view(), &key(domain.id))?.unwrap_or_default();
            if !files.files.has_sources() && stored.keys().any(|path| path.contains('/')) {
                return Err(Conflict::WouldLoseSources(domain.name).into());
            }
            put_files(commit, &mut domain, &files, false)?;
            policy.map(|policy| put_policy(commit, &mut domain, &policy)).transpose()?;
            Ok(domain)
        })
    }

    fn masked_for(&self, reference: &str, files: &DomainFiles) -> Result<ForStorage, InstanceError> {
        let ledger = self.ledger.snapshot()?;
        let known = match DOMAINS.find(&*ledger, reference) {
            Err(InstanceError::NotFound { .. }) => None,
            found => ADDRESSES.get(&*ledger, &key(found?.id))?,
        };
        drop(ledger);
        let mut addresses = known.clone().map_or_else(|| random_id().map(Addresses::salted), Ok)?;
        Ok(ForStorage { files: files.for_storage(&self.settings.masker, &mut addresses)?, known, addresses })
    }

    fn commit_build(
        &self,
        admin: Principal,
        Built { blueprint, knowledge, build }: Built,
        warnings: Vec<String>,
        prepare: impl FnOnce(&mut Administration<'_, '_, '_, '_>) -> Result<HostedDomain, InstanceError>
        + Send
        + 'static,
    ) -> Result<DomainBuilt, InstanceError> {
        let domain = self.administer(admin, move |commit| {
            let mut domain = prepare(commit)?;
            (domain.builds, domain.built_revision) = (domain.builds + 1, Some(domain.revision));
            commit.keep_knowledge(knowledge.digest, &knowledge.bytes)?;
            BLUEPRINTS.put(commit, &key(domain.id), &blueprint)?;
            let (domain_id, domain_name, kb_sha256) = (domain.id, domain.name.clone(), knowledge.digest);
            save(commit, &domain, AdminAction::DomainBuild { domain_id, domain_name, kb_sha256 })
                .map(|()| domain)
        })?;
        let substrate_identity = self.hosted(&domain.name)?.substrate_identity();
        Ok(DomainBuilt { domain, substrate_identity, build, warnings })
    }
}

fn create_domain(
    commit: &mut Administration<'_, '_, '_, '_>,
    name: String,
    description: Option<String>,
) -> Result<HostedDomain, InstanceError> {
    let domain = HostedDomain {
        id: DOMAINS.enrol(commit, &name)?,
        name,
        description,
        created_at: commit.dated(),
        policy_version: None,
        policy_hash: None,
        revision: 0,
        built_revision: None,
        builds: 0,
    };
    let action = AdminAction::DomainCreate { domain_id: domain.id, domain_name: domain.name.clone() };
    save(commit, &domain, action).map(|()| domain)
}

fn put_files(
    commit: &mut Administration<'_, '_, '_, '_>,
    domain: &mut HostedDomain,
    ForStorage { files, known, addresses }: &ForStorage,
    keep_others: bool,
) -> Result<(), InstanceError> {
    if !addresses.is_empty() && known.as_ref() != Some(addresses) {
        if ADDRESSES.get(commit.view(), &key(domain.id))? != *known {
            return Err(Conflict::ChangedInUpload.into());
        }
        ADDRESSES.put(commit, &key(domain.id), addresses)?;
    }
    let old = FILE_LISTS.get(commit.view(), &key(domain.id))?.unwrap_or_default();
    let mut new = if keep_others { old.clone() } else { BTreeMap::new() };
    new.extend(files.iter().map(|(path, SourceFile { text, original })| {
        (path.to_owned(), StoredFile { bytes: text.len(), sha256: Digest::of(text), file_sha256: *original })
    }));
    if new.len() > MAX_DOMAIN_FILES || new.values().map(|file| file.bytes).sum::<usize>() > MAX_DOMAIN_BYTES {
        return Err(InstanceError::DomainTooLarge);
    }
    if new == old {
        return Ok(());
    }
    // Each changed file's new digest, or null where it is gone.
    let mut changed = BTreeMap::new();
    for path in old.keys().filter(|path| !new.contains_key(*path)) {
        FILES.remove(commit, &domain.key_of(path))?;
        changed.insert(path.clone(), None);
    }
    for (path, file) in files.iter().filter(|(path, _)| old.get(*path) != new.get(*path)) {
        FILES.put(commit, &domain.key_of(path), &file.text)?;
        changed.insert(path.to_owned(), new.get(path).map(|file| file.sha256));
    }
    FILE_LISTS.put(commit, &key(domain.id), &new)?;
    domain.revision += 1;
    save(
        commit,
        domain,
        AdminAction::DomainUpload { domain_id: domain.id, domain_name: domain.name.clone(), files: changed },
    )
}

fn put_policy(
    commit: &mut Administration<'_, '_, '_, '_>,
    domain: &mut HostedDomain,
    policy: &Policy,
) -> Result<PolicyVersion, InstanceError> {
    if let Some(same) =
        domain.newest_policy(commit.view())?.filter(|newest| newest.policy_hash == policy.hash())
    {
        return Ok(same);
    }
    let (version, policy_hash) = (domain.policy_version.unwrap_or(0) + 1, policy.hash());
    let newest =
        PolicyVersion { version, policy_hash, created_at: commit.dated(), policy: policy.document().clone() };
    POLICIES.put(commit, &domain.key_of(&key(version.into())), &newest)?;
    (domain.policy_version, domain.policy_hash) = (Some(version), Some(policy_hash));
    let (domain_id, domain_name) = (domain.id, domain.name.clone());
    save(
        commit,
        domain,
        AdminAction::DomainPolicy { domain_id, domain_name, policy_version: version, policy_hash },
    )?;
    Ok(newest)
}

fn save(
    commit: &mut Administration<'_, '_, '_, '_>,
    domain: &HostedDomain,
    action: AdminAction,
) -> Result<(), InstanceError> {
    DOMAINS.put(commit, domain.id, domain)?;
    Ok(commit.record(&action).map(drop)?)
}
