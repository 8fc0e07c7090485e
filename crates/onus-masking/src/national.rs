//! Finding national identifiers: by a shape that little else has, or by what they are called.
//!
//! Bare digits count only after their name, since an order number passes any checksum one time in ten.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::found::pattern;

pub(crate) const KIND: &str = "national_id";

const NAME: &str = "ssn|itin|social[ _-]?(?:security|insurance)|national[ _-]?(?:insurance|id|identity)|nino|nhs|\
                    passport|driv(?:er'?s?|ing)[ _-]?licen[cs]e|tax[ _-]?(?:id|file|identification)|taxpayer[ _-]?id|\
                    aadhaa?r|bsn|cpf|curp|dni|nie|nir|nric|pesel|personnummer|steuer-?id|codice[ _-]?fiscale|(?-i:SIN|TFN)";

/// Each shape, and the check that a number of that shape passes.
type Shape = (&'static str, fn(&[u8]) -> bool);

const SHAPES: [Shape; 8] = [
    // United States: social security and taxpayer numbers.
    (r"\d{3}-\d\d-\d{4}", |id| !matches!(id, [b'0', b'0', b'0', ..] | [_, _, _, b'0', b'0', ..])),
    // United Kingdom: national insurance.
    (r"[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]", |_| true),
    // Spain: DNI and NIE.
    (r"[XYZ\d]-?\d{7}-?[A-Z]", |id| {
        let digit = |symbol: &u8| if *symbol >= b'X' { symbol - b'X' + b'0' } else { *symbol };
        let number: Vec<_> = id.iter().take(8).map(digit).collect();
        b"TRWAGMYFPDXBNJZSQVHLCKE".get(remainder(&number, 23)) == id.last()
    }),
    // Italy: codice fiscale.
    (r"[A-Z]{6}\d\d[A-EHLMPR-T][0-7]\d[A-Z]\d{3}[A-Z]", |_| true),
    // France: NIR, in its groups.
    (r"[12] \d\d \d\d \d\d \d{3} \d{3} \d\d", |id| {
        id.split_at_checked(13).is_some_and(|(number, key)| 97 - remainder(number, 97) == remainder(key, 100))
    }),
    // Brazil: CPF.
    (r"\d{3}\.\d{3}\.\d{3}-\d\d", |_| true),
    // India: PAN.
    (r"[A-Z]{3}[ABCFGHJLPT][A-Z]\d{4}[A-Z]", |_| true),
    // China: the resident's number, which holds a date of birth.
    (r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]", |id| {
        let value = |symbol: &u8| if *symbol == b'X' { 10 } else { usize::from(symbol - b'0') };
        id.iter().fold(0, |sum, symbol| (2 * sum + value(symbol)) % 11) == 1
    }),
];

static SHAPED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?-u:\b(?:{})\b)", SHAPES.map(|(shape, _)| format!("({shape})")).join("|")))
});
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let label = format!(
        r#"\b(?:{NAME})(?:[ _-]?(?:number|num|no\.?|id|card))?\\?["']?(?:(?: (?:of|for)(?: [a-z]+){{1,3}}?)? (?:is|was))?[ \t:#=(]*\\?["']?"#
    );
    pattern(&format!(r"(?i-u:{label})((?-u:[A-Z]{{0,5}} ?\d(?:[ .-]?\d){{5,17}}(?: ?[A-Z]\b|[A-Z\d]*\b)))"))
});

pub(crate) fn find(text: &str) -> Vec<Range<usize>> {
    let shaped = SHAPED.captures_iter(text).filter_map(|found| {
        let (id, (_, is_valid)) =
            found.iter().skip(1).zip(SHAPES).find_map(|(id, shape)| Some((id?, shape)))?;
        let symbols: Vec<_> = id.as_str().bytes().filter(u8::is_ascii_alphanumeric).collect();
        (is_valid(&symbols) && !is_something_else(text, id.range())).then(|| id.range())
    });
    static DATE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\A ?(?:19|20)[0-9]{2}-(?:(?:19|20)[0-9]{2}|[01][0-9]-[0-3][0-9])\z"));
    let named = NAMED.captures_iter(text).filter_map(|found| found.get(1));
    shaped.chain(named.filter(|id| !DATE.is_match(id.as_str())).map(|id| id.range())).collect()
}

/// Whether the string `value` of a JSON member called `name` is an identifier.
pub(crate) fn is_member(name: &str, value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit())
        && NAMED.is_match(&format!("{}: {value:.40}", name.replace('_', " ")))
}

/// A part of a longer code, or the number of an order.
fn is_something_else(text: &str, range: Range<usize>) -> bool {
    static ORDER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i-u:\b(?:order|po|invoice|ticket|part|sku|ref|reference[ _]?(?:number|no\.?|id)|tracking|serial)(?:[ _]?(?:number|no\.?|id))?(?: is)?[ :#="]*|[[:alnum:]]-)\z"#,
        )
    });
    let before = text.get(text.floor_char_boundary(range.start.saturating_sub(32))..range.start);
    let after = text.get(range.end..).and_then(|rest| rest.strip_prefix('-'));
    before.is_some_and(|before| ORDER.is_match(before))
        || after.is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
}

fn remainder(digits: &[u8], modulus: usize) -> usize {
    digits.iter().fold(0, |sum, digit| (10 * sum + usize::from(digit - b'0')) % modulus)
}
