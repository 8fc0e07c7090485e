//! Strict JSON, and the two canonical forms that Onus hashes.
//!
//! Values are [`serde_json::Value`]s. Nothing here depends on the order of an object's members. Start at [`parse`],
//! [`Node`] for reading what was parsed, and [`chain_form`] for writing.

mod by_name;
mod canonical;
mod digest;
mod members;
mod node;
mod number;
mod parse;
mod path;

pub use by_name::deserialize;
pub use canonical::{Unrecordable, chain_form, package_form, to_value};
pub use digest::{BadDigest, Digest};
pub use members::{Joined, Member, Members, object};
pub use node::{Fault, Node, unknown};
pub use parse::{MAX_DEPTH, ParseError, line_of, parse, parse_rounding};
pub use path::{Path, Step};
