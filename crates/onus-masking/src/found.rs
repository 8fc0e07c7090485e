//! What the finders share.

use std::ops::Range;

use regex::Regex;

/// Where something to mask was found, and its kind.
pub(crate) type Found = (Range<usize>, &'static str);

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile each of them")]
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}
