//! The evidence chain (`evidence-chain/1`): masking, keys, durable appends, checkpoints and exports.
//!
//! [`Ledger::submit`] is the way in, and [`Committed`] the only proof that something got there.

mod books;
mod chain;
mod entry;
mod error;
mod files;
mod genesis;
mod hold;
mod keys;
mod ledger;
mod masking;
mod merkle;
mod moving;
mod receipts;
mod record;
mod retention;
mod store;
mod writer;

pub use books::{Books, Shelf};
pub use chain::CheckpointRule;
pub use entry::{Entry, Input, MAX_LINE_BYTES, StoredPackage};
pub use error::LedgerError;
pub use files::{Visibility, write_durably};
pub use hold::hold_on;
pub use keys::{KeyId, SigningKey};
pub use ledger::{Clock, Ledger, Options, Principal, Rotation};
pub use masking::{Addresses, Masked, Masker, PersonalData};
pub use moving::{copy_database, move_to_postgres};
pub use receipts::Receipt;
pub use record::{Committed, RECORD_TYPES, Record, RecordType, Seq, Standing};
pub use retention::{Period, Purge, Retention};
pub use store::{Query, Snapshot, Tally, postgres::DatabaseUrl};
pub use writer::Pending;

/// `N` bytes from the operating system's generator.
pub fn random<const N: usize>() -> Result<[u8; N], LedgerError> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| LedgerError::Random(error.to_string()))?;
    Ok(bytes)
}

/// 128 random bits in hex.
pub fn random_id() -> Result<String, LedgerError> {
    random::<16>().map(hex::encode)
}
