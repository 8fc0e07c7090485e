//! RFC 3161 time-stamps of a SHA-256 digest: asking for one, reading the reply, and verifying it.
//!
//! Start at [`Token`], which does not tell its time. Only [`Roots::verify`] makes the [`Verified`] that does. Paths and
//! signatures are checked by `rustls-webpki`. Revocation is not checked, and nothing here uses a network or a clock.

mod algorithm;
mod certificate;
mod fields;
mod flaw;
mod roots;
mod signer;
mod token;

pub use flaw::Flaw;
pub use roots::{Roots, RootsError, Verified};
pub use token::{Token, request};
