//! From a source's text to its passages and their places.

mod block;
mod markdown;
mod paragraph;
mod plain;
mod table;

use std::path::Path;

pub(crate) use block::{Block, Document, Placed, Row, SetApart};
pub(crate) use paragraph::runs_on;
pub(crate) use plain::is_heading;

/// What exports and web pages leave in text, unseen: padding, soft hyphens, hints of where a line may break and of
/// which way it runs, and byte-order marks. Joiners stay, because some scripts spell with them.
pub(crate) const INVISIBLE: [char; 7] =
    ['\0', '\u{ad}', '\u{200b}', '\u{2060}', '\u{200e}', '\u{200f}', '\u{feff}'];

/// A document, table or record to ground.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// What citations call it.
    pub name: String,
    /// How its text is laid out.
    pub format: Format,
    /// Its content.
    pub text: String,
}

/// How a source's text is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// CommonMark, with tables.
    Markdown,
    /// Plain prose.
    Text,
    /// CSV with a header. The columns `subject`, `relation` and `object` make each row one fact.
    Table,
    /// A JSON object or array, or one on each line.
    Record,
    /// Markdown with a form feed between pages.
    Pages,
    /// For each sheet, a form feed, a line with its name, and its cells as CSV.
    Sheets,
}

/// A source that is malformed.
#[derive(Debug, thiserror::Error)]
#[error("{name}, line {line}: {cause}")]
pub struct SourceError {
    name: String,
    line: u32,
    cause: String,
}

impl Format {
    /// The layout of the text of a file called `name`, by its extension.
    pub fn of_file(name: &str) -> Option<Self> {
        match Path::new(name).extension()?.to_str()?.to_lowercase().as_str() {
            "md" | "markdown" | "docx" | "html" | "htm" => Some(Self::Markdown),
            "txt" => Some(Self::Text),
            "csv" | "tsv" => Some(Self::Table),
            "json" | "jsonl" => Some(Self::Record),
            "pdf" => Some(Self::Pages),
            "xlsx" => Some(Self::Sheets),
            _ => None,
        }
    }

    fn of_text(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let is_marked = |line: &str| line.starts_with(['#', '|', '>']) || line.starts_with("```");
        if text.starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
            Self::Record
        } else if text.lines().any(is_marked) || ["**", "](", "~~", "-|-"].iter().any(|it| text.contains(it))
        {
            Self::Markdown
        } else {
            Self::Text
        }
    }
}

impl Source {
    /// A source in the format that its name shows, or else its text.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let (name, text) = (name.into(), text.into());
        Self { format: Format::of_file(&name).unwrap_or_else(|| Format::of_text(&text)), name, text }
    }

    pub(crate) fn document(&self) -> Result<Document, SourceError> {
        let text = self.text.replace(INVISIBLE, "").replace("\r\n", "\n").replace('\r', "\n");
        let blocks = match self.format {
            Format::Markdown => Ok(markdown::blocks(&text, 0)),
            Format::Text => Ok(plain::blocks(&text)),
            Format::Table => table::blocks(&text),
            Format::Record => records(&text),
            Format::Pages => Ok(pages(&text)),
            Format::Sheets => table::sheets(&text),
        };
        let fault = |Placed { line, text }| SourceError { name: self.name.clone(), line, cause: text };
        let links = crate::text::addresses(&text).map(str::to_owned).collect();
        Ok(Document { name: self.name.clone(), blocks: blocks.map_err(fault)?, links })
    }
}

fn pages(text: &str) -> Vec<Block> {
    let (mut blocks, mut lines_before) = (Vec::new(), 0);
    for (number, page) in (1..).zip(text.split('\u{c}')) {
        blocks.push(Block::Page(number));
        blocks.append(&mut markdown::blocks(page, lines_before));
        lines_before += page.matches('\n').count();
    }
    blocks
}

fn records(text: &str) -> Result<Vec<Block>, Placed> {
    let (lines, mut blocks) = (Lines::of(text, 0), Vec::new());
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde_json::Value>();
    let mut start = 0;
    while let Some(value) = values.next() {
        let line = |error: &serde_json::Error| u32::try_from(error.line()).unwrap_or(u32::MAX);
        value.map_err(|error| Placed { line: line(&error), text: format!("this is not JSON: {error}") })?;
        let written = text.get(start..values.byte_offset()).unwrap_or_default().trim_start();
        start = values.byte_offset();
        blocks
            .push(Block::Record(Placed { line: lines.at(start - written.len()), text: written.to_owned() }));
    }
    Ok(blocks)
}

/// Finds the line of a byte, in a text that has some lines before it.
pub(crate) struct Lines(Vec<usize>, usize);

impl Lines {
    pub(crate) fn of(text: &str, lines_before: usize) -> Self {
        Self(text.match_indices('\n').map(|(at, _)| at).collect(), lines_before)
    }

    pub(crate) fn at(&self, offset: usize) -> u32 {
        u32::try_from(self.1 + self.0.partition_point(|end| *end < offset) + 1).unwrap_or(u32::MAX)
    }
}
