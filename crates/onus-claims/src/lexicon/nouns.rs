//! Plurals, spellings, units and opposites, from `equivalents.txt`.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;

type Table = LazyLock<HashMap<&'static str, &'static str>>;

static PLURALS: Table = LazyLock::new(|| pairs("plural").collect());
static SPELLINGS: Table = LazyLock::new(|| pairs("spelling").collect());
static SYNONYMS: Table = LazyLock::new(|| pairs("synonym").collect());
static UNITS: Table =
    LazyLock::new(|| pairs("unit").flat_map(|(other, first)| [(other, first), (first, first)]).collect());
static OPPOSITES: Table =
    LazyLock::new(|| pairs("opposite").flat_map(|(other, first)| [(other, first), (first, other)]).collect());

/// Whether a word with a capital ends like the adjective for a land or its people.
pub(crate) fn is_of_a_people(word: &str) -> bool {
    word.len() > 5 && ["ian", "ean", "can", "ish", "ese"].iter().any(|ending| word.ends_with(ending))
}

pub(crate) fn is_abstract_noun(word: &str) -> bool {
    const ENDINGS: [&str; 9] = ["tion", "sion", "ment", "ing", "ity", "ness", "ance", "ence", "ship"];
    word.len() > 6 && ENDINGS.iter().any(|ending| without_s(word).ends_with(ending))
}

/// The form that a noun shares with its plural and its other spellings.
pub(crate) fn singular(word: &str) -> Cow<'_, str> {
    let singular = without_plural(word);
    SPELLINGS.get(singular.as_ref()).map_or(singular, |spelling| Cow::Borrowed(*spelling))
}

pub(crate) fn is_plural(word: &str) -> bool {
    without_plural(word) != word
}

/// The one name of the unit that `word` stands for after a number.
pub(crate) fn unit(word: &str) -> Option<&'static str> {
    UNITS.get(word).copied()
}

/// The verb that stands for this one, where there is another.
pub(crate) fn synonym(verb: &str) -> Option<&'static str> {
    SYNONYMS.get(verb).copied()
}

pub(crate) fn opposite(word: &str) -> Option<&'static str> {
    OPPOSITES.get(word).copied()
}

fn without_plural(word: &str) -> Cow<'_, str> {
    PLURALS.get(word).map_or_else(|| without_s(word), |singular| Cow::Borrowed(*singular))
}

/// Takes off the ending that plural nouns and third-person verbs share.
pub(super) fn without_s(word: &str) -> Cow<'_, str> {
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    let Some(stem) = word.strip_suffix('s').filter(|stem| stem.len() > 2) else {
        return Cow::Borrowed(word);
    };
    if ends_in(&["ss", "us", "sis", "tis"]) {
        return Cow::Borrowed(word);
    }
    if let Some(stem) = word.strip_suffix("ies").filter(|stem| stem.len() > 1) {
        return Cow::Owned(format!("{stem}y"));
    }
    let takes_es = ends_in(&["sses", "shes", "ches", "xes", "zzes", "atoes", "goes"]);
    Cow::Borrowed(stem.strip_suffix('e').filter(|_| takes_es).unwrap_or(stem))
}

/// Each later word of a section's lines, with the first word of its line.
fn pairs(wanted: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    super::entries(include_str!("equivalents.txt"))
        .filter(move |(section, _)| *section == wanted)
        .filter_map(|(_, line)| line.split_once(' '))
        .flat_map(|(first, others)| others.split(' ').map(move |other| (other, first)))
}
