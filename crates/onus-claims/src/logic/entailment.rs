//! Whether a fact asserts all of a claimed statement.
//!
//! The claim may never add anything. It may leave something out only where that cannot widen it: an event
//! happened whether or not its date is given, but "safe for adults" is not "safe".

use super::phrases::{counts_some, is_a, member_of, rounds_to, same};
use crate::lexicon::Class;
use crate::phrase::{Argument, Phrase, Role, Shape, Word};
use crate::quantity::{Bound, Quantity};
use crate::statement::{Statement, Tense};
use crate::text::Date;

/// These always limit what they are added to.
const LIMITING: [&str; 12] = [
    "except",
    "excluding",
    "until",
    "till",
    "pending",
    "per",
    "without",
    "under",
    "unlike",
    "than",
    "like",
    "as of",
];

pub(crate) fn entails(fact: &Statement, claimed: &Statement) -> bool {
    if claimed.condition.is_empty()
        && fact.is_only_dated()
        && claimed.phrases().iter().all(|phrase| phrase.quantity.is_none())
    {
        return entails(&Statement { condition: Vec::new(), ..fact.clone() }, claimed);
    }
    let same_frame = fact.verb == claimed.verb
        && fact.negated == claimed.negated
        && fact.mode == claimed.mode
        && fact.condition == claimed.condition
        && fact.tense.agrees_with(claimed.tense)
        && claimed.manner.iter().all(|word| fact.manner.contains(word))
        && (claimed.only.is_empty() || claimed.only == fact.only);
    same_frame
        && align(fact, claimed, |stated, wanted| covers(fact, stated, wanted))
            .is_some_and(|places| keeps_attachments(fact, &places) && may_omit_rest(fact, claimed, &places))
}

/// Whether `narrow` has all the arguments of `wide`, perhaps with more arguments or modifiers.
pub(crate) fn is_narrower(narrow: &Statement, wide: &Statement) -> bool {
    let covers = |stated: &Argument, wanted: &Argument| {
        let wanted_bare = Phrase { shape: Shape::Bare, ..wanted.1.clone() };
        stated.0 == wanted.0
            && (same(&stated.1, &wanted.1)
                || is_within(&stated.1, &wanted.1)
                || !wanted.1.is_name() && is_a(&stated.1, &wanted_bare))
    };
    narrow.verb == wide.verb && align(narrow, wide, covers).is_some()
}

/// For each claimed argument, the place of the fact's argument that covers it.
fn align(
    fact: &Statement,
    claimed: &Statement,
    covers: impl Fn(&Argument, &Argument) -> bool,
) -> Option<Vec<usize>> {
    let mut places = Vec::with_capacity(claimed.arguments.len());
    for wanted in &claimed.arguments {
        let mut free = fact.arguments.iter().enumerate().filter(|(place, _)| !places.contains(place));
        let (place, _) = free.find(|(_, stated)| covers(stated, wanted))?;
        places.push(place);
    }
    Some(places)
}

fn covers(
    fact: &Statement,
    Argument(role, stated): &Argument,
    Argument(claimed_role, claimed): &Argument,
) -> bool {
    let is_description = fact.is_copula() && *role == Role::Object;
    let is_plain = fact.is_plain() && fact.only.is_empty();
    let is_dated_event = is_plain && fact.tense != Tense::Present && *role == Role::Time;
    if let (Some(date), [decade]) = (stated.date, claimed.words.as_slice()) {
        return is_dated_event && claimed_role.is_any(&["in", "during"]) && date.is_in_decade(&decade.text);
    }
    if role != claimed_role {
        let order = stated.date.zip(claimed.date).and_then(|(stated, limit)| stated.order(limit));
        let side = order.map(|order| if order.is_lt() { "before" } else { "after" });
        return is_dated_event && side.is_some_and(|side| claimed_role.is_any(&[side]));
    }
    // "A supplier" is not "the supplier".
    if is_description && claimed.shape == Shape::Definite && stated.shape == Shape::Indefinite {
        return false;
    }
    let is_counted = is_plain
        && *role != Role::Subject
        && (fact.tense == Tense::Past && !role.is_any(&LIMITING)
            || fact.verb == "have" && *role == Role::Object);
    if same(stated, claimed) || is_counted && counts_some(stated, claimed) {
        return true;
    }
    is_plain
        && match role {
            Role::Subject => fact.is_copula() && stated.quantity.is_some() && rounds_to(stated, claimed),
            Role::Object => {
                rounds_to(stated, claimed)
                    || (is_description || stated.shape == Shape::Indefinite) && is_a(stated, claimed)
            }
            Role::Time => {
                is_within(stated, claimed)
                    && (fact.tense != Tense::Present || claimed.date.and_then(Date::year).is_some())
            }
            _ => {
                fact.tense == Tense::Past
                    && (rounds_to(stated, claimed)
                        || stated.shape == Shape::Indefinite && is_a(stated, claimed))
            }
        }
}

fn is_within(stated: &Phrase, claimed: &Phrase) -> bool {
    stated.date.zip(claimed.date).is_some_and(|(stated, claimed)| stated.is_within(claimed))
}

