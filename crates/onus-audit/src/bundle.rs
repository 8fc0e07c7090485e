//! The layout of a bundle (`onus-bundle/1`).

use std::path::{Path, PathBuf};

use onus_files::{Document, FileFault};
use onus_json::Digest;
use onus_records::PackageId;

/// Where things are in a bundle's folder.
#[derive(Debug)]
pub struct Bundle(pub PathBuf);

impl Bundle {
    /// What its label says.
    pub const FORMAT: &str = "onus-bundle/1";

    /// A bundle with no `bundle.json`, such as one put together by hand, is taken for the first format.
    pub(crate) fn open(folder: &Path) -> Result<Self, FileFault> {
        let bundle = Self(folder.to_owned());
        if !bundle.chain().is_file() {
            let cause = if folder.is_file() {
                "this is not a bundle, which is a folder: unpack an archive, or give a lone chain to onus-verify"
            } else {
                "this is not a bundle: it has no chain.jsonl; `onus export --bundle` makes one"
            };
            return Err(FileFault::new(folder, cause));
        }
        let label = bundle.label();
        if label.is_file() {
            Document::open(&label)?
                .read(|root| root.required("format")?.choice("format", &[(Self::FORMAT, ())]))?;
        }
        Ok(bundle)
    }

    /// The records.
    pub fn chain(&self) -> PathBuf {
        self.0.join("chain.jsonl")
    }

    /// The folder of evidence packages.
    pub fn packages(&self) -> PathBuf {
        self.0.join("packages")
    }

    /// One of them.
    pub fn package(&self, id: PackageId) -> PathBuf {
        self.packages().join(format!("{id}.json"))
    }

    /// One knowledge base.
    pub fn knowledge(&self, digest: Digest) -> PathBuf {
        self.knowledge_bases().join(format!("{digest}.json"))
    }

    /// The folder of those.
    pub fn knowledge_bases(&self) -> PathBuf {
        self.0.join("knowledge")
    }

    /// The file that names its format.
    pub fn label(&self) -> PathBuf {
        self.0.join("bundle.json")
    }
}
