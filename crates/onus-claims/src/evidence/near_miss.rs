//! Facts that have a claim's words and say something else. A model takes these for support.

use crate::lexicon::{Class, Classes, Trait, Verb, has_trait};
use crate::logic::same;
use crate::phrase::{Argument, Phrase, Role, Shape, Word};
use crate::statement::{Statement, Tense};

/// A statement of at most this many terms is one plain assertion, and not a summary of a report.
const PLAIN: usize = 6;

/// Whether the fact shows that the claim, which no fact entails, misreads the fact's sentence.
pub(super) fn is_near_miss(fact: &Statement, claimed: &Statement) -> bool {
    only_reports(fact, claimed)
        || fact.verb == claimed.verb
            && (has_other_parties(fact, claimed) || is_widened(fact, claimed) || is_silent(fact, claimed))
}

/// "Acme claims that it is safe" is not "it is safe".
fn only_reports(fact: &Statement, claimed: &Statement) -> bool {
    let wanted = claimed.terms();
    let is_neutral = matches!(fact.verb.as_str(), "say" | "report" | "announce" | "state" | "write" | "tell");
    let reported = match fact.argument(&Role::Complement) {
        Some(clause) if has_trait(&fact.verb, Trait::Reporting) && fact.verb != claimed.verb => clause,
        _ => return false,
    };
    let is_reported = |term: &&String| {
        reported
            .words
            .iter()
            .any(|word| word.key() == **term || Verb::of(&word.text).lemma == **term || *term == "be")
    };
    (!is_neutral || wanted.len() <= PLAIN)
        && wanted.iter().filter(is_reported).count() * 4 >= wanted.len() * 3
}

/// That someone sells tea does not show that they do not sell rice.
fn is_silent(fact: &Statement, claimed: &Statement) -> bool {
    let refuses =
        fact.mode.iter().flat_map(|mode| mode.split(' ')).any(|word| Classes::of(word).has(Class::Refusal));
    claimed.negated && !fact.negated && !fact.is_copula() && !refuses
}

/// The same verb, with its two parties turned round.
pub(super) fn is_reversed(fact: &Statement, claimed: &Statement) -> bool {
    let Some(([first, second], [subject, object])) = in_same_roles(fact, claimed) else { return false };
    fact.verb == claimed.verb && !fact.is_copula() && same(first, object) && same(second, subject)
}

/// The first two arguments of each, where they have the same roles.
fn in_same_roles<'s>(one: &'s Statement, other: &'s Statement) -> Option<([&'s Phrase; 2], [&'s Phrase; 2])> {
    let ([first, second], [subject, object]) =
        one.arguments.first_chunk().zip(other.arguments.first_chunk())?;
    (first.0 == subject.0 && second.0 == object.0).then_some(([&first.1, &second.1], [&subject.1, &object.1]))
}

/// The same verb, said of someone else.
fn has_other_parties(fact: &Statement, claimed: &Statement) -> bool {
    let Some(([first, second], [subject, object])) = in_same_roles(fact, claimed) else { return false };
    let differ = |stated: &Phrase, wanted: &Phrase| {
        stated.is_name() && wanted.is_name() && !stated.words.iter().any(|word| wanted.words.contains(word))
    };
    differ(first, subject) && same(second, object)
}

/// The fact has every word of the claim, and more that limit it: "children under five travel free".
fn is_widened(fact: &Statement, claimed: &Statement) -> bool {
    let stated = fact.terms();
    // A copula with nothing after it was not understood, and shows nothing.
    let is_understood = !fact.is_copula() || fact.arguments.len() > 1;
    let has_all = fact.negated == claimed.negated && claimed.terms().iter().all(|term| stated.contains(term));
    has_all
        && is_understood
        && !is_plain_identity(fact, claimed)
        && (is_qualified(fact, claimed) || !loses_only_detail(fact, claimed))
}

