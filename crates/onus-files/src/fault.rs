//! The error that names a file.

use std::{
    fmt,
    path::{Path, PathBuf},
};

/// What is wrong with a file, and where.
#[derive(Clone, Debug, thiserror::Error)]
pub struct FileFault {
    /// The file, as the user named it.
    pub file: PathBuf,
    /// The line, from 1, where there is one to blame.
    pub line: Option<usize>,
    /// The place within the line, and the cause.
    pub cause: String,
}

impl FileFault {
    /// A fault of the whole of `file`.
    pub fn new(file: &Path, cause: impl fmt::Display) -> Self {
        Self { file: file.to_owned(), line: None, cause: cause.to_string() }
    }

    /// Turns any error into a fault of `file`.
    pub fn of<E: fmt::Display>(file: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::new(file, cause)
    }

    /// The fault for someone who is not at the host, and so is not told its folders.
    #[must_use]
    pub fn without_folder(self) -> Self {
        Self { file: self.file.file_name().unwrap_or_default().into(), ..self }
    }

    /// The same fault, on `line`.
    #[must_use]
    pub fn on_line(self, line: impl Into<Option<usize>>) -> Self {
        Self { line: line.into(), ..self }
    }
}

impl fmt::Display for FileFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file.display(), self.cause),
            None => write!(f, "{}: {}", self.file.display(), self.cause),
        }
    }
}
