//! Finding a secret that a sentence tells: "my password is hunter2", but not "my password is too short".

use std::sync::LazyLock;

use regex::Regex;

use super::{Found, pattern};

/// What is said of a password far more often than it is one.
const REMARKS: &str = "bad blank correct different empty fine forgotten gone good here incorrect invalid known long lost \
                       new ok okay old private right safe secret secure set short simple stolen strong there \
                       unique unknown valid weak wrong";

static TOLD: LazyLock<Regex> = LazyLock::new(|| {
    let owner = r"(?:\b(?<owner>my|our|his|her|their) +(?:[\w-]+ +){0,2}?)?";
    let name = r"\b(?<name>pass(?:word|phrase|code)|pwd|pin(?: code| number)?|(?:api|access|secret|private|licen[cs]e)[ _-]?key|(?:access|api|auth|bearer) token|client secret|(?:security|verification|recovery|access|one-time) code|otp|cvv)";
    let of = r"(?: +(?:for|to|of|on)(?: +[\w@./'-]+){1,4}?)?";
    let verb = r"(?:'s| +(?:is|was)(?: +(?:now|still|just|currently|set to|changed to|reset to))?| +(?:has been +)?(?:set|changed|reset) to| +(?<order>to)):?";
    let value = r#"(?:"(?<double>[^"\n]+)"|“(?<curled>[^”\n]+)”|`(?<code>[^`\n]+)`|'(?<single>[^'\n]+)'|\*\*(?<bold>[^*\s]+)\*\*|(?<bare>[^\s"]+))"#;
    pattern(&format!(r"(?i-u:{owner}{name}{of}{verb}) +{value}"))
});

pub(super) fn find(text: &str) -> impl Iterator<Item = Found> {
    TOLD.captures_iter(text).filter_map(|found| {
        let quoted = ["double", "curled", "code", "single"].into_iter().find_map(|name| found.name(name));
        let value = quoted.or(found.name("bold")).or(found.name("bare"))?;
        let secret = match quoted {
            Some(_) => value.as_str(),
            None => value.as_str().trim_end_matches(['.', ',', ';', ':', '?', ')', '\'']),
        };
        let ends_clause =
            secret.len() < value.len() || text.get(value.end()..)?.lines().next().is_none_or(str::is_empty);
        let is_own = found.name("owner").is_some() && found.name("order").is_none();
        let is_secret = quoted.is_some() || is_no_word(secret) || is_own && ends_clause && !is_remark(secret);
        let range = value.start()..value.start() + secret.len();
        (is_secret && !secret.is_empty() && !secret.contains("[masked:")).then_some((range, "secret"))
    })
}

/// It has digits, signs or capitals where words have none. "12", "8-12" and "256-bit" describe a secret.
fn is_no_word(value: &str) -> bool {
    static MEASURE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\A[0-9]{1,2}(?:[-–][0-9]{1,3}|\+)?\z|\A[0-9]+-[a-z]+\z"));
    let inner = value.trim_matches(['*', '_', '(', '!']);
    let is_odd = |letter: char| !letter.is_alphabetic() && !"-'’/".contains(letter);
    let is_mixed = inner.contains(char::is_lowercase) && inner.chars().skip(1).any(char::is_uppercase);
    (inner.contains(is_odd) || is_mixed) && !MEASURE.is_match(inner) && !inner.contains("://")
}

fn is_remark(value: &str) -> bool {
    let word = value.trim_end_matches('!').to_lowercase();
    REMARKS.split(' ').any(|remark| remark == word)
        || ["ed", "ing", "ble", "ive", "al", "ary", "ory"].iter().any(|ending| word.ends_with(ending))
}
