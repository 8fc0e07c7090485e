//! The stored form of a knowledge base: a vocabulary, and each source's passages with their places.
//!
//! Facts, names and indexes are derived on loading, so a stored domain is tied to no grammar.

mod first;

use serde::{Deserialize, Serialize};

use crate::source::Document;
use crate::vocabulary::Vocabulary;

const FORMAT: &str = "onus-knowledge-base/2";

/// Bytes that are not a knowledge base.
#[derive(Debug, thiserror::Error)]
#[error("not a knowledge base that this release reads: {0}")]
pub struct LoadError(String);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stored {
    format: String,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) documents: Vec<Document>,
}

impl Stored {
    pub(crate) fn new(vocabulary: Vocabulary, documents: Vec<Document>) -> Self {
        Self { format: FORMAT.to_owned(), vocabulary, documents }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        #[expect(clippy::expect_used, reason = "every map has string keys, and a vector takes any write")]
        serde_json::to_vec(self).expect("a knowledge base is JSON")
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        #[derive(Deserialize)]
        struct Label {
            format: String,
        }

        let fault = |error: serde_json::Error| LoadError(error.to_string());
        match serde_json::from_slice::<Label>(bytes).map_err(fault)?.format.as_str() {
            FORMAT => serde_json::from_slice(bytes).map_err(fault),
            first::FORMAT => first::convert(serde_json::from_slice(bytes).map_err(fault)?),
            other => Err(LoadError(format!("its format is {other:.40?}"))),
        }
    }
}
