//! Masking: secrets and personal data become `[masked:<kind>]` before anything is decided or hashed.
//!
//! Start at [`Masker`], which alone turns a user's text into the [`Masked`] text that records take. Each other
//! module finds one family of things to mask.

mod addresses;
mod found;
mod masker;
mod national;
mod personal;
mod prose;
mod secrets;

pub use addresses::Addresses;
pub use masker::{Masked, Masker};
pub use personal::PersonalData;
