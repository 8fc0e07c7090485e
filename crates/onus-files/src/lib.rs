//! What every job needs of files and of the terminal.
//!
//! Start at [`Document`], which gives each fault in a user's JSON or TOML its line. [`create_folder`] and
//! [`write_durably`] write whole or not at all, and [`Progress`] is how long work reports itself.

mod document;
mod fault;
mod reading;
mod terminal;
mod writing;

pub use document::Document;
pub use fault::FileFault;
pub use reading::{as_text, file_digest, read_bytes, read_text};
pub use terminal::{Bar, Progress, printable};
pub use writing::{Visibility, create_folder, write_durably};
