//! What is handed to the ledger. Everything that can be wrong with it is found here, on the
//! caller's thread, since every other decision waits for the writer's.

use std::sync::Arc;

use onus_json::{Fault, Members};
use onus_records::{Canonical, Input, PackageReference, RecordType};
use serde::Serialize;

use crate::{LedgerError, Standing, StoredPackage, packing::PackageRow, random_id, record::Facets};

/// A record to be made, with everything that must be committed alongside it.
#[derive(Debug)]
pub struct Entry {
    pub(crate) kind: RecordType,
    pub(crate) payload: Canonical,
    pub(crate) facets: Facets,
    pub(crate) standing: Option<Standing>,
    pub(crate) inputs: Vec<Arc<Input>>,
    pub(crate) package: Option<PackageRow>,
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

    /// Stores `package` in the same commit, without what it shares with the payload and the last `policy_loaded` input.
    pub fn with_package(mut self, package: StoredPackage) -> Result<Self, LedgerError> {
        self.pack(package).map(|()| self)
    }

    /// Stores `text` in place of its package's, and `reference` in place of its payload's.
    pub fn replace_package(&mut self, text: &str, reference: PackageReference) -> Result<(), LedgerError> {
        let mut payload = onus_json::parse(self.payload.as_str()).map_err(Fault::from)?;
        payload
            .as_object_mut()
            .map(|members| members.insert("package".to_owned(), serde_json::json!(reference)));
        self.payload = Canonical::of(&payload)?;
        let Some(PackageRow { id, origin, .. }) = self.package.take() else { return Ok(()) };
        self.pack(StoredPackage { id, text: text.to_owned(), origin })
    }

    fn pack(&mut self, package: StoredPackage) -> Result<(), LedgerError> {
        let lasting = self.inputs.iter().rfind(|input| input.kind == RecordType::PolicyLoaded);
        self.package = Some(PackageRow::pack(package, &self.payload, lasting.map(Arc::as_ref))?);
        Ok(())
    }
}
