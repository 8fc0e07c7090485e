//! Signing evidence packages.

use std::fmt::Write;

use jiff::Timestamp;
use onus_json::{Digest, Fault, Members, package_form};
use onus_ledger::{Entry, LedgerError, SigningKey};
use onus_records::{Adjudication, Evaluation, Issue, KeyId, PackageId, PackageReference};
use serde::Serialize;

/// A signed evidence package.
#[derive(Clone, Debug)]
pub struct Package {
    /// Its `package_id`.
    pub id: PackageId,
    /// Its `result`.
    pub result: Adjudication,
    /// Its `evaluation`.
    pub evaluation: Evaluation,
    /// The whole of it, as one line of JSON.
    pub text: String,
    pub(crate) key: KeyId,
    pub(crate) issued_at: Timestamp,
}

impl Package {
    /// Signs the package again, and amends its record's `entry`, if a rotation has come since it was drafted.
    pub(crate) fn hold_to(&mut self, key: &SigningKey, entry: &mut Entry) -> Result<(), LedgerError> {
        if self.key == *key.id() {
            return Ok(());
        }
        let mut contents: serde_json::Map<_, _> = serde_json::from_str(&self.text).map_err(Fault::new)?;
        contents.retain(|name, _| name != "package_id" && !Issue::UNDECIDED.contains(&name.as_str()));
        let (reference, text) = sign(contents, self.id, self.issued_at, key)?;
        (self.text, self.key) = (text, key.id().clone());
        entry.replace_package(&self.text, reference)
    }
}

/// Gives what binds a verdict to the package of these `contents`, and its text.
pub(crate) fn sign(
    contents: impl Serialize,
    id: PackageId,
    at: Timestamp,
    key: &SigningKey,
) -> Result<(PackageReference, String), LedgerError> {
    // A package may have been drafted before the key that signs it was made.
    let at = key.voucher().map_or(at, |voucher| at.clamp(voucher.not_before, voucher.not_after));
    let issue = Issue::new(at, key.public_bytes(), key.voucher().cloned());
    let mut text = package_form(&issue.and("package_id", id).and_all(contents))?;
    let (payload_sha256, value) = (Digest::of(&text), hex::encode(key.sign(text.as_bytes())));
    // The signature goes last, so that the rest need not be written twice.
    text.pop();
    _ = write!(
        text,
        r#","signature":{{"algorithm":"Ed25519","payload_sha256":"{payload_sha256}","value":"{value}"}}}}"#
    );
    Ok((PackageReference { id, payload_sha256 }, text))
}
