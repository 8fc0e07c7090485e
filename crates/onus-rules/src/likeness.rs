//! When two texts differ only in form: in case, spacing, characters that show nothing, or Unicode's ways to write a letter.

use unicode_normalization::UnicodeNormalization;

/// What is left of a value once its form is taken away.
pub(crate) fn bare(text: &str) -> String {
    let mut bare = shown(text);
    bare.retain(|letter| !letter.is_whitespace());
    bare
}

/// The same for the name of an action, whose words may be joined in any way.
pub(crate) fn bare_action(name: &str) -> String {
    let mut bare = bare(name);
    bare.retain(|letter| !matches!(letter, '_' | '-'));
    bare
}

/// Whether `text` has `phrase` in any form. With other spacing it must begin and end with a word, since
/// the letters of most phrases can be found across the words of some sentence.
pub(crate) fn contains(text: &str, phrase: &str) -> bool {
    let [text, phrase] = [text, phrase].map(|it| spaced(&it.replace(['*', '_', '`'], "")));
    let is_spelled_at = |start: usize| {
        let mut rest = text.get(start..).unwrap_or_default();
        let is_there = phrase.chars().filter(|letter| *letter != ' ').all(|letter| {
            rest.strip_prefix(' ').unwrap_or(rest).strip_prefix(letter).map(|after| rest = after).is_some()
        });
        is_there && !rest.starts_with(|next: char| next.is_ascii_alphanumeric())
    };
    let breaks =
        text.match_indices(|it: char| !it.is_ascii_alphanumeric()).map(|(at, found)| at + found.len());
    !phrase.is_empty() && (text.contains(&phrase) || [0].into_iter().chain(breaks).any(is_spelled_at))
}

fn spaced(text: &str) -> String {
    shown(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The characters that show, in one case and one form.
fn shown(text: &str) -> String {
    let shown = text.chars().filter(|it| !is_invisible(*it));
    if text.is_ascii() { shown.map(|it| it.to_ascii_lowercase()).collect() } else { folded(shown) }
}

fn folded(text: impl Iterator<Item = char>) -> String {
    // Through upper case, so that "ß" meets "SS".
    let lower: String =
        text.nfkc().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfkc().collect();
    // Turkish "İ" keeps its dot as a mark of its own.
    lower.replace("i\u{307}", "i")
}

/// Control characters that are not space, Unicode's default ignorables, and the blank Braille cell.
fn is_invisible(character: char) -> bool {
    matches!(u32::from(character),
        0..=8 | 0xe..=0x1f | 0x7f..=0x84 | 0x86..=0x9f | 0xad | 0x34f | 0x61c | 0x115f | 0x1160 | 0x17b4 | 0x17b5
        | 0x180b..=0x180f | 0x200b..=0x200f | 0x202a..=0x202e | 0x2060..=0x206f | 0x2800 | 0x3164 | 0xfe00..=0xfe0f
        | 0xfeff | 0xffa0 | 0xfff0..=0xfff8 | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff)
}
