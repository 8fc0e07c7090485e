//! Deployments: frozen packages that run in another process, and whose answers this instance signs.

use std::sync::Arc;

use onus_domain::{Basis, Origin};
use onus_ledger::LedgerError;
use onus_records::{AdminAction, Deployment, DeploymentSubject, Principal, Subject, Substrate};
use onus_rules::Policy;

use crate::{
    FrozenPackage, Instance, InstanceError,
    error::invalid,
    frozen::{CONTENTS, PACKAGES},
    register::{Register, check_name, key},
};

const DEPLOYMENTS: Register<Deployment> = Register::new("deployment");

/// A deployment, with all that it takes to record its answers.
#[derive(Debug)]
pub struct Deployed {
    /// The deployment.
    pub deployment: Deployment,
    /// The package that it runs.
    pub package: FrozenPackage,
    /// Its policy and its names.
    pub basis: Basis,
    /// What it must say that it is.
    pub substrate: Substrate,
}

impl Instance {
    /// Puts `package` in service: at `url`, or else as a child of the server.
    pub fn deploy(
        &self,
        admin: Principal,
        name: &str,
        package: &FrozenPackage,
        url: Option<String>,
    ) -> Result<Deployment, InstanceError> {
        check_name(name, &self.settings.masker)?;
        if url.as_ref().is_some_and(|url| *self.settings.masker.text(url) != *url) {
            return Err(invalid("the url holds what would be masked, so it cannot be recorded"));
        }
        let (name, package) = (name.to_owned(), package.clone());
        self.administer(admin, move |commit| {
            let deployment = Deployment {
                id: DEPLOYMENTS.enrol(commit, &name)?,
                name,
                frozen_domain_package_id: package.id,
                substrate_identity: package.substrate_identity,
                url,
                created_at: commit.dated(),
            };
            DEPLOYMENTS.put(commit, deployment.id, &deployment)?;
            commit.record(&AdminAction::DeploymentCreate { deployment: deployment.clone() })?;
            Ok(deployment)
        })
    }

    /// Takes a deployment out of service. Its package and its records stay.
    pub fn undeploy(&self, admin: Principal, reference: &str) -> Result<Deployment, InstanceError> {
        let reference = reference.to_owned();
        self.administer(admin, move |commit| {
            let deployment = DEPLOYMENTS.find(commit.view(), &reference)?;
            DEPLOYMENTS.remove(commit, deployment.id, &deployment.name)?;
            commit.record(&AdminAction::DeploymentDelete { deployment: deployment.clone() })?;
            Ok(deployment)
        })
    }

    /// Every deployment.
    pub fn deployments(&self) -> Result<Vec<Deployment>, InstanceError> {
        DEPLOYMENTS.list(&*self.ledger.snapshot()?)
    }

    /// The deployment with this id or name.
    pub fn deployment(&self, reference: &str) -> Result<Deployment, InstanceError> {
        DEPLOYMENTS.find(&*self.ledger.snapshot()?, reference)
    }

    /// The name of the domain that the deployment with this id or name was frozen from.
    pub fn domain_deployed_as(&self, reference: &str) -> Result<Option<String>, InstanceError> {
        let ledger = &*self.ledger.snapshot()?;
        let package = DEPLOYMENTS.find(ledger, reference)?.frozen_domain_package_id;
        Ok(PACKAGES.find(ledger, &package.to_string())?.domain_name)
    }

    /// Loads what `deployment` decides under. That never changes, so the result can be kept.
    pub fn deployed(&self, deployment: Deployment) -> Result<Arc<Deployed>, InstanceError> {
        let (ledger, masker) = (self.ledger.snapshot()?, &self.settings.masker);
        let package = PACKAGES.find(&*ledger, &deployment.frozen_domain_package_id.to_string())?;
        let lost =
            || LedgerError::Store(format!("the contents of frozen package {} are missing", package.id));
        let contents = CONTENTS.get(&*ledger, &key(package.id))?.ok_or_else(lost)?;
        let subject = Subject {
            domain_id: package.domain_id,
            domain_name: package.domain_name.as_deref().map(|name| masker.text(name)),
            policy_version: package.policy_version,
            deployment: Some(DeploymentSubject {
                deployment_id: deployment.id,
                deployment_name: deployment.name.clone(),
                frozen_domain_package_id: package.id,
                frozen_domain_codename: package.codename.clone(),
            }),
        };
        let origin = Origin {
            folder: Some(package.package.clone()),
            deployment: Some(deployment.id),
            ..Origin::default()
        };
        let mut basis = Basis::new(origin, Policy::stored(&contents.policy)?)?;
        basis.subject = subject;
        Ok(Arc::new(Deployed {
            basis,
            substrate: Substrate::new(&contents.identity, None)?,
            deployment,
            package,
        }))
    }
}

impl Deployed {
    /// Whether its answers can take as long as an entailment model does.
    pub fn has_reader(&self) -> bool {
        self.substrate.identity.reader.is_some()
    }
}
