//! What providers store under the host's key: responses, conversations, files, vector stores, containers, caches.
//!
//! Each belongs to the token whose call made it, or that was given it, and to the provider that holds it.

use std::collections::BTreeSet;

use http::StatusCode;
use onus_instance::{Instance, note_object, note_state};
use onus_kernel::KernelError;
use onus_ledger::{Books, Committed, LedgerError};
use serde_json::Value;

use crate::{
    Refusal,
    object_ids::{MAX_OBJECTS, Named, folded},
    reply::Made,
    request::Request,
};

/// The stored objects that a request names, all of which are its caller's.
#[derive(Debug, Default)]
pub(crate) struct Held {
    pub(crate) provider: Option<String>,
    ids: BTreeSet<String>,
}

impl Held {
    /// Refuses a request that names what is not `account`'s, exactly as if there were no such thing.
    ///
    /// A message or a call that carries its own content needs no id. It keeps the caller's own only where the
    /// request must go to that provider anyway.
    pub(crate) async fn of(
        request: &mut Request,
        account: &str,
        instance: &Instance,
    ) -> Result<Self, Refusal> {
        let Named { mut needed, mut labels, sealed } = std::mem::take(&mut request.objects);
        if needed.len() + labels.len() + sealed.len() > MAX_OBJECTS {
            return Err(Refusal::bad_request(format!(
                "a request names at most {MAX_OBJECTS} stored objects"
            )));
        }
        let holder = async |id: &str| instance.holder(account, id).await.map_err(KernelError::from);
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
        (account, provider): (&str, &str),
        made: &Made,
    ) -> Result<(), LedgerError> {
        made.state.iter().try_for_each(|digest| note_state(books, outcome, provider, *digest))?;
        made.objects
            .difference(&self.ids)
            .try_for_each(|id| note_object(books, outcome, account, provider, id))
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
        item.retain(|name, id| !(folded(name) == "id" && id.as_str().is_some_and(|id| foreign.contains(id))));
    }
    request.members.set("input", &input);
    Ok(())
}
