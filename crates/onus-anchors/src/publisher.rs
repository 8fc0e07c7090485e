//! A place that checkpoints are published to.

use std::sync::Arc;

use onus_ledger::{Ledger, LedgerError, Record};
use onus_tlog::{Note, WitnessKey};
use serde_json::{Value, json};

use crate::{
    archive::Archive, error::Failure, folder::Folder, name::Name, s3::Bucket, time_stamp::Authority,
    witness::Witness,
};

#[derive(Clone, Debug)]
pub(crate) struct Publisher {
    /// Its name in the settings.
    pub(crate) name: String,
    /// Where it is, as receipts say it.
    pub(crate) target: String,
    pub(crate) place: Arc<Place>,
}

#[derive(Debug)]
pub(crate) enum Place {
    Folder(Folder),
    Bucket(Bucket),
    Authority(Authority),
    Witness(Witness),
}

/// What a publisher has taken.
pub(crate) struct Published {
    pub(crate) checkpoint: Name,
    pub(crate) proof: Value,
    pub(crate) cosigned: Option<(WitnessKey, Note)>,
}

impl Publisher {
    pub(crate) fn kind(&self) -> &'static str {
        match *self.place {
            Place::Folder(_) => "folder",
            Place::Bucket(_) => "s3",
            Place::Authority(_) => "rfc3161",
            Place::Witness(_) => "witness",
        }
    }

    pub(crate) fn archive(&self) -> Option<&dyn Archive> {
        match &*self.place {
            Place::Folder(folder) => Some(folder),
            Place::Bucket(bucket) => Some(bucket),
            Place::Authority(_) | Place::Witness(_) => None,
        }
    }

    /// Publishes the checkpoint that is `waiting` after the `last` one. A witness is given the newest instead.
    pub(crate) fn publish(
        &self,
        ledger: &Ledger,
        folder: &str,
        last: Option<Name>,
        waiting: &Record,
    ) -> Result<Result<Published, Failure>, LedgerError> {
        let (checkpoint, line) = (Name::of(waiting), waiting.line() + "\n");
        let proof = match &*self.place {
            Place::Folder(archive) => archive.put(folder, checkpoint, line.as_bytes()),
            Place::Bucket(archive) => archive.put(folder, checkpoint, line.as_bytes()),
            Place::Authority(authority) => authority.stamp(checkpoint.hash),
            Place::Witness(witness) => {
                return Ok(witness.cosign(ledger, last)?.map(|(checkpoint, note)| Published {
                    checkpoint,
                    proof: json!({"note": note.to_string()}),
                    cosigned: Some((witness.key.clone(), note)),
                }));
            }
        };
        Ok(proof.map(|proof| Published { checkpoint, proof, cosigned: None }))
    }
}
