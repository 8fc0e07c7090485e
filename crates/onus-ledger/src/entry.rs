//! What is handed to the ledger. Everything that can be wrong with it is found here, on the
//! caller's thread, since every other decision waits for the writer's.

use std::sync::Arc;

use onus_json::{Fault, Members};
use onus_records::{Canonical, Input, PackageReference, RecordType};
use serde::Serialize;

use crate::{LedgerError, Standing, random_id, record::Facets};

/// A record to be made, with everything that must be committed alongside it.
#[derive(Debug)]
pub struct Entry {
    pub(crate) kind: RecordType,
    pub(crate) payload: Canonical,
    pub(crate) facets: Facets,
    pub(crate) standing: Option<Standing>,
    pub(crate) inputs: Vec<Arc<Input>>,
    pub(crate) package: Option<StoredPackage>,
}

/// An evidence package, kept beside the chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredPackage {
    /// Its `package_id`.
    pub id: String,
    /// The signed document.
    pub text: String,
    /// Where its sources were found on this host, for a replay. This is never exported.
    pub origin: String,
}

impl Entry {
    /// A record that can be purged. Its payload gains a `nonce`, so that it cannot then be guessed from its hash.
    pub fn new(kind: RecordType, payload: &impl Serialize) -> Result<Self, LedgerError> {
        let payload = Canonical::of(&payload.and("nonce", random_id()?))?;
        let standing = match kind {
            RecordType::Verdict => Some(Standing::Advisory),
            RecordType::ExecutionResult | RecordType::BudgetUpdate | RecordType::BudgetExhausted => {
                Some(Standing::Enforcing)
            }
            _ => None,
        };
        Ok(Self {
            kind,
            facets: Facets::of(payload.as_str()),
            payload,
            standing,
            inputs: Vec::new(),
            package: None,
        })
    }

    /// A `verdict` record, of a decision that read `inputs`.
    pub fn verdict(payload: &impl Serialize, inputs: Vec<Arc<Input>>) -> Result<Self, LedgerError> {
        Ok(Self { inputs, ..Self::new(RecordType::Verdict, payload)? })
    }

    /// Says what follows from the decision.
    #[must_use]
    pub fn standing(self, standing: Standing) -> Self {
        Self { standing: Some(standing), ..self }
    }

    /// Stores `package` in the same commit.
    #[must_use]
    pub fn with_package(self, package: StoredPackage) -> Self {
        Self { package: Some(package), ..self }
    }

    /// Stores `text` in place of its package's, and `reference` in place of its payload's.
    pub fn replace_package(&mut self, text: &str, reference: PackageReference) -> Result<(), LedgerError> {
        let mut payload = onus_json::parse(self.payload.as_str()).map_err(Fault::from)?;
        payload
            .as_object_mut()
            .map(|members| members.insert("package".to_owned(), serde_json::json!(reference)));
        self.payload = Canonical::of(&payload)?;
        self.package.iter_mut().for_each(|package| text.clone_into(&mut package.text));
        Ok(())
    }
}
