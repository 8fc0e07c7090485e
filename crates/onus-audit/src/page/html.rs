//! The page's building blocks. A value reaches the page only through [`Text`].

use std::fmt::{self, Display, Formatter, Write};

use jiff::Timestamp;

use crate::listed::{ROWS, clipped};

/// A value, with nothing left in it that is markup, or that would hide or reorder what is read.
pub(super) struct Text<T>(pub(super) T);

/// What a table's cell holds, line by line. No line's text can run into another's.
#[derive(Default)]
pub(super) struct Cell(String);

/// How a column is set.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Short(&'static str),
    Long(&'static str),
    Literal(&'static str),
    Number(&'static str),
}

impl Cell {
    pub(super) fn line(self, text: impl Display) -> Self {
        self.with("", text)
    }

    pub(super) fn note(self, text: impl Display) -> Self {
        self.with(" class=\"note\"", text)
    }

    pub(super) fn literal(self, text: impl Display) -> Self {
        self.with(" class=\"literal\"", text)
    }

    pub(super) fn quote(self, text: impl Display) -> Self {
        self.with(" class=\"quote\" dir=\"auto\"", text)
    }

    pub(super) fn alarm(self, text: impl Display) -> Self {
        self.with(" class=\"alarm\"", text)
    }

    /// Adds a line in this `manner`, if there is a `text`.
    pub(super) fn maybe<T>(self, manner: fn(Self, T) -> Self, text: Option<T>) -> Self {
        text.into_iter().fold(self, manner)
    }

    fn with(self, attributes: &'static str, text: impl Display) -> Self {
        Self(format!("{}<div{attributes}>{}</div>", self.0, Text(text)))
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self(Text(text).to_string())
    }
}

pub(super) fn cell(text: impl Display) -> Cell {
    Cell::default().line(text)
}

pub(super) fn heading(f: &mut Formatter<'_>, text: &'static str) -> fmt::Result {
    writeln!(f, "<h2>{text}</h2>")
}

pub(super) fn note(f: &mut Formatter<'_>, text: impl Display) -> fmt::Result {
    writeln!(f, "<p class=\"note\">{}</p>", Text(text))
}

pub(super) fn bullets(f: &mut Formatter<'_>, items: impl IntoIterator<Item: Display>) -> fmt::Result {
    f.write_str("<ul>\n")?;
    items.into_iter().try_for_each(|item| writeln!(f, "<li>{}</li>", Text(item)))?;
    f.write_str("</ul>\n")
}

pub(super) fn facts(
    f: &mut Formatter<'_>,
    rows: impl IntoIterator<Item = (&'static str, String)>,
) -> fmt::Result {
    f.write_str("<table>\n")?;
    for (name, value) in rows {
        writeln!(f, "<tr><th scope=\"row\">{name}</th><td class=\"long\">{}</td></tr>", Text(value))?;
    }
    f.write_str("</table>\n")
}

/// The first rows of `total`, under a `title` unless that is empty. It writes nothing where there is no row.
pub(super) fn table(
    f: &mut Formatter<'_>,
    title: &'static str,
    columns: &[Column],
    total: usize,
    rows: impl Iterator<Item: IntoIterator<Item: Into<Cell>>>,
) -> fmt::Result {
    if total == 0 {
        return Ok(());
    }
    if !title.is_empty() {
        writeln!(f, "<h3>{title}</h3>")?;
    }
    if total > ROWS {
        note(f, format!("The first {ROWS} of {total}."))?;
    }
    let columns = columns.iter().map(|column| match *column {
        Column::Short(name) => (name, ""),
        Column::Long(name) => (name, " class=\"long\""),
        Column::Literal(name) => (name, " class=\"long literal\""),
        Column::Number(name) => (name, " class=\"number\""),
    });
    f.write_str("<div class=\"wide\"><table>\n<thead><tr>")?;
    columns.clone().try_for_each(|(name, class)| write!(f, "<th scope=\"col\"{class}>{name}</th>"))?;
    f.write_str("</tr></thead>\n")?;
    for row in rows.take(ROWS) {
        f.write_str("<tr>")?;
        for (cell, (_, class)) in row.into_iter().zip(columns.clone()) {
            write!(f, "<td{class}>{}</td>", cell.into().0)?;
        }
        f.write_str("</tr>\n")?;
    }
    f.write_str("</table></div>\n")
}

pub(super) fn span(first: u64, last: u64) -> String {
    if first == last { first.to_string() } else { format!("{first}\u{a0}to\u{a0}{last}") }
}

/// To the second, in UTC.
pub(super) fn when(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

impl<T: Display> Display for Text<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        clipped(&self.0.to_string()).chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            // These would show the text in another order than it was recorded in.
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{206f}'
            // These would not show at all. The two joiners stay, since some scripts are spelled with them.
            | '\u{ad}' | '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}'
            | '\u{e0000}'..='\u{e007f}' => write!(f, "{}", character.escape_unicode()),
            _ if character.is_control() => write!(f, "{}", character.escape_default()),
            _ => f.write_char(character),
        })
    }
}
