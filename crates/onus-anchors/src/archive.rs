//! What a folder and a bucket have in common.

use onus_records::Seq;
use serde_json::Value;

use crate::{error::Failure, name::Name};

/// A place that keeps the anchors themselves. A `folder` is relative, and ends with a slash.
pub(crate) trait Archive {
    /// Stores `line`, and gives the proof. Storing it again is harmless.
    fn put(&self, folder: &str, name: Name, line: &[u8]) -> Result<Value, Failure>;

    /// The anchors directly in `folder` that follow `after`, in order. It may stop once it is past `head`.
    fn list(&self, folder: &str, after: Option<Name>, head: Seq) -> Result<Vec<Name>, Failure>;

    /// Shows `visit` every version of every file under `folder`, by its path from there.
    fn each_file(&self, folder: &str, visit: &mut Visitor<'_>) -> Result<(), Failure>;
}

/// Takes a path, and a way to read the file. One that is too large for a record reads as empty.
pub(crate) type Visitor<'v> =
    dyn FnMut(&str, &dyn Fn() -> Result<Vec<u8>, Failure>) -> Result<(), Failure> + 'v;
