//! Turns a PDF, Word, Excel or HTML file into the text that is grounded, stored and replayed.
//!
//! Word and HTML become Markdown. A PDF becomes Markdown with a form feed between pages, and a workbook a form
//! feed, a name and CSV for each sheet. Nothing here is run again by an audit. Start at [`Kind::extract`].
//!
//! ```
//! use onus_documents::Kind;
//!
//! let text = Kind::of_file("terms.html").unwrap().extract(b"<h1>Terms</h1><p>Refunds take 3 days.")?;
//! assert_eq!(text, "# Terms\n\nRefunds take 3 days.\n");
//! # Ok::<(), onus_documents::Unreadable>(())
//! ```

mod archive;
mod html;
mod markdown;
mod pdf;
mod word;
mod workbook;

use std::path::Path;

/// The most that a compressed file may expand to, not counting its pictures.
pub const MAX_EXPANDED_BYTES: u64 = 256 << 20;

/// A kind of file whose text must be extracted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `.pdf`
    Pdf,
    /// `.docx`
    Word,
    /// `.xlsx`
    Workbook,
    /// `.html` or `.htm`
    Html,
}

/// Why a file gave no text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// It holds only pictures, or nothing.
    #[error("it has no text; if it is a scan, run it through text recognition (OCR) first")]
    NoText,
    /// It needs a password.
    #[error("it is encrypted, or in an older format; save a copy in today's format without a password")]
    Encrypted,
    /// It is not what its name says, or is cut short.
    #[error("it is damaged, or is not the kind of file that its name says: {0}")]
    Damaged(String),
    /// It expands past [`MAX_EXPANDED_BYTES`].
    #[error("it expands past the limit of {} MiB", MAX_EXPANDED_BYTES >> 20)]
    TooLarge,
    /// It is HTML in another encoding.
    #[error("this is not UTF-8 text; save the file as UTF-8")]
    NotUtf8,
}

impl Kind {
    /// The kind of the file called `name`, by its extension. `None` for one that is text already.
    pub fn of_file(name: &str) -> Option<Self> {
        match Path::new(name).extension()?.to_str()?.to_lowercase().as_str() {
            "pdf" => Some(Self::Pdf),
            "docx" => Some(Self::Word),
            "xlsx" => Some(Self::Workbook),
            "html" | "htm" => Some(Self::Html),
            _ => None,
        }
    }

    /// The file's text.
    pub fn extract(self, bytes: &[u8]) -> Result<String, Unreadable> {
        let text = match self {
            Self::Pdf => pdf::text(bytes),
            Self::Word => word::text(bytes),
            Self::Workbook => workbook::text(bytes),
            Self::Html => html::text(str::from_utf8(bytes).map_err(|_| Unreadable::NotUtf8)?),
        }?;
        if text.contains(char::is_alphanumeric) { Ok(text) } else { Err(Unreadable::NoText) }
    }
}

fn damaged(cause: impl ToString) -> Unreadable {
    Unreadable::Damaged(cause.to_string())
}
