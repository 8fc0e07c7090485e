//! What is remembered of a person who signs on, besides their token.

use std::collections::BTreeSet;

use onus_json::Digest;
use onus_ledger::Shelf;
use serde::{Deserialize, Serialize};

/// Under the same key as the person's token.
pub(crate) const ADMISSIONS: Shelf<Admissions> = Shelf::new("sign-on admissions");

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Admissions {
    pub(crate) issuer: String,
    pub(crate) subject: String,
    /// The digest of each name and access that the chain has recorded for them.
    pub(crate) recorded: BTreeSet<Digest>,
    /// When the JWT was issued that their token last followed.
    pub(crate) followed: i64,
    /// JWTs up to this second were revoked.
    pub(crate) revoked: Option<i64>,
}
