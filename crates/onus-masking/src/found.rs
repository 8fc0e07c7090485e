//! What the finders share.

use std::ops::Range;

use regex::{Captures, Regex};

/// Where something to mask was found, and its kind.
pub(crate) type Found = (Range<usize>, &'static str);

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile each of them")]
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// The captures of each match. Most texts have none, which is quicker to learn than it is to make room for them.
pub(crate) fn captures<'t>(pattern: &Regex, text: &'t str) -> impl Iterator<Item = Captures<'t>> {
    pattern.is_match(text).then(|| pattern.captures_iter(text)).into_iter().flatten()
}
