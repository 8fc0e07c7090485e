//! The engine through its public API.
#![cfg(test)]

mod answers;
mod findings;
mod reading;
mod sources;
mod verdicts;

use onus_claims::{Grounding, Source, Vocabulary, ground};

/// Grounds files, each in the format that its name shows.
fn grounded(files: &[(&str, &str)], vocabulary: &str) -> Grounding {
    let source = |(name, text): &(&str, &str)| Source::new(*name, *text);
    let sources: Vec<_> = files.iter().map(source).collect();
    ground(&sources, &Vocabulary::parse(vocabulary).unwrap()).unwrap()
}
