//! CSV with a header, alone or as the sheets of a workbook.

use super::{Block, Lines, Placed, Row, paragraph};

const NAMES: [&str; 3] = ["subject", "relation", "object"];
const SEPARATORS: [u8; 4] = *b"|\t;,";
/// How many rows of titles and notes may stand above the header.
const MOST_ABOVE_HEADER: usize = 20;
const UNEVEN: &str = "the row has more cells than the header; quote a cell that holds the separator";

/// The table's rows, or the place and cause of what is wrong with it.
pub(super) fn blocks(text: &str) -> Result<Vec<Block>, Placed> {
    let lines = Lines::of(text, 0);
    // The separator is the one that cuts most rows into as many cells as the header has.
    let evenness = |separator: &u8| {
        let rows: Vec<_> = rows(text, *separator, Some(&lines)).take(2 * MOST_ABOVE_HEADER).collect();
        let header = header_of(&rows).and_then(|at| rows.get(at)).filter(|header| filled(header) > 1)?;
        let even = rows.iter().filter(|row| row.cells.len() == header.cells.len()).count();
        Some((Columns::of(&header.cells).is_some(), even, filled(header)))
    };
    let separator = SEPARATORS.into_iter().max_by_key(evenness).unwrap_or(b',');
    let rows: Vec<_> = rows(text, separator, Some(&lines)).collect();
    let header = header_of(&rows).and_then(|at| rows.get(at));
    let Some(header) = header.filter(|header| rows.last().is_some_and(|last| last.line > header.line)) else {
        return Err(Placed { line: 1, text: "a table needs a header, and a row under it".into() });
    };
    if let Some(row) =
        rows.iter().find(|row| row.cells.iter().skip(header.cells.len()).any(|it| !it.is_empty()))
    {
        return Err(Placed { line: row.line, text: UNEVEN.into() });
    }
    table(rows)
}

pub(super) fn sheets(text: &str) -> Result<Vec<Block>, Placed> {
    let mut blocks = Vec::new();
    for (name, cells) in text.split('\u{c}').filter_map(|sheet| sheet.split_once('\n')) {
        let heading = Block::Heading { level: 1, text: Placed { line: 1, text: name.to_owned() } };
        blocks.extend([Block::Sheet(name.to_owned()), heading]);
        let in_sheet =
            |fault: Placed| Placed { text: format!("on the sheet {name}, {}", fault.text), ..fault };
        blocks.append(&mut table(rows(cells, b',', None).collect()).map_err(in_sheet)?);
    }
    Ok(blocks)
}

fn table(mut above: Vec<Row>) -> Result<Vec<Block>, Placed> {
    let mut rows = above.split_off(header_of(&above).unwrap_or(above.len())).into_iter();
    let Some(Row { cells: mut header, .. }) = rows.next() else { return Ok(Vec::new()) };
    let mut rows: Vec<_> = rows.filter(|row| row.cells != header).collect();
    if let Some(columns) = Columns::of(&header) {
        return rows.into_iter().map(|row| triple(columns.arrange(row))).collect();
    }
    let is_blank = |column: usize| {
        let cells = rows.iter().map(|row| &row.cells).chain([&header]);
        cells.filter_map(|cells| cells.get(column)).all(String::is_empty)
    };
    let margin = (0..header.len()).take_while(|column| is_blank(*column)).count();
    for cells in rows.iter_mut().map(|row| &mut row.cells).chain([&mut header]) {
        cells.drain(..margin.min(cells.len()));
    }
    let note = |Row { line, cells }| {
        let sentences = paragraph::sentences(&[Placed { line, text: cells.join(" ") }]);
        Block::Paragraph { sentences, depth: 0, set_apart: None }
    };
    Ok(above.into_iter().map(note).chain([Block::Table { header, rows, grid: Some(margin) }]).collect())
}

/// The row that names the three columns of facts, or else the first that is nearly as full as any.
fn header_of(rows: &[Row]) -> Option<usize> {
    let top = || rows.iter().take(MOST_ABOVE_HEADER + 1);
    let widest = top().map(filled).max()?;
    let is_full = |row: &Row| filled(row) == widest || filled(row) > 1 && filled(row) + 1 == widest;
    let is_whole = |at: usize, row: &Row| {
        is_full(row)
            && rows.get(at + 1).is_none_or(|next| filled(next) <= row.cells.len() || at + 2 == rows.len())
    };
    let named = top().position(|row| Columns::of(&row.cells).is_some());
    named.or_else(|| top().enumerate().position(|(at, row)| is_whole(at, row)))
}

fn filled(row: &Row) -> usize {
    row.cells.iter().filter(|cell| !cell.is_empty()).count()
}

fn triple(row: Row) -> Result<Block, Placed> {
    let fault = |text: String| Err(Placed { line: row.line, text });
    for (name, cell) in NAMES.iter().zip(&row.cells) {
        if cell.is_empty() {
            return fault(format!("the {name} is empty"));
        }
        if cell.contains('\n') {
            return fault(format!("the {name} runs over a line break; is a quotation mark left open?"));
        }
        if let Some(control) = cell.chars().find(|it| it.is_control() && !it.is_whitespace()) {
            return fault(format!("the {name} holds the control character U+{:04X}", u32::from(control)));
        }
    }
    Ok(Block::Triple(row))
}

/// Where the subject, the relation and the object stand.
pub(super) struct Columns([usize; 3]);

impl Columns {
    pub(super) fn of(header: &[String]) -> Option<Self> {
        let [subject, relation, object] = NAMES.map(|name| {
            let mut places = header.iter().enumerate().filter(|(_, cell)| cell.eq_ignore_ascii_case(name));
            places.next().filter(|_| places.next().is_none()).map(|(place, _)| place)
        });
        Some(Self([subject?, relation?, object?]))
    }

    /// Puts the three cells first.
    pub(super) fn arrange(&self, mut row: Row) -> Row {
        let triple = self.0.map(|place| row.cells.get_mut(place).map(std::mem::take).unwrap_or_default());
        row.cells.retain(|cell| !cell.is_empty());
        row.cells.splice(..0, triple);
        row
    }
}

/// The rows that are not blank, each with its line, or without `lines` its number.
///
/// With rows of any width allowed, reading text from memory cannot fail.
fn rows<'a>(text: &'a str, separator: u8, lines: Option<&'a Lines>) -> impl Iterator<Item = Row> + 'a {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).trim(csv::Trim::All);
    let records = (1..).zip(builder.from_reader(text.as_bytes()).into_records().flatten());
    records.filter(|(_, record)| record.iter().any(|cell| !cell.is_empty())).map(move |(number, record)| {
        // A record's position is that of the empty lines before it.
        let start = record.position().and_then(|position| usize::try_from(position.byte()).ok()).unwrap_or(0);
        let blank = text.bytes().skip(start).take_while(|byte| *byte == b'\n').count();
        let line = lines.map_or(number, |lines| lines.at(start + blank));
        Row { line, cells: record.iter().map(str::to_owned).collect() }
    })
}
