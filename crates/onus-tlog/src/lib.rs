//! The chain as a transparency log: an RFC 6962 tree over all its records, and the C2SP formats in which
//! witnesses cosign that tree's head (`signed-note`, `tlog-checkpoint`, `tlog-cosignature` and `tlog-witness`).
//!
//! Start at [`Head`], which checks proofs, then [`Note`], which is a head with signatures.

mod error;
mod key;
mod note;
mod request;
pub mod spans;
mod tree;
mod witnesses;

pub use error::TlogError;
pub use key::{LogKey, WitnessKey, check_name, read_keys};
pub use note::{Note, origin};
pub use request::AddCheckpoint;
pub use tree::{Frontier, Head, parent};
pub use witnesses::{Cosigned, WitnessSeen, Witnesses};
