//! Lists and texts that stay small however long the chain is.

use serde::Serialize;

/// How many rows a list keeps.
pub(crate) const ROWS: usize = 500;
/// How much of one value is kept or shown.
pub(crate) const SHOWN_CHARS: usize = 600;

/// The start of a list.
#[derive(Clone, Debug, Serialize)]
pub struct Listed<T> {
    /// How long the whole is.
    pub total: usize,
    /// Its first 500 rows.
    pub listed: Vec<T>,
}

impl<T> Listed<T> {
    pub(crate) fn push(&mut self, row: T) {
        self.total += 1;
        if self.listed.len() < ROWS {
            self.listed.push(row);
        }
    }
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { total: 0, listed: Vec::new() }
    }
}

/// The start of `text`, with a mark where there is more.
pub(crate) fn clipped(text: &str) -> String {
    let cut = text.char_indices().nth(SHOWN_CHARS).and_then(|(end, _)| text.get(..end));
    cut.map_or_else(|| text.to_owned(), |start| format!("{start}…"))
}
