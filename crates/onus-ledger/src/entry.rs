//! What is handed to the ledger. Everything that can be wrong with it is found here, on the
//! caller's thread, since every other decision waits for the writer's.

use std::sync::Arc;

use onus_json::{Digest, Members, chain_form};
use serde::Serialize;
use serde_json::Value;

use crate::{
    LedgerError, RecordType, Standing, random_id,
    record::{Facets, LINE_SEPARATORS, Mirrored},
};

/// The longest line that an export may hold.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// More than a line's columns and reserved keys ever take.
const LINE_OVERHEAD: usize = 1024;

/// A record to be made, with everything that must be committed alongside it.
#[derive(Debug)]
pub struct Entry {
    pub(crate) kind: RecordType,
    pub(crate) body: Body,
    pub(crate) inputs: Vec<Arc<Input>>,
    pub(crate) package: Option<StoredPackage>,
}

/// Something that many decisions read. It is recorded once, before the first.
#[derive(Debug)]
pub struct Input {
    pub(crate) kind: RecordType,
    pub(crate) digest: Digest,
    pub(crate) body: Body,
    pub(crate) knowledge: Option<(Digest, Vec<u8>)>,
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
    /// A `verdict` record, of a decision that read `inputs`.
    pub fn verdict(payload: &impl Serialize, inputs: Vec<Arc<Input>>) -> Result<Self, LedgerError> {
        Ok(Self { inputs, ..Self::purgeable(RecordType::Verdict, payload)? }.standing(Standing::Advisory))
    }

    /// An `execution_result` record.
    pub fn execution_result(payload: &impl Serialize) -> Result<Self, LedgerError> {
        Ok(Self::purgeable(RecordType::ExecutionResult, payload)?.standing(Standing::Enforcing))
    }

    /// A `budget_update` record.
    pub fn budget_update(payload: &impl Serialize) -> Result<Self, LedgerError> {
        Ok(Self::purgeable(RecordType::BudgetUpdate, payload)?.standing(Standing::Enforcing))
    }

    /// A `budget_exhausted` record.
    pub fn budget_exhausted(payload: &impl Serialize) -> Result<Self, LedgerError> {
        Ok(Self::purgeable(RecordType::BudgetExhausted, payload)?.standing(Standing::Enforcing))
    }

    /// An `admin_action` record.
    pub fn admin_action(payload: &impl Serialize) -> Result<Self, LedgerError> {
        Self::purgeable(RecordType::AdminAction, payload)
    }

    /// The payload gains a `nonce`, so that once purged it cannot be guessed from its hash.
    fn purgeable(kind: RecordType, payload: &impl Serialize) -> Result<Self, LedgerError> {
        Ok(Self {
            kind,
            body: Body::new(&payload.and("nonce", random_id()?))?,
            inputs: Vec::new(),
            package: None,
        })
    }

    /// Says what follows from the decision.
    #[must_use]
    pub fn standing(mut self, standing: Standing) -> Self {
        self.body.standing = Some(standing);
        self
    }

    /// Stores `package` in the same commit.
    #[must_use]
    pub fn with_package(self, package: StoredPackage) -> Self {
        Self { package: Some(package), ..self }
    }

    /// Stores `text` in place of its package's, and `reference` in place of its payload's `package`.
    pub fn replace_package(&mut self, text: &str, reference: Value) -> Result<(), LedgerError> {
        let payload = onus_json::parse(&self.body.text);
        let mut payload = payload.map_err(|error| LedgerError::Unrecordable(error.to_string()))?;
        payload.as_object_mut().map(|members| members.insert("package".to_owned(), reference));
        self.body = Body { standing: self.body.standing, ..Body::new(&payload)? };
        self.package.iter_mut().for_each(|package| text.clone_into(&mut package.text));
        Ok(())
    }
}

impl Input {
    /// A `proposal` record, which decisions name by `digest`.
    pub fn proposal(digest: Digest, payload: &impl Serialize) -> Result<Self, LedgerError> {
        let Entry { kind, body, .. } = Entry::purgeable(RecordType::Proposal, payload)?;
        Ok(Self { kind, digest, body, knowledge: None })
    }

    /// A `policy_loaded` record, which decisions name by `digest`.
    pub fn new(digest: Digest, payload: &impl Serialize) -> Result<Self, LedgerError> {
        Ok(Self { kind: RecordType::PolicyLoaded, digest, body: Body::new(payload)?, knowledge: None })
    }

    /// Stores a knowledge base, which is too large for a record, under its digest in the same commit.
    #[must_use]
    pub fn with_knowledge(self, digest: Digest, bytes: Vec<u8>) -> Self {
        Self { knowledge: Some((digest, bytes)), ..self }
    }
}

/// A canonical payload that lacks only the reserved keys, which depend on the key in force.
#[derive(Debug)]
pub(crate) struct Body {
    text: String,
    pub(crate) facets: Facets,
    pub(crate) standing: Option<Standing>,
}

impl Body {
    pub(crate) fn new(payload: &impl Serialize) -> Result<Self, LedgerError> {
        let text = chain_form(payload)?;
        // The first name is the least, so none can sort among the reserved ones.
        if !matches!(text.as_bytes(), [b'{', b'"', b'a'..=b'z', ..]) {
            let cause =
                "a payload is an object whose keys start with a lower-case letter; others are reserved";
            return Err(LedgerError::Unrecordable(cause.to_owned()));
        }
        let escapes = if text.is_ascii() { 0 } else { text.matches(LINE_SEPARATORS).count() };
        if text.len() + 4 * escapes + LINE_OVERHEAD > MAX_LINE_BYTES {
            let cause = format!("its record would pass the limit of {} MiB", MAX_LINE_BYTES >> 20);
            return Err(LedgerError::Unrecordable(cause));
        }
        Ok(Self { facets: Facets::of(&text), text, standing: None })
    }

    /// The whole payload. `_` sorts before every lower-case letter, so joining the two canonical
    /// objects gives a canonical one.
    pub(crate) fn with_reserved_keys(&self, mirrored: &Mirrored) -> Result<String, LedgerError> {
        let reserved = chain_form(&mirrored.reserved_keys())?;
        Ok([reserved.trim_end_matches('}'), self.text.trim_start_matches('{')].join(","))
    }
}
