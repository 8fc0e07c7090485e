//! A loaded model, and how it reads pairs.

use std::collections::BTreeMap;
use std::fmt;

use onus_claims::{Pair, Reader, ReaderError, Reading};
use rayon::prelude::*;

use crate::checkpoint::Checkpoint;
use crate::config::{Config, read_json};
use crate::files::{CONFIG, TOKENIZER, WEIGHTS};
use crate::math::exp;
use crate::network::Network;
use crate::tokenizer::Tokenizer;
use crate::{InstructionSet, ModelError, ModelFiles};

/// Enough tokens to pay for streaming the weights, and few enough for their state to stay in cache.
const BATCH_TOKENS: usize = 96;

/// An entailment model in memory. It runs on the current rayon pool, and can be shared among threads.
pub struct Model {
    tokenizer: Tokenizer,
    network: Network,
    max_tokens: usize,
    digests: BTreeMap<String, String>,
}

impl Model {
    /// Loads a model and checks its pins. The files are not read again afterwards.
    pub fn load(files: &ModelFiles) -> Result<Self, ModelError> {
        Self::load_with(files, InstructionSet::fastest())
    }

    /// Loads a model to run with the given instruction set, which changes only its speed.
    pub fn load_with(files: &ModelFiles, cpu: InstructionSet) -> Result<Self, ModelError> {
        let (config, config_digest) =
            files.read(CONFIG, |file, length| Config::parse(&read_json(file, length)?))?;
        let (checkpoint, tokenizer) = rayon::join(
            || files.read(WEIGHTS, Checkpoint::read),
            || {
                files.read(TOKENIZER, |file, length| {
                    Tokenizer::parse(&read_json(file, length)?, config.vocabulary)
                })
            },
        );
        let ((checkpoint, weights_digest), (tokenizer, tokenizer_digest)) = (checkpoint?, tokenizer?);
        let network = Network::build(cpu, &config, checkpoint)
            .map_err(|problem| ModelError::invalid(&files.path(WEIGHTS), problem))?;
        let digests = [(CONFIG, config_digest), (WEIGHTS, weights_digest), (TOKENIZER, tokenizer_digest)];
        let digests = digests.map(|(name, digest)| (name.to_owned(), digest)).into();
        Ok(Self { tokenizer, network, max_tokens: config.max_tokens, digests })
    }

    /// Each file's name, and the SHA-256 in hex of exactly the bytes that were loaded from it.
    pub fn digests(&self) -> &BTreeMap<String, String> {
        &self.digests
    }

    /// Like [`Reader::read`], but gives the logits of entailment, neutral and contradiction, in that order.
    pub fn logits(&self, pairs: &[Pair<'_>]) -> Result<Vec<Option<[f32; 3]>>, ReaderError> {
        let encoded: Vec<_> = pairs
            .par_iter()
            .map(|pair| self.tokenizer.encode(*pair, self.max_tokens))
            .collect::<Result<_, _>>()
            .map_err(|problem| ReaderError(format!("{TOKENIZER}: {problem}")))?;
        let sequences: Vec<_> = encoded.iter().flatten().map(Vec::as_slice).collect();
        let logits: Vec<_> =
            batches(&sequences).par_iter().flat_map_iter(|batch| self.network.logits(batch)).collect();
        // A NaN's bits differ between CPUs, and it compares false with any threshold.
        if !logits.as_flattened().iter().all(|logit| logit.is_finite()) {
            return Err(ReaderError(format!("{WEIGHTS} is damaged: it gives a score that is not finite")));
        }
        let mut logits = logits.into_iter();
        Ok(encoded.iter().map(|tokens| tokens.as_ref().and_then(|_| logits.next())).collect())
    }
}

impl Reader for Model {
    fn read(&self, pairs: &[Pair<'_>]) -> Result<Vec<Option<Reading>>, ReaderError> {
        Ok(self.logits(pairs)?.into_iter().map(|logits| logits.map(reading)).collect())
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("digests", &self.digests).finish_non_exhaustive()
    }
}

/// Cuts the sequences, in order, into runs that just reach `BATCH_TOKENS`.
fn batches<'a>(sequences: &'a [&'a [u32]]) -> Vec<&'a [&'a [u32]]> {
    let mut tokens = 0;
    let runs = sequences.split_inclusive(|sequence| {
        tokens += sequence.len();
        let full = tokens >= BATCH_TOKENS;
        if full {
            tokens = 0;
        }
        full
    });
    runs.collect()
}

fn reading(logits: [f32; 3]) -> Reading {
    let peak = logits.into_iter().fold(f32::NEG_INFINITY, f32::max);
    let [entailment, neutral, contradiction] = logits.map(|logit| exp(logit - peak));
    let total = entailment + neutral + contradiction;
    Reading { entailment: entailment / total, contradiction: contradiction / total }
}
