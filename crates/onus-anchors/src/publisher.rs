//! A place that checkpoints are published to.

use std::sync::Arc;

use onus_ledger::Record;
use serde_json::Value;

use crate::{
    archive::Archive, error::Failure, folder::Folder, name::Name, s3::Bucket, time_stamp::Authority,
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
}

impl Publisher {
    pub(crate) fn kind(&self) -> &'static str {
        match *self.place {
            Place::Folder(_) => "folder",
            Place::Bucket(_) => "s3",
            Place::Authority(_) => "rfc3161",
        }
    }

    pub(crate) fn archive(&self) -> Option<&dyn Archive> {
        match &*self.place {
            Place::Folder(folder) => Some(folder),
            Place::Bucket(bucket) => Some(bucket),
            Place::Authority(_) => None,
        }
    }

    /// Publishes `checkpoint`, and gives the proof.
    pub(crate) fn publish(&self, folder: &str, checkpoint: &Record) -> Result<Value, Failure> {
        let mut line = Vec::new();
        checkpoint.write_line(&mut line).map_err(Failure::unsent)?;
        match &*self.place {
            Place::Folder(archive) => archive.put(folder, Name::of(checkpoint), &line),
            Place::Bucket(archive) => archive.put(folder, Name::of(checkpoint), &line),
            Place::Authority(authority) => authority.stamp(checkpoint.hash),
        }
    }
}
