//! Removing a stored domain, or one of its files. What records name is kept, so every decision still replays.

use onus_ledger::Snapshot;
use onus_records::{AdminAction, Principal, Reach};

use crate::{
    Conflict, HostedDomain, Instance, InstanceError,
    domains::{ADDRESSES, BLUEPRINTS, DOMAINS, FILE_LISTS, FILES, POLICIES, no_file},
    register::key,
    tokens::TOKENS,
};

impl Instance {
    /// Removes one file. Decisions go on using the domain's last build.
    pub fn remove_file(
        &self,
        admin: Principal,
        reference: &str,
        path: &str,
    ) -> Result<HostedDomain, InstanceError> {
        let (reference, path) = (reference.to_owned(), path.to_owned());
        self.administer(admin, move |commit| {
            let mut domain = DOMAINS.find(commit.view(), &reference)?;
            let mut files = FILE_LISTS.get(commit.view(), &key(domain.id))?.unwrap_or_default();
            files.remove(&path).ok_or_else(|| no_file(&path))?;
            FILES.remove(commit, &domain.key_of(&path))?;
            FILE_LISTS.put(commit, &key(domain.id), &files)?;
            domain.revision += 1;
            DOMAINS.put(commit, domain.id, &domain)?;
            let (domain_id, domain_name) = (domain.id, domain.name.clone());
            commit.record(&AdminAction::DomainUpload {
                domain_id,
                domain_name,
                files: [(path, None)].into(),
            })?;
            Ok(domain)
        })
    }

    /// Removes a domain with its files and policies, and frees its name. Its frozen packages stay.
    ///
    /// Whatever names it would fail, or would reach a later domain of that name, so that must go first.
    pub fn delete_domain(&self, admin: Principal, reference: &str) -> Result<HostedDomain, InstanceError> {
        let guard = self.routes().routing.catalog().guard.clone();
        let mut settings = Vec::from_iter(guard.map(|it| (it.domain, "routing.guard".to_owned())));
        for (group, access) in self.settings.sign_on.iter().flat_map(|sign_on| sign_on.groups()) {
            let names = named(&access.domains, &access.grant);
            settings.extend(names.map(|name| (name.clone(), format!("the group {group:?}"))));
        }
        let reference = reference.to_owned();
        self.administer(admin, move |commit| {
            let domain = DOMAINS.find(commit.view(), &reference)?;
            let users = users(commit.view(), &domain, settings)?;
            if !users.is_empty() {
                return Err(Conflict::DomainInUse(users.join(", ")).into());
            }
            for path in FILE_LISTS.get(commit.view(), &key(domain.id))?.unwrap_or_default().keys() {
                FILES.remove(commit, &domain.key_of(path))?;
            }
            for version in 1..=domain.policy_version.unwrap_or(0) {
                POLICIES.remove(commit, &domain.key_of(&key(version.into())))?;
            }
            FILE_LISTS.remove(commit, &key(domain.id))?;
            ADDRESSES.remove(commit, &key(domain.id))?;
            BLUEPRINTS.remove(commit, &key(domain.id))?;
            DOMAINS.remove(commit, domain.id, &domain.name)?;
            commit.record(&AdminAction::DomainDelete {
                domain_id: domain.id,
                domain_name: domain.name.clone(),
            })?;
            Ok(domain)
        })
        .inspect(|domain| self.in_memory.forget(domain.id))
    }
}

/// `uses` has what the settings name, each with who names it.
fn users(
    ledger: &dyn Snapshot,
    domain: &HostedDomain,
    mut uses: Vec<(String, String)>,
) -> Result<Vec<String>, InstanceError> {
    for (_, token) in
        TOKENS.list(ledger, "")?.iter().filter(|(_, it)| it.revoked_at.is_none() && !it.is_person)
    {
        uses.extend(
            named(&token.domains, &token.grant)
                .map(|name| (name.clone(), format!("the token {:?}", token.name))),
        );
    }
    uses.retain(|(name, _)| *name == domain.name || *name == domain.id.to_string());
    let mut users: Vec<_> = uses.into_iter().map(|(_, user)| user).collect();
    users.dedup();
    Ok(users)
}

fn named<'a>(domains: &'a Reach, grant: &'a onus_records::Grant) -> impl Iterator<Item = &'a String> {
    let given = if let Reach::Only(names) = domains { names.as_slice() } else { &[] };
    given.iter().chain(&grant.tools).chain(grant.guard.iter().map(|guard| &guard.domain))
}
