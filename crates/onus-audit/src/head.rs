//! Where an audit ended, for the next to start from. The auditor keeps it, so it is trusted as their keys are.

use std::path::Path;

use onus_files::{FileFault, Visibility, read_text, write_durably};
use onus_json::Node;
use onus_records::Link;
use serde::{Deserialize, Serialize};

use crate::{actions::Actions, actors::Bindings, custody::Retired};

const FORMAT: &str = "onus-audit-head/1";
const MAX_BYTES: usize = 1 << 30;

/// The last record of an audit that passed, with what the chain up to there leaves in force.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditHead {
    format: String,
    pub(crate) instance_id: String,
    pub(crate) last: Link,
    pub(crate) tokens: Bindings,
    pub(crate) actions: Actions,
    pub(crate) retired: Retired,
}

impl AuditHead {
    pub(crate) fn new(instance_id: String, last: Link, tokens: Bindings, actions: Actions) -> Self {
        Self { format: FORMAT.to_owned(), instance_id, last, tokens, actions, retired: Retired::default() }
    }

    pub(crate) fn open(path: &Path) -> Result<Self, FileFault> {
        let value = onus_json::parse(&read_text(path, MAX_BYTES)?).map_err(FileFault::of(path))?;
        let root = Node::root(&value);
        root.required("format")
            .and_then(|it| it.choice("format", &[(FORMAT, ())]))
            .map_err(FileFault::of(path))?;
        serde_json::from_value(value).map_err(FileFault::of(path))
    }

    pub(crate) fn save(&self, path: &Path) -> Result<(), FileFault> {
        let json = serde_json::to_vec(self).map_err(FileFault::of(path))?;
        write_durably(path, &json, Visibility::Private).map_err(FileFault::of(path))
    }
}
