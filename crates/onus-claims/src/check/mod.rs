//! From an answer to a finding for each of its claims: facts decide first, and what they leave open is weighed.

mod finding;

use std::ops::Range;

use crate::answer::{self, Answer, Part, Said};
use crate::claim::{Claim, Settled};
use crate::evidence::{Thresholds, Weighing};
use crate::finding::{Checked, Skipped, Span};
use crate::knowledge_base::KnowledgeBase;
use crate::reader::{Pair, Reader, ReaderError};
use crate::text::Case;

/// The most claims that one text may hold.
pub const MAX_CLAIMS: usize = 1000;
/// A table's row says one thing for each cell, and a sentence one for each clause.
const MAX_STATEMENTS: usize = 10 * MAX_CLAIMS;

/// A text that could not be checked.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    /// It holds more than [`MAX_CLAIMS`] claims.
    #[error("the text holds more than {MAX_CLAIMS} claims; check it in parts")]
    TooManyClaims,
    /// The reader failed.
    #[error(transparent)]
    Reader(#[from] ReaderError),
}

/// One of an answer's claims, as far as it can be judged without a reader.
struct Examined {
    range: Range<usize>,
    said: Said,
    sentences: Vec<(Claim, Settled)>,
    /// One for each clause that the facts leave open.
    open: Vec<Weighing>,
}

impl KnowledgeBase {
    /// Splits an answer into claims and parts that assert nothing, and gives each claim a verdict.
    ///
    /// Without a reader, only facts and copies of a source's sentence reach [`DEFAULT_THRESHOLD`](crate::DEFAULT_THRESHOLD).
    pub fn check<'a>(
        &self,
        answer: impl Into<Answer<'a>>,
        reader: Option<(&dyn Reader, &Thresholds)>,
    ) -> Result<Checked, CheckError> {
        let answer = answer.into();
        let (mut examined, skipped) = self.examine(answer)?;
        if let Some((reader, thresholds)) = reader {
            let mut unread: Vec<_> =
                examined.iter_mut().flat_map(|it| &mut it.open).filter(|it| it.needs_reader()).collect();
            let pairs: Vec<_> =
                unread.iter().map(|it| Pair { passage: &it.passage, claim: &it.claim }).collect();
            let readings = if pairs.is_empty() { Vec::new() } else { reader.read(&pairs)? };
            if readings.len() != unread.len() {
                return Err(
                    ReaderError(format!("{} readings for {} pairs", readings.len(), unread.len())).into()
                );
            }
            for (weighing, reading) in unread.iter_mut().zip(readings) {
                weighing.hear(reading, thresholds);
            }
        }
        let mut places = Places::new(answer.text);
        let claims = examined.iter().map(|claim| self.finding(claim, answer.text, &mut places)).collect();
        Ok(Checked { claims, skipped: Some(skipped) })
    }

    /// For each claim, the clauses that the facts leave open, as the support model sees them. It is fitted on these.
    pub fn weighings<'a>(&self, answer: impl Into<Answer<'a>>) -> Result<Vec<Vec<Weighing>>, CheckError> {
        Ok(self.examine(answer.into())?.0.into_iter().map(|claim| claim.open).collect())
    }

    fn examine(&self, answer: Answer<'_>) -> Result<(Vec<Examined>, Vec<Skipped>), CheckError> {
        let (mut claims, mut skipped, mut places) = (Vec::new(), Vec::new(), Places::new(answer.text));
        let mut statements = 0;
        for (range, part) in answer::parts(answer, &self.names) {
            let written = answer.text.get(range.clone()).unwrap_or_default();
            match part {
                Part::Skipped(kind) => {
                    skipped.push(Skipped { text: written.to_owned(), kind, span: places.of(range) })
                }
                Part::Claim(said) => {
                    statements += said.sentences.len();
                    claims.push((range, said));
                }
            }
            if claims.len() > MAX_CLAIMS || statements + skipped.len() > MAX_STATEMENTS {
                return Err(CheckError::TooManyClaims);
            }
        }
        let asked = self.names.tokens(answer.question.unwrap_or_default(), Case::Sentence);
        let examine = |(range, said): (Range<usize>, Said)| {
            let (mut sentences, mut open) = (Vec::new(), Vec::new());
            for sentence in &said.sentences {
                let claim = self.claim(sentence);
                let settled = self.settle(&claim, &said, &asked);
                if settled.is_open() {
                    open.extend(self.weigh(&claim, &said));
                }
                sentences.push((claim, settled));
            }
            Examined { range, said, sentences, open }
        };
        Ok((claims.into_iter().map(examine).collect(), skipped))
    }
}

/// Turns places in bytes into places in characters. Asked in order, it reads the text once.
struct Places<'a> {
    text: &'a str,
    /// The last start, in bytes and in characters.
    last: (usize, usize),
}

impl<'a> Places<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, last: (0, 0) }
    }

    fn of(&mut self, range: Range<usize>) -> Span {
        let count = |range: Range<usize>| self.text.get(range).map_or(0, |part| part.chars().count());
        let start = self.last.1 + count(self.last.0..range.start);
        let end = start + count(range.clone());
        self.last = (range.start, start);
        Span { start, end }
    }
}