/// What a named thing is does not hang on the remarks after it: "a lake, where a monster is said to live".
fn is_plain_identity(fact: &Statement, claimed: &Statement) -> bool {
    const OPENS_REMARK: Classes =
        Classes::all(&[Class::Connective, Class::Relativizer, Class::Conjunction, Class::Preposition]);
    let Some(sort) = fact.argument(&Role::Object) else { return false };
    let is_asserted = fact.mode.iter().all(|word| Classes::of(word).has(Class::Characterising));
    let opening = fact.condition.first().map(|first| Classes::of(first)).unwrap_or_default();
    let is_conditional = opening.has(Class::Conditional)
        || fact.condition.iter().any(|word| word.starts_with('[') || word == "if" || word == "unless");
    let main_remark = fact.condition.iter().take_while(|word| !Classes::of(word).has(Class::Relativizer));
    let is_attributed =
        !opening.meets(OPENS_REMARK) && main_remark.clone().any(|word| Verb::of(word).is(Trait::Reporting));
    let is_withdrawn = main_remark.take(3).any(|word| Classes::of(word).has(Class::Hedge));
    // "A former pilot" is no pilot, but "a film about a former pilot" is a film.
    let wanted = claimed.terms();
    let is_taken_back = fact.phrases().iter().any(|phrase| {
        phrase.words.iter().any(|word| takes_back(word, fact, claimed))
            && (phrase.words == sort.words || phrase.head().is_some_and(|head| wanted.contains(&*head.key())))
    });
    is_asserted
        && Statement { mode: Vec::new(), ..fact.clone() }.identifies()
        && !(is_conditional || is_attributed || is_withdrawn || is_taken_back)
}

fn is_qualified(fact: &Statement, claimed: &Statement) -> bool {
    const QUALIFYING: Classes = Classes::all(&[Class::Conditional, Class::Hedge, Class::Doubt]);
    let qualifies = |word: &String| {
        word == "but" || Classes::of(word).meets(QUALIFYING) || Verb::of(word).is(Trait::Reporting)
    };
    fact.negated
        || !fact.mode.is_empty() && fact.mode != claimed.mode
        || fact.condition.iter().any(qualifies) && !(fact.is_only_dated() && claimed.tense == Tense::Past)
        || fact.phrases().iter().flat_map(|phrase| &phrase.words).any(|word| takes_back(word, fact, claimed))
}

fn takes_back(word: &Word, fact: &Statement, claimed: &Statement) -> bool {
    word.has(Class::Unreal) && !fact.is_copula()
        || word.is_any(&["former", "fake", "toy", "deputy", "vice"])
            && claimed.tense == Tense::Present
            && !claimed.terms().contains(&word.text)
}

/// What something is, an event, and what one particular thing does stay true without their circumstances.
fn loses_only_detail(fact: &Statement, claimed: &Statement) -> bool {
    let mut parties =
        claimed.arguments.iter().filter(|argument| matches!(argument.0, Role::Subject | Role::Object));
    // What befell "young pickers" befell pickers, but what "Alder's founder" did, Alder did not.
    let took_part = |party: &Phrase, wanted: &Phrase| {
        let is_of_its_sort = party.head().zip(wanted.head()).is_some_and(|(own, head)| own.is_same(head))
            && wanted.quantity.is_none()
            && !party.words.iter().any(Word::is_privative);
        let is_listed = fact.arguments.iter().any(|Argument(role, _)| role.is_any(&["including"]));
        party.is_name() && wanted.is_name() || is_of_its_sort || is_listed && wanted.is_name()
    };
    let has_parties = parties.all(|Argument(role, wanted)| {
        fact.argument(role).is_none_or(|party| {
            same(party, wanted) || fact.tense != Tense::Present && took_part(party, wanted)
        })
    });
    if fact.is_copula() && fact.argument(&Role::Object).is_some_and(|noun| noun.shape != Shape::Bare) {
        return true;
    }
    if fact.tense != Tense::Present && claimed.tense != Tense::Present {
        return has_parties || fact.argument(&Role::Object).is_none();
    }
    let is_circumstance = |Argument(role, phrase): &Argument| {
        let is_occasion = phrase.is_value() && role.is_any(&["at", "in", "on", "from"])
            || phrase.words.iter().any(|word| Classes::of(&word.key()).has(Class::Time));
        !is_occasion
            && (matches!(role, Role::Subject | Role::Object | Role::Aside)
                || role.is_any(&["in", "at", "to", "from", "between", "across", "as", "for", "on"]))
    };
    let is_particular =
        fact.arguments.first().is_some_and(|first| first.1.is_name() || first.1.shape == Shape::Definite);
    let has_amount = claimed.phrases().iter().any(|phrase| phrase.quantity.is_some());
    let is_plain = !fact.is_copula()
        && fact.mode.is_empty()
        && fact.only.is_empty()
        && fact.tense.agrees_with(claimed.tense);
    is_plain && is_particular && has_parties && !has_amount && fact.arguments.iter().all(is_circumstance)
}
