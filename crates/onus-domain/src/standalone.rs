//! A frozen package that answers on its own.

use std::path::Path;

use onus_json::{Digest, Members};
use onus_masking::Masker;
use onus_records::Judgement;
use onus_rules::Names;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Action, Domain, DomainError, Submission, frozen::load_frozen};

/// A frozen package that answers on its own. It signs and records nothing.
#[derive(Debug)]
pub struct Standalone {
    domain: Domain,
    masker: Masker,
}

impl Standalone {
    /// Loads the frozen package in `folder`, refusing one in which anything has changed.
    pub fn open(folder: &Path) -> Result<Self, DomainError> {
        // What personal data to keep is for the instance that signs to say, and it has masked the rest.
        let masker = Masker::secrets_only();
        Ok(Self { domain: load_frozen(folder, Default::default(), &masker)?, masker })
    }

    /// The package, loaded.
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// `{substrate_identity, identity}`.
    pub fn identity(&self) -> Result<Value, DomainError> {
        let (_, substrate) = self.domain.grounded()?;
        Ok(json!({"substrate_identity": substrate.digest, "identity": substrate.record}))
    }

    /// The `result` that an instance would record, with the identity that gave it.
    pub fn answer(&self, submission: &Submission, action: Option<&Action>) -> Result<Value, DomainError> {
        let question = self.domain.basis.question(submission, action, &self.masker)?;
        let (substrate, findings, names) = self.domain.find(&question)?;
        let stated = Stated { substrate_identity: substrate.digest, rule_names: names.clone() };
        Ok(json!(
            Judgement::new(&question, self.domain.policy(), substrate, findings, names)
                .outcome()
                .and_all(stated)
        ))
    }
}

/// What a [`Standalone`] states beside its findings.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stated {
    /// What gave them.
    pub substrate_identity: Digest,
    /// What the policy's names stood for.
    pub rule_names: Names,
}