/// A phrase may hang on the noun before it and not on the verb, so it must keep that neighbour: "a firm with
/// offices in Oslo" is not "a firm in Oslo".
fn keeps_attachments(fact: &Statement, places: &[usize]) -> bool {
    places.iter().enumerate().all(|(at, place)| {
        let Some([Argument(earlier_role, earlier), Argument(role, _)]) =
            place.checked_sub(1).and_then(|start| fact.arguments.get(start..=*place))
        else {
            return true;
        };
        let is_core = |role: &Role| matches!(role, Role::Subject | Role::Object | Role::Aside);
        let has_neighbour = at.checked_sub(1).and_then(|before| places.get(before)) == Some(&(place - 1));
        let is_reordered = places.contains(&(place - 1));
        let takes_nothing = earlier.date.is_some()
            || fact.verb == "die" && earlier_role.is_any(&["of"])
            || earlier.quantity.is_some() && (is_reordered || *role == Role::Time);
        let is_place_in_place = earlier_role.is_any(&["in", "at"])
            && role.is_any(&["in"])
            && earlier.head().is_some_and(|head| head.is_name);
        let is_repeated = fact.arguments.iter().filter(|other| other.0 == *role).count() > 1;
        is_core(role)
            || is_core(earlier_role)
            || has_neighbour
            || is_place_in_place && !is_reordered
            || !is_repeated && (takes_nothing || earlier.is_name() && (is_reordered || *role == Role::Time))
    })
}

fn may_omit_rest(fact: &Statement, claimed: &Statement, places: &[usize]) -> bool {
    let (phrases, object) = (claimed.phrases(), claimed.argument(&Role::Object));
    // What was more than 100 somewhere was more than 100 in all.
    let may_grow = |Quantity(bound, _): &Quantity| {
        matches!(bound, Bound::Above | Bound::AtLeast)
            && fact.tense == Tense::Past
            && !fact.is_copula()
            && object.is_some_and(|object| object.quantity.is_some() && object.text() != "percent")
    };
    let has_amount =
        phrases.iter().filter_map(|phrase| phrase.quantity.as_ref()).any(|amount| !may_grow(amount));
    let is_ranked = phrases.iter().flat_map(|phrase| &phrase.words).any(Word::ranks)
        || claimed.manner.iter().any(|word| word == "first");
    let description = fact.argument(&Role::Object).filter(|_| fact.is_copula());
    let is_noun = description.is_some_and(|noun| {
        matches!(noun.shape, Shape::Indefinite | Shape::Definite) || member_of(noun).is_some()
    });
    let claims_the_one = claimed.is_copula() && object.is_some_and(|noun| noun.shape == Shape::Definite);
    let has_named_subject = claimed.argument(&Role::Subject).is_some_and(Phrase::is_name);
    let may_omit = |Argument(role, phrase): &Argument| match role {
        Role::Aside => true,
        _ if !fact.is_plain() || !fact.only.is_empty() || is_ranked || role.is_any(&LIMITING) => false,
        Role::Complement => false,
        Role::Subject => {
            !fact.is_copula()
                && !has_amount
                && object.is_some_and(|object| object.is_name() || fact.tense != Tense::Present)
        }
        Role::Object => {
            // A band from Leeds is from Leeds, and a house with a garden has one.
            let is_attached = matches!((claimed.arguments.as_slice(), places), ([_, Argument(role, other)], [_, 2]) if role.is_any(&["from", "by"]) && other.is_name() || role.is_any(&["with"]) && other.is_value());
            is_noun
                && claimed.arguments.len() > 1
                && is_attached
                && !phrase.words.iter().any(Word::is_privative)
                && !phrase.head().is_some_and(|head| head.has(Class::Privative))
        }
        _ if fact.is_copula() => {
            is_noun && !claims_the_one && !has_amount && (*role != Role::Time || fact.tense == Tense::Past)
        }
        Role::Time => fact.tense != Tense::Present && (!has_amount || fact.tense == Tense::Past),
        _ if phrase.shape == Shape::Verbatim
            && !(fact.tense == Tense::Past && role.is_any(&["before", "after", "between"]))
            || phrase.head().is_some_and(|head| head.has(Class::Unreal)) =>
        {
            false
        }
        _ if has_amount => fact.tense == Tense::Past && role.is_any(&["for"]),
        _ if fact.tense != Tense::Present => {
            !role.is_any(&["off", "out", "up", "down", "over", "as"])
                || claimed.arguments.len() > 1 && role.is_any(&["as"])
        }
        _ => {
            let is_incidental = role.is_any(&["since", "via", "through", "using"])
                || phrase.is_name()
                    && !phrase.words.iter().any(|word| word.has(Class::Time))
                    && role.is_any(&["in", "at", "from", "to", "with"]);
            is_incidental && has_named_subject && claimed.arguments.len() > 1
        }
    };
    // An amount goes with its adverbs: 5 euros monthly is not 5 euros.
    (!has_amount || fact.manner.iter().all(|word| claimed.manner.contains(word) || word == "anymore"))
        && fact
            .arguments
            .iter()
            .enumerate()
            .all(|(place, argument)| places.contains(&place) || may_omit(argument))
}
