//! Writing a receipt.

use onus_audit::Receipt;
use onus_ledger::{LedgerError, Snapshot};
use onus_records::Seq;

use crate::{
    HistoryError, Sign,
    excerpt::{Excerpt, Needs},
};

/// The record at `seq`, with its package and the proof that the chain holds it. Only `with_inputs` does it hold
/// anything else: the policy, the sources and the token that the decision read, which are seldom a customer's to see.
pub fn receipt(
    chain: &dyn Snapshot,
    seq: Seq,
    with_inputs: bool,
    sign: Sign<'_>,
) -> Result<Receipt, HistoryError> {
    let record = chain.record(seq)?.filter(|it| it.payload.is_some()).ok_or(HistoryError::NoRecord(seq))?;
    let mut excerpt = Excerpt::new(chain, seq.0..seq.0 + 1);
    excerpt.note(&record);
    let needs = if with_inputs { excerpt.needs(false)? } else { Needs::default() };
    let knowledge = needs.knowledge.iter().map(|digest| {
        let bytes = chain.knowledge(*digest)?.unwrap_or_default();
        Ok((*digest, String::from_utf8_lossy(&bytes).into_owned()))
    });
    let package = chain.package_of(seq)?.map(|package| Ok((package.id.parse()?, package.text)));
    Ok(Receipt {
        format: Receipt::FORMAT.to_owned(),
        record: serde_json::from_str(&record.line())
            .map_err(|error| LedgerError::Store(error.to_string()))?,
        proof: excerpt.prove(excerpt.range.clone(), &needs, sign)?,
        packages: package.into_iter().collect::<Result<_, LedgerError>>()?,
        knowledge: knowledge.collect::<Result<_, LedgerError>>()?,
    })
}
