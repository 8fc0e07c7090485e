//! A witness, as C2SP's `tlog-witness` defines one: it cosigns a log's tree only if that extends the last tree
//! that it cosigned for that log. It needs a folder, and no instance.
//!
//! Start at [`Witness::add_checkpoint`].

mod conflict;
mod error;
mod state;
mod witness;

pub use conflict::Conflict;
pub use error::{Refusal, WitnessError};
pub use witness::Witness;
