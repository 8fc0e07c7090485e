//! CSV in which a formula stays text.

use std::io::{self, Write};

use csv::{Terminator, WriterBuilder};
use onus_ledger::Record;

use super::{Rendering, fields};

/// With their full-width forms, which some spreadsheets take alike.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A spreadsheet that expects another separator misreads our quotes, and starts a cell after these.
const OTHER_SEPARATORS: [char; 4] = [';', '\t', '\n', '\r'];

pub(super) struct Spreadsheet<W: Write>(csv::Writer<W>);

impl<W: Write> Spreadsheet<W> {
    pub(super) fn begin(out: W) -> io::Result<Self> {
        let mut rows = WriterBuilder::new().terminator(Terminator::CRLF).from_writer(out);
        rows.write_record(fields::NAMES)?;
        Ok(Self(rows))
    }
}

impl<W: Write> Rendering for Spreadsheet<W> {
    fn add(&mut self, record: &Record) -> io::Result<()> {
        Ok(self.0.write_record(fields::values(record).map(|value| as_text(&value)))?)
    }

    fn end(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Puts an apostrophe wherever a cell could start with a formula.
fn as_text(value: &str) -> String {
    let is_skipped = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '"' | '\u{feff}');
    let mut parts: Vec<&str> = Vec::new();
    // From the end, so that a part of nothing but spaces knows what follows it.
    let mut is_formula = false;
    for part in value.split_inclusive(OTHER_SEPARATORS).rev() {
        let first = part.chars().find(|c| !is_skipped(*c));
        is_formula = first.map_or(is_formula, |first| FORMULA_SIGNS.contains(&first));
        parts.extend([part, if is_formula { "'" } else { "" }]);
    }
    parts.into_iter().rev().collect()
}
