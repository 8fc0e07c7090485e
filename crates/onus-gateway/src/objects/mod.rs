//! What providers store under the host's key: responses, conversations, files, vector stores, containers, caches.
//!
//! Each belongs to the token whose call made it, or that was given it, and to the provider that holds it.

mod ids;

use std::collections::BTreeSet;

use http::StatusCode;
use onus_json::Digest;
use onus_kernel::KernelError;
use onus_ledger::{Books, Committed, Ledger, LedgerError, Shelf};
use serde_json::Value;

pub(crate) use self::ids::{Named, folded, made_in};
use crate::{Refusal, request::Request};

/// The provider of each object, by its owner and its id together. So no lookup can find another's.
const HOLDERS: Shelf<String> = Shelf::new("provider objects");
pub(crate) const MAX_OBJECTS: usize = 10_000;

/// The stored objects that a request names, all of which are its caller's.
#[derive(Debug, Default)]
pub(crate) struct Held {
    pub(crate) provider: Option<String>,
    ids: BTreeSet<String>,
}

/// Lets `account` use the object `id` at `provider`, which was made outside the gateway.
pub fn give_object(
    books: &Books<'_, '_>,
    account: &str,
    provider: &str,
    id: &str,
) -> Result<(), LedgerError> {
    HOLDERS.put(books, &key(account, id), &provider.to_owned())
}

impl Held {
    /// Refuses a request that names what is not `account`'s, exactly as if there were no such thing.
    ///
    /// A message or a call that carries its own content needs no id. It keeps the caller's own only where the
    /// request must go to that provider anyway.
    pub(crate) async fn of(request: &mut Request, account: &str, ledger: &Ledger) -> Result<Self, Refusal> {
        let ids::Named { mut needed, mut labels, sealed } = std::mem::take(&mut request.objects);
        if needed.len() + labels.len() + sealed.len() > MAX_OBJECTS {
            return Err(Refusal::bad_request(format!(
                "a request names at most {MAX_OBJECTS} stored objects"
            )));
        }
        let holder =
            async |id: &str| HOLDERS.latest(ledger, &key(account, id)).await.map_err(KernelError::from);
        for id in sealed {
            if holder(&id).await?.is_some() { &mut needed } else { &mut labels }.insert(id);
        }
        let mut provider = None;
        for id in &needed {
            let found = holder(id).await?.ok_or_else(unknown)?;
            if *provider.get_or_insert_with(|| found.clone()) != found {
                return Err(Refusal::bad_request("the request names objects that different providers hold"));
            }
        }
        let mut foreign = BTreeSet::new();
        for id in labels {
            if provider.is_none() || holder(&id).await? != provider {
                foreign.insert(id);
            }
        }
        if !foreign.is_empty() {
            drop_labels(request, &foreign)?;
        }
        Ok(Self { provider, ids: needed })
    }

    /// Notes that what a call `made` at `provider` is `account`'s, for as long as its `outcome` is kept.
    pub(crate) fn add(
        &self,
        books: &Books<'_, '_>,
        outcome: Committed,
        (account, provider): (&str, &String),
        made: &BTreeSet<String>,
    ) -> Result<(), LedgerError> {
        made.difference(&self.ids)
            .try_for_each(|id| HOLDERS.put_with(books, outcome, &key(account, id), provider))
    }
}

pub(crate) fn unknown() -> Refusal {
    let message =
        "the request names a stored object, such as a response or a file, that this token does not have";
    Refusal::new(StatusCode::NOT_FOUND, "object_not_found", message)
}

fn drop_labels(request: &mut Request, foreign: &BTreeSet<String>) -> Result<(), Refusal> {
    let mut input =
        request.members.tree("input").map_err(|it| Refusal::bad_request(it.0))?.unwrap_or_default();
    for item in input.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        item.retain(|name, id| {
            !(ids::folded(name) == "id" && id.as_str().is_some_and(|id| foreign.contains(id)))
        });
    }
    request.members.set("input", &input);
    Ok(())
}

fn key(account: &str, id: &str) -> String {
    Digest::of(format!("{account} {id}")).to_string()
}
