//! From characters to sentences and tokens.

mod addresses;
mod calendar;
mod dates;
mod numbers;
mod sentences;
mod times;
mod token;
mod tokenize;

pub(crate) use addresses::addresses;
pub(crate) use calendar::{Date, decade};
pub(crate) use sentences::{sentences, without_marker};
pub(crate) use times::is_time;
pub(crate) use token::{Kind, Token, Tokens, after, find, skip, spelled, trim_marks};
pub(crate) use tokenize::{Case, tokenize};

/// How masked text starts.
pub(crate) const MASK: &str = "[masked:";

/// The text with a capital as its first letter.
pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Whether a mask keeps what a text said from being known. One with a number stands for an address that a source has.
pub(crate) fn hides_something(text: &str) -> bool {
    text.split(MASK)
        .skip(1)
        .any(|mask| !mask.split(']').next().is_some_and(|kind| kind.ends_with(char::is_numeric)))
}
