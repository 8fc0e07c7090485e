//! How much of the chain a quorum of the auditor's witnesses has seen.

use std::cmp::Reverse;

use onus_tlog::{Head, Note, Witnesses, origin};
use serde::Serialize;

use crate::Proved;

/// What the auditor's witnesses cosigned.
#[derive(Clone, Debug, Serialize)]
pub struct Witnessed {
    /// How many of them must have.
    pub quorum: usize,
    /// The last record that so many have seen.
    pub to_seq: Option<u64>,
    /// Whether that is far enough: past all of a closed period or a receipt, or into any other bundle.
    pub ok: bool,
    /// Each of them.
    pub witnesses: Vec<Witness>,
}

/// One witness. One that was down, or was never asked, has seen nothing.
#[derive(Clone, Debug, Serialize)]
pub struct Witness {
    /// The name in its key.
    pub name: String,
    /// The last record of the newest tree that it cosigned.
    pub to_seq: Option<u64>,
    /// When it did, by its own clock.
    pub cosigned_at: Option<String>,
}

impl Witnessed {
    /// A note counts only if the bundle's own tree, `head`, grew from it. A quorum must have seen the record `needed`.
    pub(crate) fn new(
        witnesses: &Witnesses,
        cosigned: &[Proved],
        head: Option<Head>,
        instance_id: &str,
        needed: u64,
    ) -> Self {
        let nothing = witnesses.check(None);
        let unseen = nothing.witnesses.into_iter().map(|it| Witness {
            name: it.name,
            to_seq: None,
            cosigned_at: None,
        });
        let mut seen: Vec<_> = unseen.collect();
        for Proved { text, path } in cosigned {
            let is_ours = |it: &Note| {
                it.origin == origin(instance_id) && head.is_some_and(|own| own.extends(&it.head, path))
            };
            let Some(note) = text.parse().ok().filter(is_ours) else { continue };
            let to_seq = note.head.size.checked_sub(1);
            for (witness, found) in seen.iter_mut().zip(witnesses.check(Some(&note)).witnesses) {
                if found.cosigned_at.is_some() && to_seq > witness.to_seq {
                    (witness.to_seq, witness.cosigned_at) = (to_seq, found.cosigned_at);
                }
            }
        }
        let mut reached: Vec<_> = seen.iter().map(|witness| witness.to_seq).collect();
        reached.sort_by_key(|to_seq| Reverse(*to_seq));
        let to_seq = reached.get(nothing.quorum.saturating_sub(1)).copied().flatten();
        Self { quorum: nothing.quorum, to_seq, ok: to_seq >= Some(needed), witnesses: seen }
    }
}
