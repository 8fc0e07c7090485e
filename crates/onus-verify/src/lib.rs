//! Verifies evidence chains (format 1.0) and evidence packages, offline.
//!
//! This crate shares no code with the producer, down to its JSON reader, so that a producer's bug cannot
//! verify cleanly. Keys, the instance id and anchors come from the caller, never from the export.
//! Start at `stream`: `entry` checks each record alone, and `chain` against the others. Packages are in `package`.
//!
//! ```no_run
//! use std::{fs::File, io::BufReader};
//! use onus_verify::{Keys, Options, verify_chain};
//!
//! let keys = Keys::load(&["public".into()])?;
//! let options = Options { instance_id: Some("acme".into()), ..Options::default() };
//! let report = verify_chain(BufReader::new(File::open("chain.jsonl")?), &keys, &options)?;
//! println!("{report}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod anchors;
mod chain;
mod checkpoints;
mod digest;
mod entry;
mod json;
mod keys;
mod lines;
mod lone;
mod package;
mod purges;
mod report;
mod rotation;
mod signatures;
mod stream;
mod voucher;

pub use anchors::{AnchorError, Anchors};
pub use chain::Options;
pub use digest::Digest;
pub use entry::Record;
pub use keys::{KeyError, Keys};
pub use lone::Lone;
pub use package::{Check, MAX_PACKAGE_BYTES, PackageReport, Pin, verify_package, verify_packages};
pub use report::{Code, Problem, Report};
pub use stream::{verify_chain, verify_chain_with};
