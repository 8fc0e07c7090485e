//! The places where a root key can stay: a PKCS #11 token, or the transit engine of Vault or OpenBao.
//!
//! Start at [`read`]. Neither is reached until the ledger needs a signature.

mod pkcs11;
mod transit;

use std::{path::Path, sync::Arc, time::Duration};

use onus_json::{Fault, Node};
use onus_ledger::{RootOptions, Vault};

const COMMON_KEYS: [&str; 3] = ["kind", "key", "term_seconds"];
const USUAL_TERM_SECONDS: u64 = 3600;
/// From what a renewal can take, to a week.
const TERM_SECONDS: std::ops::RangeInclusive<u64> = 4..=604_800;

type Reader = fn(&Node<'_>, &Path) -> Result<Arc<dyn Vault>, Fault>;

/// Reads the table `[root_key]` of the instance in `folder`, which relative paths start from.
pub fn read(table: &Node<'_>, folder: &Path) -> Result<RootOptions, Fault> {
    let kinds: [(&str, Reader); 2] = [("pkcs11", pkcs11::read), ("transit", transit::read)];
    let vault = table.required("kind")?.choice("kind", &kinds)?(table, folder)?;
    let seconds = table.optional("term_seconds").map(|node| {
        let range = format!("expected {} to {} whole seconds", TERM_SECONDS.start(), TERM_SECONDS.end());
        node.value().as_u64().filter(|it| TERM_SECONDS.contains(it)).ok_or_else(|| node.fault(range))
    });
    Ok(RootOptions { vault, term: Duration::from_secs(seconds.transpose()?.unwrap_or(USUAL_TERM_SECONDS)) })
}
