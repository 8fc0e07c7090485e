//! From the lines of a paragraph to its sentences.

use super::Placed;
use crate::lexicon::Classes;
use crate::text;

/// A line of about this many characters was probably broken by an editor, not by its writer.
const WRAPPED: std::ops::Range<usize> = 56..125;

pub(super) fn sentences(lines: &[Placed]) -> Vec<Placed> {
    let mut sentences = Vec::new();
    for run in lines.chunk_by(|line, next| runs_on(line.text.trim(), next.text.trim())) {
        let (mut joined, mut starts) = (String::new(), Vec::new());
        for line in run {
            starts.push(joined.len());
            joined.extend(line.text.split_whitespace().flat_map(|word| [word, " "]));
        }
        sentences.extend(text::sentences(&joined).filter_map(|(at, sentence)| {
            let line = run.get(starts.partition_point(|start| *start <= at).checked_sub(1)?)?.line;
            Some(Placed { line, text: sentence.to_owned() })
        }));
    }
    sentences
}

/// Whether a sentence may go on in the next line. Notes and web pages often end one with the line alone.
pub(crate) fn runs_on(line: &str, next: &str) -> bool {
    let last_word = line.rsplit(' ').next().unwrap_or_default();
    next.starts_with(|first: char| first.is_lowercase() || first == '(')
        || line.ends_with([',', ';'])
        || Classes::of(last_word).meets(Classes::FUNCTION)
        || WRAPPED.contains(&line.chars().count())
}
