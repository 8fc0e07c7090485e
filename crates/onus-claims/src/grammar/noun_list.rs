//! Noun phrases joined by "and", "or" and commas.

use super::main_verb::{starts_clause, starts_predicate};
use super::{MAX_STATEMENTS, Parser, Purpose, after, after_words, before, skip};
use crate::lexicon::{Class, Form};
use crate::phrase::{Phrase, Shape, Word};
use crate::text::Token;

/// Things of each of which the same is said.
#[derive(Clone, Debug, Default)]
pub(super) struct List {
    pub(super) phrases: Vec<Phrase>,
    /// With "only" before it.
    pub(super) only: bool,
    /// With "neither" or "no" before it.
    pub(super) negated: bool,
    /// The list as one phrase, for a verb that is said of its members together.
    pub(super) whole: Option<Phrase>,
}

/// Where a list stands, which decides what "and" may join to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Subject,
    /// After the verb.
    Object,
    /// After a negated verb, where "or" denies each member.
    DeniedObject,
    /// After a preposition, where a phrase of another sort belongs to the verb.
    Inner,
    /// Alone, where commas are enough.
    Cell,
}

impl List {
    pub(super) fn one(phrase: Phrase) -> Self {
        Self { phrases: vec![phrase], ..Self::default() }
    }
}

impl Parser<'_> {
    pub(super) fn noun_list<'t>(&mut self, tokens: &'t [Token], place: Place) -> Option<(List, &'t [Token])> {
        let only = after(tokens, &["only", "solely", "exclusively"]);
        let tokens = only.unwrap_or(tokens);
        let bare_no = place != Place::Subject && crate::quantity::Quantity::read(tokens).is_none();
        let denial = after(tokens, if bare_no { &["neither", "no"] } else { &["neither"] });
        let is_denied = denial.is_some() || place == Place::DeniedObject;
        let opened = denial.unwrap_or(tokens);
        let paired = opened.iter().take(12).any(|token| token.is_any(&["and", "or"]));
        let start = if paired { skip(opened, &["both", "either"]) } else { opened };
        let start = if is_denied { skip(start, &["any"]) } else { start };

        let (first, mut rest) = self.noun_phrase(start)?;
        let mut members = vec![first];
        let mut closed = (1, rest, self.statements.len());
        let mut conjunction = None;
        while let Some((joiner, tail)) =
            joiner(rest).filter(|(joiner, _)| conjunction.is_none() || *joiner != ",")
        {
            let Some((member, tail)) = self.member(tail, members.last()?.last()?, place, joiner, start)
            else {
                break;
            };
            members.push(member);
            rest = tail;
            let unjoined = place == Place::Cell || rest.is_empty() && members.len() > 2;
            if joiner != "," || unjoined {
                closed = (members.len(), rest, self.statements.len());
            }
            if joiner != "," {
                // "A and B or C" can be grouped in two ways.
                self.lost |= conjunction.replace(joiner).is_some_and(|earlier| earlier != joiner);
            }
        }
        let (count, rest, stated) = closed;
        members.truncate(count);
        self.statements.truncate(stated);

        let whole = (count > 1).then(|| Phrase::verbatim(before(start, rest)));
        let distributes = match conjunction {
            Some("or" | "nor") => is_denied,
            // "does not sell tea and rice" may deny only the pair.
            Some(_) => !is_denied || self.purpose == Purpose::Claim,
            None => true,
        };
        share_words(&mut members);
        let phrases: Vec<_> =
            if distributes { members.concat() } else { whole.clone().into_iter().collect() };
        self.lost |= phrases.len() > MAX_STATEMENTS;
        (!self.lost)
            .then_some((List { phrases, only: only.is_some(), negated: denial.is_some(), whole }, rest))
    }

    /// The next member of a list, unless what follows the joiner is something else.
    fn member<'t>(
        &mut self,
        tokens: &'t [Token],
        previous: &Phrase,
        place: Place,
        joiner: &str,
        list: &[Token],
    ) -> Option<(Vec<Phrase>, &'t [Token])> {
        let after_verb = !matches!(place, Place::Subject | Place::Cell);
        let after_adjective = previous.words.iter().all(Word::is_adjective)
            && previous.quantity.is_none()
            && previous.date.is_none();
        let first = tokens.first()?;
        let before_preposition = tokens.get(1).is_some_and(|next| next.has(Class::Preposition));
        let is_verb = first.verb().is_some_and(|verb| match verb.form {
            Form::Third => verb.known && before_preposition && !previous.head().is_some_and(Word::is_plural),
            Form::Gerund => {
                verb.known && tokens.get(1).is_some_and(|next| next.is_name() || next.is_determiner())
            }
            _ => false,
        });
        let modifies = after_adjective && tokens.get(1).is_some_and(|next| next.verb().is_some());
        if after_verb && !modifies && (is_verb || starts_predicate(tokens, true) || starts_clause(tokens)) {
            return None;
        }
        let (member, rest) = self.noun_phrase(tokens)?;
        let next = member.first()?;
        let alike = sort(previous) == sort(next)
            || after_adjective
            || next.shape == Shape::Bare && sort(previous) == Sort::Described && sort(next) == Sort::Bare;
        // In "tea to Spain and rice to Peru", the second preposition shows that "rice" goes with "tea".
        let is_apposition = joiner == ","
            && previous.is_name() != next.is_name()
            && (next.shape != Shape::Bare || previous.shape != Shape::Bare);
        // "the head of the council and a judge", "the capital of the province and the largest city"
        let starts_anew = self.preposition.is_none()
            && (next.shape == Shape::Indefinite && previous.shape != Shape::Indefinite || next.is_ranked());
        let alike = alike && !starts_anew;
        let repeats = rest.first().zip(self.preposition.as_ref()).is_some_and(|(after, (open, at))| {
            after.has(Class::Preposition) && *open == after.text && *at == list.len()
        });
        (!is_apposition && (place != Place::Inner || alike && !repeats)).then_some((member, rest))
    }
}

