//! Users' JSON and TOML files, read so that every fault in them can be given its line.

use std::path::{Path, PathBuf};

use onus_json::{Fault, Node, ParseError, Step};
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::{FileFault, read_text, reading::line_at};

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

    /// Reads the JSON in `file`.
    pub fn open(file: &Path) -> Result<Self, FileFault> {
        Self::json(file, read_text(file, Self::MAX_BYTES)?)
    }

    /// Gives what `read` makes of the document, or its fault with the file and line.
    pub fn read<T>(&self, read: impl FnOnce(&Node<'_>) -> Result<T, Fault>) -> Result<T, FileFault> {
        read(&Node::root(&self.value)).map_err(|fault| self.locate(&fault))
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
