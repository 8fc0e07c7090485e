//! From the bytes of a source to the text that is grounded.

use std::path::Path;

use onus_documents::Kind;
use onus_files::{FileFault, as_text, read_bytes};
use onus_json::Digest;

/// The largest PDF, Word, Excel or HTML file that is read. Pictures make these far larger than their text.
pub const MAX_FILE_BYTES: usize = 128 << 20;

/// A source's text.
#[derive(Debug)]
pub struct SourceFile {
    /// What is grounded.
    pub text: String,
    /// The digest of the file that the text was extracted from, if it was.
    pub original: Option<Digest>,
}

impl SourceFile {
    /// A file that is text already may hold `limit` bytes.
    pub(crate) fn read(file: &Path, limit: usize) -> Result<Self, FileFault> {
        let limit = if kind(file).is_some() { MAX_FILE_BYTES } else { limit };
        Self::of(file, read_bytes(file, limit)?)
    }

    /// The text in the `bytes` of `file`, whose name says its kind.
    pub fn of(file: &Path, bytes: Vec<u8>) -> Result<Self, FileFault> {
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
