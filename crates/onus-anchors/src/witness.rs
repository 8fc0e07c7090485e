//! Asking a witness to cosign the tree of the newest checkpoint, by C2SP's `tlog-witness`.

use std::iter;

use http::{Method, StatusCode};
use onus_ledger::{Ledger, LedgerError, Tree};
use onus_tlog::{AddCheckpoint, Note, WitnessKey};

use crate::{error::Failure, http::send, name::Name};

/// One to learn the witness's size, one to go on from it, and one in case another replica came between.
const REQUESTS: usize = 3;

#[derive(Debug)]
pub(crate) struct Witness {
    /// Its submission prefix, with no final slash.
    pub(crate) url: String,
    pub(crate) key: WitnessKey,
}

/// What a witness made of one request.
enum Answer {
    Cosigned(Note),
    /// It has a tree of another size than the request said.
    Holds(u64),
}

impl Witness {
    /// Gives the newest checkpoint, and the note of the tree that ends with it, cosigned. That covers every earlier
    /// one. `cosigned` is the last that this witness is known to have.
    pub(crate) fn cosign(
        &self,
        ledger: &Ledger,
        cosigned: Option<Name>,
    ) -> Result<Result<(Name, Note), Failure>, LedgerError> {
        while ledger.extend_tree()? {}
        let mut old = cosigned.map_or(0, |name| name.seq.0 + 1);
        for _ in 0..REQUESTS {
            // Read afresh, since a larger tree at the witness may be one that another replica has just sent.
            let view = ledger.snapshot()?;
            let newest = view.open_range_start()?;
            let newest =
                Name::of(&newest.ok_or_else(|| LedgerError::Store("the chain is empty".to_owned()))?);
            let (tree, size) = (Tree(&*view), newest.seq.0 + 1);
            if old > size {
                return Ok(Err(Failure::LargerTree { held: old, size }));
            }
            let (head, proof) = (tree.head(size)?, tree.consistency(old, size)?);
            drop(view);
            let note = ledger.sign_head(head)?.parse().map_err(Failure::unsent);
            match note.and_then(|note| self.ask(&AddCheckpoint { old, proof, note })) {
                Ok(Answer::Cosigned(note)) => return Ok(Ok((newest, note))),
                Ok(Answer::Holds(size)) => old = size,
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Err(Failure::ChangingSize))
    }

    fn ask(&self, request: &AddCheckpoint) -> Result<Answer, Failure> {
        let (url, body) = (format!("{}/add-checkpoint", self.url), request.to_string());
        let reply = send(Method::POST, &url, iter::empty(), body.as_bytes(), Note::MAX_BYTES)?;
        let (status, text) = (reply.status(), String::from_utf8_lossy(reply.body()));
        let hint = match (status, text.trim_end().parse()) {
            (StatusCode::OK, _) => {
                let note = request.note.with_cosignature(&self.key, &text);
                return note.map(Answer::Cosigned).ok_or(Failure::NoCosignature);
            }
            (StatusCode::UNPROCESSABLE_ENTITY, _) => return Err(Failure::OtherTree(request.old)),
            // The protocol's first version refuses another tree of the same size in this way.
            (StatusCode::CONFLICT, Ok(size)) if [request.old, request.note.head.size] == [size; 2] => {
                return Err(Failure::OtherTree(size));
            }
            (StatusCode::CONFLICT, Ok(size)) => return Ok(Answer::Holds(size)),
            (StatusCode::NOT_FOUND, _) => {
                "; check the URL, and give the witness what `onus anchor key` prints"
            }
            (StatusCode::FORBIDDEN, _) => {
                "; give the witness the key in force, which `onus anchor key` prints"
            }
            _ => "",
        };
        Err(Failure::Status { method: Method::POST, status: status.as_u16(), code: String::new(), hint })
    }
}