fn joiner(tokens: &[Token]) -> Option<(&'static str, &[Token])> {
    let bare = skip(tokens, &[","]);
    let word = ["and", "or", "nor"].into_iter().find_map(|word| Some((word, after(bare, &[word])?)));
    let as_well_as = || Some(("and", after_words(bare, &["as", "well", "as"])?));
    word.or_else(as_well_as).or_else(|| Some((",", after(tokens, &[","])?)))
}

#[derive(PartialEq, Eq)]
enum Sort {
    Name,
    Amount,
    Date,
    Described,
    Bare,
}

fn sort(phrase: &Phrase) -> Sort {
    match phrase {
        Phrase { date: Some(_), .. } => Sort::Date,
        Phrase { quantity: Some(_), .. } => Sort::Amount,
        _ if phrase.words.first().is_some_and(|word| word.is_name) && phrase.shape != Shape::Indefinite => {
            Sort::Name
        }
        Phrase { shape: Shape::Bare, .. } => Sort::Bare,
        _ => Sort::Described,
    }
}

/// Gives each member the words that are written once for all: "the Rhine and Rhône rivers", "a former
/// judge and senator", "the founder and head of Acme".
fn share_words(members: &mut [Vec<Phrase>]) {
    let [first, .., last] = &*members else { return };
    let (Some(first), Some(last)) = (first.first().cloned(), last.first().cloned()) else { return };
    let is_shared_plural = last.shape == Shape::Definite
        && last.words.first().is_some_and(|word| word.is_name)
        && last.head().is_some_and(|head| {
            head.is_plural() && crate::lexicon::Classes::of(&head.key()).has(Class::Kind)
        });
    if last.shape != Shape::Bare && !is_shared_plural || last.date.is_some() {
        return;
    }
    let name_length = last.words.iter().take_while(|word| word.is_name).count();
    let mut head: Vec<Word> = last.words.iter().skip(name_length.max(1)).cloned().collect();
    let is_modifier = |phrase: &Phrase| match name_length {
        0 => phrase.words.len() == 1 && phrase.words.iter().all(Word::is_adjective),
        _ => phrase.words.iter().all(|word| word.is_name),
    };
    let shares_head = head.last().is_some_and(|noun| !noun.is_adjective() || noun.has(Class::Kind))
        && last.quantity.is_none();
    let one_each = name_length > 0 && first.shape == Shape::Definite && is_modifier(&first);
    if let [noun] = head.as_mut_slice()
        && one_each
    {
        noun.text = noun.key().into_owned();
    }
    let modifiers = first.words.split_last().map_or(&[][..], |(_, modifiers)| modifiers);
    let spreads = |word: &&Word| {
        word.has(Class::Privative)
            || word.is_name
                && (word.is_adjective() || word.has(Class::Binding))
                && first.shape == Shape::Indefinite
    };
    let count = members.len();
    let numbered = members.iter_mut().enumerate();
    for (index, phrase) in numbered.flat_map(|(index, member)| std::iter::repeat(index).zip(member)) {
        if index + 1 == count {
            if shares_head && one_each {
                phrase.words.splice(name_length.min(phrase.words.len()).., head.clone());
            }
        } else if phrase.quantity.is_some() && phrase.words.is_empty() && last.quantity.is_some() {
            phrase.words.clone_from(&last.words);
        } else if shares_head && is_modifier(phrase) && phrase.date.is_none() && phrase.quantity.is_none() {
            phrase.words.extend(head.iter().cloned());
        } else if phrase.links.is_empty() && first.shape == Shape::Definite && !phrase.is_name() {
            phrase.links.clone_from(&last.links);
        }
        if index > 0 && phrase.shape == Shape::Bare && phrase.quantity.is_none() && !phrase.is_name() {
            phrase.shape = first.shape;
            phrase.words.splice(..0, modifiers.iter().filter(spreads).cloned());
            if phrase.links.is_empty() && first.shape == Shape::Definite {
                phrase.links.clone_from(&first.links);
            }
        }
    }
}
