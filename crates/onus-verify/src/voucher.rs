//! A root key's word that a short-lived key may sign for an instance, for a term.

use ed25519_dalek::{Signature, VerifyingKey};

use crate::json::Node;
use crate::report::Quoted;

const FORMAT: &str = "onus-voucher/1";
/// The length of a time down to its seconds. Times in UTC sort as this much of their text does.
const TO_THE_SECOND: usize = "2026-01-31T23:59:59".len();

/// A voucher that its own root has signed. Whether that root is to be trusted is another matter.
#[derive(Clone, Debug)]
pub(crate) struct Voucher {
    pub(crate) key: VerifyingKey,
    pub(crate) root: VerifyingKey,
    pub(crate) instance_id: String,
    not_before: String,
    not_after: String,
}

impl Voucher {
    pub(crate) fn read(node: Node<'_>) -> Result<Self, String> {
        let text =
            |name| node.get(name).and_then(Node::as_str).ok_or_else(|| format!("the voucher has no {name}"));
        let [format, instance_id, key, not_before, not_after, root, signature] =
            ["format", "instance_id", "key", "not_before", "not_after", "root", "signature"].map(text);
        let (format, instance_id, key, not_before, not_after) =
            (format?, instance_id?, key?, not_before?, not_after?);
        if format != FORMAT {
            return Err(format!("the voucher's format is {}; this verifier reads {FORMAT}", Quoted(&format)));
        }
        let is_time = |text: &str| {
            text.bytes().map(|it| if it.is_ascii_digit() { b'0' } else { it }).eq(*b"0000-00-00T00:00:00Z")
        };
        if !is_time(&not_before) || !is_time(&not_after) {
            return Err("the voucher's times must be like 2026-01-31T23:59:59Z".into());
        }
        let message = format!("{format}\n{instance_id}\n{key}\n{not_before}\n{not_after}\n");
        let (key, root) = (public_key(&key)?, public_key(&root?)?);
        let signature = hex::decode(&*signature?).ok().and_then(|bytes| Signature::from_slice(&bytes).ok());
        if signature.is_none_or(|signature| root.verify_strict(message.as_bytes(), &signature).is_err()) {
            return Err("the voucher's root did not sign it".into());
        }
        let [instance_id, not_before, not_after] = [instance_id, not_before, not_after].map(Into::into);
        Ok(Self { key, root, instance_id, not_before, not_after })
    }

    /// Whether `time`, in UTC, is within the term.
    pub(crate) fn check_time(&self, time: &str) -> Result<(), String> {
        if second(time) >= second(&self.not_before) && !self.ends_before(time) {
            return Ok(());
        }
        Err(format!("{} is outside the key's term, {} to {}", Quoted(time), self.not_before, self.not_after))
    }

    pub(crate) fn ends_before(&self, time: &str) -> bool {
        second(&self.not_after) < second(time)
    }
}

fn second(time: &str) -> &str {
    time.get(..TO_THE_SECOND).unwrap_or_default()
}

fn public_key(text: &str) -> Result<VerifyingKey, String> {
    let mut bytes = [0; 32];
    let key =
        hex::decode_to_slice(text, &mut bytes).ok().and_then(|()| VerifyingKey::from_bytes(&bytes).ok());
    key.ok_or_else(|| "the voucher's keys must be Ed25519 keys, in hex".into())
}
