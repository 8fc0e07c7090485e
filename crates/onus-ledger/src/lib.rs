//! The evidence chain (`evidence-chain/1`): keys, durable appends, checkpoints, retention and the two stores.
//!
//! Start at [`Recorder`], the only way to add a record, and [`Committed`], the only proof that one got there. Its
//! [`Ledger`] can be shared: that reads, keeps values beside the chain, and looks after the chain's own structure.

mod books;
mod chain;
mod clock;
mod entry;
mod error;
mod genesis;
mod hold;
mod keys;
mod ledger;
mod merkle;
mod moving;
mod packing;
mod pending;
mod receipts;
mod record;
mod recorder;
mod retention;
mod root;
mod shelf;
mod signer;
mod store;
mod tree;
mod volume;
mod writer;

pub use books::Books;
pub use chain::{CheckpointRule, Rotation};
pub use clock::Clock;
pub use entry::Entry;
pub use error::LedgerError;
pub use hold::hold_on;
pub use keys::{PublicKey, SigningKey};
pub use ledger::{Ledger, Options};
pub use moving::{copy_database, move_to_postgres};
pub use packing::StoredPackage;
pub use pending::Pending;
pub use record::{Committed, RECORD_TYPES, Record, Standing};
pub use recorder::{Recorder, Recording};
pub use retention::{Period, Purge, Retention};
pub use root::{RootOptions, Term, Vault, voucher_of, vouchers};
pub use shelf::Shelf;
pub use store::{Query, Snapshot, Tally, postgres::DatabaseUrl};
pub use tree::Tree;
pub use volume::{Unindexed, Volume};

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
