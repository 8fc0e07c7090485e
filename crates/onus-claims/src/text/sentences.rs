//! Finds where sentences end.

use crate::lexicon::{Class, Classes};

/// No abbreviation is longer, and looking no further keeps the search linear.
const LONGEST_WORD: usize = 24;

/// The sentences of `text`, each with the byte at which it starts. Only white space and the numbers of a list that
/// runs on in the line are left out.
pub(crate) fn sentences(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let markers = inline_markers(text);
    let starts = std::iter::once(0).chain(markers.clone().into_iter().map(|marker| marker.end));
    let ends = markers.into_iter().map(|marker| marker.start).chain([text.len()]);
    starts.zip(ends).flat_map(|(start, end)| {
        in_run(text.get(start..end).unwrap_or_default()).map(move |(at, sentence)| (start + at, sentence))
    })
}

/// Each "2." or "2)" that follows a stop or a colon, or counts on from one that does.
fn inline_markers(text: &str) -> Vec<std::ops::Range<usize>> {
    let (mut markers, mut at, mut before, mut last) = (Vec::new(), 0, ":", None);
    let mut words = text.split_inclusive(char::is_whitespace).peekable();
    while let Some(written) = words.next() {
        let word = written.trim_end();
        let number =
            word.trim_start_matches('(').strip_suffix(['.', ')']).and_then(|it| it.parse::<u8>().ok());
        // A page that was copied keeps its numbers and loses their stops: "2 Add salt."
        let starts_order = |next: &&str| {
            let lower = next.trim_end().to_lowercase();
            next.starts_with(char::is_uppercase)
                && (Classes::of(&lower).meets(Classes::FUNCTION)
                    || crate::lexicon::Verb::of(&lower).known && !lower.ends_with('s'))
        };
        let is_bare = number.is_none()
            && word.len() == 1
            && words.peek().is_some_and(starts_order)
            && before.ends_with(['.', ':']);
        let number = number.or(word.parse().ok().filter(|_| is_bare));
        let is_abbreviated =
            Classes::of(&before.trim_end_matches('.').to_lowercase()).has(Class::Abbreviation);
        let opens = before.ends_with(['.', '!', '?']) && !is_abbreviated
            || before.ends_with(':') && number == Some(1);
        let counts_on = number.and_then(|number| number.checked_sub(1)).is_some_and(|it| Some(it) == last);
        if number.is_some() && (opens || counts_on) && words.peek().is_some() {
            markers.push(at..at + word.len());
            last = number;
        }
        at += written.len();
        before = if word.is_empty() { before } else { word };
    }
    markers
}

fn in_run(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..)?.trim_start();
        let at = text.len() - rest.len();
        let sentence = rest.get(..first_sentence_length(rest)).filter(|sentence| !sentence.is_empty())?;
        start = at + sentence.len();
        Some((at, sentence.trim_end()))
    })
}

/// A line without the bullet, number or heading mark that it starts with.
pub(crate) fn without_marker(line: &str) -> &str {
    let line = line.trim_start();
    let Some((marker, rest)) = line.split_once([' ', '\t']) else { return line };
    let numbered = marker.strip_suffix(['.', ')']).is_some_and(|digits| {
        (1..=2).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit())
    });
    let bullet =
        matches!(marker, "-" | "*" | "+" | "•" | "–" | ">") || marker.bytes().all(|byte| byte == b'#');
    if numbered || bullet { rest.trim_start() } else { line }
}

fn first_sentence_length(text: &str) -> usize {
    const CLOSERS: [char; 8] = ['"', '”', '’', '\'', ')', ']', '*', '_'];
    for (at, stop) in text.match_indices(['.', '!', '?', '。']) {
        let Some((before, after)) = text.get(..at).zip(text.get(at + stop.len()..)) else { continue };
        let after = after.trim_start_matches(CLOSERS);
        let next = after.trim_start();
        let spaced = next.len() < after.len();
        if stop == "。" || spaced && ends_sentence(before, stop, next) {
            return text.len() - after.len();
        }
    }
    text.len()
}

fn ends_sentence(before: &str, stop: &str, next: &str) -> bool {
    let in_word = |character: &char| character.is_alphanumeric() || *character == '.';
    let length: usize = before.chars().rev().take(LONGEST_WORD).take_while(in_word).map(char::len_utf8).sum();
    let word = before.get(before.len() - length..).unwrap_or_default();
    let following: String = next.chars().take(LONGEST_WORD).take_while(char::is_ascii_alphabetic).collect();
    let following_classes = Classes::of(&following.to_ascii_lowercase());
    let continues = next.starts_with(char::is_lowercase);
    if stop != "." || word.ends_with('.') {
        return !continues;
    }
    let lower = word.to_lowercase();
    let classes = Classes::of(&lower);
    let plainly_new = !continues && following.len() > 1 && following_classes.meets(Classes::FUNCTION);
    if matches!(lower.as_str(), "e.g" | "i.e") {
        return false;
    }
    if matches!(
        lower.as_str(),
        "no" | "nos" | "max" | "min" | "art" | "sec" | "mar" | "c" | "v" | "ft" | "fig"
    ) {
        let cites = lower == "v" && word == "v";
        return !(cites || continues || next.starts_with(|first: char| first.is_ascii_digit()));
    }
    if classes.has(Class::Abbreviation)
        && word != "ms"
        && (word.len() == 1 || word.contains(char::is_lowercase))
    {
        return plainly_new;
    }
    let dotted = word.contains('.')
        && word.split('.').all(|part| part.len() <= 2 && part.chars().all(char::is_alphabetic));
    let initial = word.len() == 1 && word.chars().all(char::is_uppercase);
    if dotted || initial || classes.has(Class::FinalAbbreviation) {
        return plainly_new || !continues && opens_clause(next) && !is_initial_of_name(before, initial);
    }
    // "Acme sells tea. if it rains" is one thought, however it is punctuated.
    !(continues && following_classes.meets(Classes::all(&[Class::Conditional, Class::Conjunction])))
}

/// Whether the text starts like "Acme sells".
fn opens_clause(text: &str) -> bool {
    let head: String = text.chars().take(2 * LONGEST_WORD).collect();
    let Some(second) = head.split(' ').nth(1).filter(|_| head.starts_with(char::is_uppercase)) else {
        return false;
    };
    Classes::of(second).meets(Classes::AUXILIARY) || crate::lexicon::Verb::of(second).known
}

/// A word that letters are counted after, unlike a given name, has no capital or is also a verb: "vitamin", "Plan".
fn is_label(word: &str) -> bool {
    word.starts_with(char::is_lowercase) || crate::lexicon::Verb::of(&word.to_lowercase()).known
}

/// Whether a lone capital is a person's initial ("Ada B. Lee", "by J. Lee"), and not a label ("Gate B.").
fn is_initial_of_name(before: &str, initial: bool) -> bool {
    let mut words = before.rsplit(' ').skip(1);
    match words.next() {
        None => true,
        Some(word) if initial => {
            let classes = Classes::of(&word.to_lowercase());
            word.ends_with('.') || classes.meets(Classes::FUNCTION) || !is_label(word)
        }
        // "The U.S. Army is" goes on; "sold in the U.S. Acme is" does not.
        Some(word) => word.eq_ignore_ascii_case("the") && words.next().is_none(),
    }
}
