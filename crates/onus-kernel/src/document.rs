//! Users' JSON and TOML files, read so that every fault in them can be given its line.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use onus_json::{Fault, Node, ParseError, Step};
use onus_ledger::Masker;
use onus_rules::Policy;
use serde::Deserialize;
use serde_json::Value;
use serde_path_to_error::Segment;
use toml::de::{DeTable, DeValue};

use crate::{FileFault, by_name::ByName};

/// A parsed file that remembers its text.
#[derive(Debug)]
pub struct Document {
    file: PathBuf,
    text: String,
    value: Value,
    line_of: fn(&str, &onus_json::Path) -> Option<usize>,
}

impl Document {
    /// The largest setting, policy or term file that is read.
    pub const MAX_BYTES: usize = 4 << 20;

    /// Parses strict JSON whose numbers the chain can hold exactly.
    pub fn json(file: &Path, text: String) -> Result<Self, FileFault> {
        Self::json_by(onus_json::parse, file, text)
    }

    /// Parses a Σ_pol term, in which every number is a double.
    pub fn term(file: &Path, text: String) -> Result<Self, FileFault> {
        Self::json_by(onus_json::parse_rounding, file, text)
    }

    /// Parses TOML.
    pub fn toml(file: &Path, text: String) -> Result<Self, FileFault> {
        // The error's own text quotes the line, which may hold a secret.
        let value = toml::from_str(&text).map_err(|error| {
            FileFault::new(file, error.message()).on_line(error.span().map(|span| line_at(&text, span.start)))
        })?;
        Ok(Self { file: file.to_owned(), text, value, line_of: toml_line_of })
    }

    /// Gives what `read` makes of the document, or its fault with the file and line.
    pub fn read<T>(&self, read: impl FnOnce(&Node<'_>) -> Result<T, Fault>) -> Result<T, FileFault> {
        read(&Node::root(&self.value)).map_err(|fault| self.locate(&fault))
    }

    /// The document as a domain policy. One that masking would change is refused.
    pub fn policy(&self, masker: &Masker) -> Result<Policy, FileFault> {
        // Masking comes first, so that no other message can repeat a secret.
        self.read(|root| masker.refuse_if_masked(root).and_then(|()| Policy::read(root.value())))
    }

    /// `fault`, with the file and the line that it is on.
    pub fn locate(&self, fault: &Fault) -> FileFault {
        let line = fault.path.steps().first().and_then(|_| (self.line_of)(&self.text, &fault.path));
        FileFault::new(&self.file, fault).on_line(line)
    }

    fn json_by(
        parse: fn(&str) -> Result<Value, ParseError>,
        file: &Path,
        text: String,
    ) -> Result<Self, FileFault> {
        let value = parse(&text).map_err(|error| syntax_fault(file, &error))?;
        Ok(Self { file: file.to_owned(), text, value, line_of: onus_json::line_of })
    }
}

/// The text of `file`, or of standard input for `-`. More than `limit` bytes are refused unread.
pub fn read_text(file: &Path, limit: usize) -> Result<String, FileFault> {
    as_text(file, read_bytes(file, limit)?)
}

pub(crate) fn read_bytes(file: &Path, limit: usize) -> Result<Vec<u8>, FileFault> {
    let input: Box<dyn Read> = if file == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(file).map_err(FileFault::of(file))?)
    };
    let mut bytes = Vec::new();
    input.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(FileFault::of(file))?;
    if bytes.len() > limit {
        return Err(FileFault::new(file, format!("it is larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

pub(crate) fn as_text(file: &Path, bytes: Vec<u8>) -> Result<String, FileFault> {
    String::from_utf8(bytes).map_err(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        FileFault::new(file, "this is not UTF-8 text; save the file as UTF-8").on_line(line)
    })
}

/// `node` as a `T`, or the place in it that does not fit.
pub fn deserialize<'a, T: Deserialize<'a>>(node: &Node<'a>) -> Result<T, Fault> {
    serde_path_to_error::deserialize(ByName(node.value())).map_err(|error| {
        let mut fault = node.fault(error.inner().to_string());
        for segment in error.path() {
            fault.path = match segment {
                Segment::Seq { index } => fault.path.join(*index),
                Segment::Map { key } => fault.path.join(key.as_str()),
                Segment::Enum { .. } | Segment::Unknown => break,
            };
        }
        fault
    })
}

fn syntax_fault(file: &Path, error: &ParseError) -> FileFault {
    FileFault::new(file, format!("column {}: {}", error.column, error.cause)).on_line(error.line)
}

fn toml_line_of(text: &str, path: &onus_json::Path) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut start) = (&root, 0);
    for step in path.steps() {
        let found = match step {
            Step::Member(name) => value.get(name.as_str()),
            Step::Item(index) => value.get(*index),
        }?;
        (value, start) = (found.get_ref(), found.span().start);
    }
    Some(line_at(text, start))
}

fn line_at(text: &(impl AsRef<[u8]> + ?Sized), offset: usize) -> usize {
    1 + text.as_ref().iter().take(offset).filter(|&&byte| byte == b'\n').count()
}
