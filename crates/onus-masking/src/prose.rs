//! Finding a secret that a sentence tells: "my password is hunter2", but not "my password is too short".

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

use crate::found::{Found, captures, pattern};

/// What is said of a password far more often than it is one.
const REMARKS: &str = "bad blank correct different empty fine forgotten gone good here incorrect invalid known long lost \
                       new ok okay old private right safe secret secure set short simple stolen strong there \
                       unique unknown valid weak wrong";

const NAME: &str = r"\b(?<name>pass(?:word|phrase|code)|pwd?|pin(?: code| number)?|(?:api|access|secret|private|licen[cs]e)[ _-]?key|(?:access|api|auth|bearer) token|client secret|(?:security|verification|recovery|access|one-time) code|otp|cvv)";

static TOLD: LazyLock<Regex> = LazyLock::new(|| {
    let order = r"(?:\b(?<order>set|changed?|reset|updated?) +(?:[\w-]+ +){0,3}?)?";
    let owner = r"(?:\b(?<owner>my|our|his|her|their) +(?:[\w-]+ +){0,2}?)?";
    let of = r"(?: +(?:for|to|of|on)(?: +[\w@./'-]+){1,4}?)?";
    let verb = r"(?:'s| +(?:is|was)(?: +(?:now|still|just|currently|set to|changed to|reset to))?| +(?:has been +)?(?:set|changed|reset) to| +(?<to>to)):?";
    let value = r#"(?:"(?<double>[^"\n]+)"|“(?<curled>[^”\n]+)”|`(?<code>[^`\n]+)`|'(?<single>[^'\n]+)'|\*\*(?<bold>[^*\s]+)\*\*|(?<bare>[^\s"]+))"#;
    pattern(&format!(r"(?i-u:{order}{owner}{NAME}{of}{verb}) +{value}"))
});
/// With no verb between them, a secret has letters and then a digit: "use the password hunter2".
static BESIDE: LazyLock<Regex> = LazyLock::new(|| {
    let value = r"[A-Za-z][A-Za-z!@#$%&*]{2,}[0-9][A-Za-z0-9!@#$%&*]*";
    pattern(&format!(
        r"(?i-u:\bpass(?:word|phrase|code) +({value})|\b({value}) +is +(?:my|our|the|your) +pass(?:word|phrase|code)\b)"
    ))
});

pub(crate) fn find(text: &str) -> impl Iterator<Item = Found> {
    let beside = captures(&BESIDE, text).filter_map(|found| Some(found.get(1).or(found.get(2))?.range()));
    captures(&TOLD, text).filter_map(|found| told(text, &found)).chain(beside).map(|range| (range, "secret"))
}

fn told(text: &str, found: &Captures<'_>) -> Option<Range<usize>> {
    let quoted = ["double", "curled", "code", "single"].into_iter().find_map(|name| found.name(name));
    let value = quoted.or(found.name("bold")).or(found.name("bare"))?;
    let secret = match quoted {
        Some(_) => value.as_str(),
        None => value.as_str().trim_end_matches(['.', ',', ';', ':', '?', ')', '\'']),
    };
    let (name, rest) = (found.name("name")?.as_str().to_lowercase(), text.get(value.end()..)?);
    let ends_clause = secret.len() < value.len()
        || rest.starts_with(" and ")
        || rest.lines().next().is_none_or(str::is_empty);
    // "Send the key to config.yaml" gives it no value, and a board's pins have names.
    let is_elsewhere = found.name("to").is_some() && found.name("order").is_none()
        || name == "pin" && found.name("owner").is_none() && secret.starts_with(char::is_alphabetic);
    let is_own = found.name("owner").is_some() && found.name("to").is_none();
    let is_secret = quoted.is_some() || is_no_word(secret) || is_own && ends_clause && !is_remark(secret);
    (is_secret && !is_elsewhere && !secret.is_empty() && !secret.contains("[masked:"))
        .then(|| value.start()..value.start() + secret.len())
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
