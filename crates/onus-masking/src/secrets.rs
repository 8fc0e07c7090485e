//! Finding secrets: by their own shape, or by the name or place that they are given.

use std::sync::LazyLock;

use regex::Regex;

use crate::found::{Found, captures, pattern};

const SHAPES: [&str; 12] = [
    // Onus's own tokens.
    r"(?-u:\bonus_[0-9a-f]{64})",
    // A key that is cut off is masked to the end of the text.
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|\z)",
    r"(?-u:\beyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]*)",
    // Model providers.
    r"(?-u:\b(?:sk-|xai-|pplx-)[\w-]{20,})",
    r"(?-u:\b(?:gsk|hf|r8|npm)_[[:alnum:]]{30,})",
    r"(?-u:\b[sr]k_(?:live|test)_[[:alnum:]]{10,})",
    // Clouds.
    r"(?-u:\b(?:AKIA|ASIA)[A-Z0-9]{16}\b)",
    r"(?-u:\b(?:AIza[\w-]{35}|ya29\.[\w-]{20,}))",
    // Code hosts.
    r"(?-u:\b(?:gh[pousr]_|github_pat_)\w{20,})",
    r"(?-u:\bglpat-[\w-]{20,})",
    // Slack.
    r"(?-u:\b(?:xox[abeprs]|xapp)-[[:alnum:]-]{10,})",
    r"(?-u:hooks\.slack\.com/services/[\w/]{20,})",
];

/// How the name of a secret ends.
const NAME: &str = r"(?i-u:pass(?:word|wd|phrase)|[_-](?:pwd|pass)|secret|token|(?:api|access|account|private|secret)[_ -]?key)";

/// A value in quotes, which may themselves be escaped, or else one that runs to the next space.
const VALUE: &str = r#"(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|\\"([^\n]+?)\\"|["']?([^\s"'=][^\s"]*))"#;

static SHAPED: LazyLock<Regex> = LazyLock::new(|| pattern(&SHAPES.join("|")));
static SECRET_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?:{NAME}|(?i-u:authorization))\z")));
static ASSIGNED: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r#"([[:word:]]?{NAME})\\?["']?[ \t]*(=>|:=|=|:)[ \t]*{VALUE}"#)));
static PLACED: LazyLock<Regex> = LazyLock::new(|| {
    let token = "[[:alnum:]._~+/=-]";
    let header = format!(
        r#"(?i-u:authorization\\?["']?[ \t]*[:=][ \t]*\\?["']?(?:bearer|basic|token)[ \t]+)({token}+)"#
    );
    pattern(&format!(r"{header}|(?-u:\bBearer +)({token}{{20,}})|://[^\s:/@\[]*:([^\s/]+)@"))
});

pub(crate) fn find(text: &str) -> Vec<Found> {
    let shaped = SHAPED.find_iter(text).map(|found| found.range());
    let placed = captures(&PLACED, text).filter_map(|found| found.iter().skip(1).flatten().next());
    let placed = placed.filter(|secret| !is_only_masks(secret.as_str())).map(|secret| secret.range());
    let assigned = captures(&ASSIGNED, text).filter_map(|found| {
        let (name, sign, value) = (found.get(1)?, found.get(2)?, found.iter().skip(3).flatten().next()?);
        // Punctuation after a bare value belongs to the sentence.
        let is_bare = found.get(6).is_some();
        let secret = if is_bare {
            value.as_str().trim_end_matches(['.', ',', ';', ')', '}', '`', '\''])
        } else {
            value.as_str()
        };
        let is_prose = sign.as_str() == ":" && is_ordinary_use(name.as_str(), secret);
        (!is_prose && !is_only_masks(secret)).then(|| value.start()..value.start() + secret.len())
    });
    shaped.chain(placed).chain(assigned).map(|range| (range, "secret")).collect()
}

/// Whether the string `value` of a JSON member called `name` is a secret.
pub(crate) fn is_secret_member(name: &str, value: &str) -> bool {
    SECRET_NAME.is_match(name) && !is_ordinary_use(name, value) && !is_only_masks(value)
}

/// "Token", "secret" and "authorization" are also plain words: `token: USDC`.
fn is_ordinary_use(name: &str, value: &str) -> bool {
    ["token", "secret", "authorization"].iter().any(|word| name.eq_ignore_ascii_case(word))
        && value.len() < 12
        && value.chars().all(char::is_alphabetic)
}

fn is_only_masks(value: &str) -> bool {
    static MASKS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\A(?:\[masked:(?:secret|email|iban|card|national_id)(?::[0-9]{1,9})?\]|\n)*\z")
    });
    MASKS.is_match(value)
}
