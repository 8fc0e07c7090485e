//! Reading a domain's policy and its curriculum.

use std::path::Path;

use onus_claims::KnowledgeBase;
use onus_files::{Document, FileFault};
use onus_json::{Fault, Node};
use onus_masking::Masker;
use onus_records::{Expectation, resolve_names};
use onus_rules::Policy;

/// A `document` as a domain policy. One that masking would change is refused.
pub fn read_policy(document: &Document, masker: &Masker) -> Result<Policy, FileFault> {
    // Masking comes first, so that no other message can repeat a secret.
    document.read(|root| masker.refuse_if_masked(root).and_then(|()| Policy::read(root.value())))
}

/// What is obeyed in `policy` and is probably not meant, with the names that `knowledge` does not have.
pub fn doubts(policy: &Policy, knowledge: Option<&KnowledgeBase>) -> Vec<Fault> {
    let unknown = knowledge.into_iter().flat_map(|knowledge| resolve_names(policy, knowledge).1);
    policy.warnings().iter().cloned().chain(unknown).collect()
}

/// Reads one expectation from each line of `text` that is not blank. Faults are said to be in `file`.
pub fn read_expectations(file: &Path, text: &str) -> Result<Vec<Expectation>, FileFault> {
    let lines =
        (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty());
    let read = |line| {
        let value = onus_json::parse(line).map_err(|error| {
            let (column, cause) = (error.column, error.cause);
            FileFault::new(file, format!("column {column}: {cause}; each line must be one JSON object"))
        })?;
        Expectation::read(&Node::root(&value)).map_err(FileFault::of(file))
    };
    lines.map(|(number, line)| read(line).map_err(|fault| fault.on_line(number))).collect()
}
