//! A receipt: one record, with the proof that the chain holds it.

use std::{collections::BTreeMap, path::Path};

use onus_files::{FileFault, read_text};
use onus_json::{Digest, Node, deserialize};
use onus_records::PackageId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Proof;

/// With its inputs, a receipt holds a knowledge base.
const MAX_BYTES: usize = 512 << 20;

/// What `onus receipt` writes.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    /// See [`Receipt::FORMAT`].
    pub format: String,
    /// As a line of an export has it.
    pub record: Value,
    /// Its place in the chain's tree, and any inputs.
    pub proof: Proof,
    /// Its evidence package, as it was issued.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub packages: BTreeMap<PackageId, String>,
    /// With its inputs, the knowledge base that it read.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub knowledge: BTreeMap<Digest, String>,
}

impl Receipt {
    /// The format that this release writes.
    pub const FORMAT: &str = "onus-receipt/1";

    pub(crate) fn open(path: &Path) -> Result<Self, FileFault> {
        let other = |cause: String| {
            let kinds = "a folder, a .tar.zst or a receipt: unpack any other archive, and give a lone chain to onus-verify";
            FileFault::new(path, format!("this is not a bundle, which is {kinds} ({cause})"))
        };
        let text = read_text(path, MAX_BYTES).map_err(|fault| other(fault.without_folder().to_string()))?;
        let value = onus_json::parse(&text).map_err(|error| other(error.to_string()))?;
        let root = Node::root(&value);
        let format = root.required("format").map_err(|fault| other(fault.to_string()))?;
        format
            .choice("format", &[(Self::FORMAT, ())])
            .and_then(|()| deserialize(&root))
            .map_err(FileFault::of(path))
    }
}
