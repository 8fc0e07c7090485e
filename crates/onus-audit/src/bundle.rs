//! The files of a bundle, whether it is a folder, an archive or a receipt.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Cursor, Read},
    path::{Path, PathBuf},
};

use onus_files::FileFault;
use onus_json::{Digest, Node, deserialize};
use onus_records::PackageId;
use serde_json::{Value, json};

use crate::{
    Proof, Receipt,
    archive::{Archive, Opened},
};

const MAX_LABEL_BYTES: usize = 64 << 10;
/// Room for a hundred thousand records beside a period, each with its proof.
const MAX_PROOF_BYTES: usize = 256 << 20;

/// What an auditor was given.
#[derive(Debug)]
pub struct Bundle {
    path: PathBuf,
    files: Files,
    /// Whether it is whole only with its proof.
    pub(crate) needs_proof: bool,
}

#[derive(Debug)]
enum Files {
    Folder,
    Archive(Archive),
    Receipt(BTreeMap<String, Vec<u8>>),
}

impl Bundle {
    /// What the label of a folder with a whole chain says.
    pub const WHOLE: &str = "onus-bundle/1";
    /// What that of an archive or of a period says.
    pub const WITH_PROOF: &str = "onus-bundle/2";

    /// The file that names its format.
    pub const LABEL: &str = "bundle.json";
    /// The records.
    pub const CHAIN: &str = "chain.jsonl";
    /// A [`Proof`].
    pub const PROOF: &str = "proof.json";
    /// An archive's evidence packages, in their records' order. See [`Bundle::package_line`].
    pub const PACKAGES: &str = "packages.jsonl";

    /// A folder's file for one evidence package.
    pub fn package(id: PackageId) -> String {
        format!("packages/{id}.json")
    }

    /// The file for one knowledge base.
    pub fn knowledge(digest: Digest) -> String {
        format!("knowledge/{digest}.json")
    }

    /// A package that the record at `seq` needs, as one line. In JSON, a raw line break is only ever space.
    pub fn package_line(seq: u64, id: &str, package: &str) -> String {
        format!("{{\"seq\":{seq},\"id\":\"{id}\",\"package\":{}}}\n", package.replace('\n', " "))
    }

    /// A bundle with no label, such as one put together by hand, is taken for the first format.
    pub(crate) fn open(path: &Path) -> Result<Self, FileFault> {
        let files = if path.is_dir() {
            Files::Folder
        } else if let Some(archive) = Archive::open(path)? {
            Files::Archive(archive)
        } else {
            Files::Receipt(files_of(Receipt::open(path)?))
        };
        let mut bundle = Self { path: path.to_owned(), files, needs_proof: false };
        if !bundle.has(Self::CHAIN) {
            return Err(FileFault::new(
                path,
                "this is not a bundle: it has no chain.jsonl; `onus export --bundle` makes one",
            ));
        }
        if bundle.has(Self::LABEL) {
            let formats = [(Self::WHOLE, false), (Self::WITH_PROOF, true)];
            let label = bundle.json(Self::LABEL, MAX_LABEL_BYTES)?;
            let format = Node::root(&label).required("format").and_then(|it| it.choice("format", &formats));
            bundle.needs_proof = format.map_err(bundle.fault_in(Self::LABEL))?;
        }
        Ok(bundle)
    }

    pub(crate) fn is_receipt(&self) -> bool {
        matches!(self.files, Files::Receipt(_))
    }

    /// A pipe or a device in a folder would hold the audit up for ever, so only a plain file counts.
    pub(crate) fn has(&self, name: &str) -> bool {
        match &self.files {
            Files::Folder => self.path.join(name).is_file(),
            Files::Archive(archive) => archive.has(name),
            Files::Receipt(files) => files.contains_key(name),
        }
    }

    pub(crate) fn stream(&self, name: &str) -> io::Result<Opened<'_>> {
        let absent = || io::Error::new(io::ErrorKind::NotFound, "the bundle has no such file");
        match &self.files {
            Files::Folder => {
                let path = self.path.join(name);
                let length = Some(path.metadata()?).filter(|it| it.is_file()).ok_or_else(absent)?.len();
                Ok((length, Box::new(File::open(path)?.take(length))))
            }
            Files::Archive(archive) => archive.stream(name)?.ok_or_else(absent),
            Files::Receipt(files) => {
                let bytes = files.get(name).ok_or_else(absent)?;
                Ok((bytes.len() as u64, Box::new(Cursor::new(bytes))))
            }
        }
    }

    pub(crate) fn read(&self, name: &str, limit: usize) -> io::Result<Vec<u8>> {
        let (length, mut stream) = self.stream(name)?;
        if length > limit as u64 {
            return Err(io::Error::other(format!("not a file of at most {limit} bytes")));
        }
        let mut bytes = Vec::with_capacity(length as usize);
        stream.read_to_end(&mut bytes).map(|_| bytes)
    }

    pub(crate) fn proof(&self) -> Result<Proof, FileFault> {
        deserialize(&Node::root(&self.json(Self::PROOF, MAX_PROOF_BYTES)?))
            .map_err(self.fault_in(Self::PROOF))
    }

    /// What makes a fault of one of its files.
    pub(crate) fn fault_in<E: ToString>(&self, name: &str) -> impl Fn(E) -> FileFault {
        let path = if self.is_receipt() { self.path.clone() } else { self.path.join(name) };
        move |cause| FileFault::new(&path, cause.to_string())
    }

    fn json(&self, name: &str, limit: usize) -> Result<Value, FileFault> {
        let text = String::from_utf8(self.read(name, limit).map_err(self.fault_in(name))?);
        onus_json::parse(text.map_err(self.fault_in(name))?.trim_start_matches('\u{feff}'))
            .map_err(self.fault_in(name))
    }
}

/// A receipt, as a bundle of one record.
fn files_of(receipt: Receipt) -> BTreeMap<String, Vec<u8>> {
    let own = [
        (Bundle::LABEL, json!({"format": Bundle::WITH_PROOF})),
        (Bundle::CHAIN, receipt.record),
        (Bundle::PROOF, json!(receipt.proof)),
    ];
    let packages = receipt.packages.into_iter().map(|(id, text)| (Bundle::package(id), text));
    let knowledge = receipt.knowledge.into_iter().map(|(digest, text)| (Bundle::knowledge(digest), text));
    let own = own.into_iter().map(|(name, value)| (name.to_owned(), value.to_string()));
    own.chain(packages).chain(knowledge).map(|(name, text)| (name, text.into_bytes())).collect()
}
