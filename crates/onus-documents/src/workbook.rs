//! Excel workbooks: the values of each visible sheet, as its cells show them.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use crate::{MAX_EXPANDED_BYTES, Unreadable, archive, damaged};

pub(crate) fn text(bytes: &[u8]) -> Result<String, Unreadable> {
    archive::open(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let (mut out, mut room) = (String::new(), MAX_EXPANDED_BYTES);
    // A cell can repeat a long shared string, or stand far from the corner.
    let mut spend = |bytes: u64| room.checked_sub(bytes).map(|left| room = left).ok_or(Unreadable::TooLarge);
    for sheet in sheets {
        let mut rows = BTreeMap::<u32, BTreeMap<u32, String>>::new();
        let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(damaged)?;
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)? {
            let format = cells.styles().get(style).and_then(|style| style.number_format.as_ref());
            let value = shown(cell.get_value(), format.map_or("", |format| &format.format_code));
            if !value.is_empty() {
                let (row, column) = cell.get_position();
                spend(value.len() as u64 + u64::from(column))?;
                rows.entry(row).or_default().insert(column, value.replace('\u{c}', " "));
            }
        }
        let Some(last) = rows.keys().next_back().copied() else { continue };
        spend(2 * u64::from(last))?;
        let mut table = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        for row in (0..=last).map(|row| rows.remove(&row).unwrap_or_default()) {
            let columns = 0..=row.keys().next_back().copied().unwrap_or(0).max(1);
            table
                .write_record(columns.map(|column| row.get(&column).map_or("", String::as_str)))
                .map_err(damaged)?;
        }
        let table = String::from_utf8(table.into_inner().map_err(damaged)?).map_err(damaged)?;
        out.extend(["\u{c}", &sheet.name.replace(char::is_control, " "), "\n", &table]);
    }
    Ok(out)
}

fn shown(value: &DataRef<'_>, format: &str) -> String {
    match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(holds) => holds.to_string(),
        DataRef::Int(whole) => number(*whole as f64, format),
        DataRef::Float(value) => number(*value, format),
        DataRef::DateTime(moment) => match moment.to_ymd_hms_milli() {
            (.., hour, minute, _, _) if moment.as_f64() < 1.0 => format!("{hour}:{minute:02}"),
            _ if moment.is_duration() => format!("{} hours", number(moment.as_f64() * 24.0, "")),
            (year, month, day, 0, 0, ..) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, ..) => format!("{year}-{month:02}-{day:02} {hour}:{minute:02}"),
        },
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}

/// With its percent or currency sign, and to the 15 digits that a spreadsheet keeps.
fn number(value: f64, format: &str) -> String {
    let is_percent = format.contains('%');
    let value = if is_percent { value * 100.0 } else { value };
    let value = format!("{value:.14e}").parse().unwrap_or(value);
    // "[$€-407]" is a euro, and "[$-409]" only a locale.
    let currency = format.replace("[$", "[").chars().find(|sign| "$€£¥₹".contains(*sign));
    format!("{}{value}{}", currency.map(String::from).unwrap_or_default(), if is_percent { "%" } else { "" })
}
