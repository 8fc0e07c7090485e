//! When one phrase says all that another does.

use crate::lexicon::{self, Class};
use crate::phrase::{self, Argument, Phrase, Shape, Word};
use crate::quantity::{Bound, Quantity};

/// Whether two phrases stand for the same thing. Articles make no difference.
pub(crate) fn same(left: &Phrase, right: &Phrase) -> bool {
    left.quantity == right.quantity
        && left.date == right.date
        && left.has_words_of(right)
        && same_links(left, right)
}

pub(super) fn same_links(left: &Phrase, right: &Phrase) -> bool {
    links_agree(left, right, same)
}

fn links_agree(left: &Phrase, right: &Phrase, agree: fn(&Phrase, &Phrase) -> bool) -> bool {
    left.links.len() == right.links.len()
        && left
            .links
            .iter()
            .zip(&right.links)
            .all(|(left, right)| left.0 == right.0 && agree(&left.1, &right.1))
}

/// Whether `claimed` is the same thing with a looser amount or date: 40 beds are more than 30 beds.
pub(super) fn rounds_to(stated: &Phrase, claimed: &Phrase) -> bool {
    let amounts = match (&stated.quantity, &claimed.quantity) {
        (Some(stated), Some(claimed)) => stated.entails(claimed),
        (stated, claimed) => stated == claimed,
    };
    // "Bags of 10 kg" are a class, which another amount would change.
    let compare = if stated.head().is_some_and(Word::is_plural) { same } else { rounds_to };
    amounts
        && links_agree(stated, claimed, compare)
        && stated.date == claimed.date
        && stated.has_words_of(claimed)
}

/// Whether whatever is `stated` is also `claimed`: a small coastal town is a town.
pub(super) fn is_a(stated: &Phrase, claimed: &Phrase) -> bool {
    if let Some(class) = member_of(stated) {
        return is_a(class, claimed) && !claimed.is_name();
    }
    let is_analysed = stated.shape != Shape::Verbatim && claimed.shape != Shape::Verbatim;
    let singles_out = claimed.shape == Shape::Definite || claimed.words.iter().any(Word::ranks);
    let has_link = |wanted: &Argument| {
        stated.links.iter().any(|link| link.0 == wanted.0 && rounds_to(&link.1, &wanted.1))
    };
    is_analysed
        && !singles_out
        && !stated.is_name()
        && stated.quantity == claimed.quantity
        && stated.date == claimed.date
        && claimed.links.iter().all(has_link)
        // An amount belongs to the whole noun: a late fee of £10 is not a fee of £10.
        && (claimed.links.iter().all(|link| !link.1.is_value()) || stated.has_words_of(claimed))
        && keeps_sense(&stated.words, &claimed.words)
}

/// The class in "one of the oldest cities" or "a kind of cheese".
pub(super) fn member_of(phrase: &Phrase) -> Option<&Phrase> {
    let [Argument(of, class)] = phrase.links.as_slice() else { return None };
    let is_member = match (phrase.words.as_slice(), &phrase.quantity) {
        ([], Some(count)) => count.1 == "1",
        ([sort], None) => sort.is_any(&["kind", "type", "species", "variety", "breed"]),
        _ => false,
    };
    (is_member && of.is_any(&["of"])).then_some(class)
}

/// Whoever won three gold medals won medals, and a medal.
pub(super) fn counts_some(stated: &Phrase, claimed: &Phrase) -> bool {
    let is_several =
        stated.quantity.as_ref().is_some_and(|count| count.entails(&Quantity(Bound::AtLeast, "2".into())));
    let things = Phrase { quantity: None, ..stated.clone() };
    is_several
        && claimed.shape != Shape::Definite
        && stated.head().is_some_and(|head| lexicon::unit(&head.text).is_none())
        && (is_a(&things, claimed)
            || things.is_name()
                && things.links.is_empty()
                && phrase::key(&things.words) == phrase::key(&claimed.words)
                && !claimed.is_value()
                && claimed.links.is_empty())
}

/// Whether `kept` is `words` without modifiers that can go. It has the head and the words next to it, and
/// of the others only adjectives: a calcium channel blocker is no calcium blocker.
fn keeps_sense(words: &[Word], kept: &[Word]) -> bool {
    let shared =
        words.iter().rev().zip(kept.iter().rev()).take_while(|(word, kept)| word.is_same(kept)).count();
    let (modifiers, _) = words.split_at(words.len() - shared);
    let mut wanted = kept.iter().take(kept.len() - shared).peekable();
    let mut previous: Option<&Word> = None;
    let binds = |dropped: Option<&Word>, next: &Word| {
        dropped.is_some_and(|word| {
            word.has(Class::Binding) && (word.is_name || word.has(Class::Adjective))
                || word.is_name && next.is_name && !word.is_adjective()
        })
    };
    for word in modifiers {
        let stands_alone = word.is_adjective() && !word.has(Class::Binding)
            || word.text.contains('-')
            || word.text.starts_with(|first: char| first.is_ascii_digit());
        if wanted.next_if(|wanted| wanted.is_same(word) && stands_alone && !binds(previous, word)).is_some() {
            previous = None;
        } else if word.is_privative() {
            return false;
        } else {
            previous = Some(word);
        }
    }
    let splits_compound =
        words.get(modifiers.len()).is_some_and(|next| (shared > 1 || next.is_name) && binds(previous, next));
    shared > 0 && wanted.next().is_none() && !splits_compound
}
