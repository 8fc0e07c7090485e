//! From the bytes of a source to the text that is grounded.

use std::path::Path;

use onus_documents::Kind;
use onus_json::Digest;
use onus_ledger::{Addresses, Masker};

use crate::{
    FileFault,
    document::{as_text, read_bytes},
};

/// The largest PDF, Word, Excel or HTML file that is read. Pictures make these far larger than their text.
pub const MAX_FILE_BYTES: usize = 128 << 20;

/// A source's text.
#[derive(Debug)]
pub(crate) struct SourceFile {
    pub(crate) text: String,
    /// The digest of the file that the text was extracted from, if it was.
    pub(crate) original: Option<Digest>,
}

impl SourceFile {
    /// A file that is text already may hold `limit` bytes.
    pub(crate) fn read(file: &Path, limit: usize) -> Result<Self, FileFault> {
        let limit = if kind(file).is_some() { MAX_FILE_BYTES } else { limit };
        Self::of(file, read_bytes(file, limit)?)
    }

    pub(crate) fn of(file: &Path, bytes: Vec<u8>) -> Result<Self, FileFault> {
        let Some(kind) = kind(file) else { return Ok(Self { text: as_text(file, bytes)?, original: None }) };
        Ok(Self {
            text: kind.extract(&bytes).map_err(FileFault::of(file))?,
            original: Some(Digest::of(&bytes)),
        })
    }

    /// The file's digest would confirm a guess at what was masked, so it is kept only if nothing was.
    pub(crate) fn masked_as(&self, text: String) -> Self {
        Self { original: self.original.filter(|_| text == self.text), text }
    }
}

fn kind(file: &Path) -> Option<Kind> {
    Kind::of_file(&file.to_string_lossy())
}

/// Masks a source. JSON stays JSON, although a mask may take the place of a number.
pub(crate) fn masked_source(text: &str, masker: &Masker, addresses: &mut Addresses) -> String {
    let masked = masker.source(text, addresses).into_inner();
    let parsed =
        |text: &str| text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?;
    match (masked != text && parsed(&masked).is_none()).then(|| parsed(text)).flatten() {
        Some(record) => {
            masker.source(&format!("{:#}", with_long_numbers_quoted(record)), addresses).into_inner()
        }
        None => masked,
    }
}

fn with_long_numbers_quoted(value: serde_json::Value) -> serde_json::Value {
    use serde_json::Value::{Array, Number, Object};
    match value {
        Number(number) if number.to_string().len() > 3 => number.to_string().into(),
        Array(items) => items.into_iter().map(with_long_numbers_quoted).collect(),
        Object(members) => {
            members.into_iter().map(|(name, it)| (name, with_long_numbers_quoted(it))).collect()
        }
        other => other,
    }
}
