//! A payload in the form that the chain hashes.

use onus_json::{Fault, chain_form};
use serde::Serialize;

/// The longest line that an export may hold.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// More than a line's columns and reserved keys ever take.
const LINE_OVERHEAD: usize = 1024;

/// Characters that JSON may hold raw, and at which some readers of exports split lines.
pub const LINE_SEPARATORS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// A payload that is known to fit in a record. It lacks only the reserved keys, which depend on the key in force.
#[derive(Debug)]
pub struct Canonical(String);

impl Canonical {
    /// Writes `payload`, or says why no record can hold it.
    pub fn of(payload: &impl Serialize) -> Result<Self, Fault> {
        let text = chain_form(payload)?;
        // The first name is the least, so none can sort among the reserved ones.
        if !matches!(text.as_bytes(), [b'{', b'"', b'a'..=b'z', ..]) {
            return Err(Fault::new(
                "a payload is an object whose keys start with a lower-case letter; others are reserved",
            ));
        }
        let escapes = if text.is_ascii() { 0 } else { text.matches(LINE_SEPARATORS).count() };
        if text.len() + 4 * escapes + LINE_OVERHEAD > MAX_LINE_BYTES {
            return Err(Fault::new(format_args!(
                "its record would pass the limit of {} MiB",
                MAX_LINE_BYTES >> 20
            )));
        }
        Ok(Self(text))
    }

    /// The RFC 8785 text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
