//! The public keys that the auditor trusts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use ed25519_dalek::VerifyingKey;
use ed25519_dalek::pkcs8::{DecodePublicKey, spki};

use crate::Digest;
use crate::json::{Document, Form, MAX_DEPTH};
use crate::report::Quoted;
use crate::signatures::Signatures;
use crate::voucher::Voucher;

const PEM_BEGIN: &str = "-----BEGIN PUBLIC KEY-----";
const PEM_END: &str = "-----END PUBLIC KEY-----";

/// A set of Ed25519 public keys, obtained apart from the material that they will check.
#[derive(Clone, Debug)]
pub struct Keys {
    by_id: BTreeMap<String, VerifyingKey>,
    /// The short-lived keys that those have vouched for, each with the line of the export that says so, or 0.
    vouched: BTreeMap<String, (u64, Arc<Voucher>)>,
    pub(crate) signatures: Arc<Signatures>,
}

impl Keys {
    /// Reads each file, and each `*.pem` in each folder. Keys of other algorithms are passed over.
    ///
    /// # Errors
    /// When a file is unreadable or holds no public key, or when no Ed25519 key is found at all.
    pub fn load(paths: &[PathBuf]) -> Result<Self, KeyError> {
        let mut keys = Self { by_id: BTreeMap::new(), vouched: BTreeMap::new(), signatures: Arc::default() };
        for path in paths {
            for file in pem_files(path).map_err(|cause| KeyError::Read { path: path.clone(), cause })? {
                keys.add_file(file)?;
            }
        }
        if keys.by_id.is_empty() { Err(KeyError::NoKeys) } else { Ok(keys) }
    }

    fn add_file(&mut self, path: PathBuf) -> Result<(), KeyError> {
        let text = fs::read_to_string(&path).map_err(|cause| KeyError::Read { path: path.clone(), cause })?;
        if !text.contains(PEM_BEGIN) {
            return Err(KeyError::NoPublicKey { path });
        }
        for key in keys_in(&text) {
            match key {
                Ok(key) => drop(self.by_id.insert(key_id(&key), key)),
                Err(spki::Error::OidUnknown { .. }) => {}
                Err(cause) => return Err(KeyError::Damaged { path, cause: cause.to_string() }),
            }
        }
        Ok(())
    }

    /// Honours `voucher`, which is JSON, in records that are checked without the one that holds it.
    ///
    /// # Errors
    /// Unless one of these keys signed it for `instance_id`.
    pub fn honour(&mut self, voucher: &str, instance_id: &str) -> Result<(), String> {
        let document =
            Document::read(voucher, Form::Rfc8785, MAX_DEPTH).map_err(|error| error.to_string())?;
        self.honour_from(0, Arc::new(Voucher::read(document.root())?), Some(instance_id))
    }

    pub(crate) fn honour_from(
        &mut self,
        line: u64,
        voucher: Arc<Voucher>,
        instance_id: Option<&str>,
    ) -> Result<(), String> {
        if !self.holds(voucher.root.as_bytes()) {
            return Err(format!("none of the keys given is the voucher's root, {}", key_id(&voucher.root)));
        }
        if instance_id.is_some_and(|id| id != voucher.instance_id) {
            return Err(format!("the voucher is for another instance, {}", Quoted(&voucher.instance_id)));
        }
        self.vouched.entry(key_id(&voucher.key)).or_insert((line, voucher));
        Ok(())
    }

    /// The voucher for the key `key_id`, if it has come by `line`.
    pub(crate) fn voucher(&self, key_id: &str, line: u64) -> Option<&Arc<Voucher>> {
        self.vouched.get(key_id).filter(|(from, _)| *from <= line).map(|(_, voucher)| voucher)
    }

    /// Whether the key with these raw bytes is one of them.
    pub fn holds(&self, bytes: &[u8; 32]) -> bool {
        self.find(bytes).is_some()
    }

    /// The raw bytes of each.
    pub fn raw(&self) -> impl Iterator<Item = &[u8; 32]> {
        self.by_id.values().map(VerifyingKey::as_bytes)
    }

    pub(crate) fn get(&self, key_id: &str) -> Option<&VerifyingKey> {
        self.by_id.get(key_id)
    }

    pub(crate) fn find(&self, bytes: &[u8; 32]) -> Option<VerifyingKey> {
        self.by_id.values().find(|key| key.as_bytes() == bytes).copied()
    }
}

/// Why [`Keys::load`] failed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum KeyError {
    #[error("cannot read keys from {}: {cause}", .path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} holds no public key: expected {PEM_BEGIN}", .path.display())]
    NoPublicKey { path: PathBuf },
    #[error("{} holds a damaged public key: {cause}", .path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("found no Ed25519 public key: give PEM files, or folders that hold *.pem files")]
    NoKeys,
}

/// The id by which a record names a key.
pub(crate) fn key_id(key: &VerifyingKey) -> String {
    format!("ed25519:{:.16}", Digest::of(key.as_bytes()).to_string())
}

/// Each public key in a PEM text, whatever stands around it and however its lines end.
pub(crate) fn keys_in(text: &str) -> impl Iterator<Item = Result<VerifyingKey, spki::Error>> {
    text.split(PEM_BEGIN).skip(1).map(|block| {
        let (body, _) = block.split_once(PEM_END).ok_or(spki::Error::KeyMalformed)?;
        let body = body.split_whitespace().collect::<Vec<_>>().join("\n");
        VerifyingKey::from_public_key_pem(&format!("{PEM_BEGIN}\n{body}\n{PEM_END}"))
    })
}

fn pem_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = visible_entries(path)?;
    files.retain(|file| file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pem")));
    Ok(files)
}

/// A folder's entries in order, without those whose names start with a dot.
pub(crate) fn visible_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    Ok(paths)
}
