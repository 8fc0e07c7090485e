//! An account of what grounding read, and of what it could not.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::source::Placed;

const GAPS_KEPT: usize = 1000;
const GAPS_SHOWN: usize = 10;
const EXCERPT_CHARACTERS: usize = 80;

/// What grounding read, and what it could not. It prints in a few lines, however large the sources are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Report {
    /// How many sources there are.
    pub sources: usize,
    /// How many sentences they hold.
    pub sentences: usize,
    /// How many table rows they hold.
    pub rows: usize,
    /// How many facts those gave.
    pub facts: usize,
    /// How many places did not become facts in full.
    pub gap_count: usize,
    /// The first thousand of those places.
    pub gaps: Vec<Gap>,
}

/// A place in the sources that did not become facts in full.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Gap {
    /// The source's name.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// How the text there starts.
    pub excerpt: String,
    /// What kept it from being read.
    pub reason: GapReason,
}

/// Why a place did not become facts in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GapReason {
    /// The grammar found no statement in it.
    Unparsed,
    /// Some of its words are in no fact.
    PartlyParsed,
    /// It is quoted, taken back, or under a heading such as "Planned".
    NotAsserted,
    /// It is code, HTML or front matter.
    NotProse,
}

impl Report {
    pub(super) fn add_gap(&mut self, file: &str, place: &Placed, reason: GapReason) {
        self.gap_count += 1;
        if self.gaps.len() < GAPS_KEPT {
            let mut excerpt: String = (place.text.lines().next().unwrap_or_default())
                .chars()
                .filter(|character| !character.is_control())
                .take(EXCERPT_CHARACTERS)
                .collect();
            excerpt.extend(place.text.chars().nth(EXCERPT_CHARACTERS).map(|_| '…'));
            self.gaps.push(Gap { file: file.to_owned(), line: place.line, excerpt, reason });
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count =
            |number: usize, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let (sentences, rows) = (count(self.sentences, "sentence"), count(self.rows, "table row"));
        write!(
            formatter,
            "Read {sentences} and {rows} from {}: {}.",
            count(self.sources, "source"),
            count(self.facts, "fact")
        )?;
        if self.gap_count > 0 {
            write!(formatter, "\n{} did not become facts in full:", count(self.gap_count, "place"))?;
        }
        for Gap { file, line, excerpt, reason } in self.gaps.iter().take(GAPS_SHOWN) {
            write!(formatter, "\n  {file}:{line}: {reason}: {excerpt}")?;
        }
        match self.gap_count.saturating_sub(GAPS_SHOWN) {
            0 => Ok(()),
            more => write!(formatter, "\n  and {more} more"),
        }
    }
}

impl fmt::Display for GapReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unparsed => "not parsed",
            Self::PartlyParsed => "parsed in part",
            Self::NotAsserted => "not asserted",
            Self::NotProse => "not prose",
        })
    }
}
