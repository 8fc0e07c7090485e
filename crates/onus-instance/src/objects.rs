//! Who owns what providers store under the host's key: responses, files, vector stores and the like.

use onus_json::Digest;
use onus_ledger::{Books, Committed, LedgerError, Shelf};

use crate::Instance;

/// The provider of each object, by its owner and its id together. So no lookup can find another's.
const HOLDERS: Shelf<String> = Shelf::new("provider objects");
/// The provider of each signature or piece of sealed reasoning, by its digest. Whoever has it may send it back.
const MAKERS: Shelf<String> = Shelf::new("provider state");

impl Instance {
    /// The provider that made the opaque state with this digest, if that came through the gateway.
    pub async fn maker_of_state(&self, state: Digest) -> Result<Option<String>, LedgerError> {
        MAKERS.latest(&self.ledger, &state.to_string()).await
    }

    /// The provider that holds the object `id`, if that is `account`'s.
    pub async fn holder(&self, account: &str, id: &str) -> Result<Option<String>, LedgerError> {
        HOLDERS.latest(&self.ledger, &owned(account, id)).await
    }
}

/// Notes that the object `id` at `provider` is `account`'s, for as long as the `outcome` of the call that made it is kept.
pub fn note_object(
    books: &Books<'_, '_>,
    outcome: Committed,
    account: &str,
    provider: &str,
    id: &str,
) -> Result<(), LedgerError> {
    HOLDERS.put_with(books, outcome.seq(), &owned(account, id), &provider.to_owned())
}

/// Notes likewise that `provider` made the opaque state with this digest.
pub fn note_state(
    books: &Books<'_, '_>,
    outcome: Committed,
    provider: &str,
    state: Digest,
) -> Result<(), LedgerError> {
    MAKERS.put_with(books, outcome.seq(), &state.to_string(), &provider.to_owned())
}

/// Lets `account` use the object `id` at `provider`, which was made outside the gateway.
pub(crate) fn give_object(
    books: &Books<'_, '_>,
    account: &str,
    provider: &str,
    id: &str,
) -> Result<(), LedgerError> {
    HOLDERS.put(books, &owned(account, id), &provider.to_owned())
}

fn owned(account: &str, id: &str) -> String {
    Digest::of(format!("{account} {id}")).to_string()
}
