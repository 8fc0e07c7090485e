//! One noun phrase: "the bank's two largest branches", "a fee of 2%".

use super::noun_list::Place;
use super::{Parser, after, before, span};
use crate::lexicon::{self, Class, Classes, Form, Trait};
use crate::phrase::{Argument, Phrase, Role, Shape, Word};
use crate::quantity::Quantity;
use crate::statement::Statement;
use crate::text::{Kind, Token};

impl Parser<'_> {
    /// Reads a noun phrase. There is more than one result where it holds a list: "a maker of pens and ink".
    pub(super) fn noun_phrase<'t>(&mut self, tokens: &'t [Token]) -> Option<(Vec<Phrase>, &'t [Token])> {
        if let Some(found) = self.pronoun(tokens) {
            return Some(found);
        }
        let (mut possessor, mut rest) =
            self.possessive(tokens).map_or((None, tokens), |(owner, rest)| (Some(owner), rest));
        let phrase = loop {
            let (mut phrase, tail) = simple(rest, possessor.is_some())?;
            if let Some(possessor) = possessor.take() {
                phrase.shape = Shape::Definite;
                phrase.links.push(Argument(Role::preposition("of"), possessor));
            }
            let mut phrase = self.without_description(phrase);
            let owned = after(tail, &["'s"]);
            rest = owned.unwrap_or(tail);
            let ends =
                |next: &Token| next.is_mark() || next.has_any(&[Class::Preposition, Class::Conjunction]);
            if owned.is_none() {
                break phrase;
            }
            // "St Mary's" owns nothing here.
            if phrase.is_name() && rest.first().is_none_or(ends) {
                phrase.words.push(Word { text: "'s".into(), is_name: true });
                break phrase;
            }
            possessor = Some(phrase);
        };
        let Some((of, rest)) = after(rest, &["of"]).and_then(|tail| self.noun_list(tail, Place::Inner))
        else {
            return Some((vec![phrase], rest));
        };
        let linked = |link: Phrase| {
            let mut phrase = phrase.clone();
            phrase.links.push(Argument(Role::preposition("of"), link));
            phrase
        };
        self.lost |= of.negated || of.only;
        Some((of.phrases.into_iter().map(linked).collect(), rest))
    }

    /// Reads "the Danish architect Ada Bell" as the name, and states the description of it.
    fn without_description(&mut self, mut phrase: Phrase) -> Phrase {
        let start = phrase
            .words
            .iter()
            .rposition(|word| !word.is_name || word.has(Class::Office))
            .map_or(0, |at| at + 1);
        let Some((description, name @ [_, ..])) = phrase.words.split_at_checked(start) else { return phrase };
        let Some(head) = description.last() else { return phrase };
        let agent = ["er", "or", "ist", "ian"].iter().any(|ending| head.text.ends_with(ending))
            && !lexicon::Verb::of(&head.text).known
            && !head.has(Class::Privative)
            && !head.has(Class::Quantifier)
            && head.text.len() > 4;
        // "the films Salt and Glass"
        let is_kind = head.has(Class::Kind) || Classes::of(&head.key()).has(Class::Kind);
        let is_sort = head.has(Class::Office) || agent || is_kind && phrase.shape == Shape::Definite;
        let is_label = name.iter().all(|word| word.text.len() < 2);
        if !is_sort || is_label || phrase.quantity.is_some() || phrase.shape == Shape::Indefinite {
            return phrase;
        }
        let name = Phrase { words: phrase.words.split_off(start), ..Phrase::default() };
        if phrase.links.is_empty() && !phrase.is_ranked() {
            phrase.shape = Shape::Indefinite;
        }
        self.state(Statement::copula(name.clone(), phrase));
        name
    }
}

/// A determiner, a quantity and a run of words.
fn simple(tokens: &[Token], possessed: bool) -> Option<(Phrase, &[Token])> {
    let (shape, tokens) = match tokens.split_first()? {
        (first, rest) if first.is("the") => (Shape::Definite, rest),
        (first, rest) if first.has(Class::Article) => (Shape::Indefinite, rest),
        _ => (Shape::Bare, tokens),
    };
    let determined = possessed || shape != Shape::Bare;
    let (first, rest) = tokens.split_first()?;
    let counts = first.kind == Kind::Year
        && rest.first().is_some_and(|next| next.verb().is_some() && lexicon::is_plural(&next.text));
    if let Some(date) = first.date().filter(|_| !determined && !counts) {
        return Some((Phrase::dated(date), rest));
    }
    let quantity =
        Quantity::read(tokens).filter(|_| shape != Shape::Indefinite && (first.kind != Kind::Year || counts));
    let (quantity, tokens) = quantity.map_or((None, tokens), |(quantity, rest)| (Some(quantity), rest));
    let (words, rest) = words(tokens, determined);
    if words.is_empty() && quantity.is_none() {
        return None;
    }
    let phrase = match (shape, before(tokens, rest)) {
        // "a 2% fee" is "a fee of 2%".
        (Shape::Indefinite, [number, unit, noun @ ..]) if unit.kind == Kind::Unit && !noun.is_empty() => {
            let quantity = Some(Quantity::read(std::slice::from_ref(number))?.0);
            let amount = Phrase { quantity, ..Phrase::of(std::slice::from_ref(unit), Shape::Bare) };
            Phrase { links: vec![Argument(Role::preposition("of"), amount)], ..Phrase::of(noun, shape) }
        }
        _ => Phrase { shape, quantity, words, ..Phrase::default() },
    };
    Some((phrase, rest))
}

/// The modifiers and the head.
fn words(mut tokens: &[Token], determined: bool) -> (Vec<Word>, &[Token]) {
    let mut words = Vec::<Word>::new();
    while let Some((token, rest)) = tokens.split_first() {
        let next = rest.first();
        let only_adjectives = words.iter().all(Word::is_adjective);
        let in_name = words.last().is_some_and(|last| last.is_name && !last.has(Class::Office));
        if token.is("of") && in_name && next.is_some_and(Token::is_name) {
            words.push(Word { text: "of".into(), is_name: true });
        } else if token.is_any(&[",", "and"]) && determined && only_adjectives && !words.is_empty() {
            // "a small, quiet and cheap hotel"
            let (run, _) = span(rest, |token| token.is_content() || token.is("only"));
            if run.len() < 2 && !rest.get(1).is_some_and(|token| token.is_any(&[",", "and"]))
                || run.is_empty()
            {
                break;
            }
        } else if is_word(token, rest, &words, determined) {
            words.extend(Word::all_of(token));
        } else {
            break;
        }
        tokens = rest;
    }
    // "Dr Bell" is Bell.
    if (2..4).contains(&words.len())
        && words.first().is_some_and(|first| first.is_name && first.has(Class::Title) && first.text.len() < 5)
    {
        words.remove(0);
    }
    (words, tokens)
}

fn is_word(token: &Token, rest: &[Token], so_far: &[Word], determined: bool) -> bool {
    let next = rest.first();
    let before_word = next.is_some_and(Token::is_content);
    let Some(last) = so_far.last() else {
        let opens = token.has(Class::Quantifier)
            && (before_word || next.is_some_and(|next| next.is_any(&["of", "other"])));
        let modifies = token.is_adverb() && (determined || token.has(Class::Adjective)) && before_word;
        return opens || modifies || token.is_content() && !token.is_adverb();
    };
    let after_modifier = last.is_adjective()
        || Classes::of(&last.text).meets(Classes::all(&[Class::Manner, Class::Adverb, Class::Quantifier]));
    if token.is_adverb() || token.has(Class::Quantifier) {
        return determined && (after_modifier || token.has(Class::Adjective)) && before_word
            || token.is("other");
    }
    if !token.is_content() || starts_time(token, next) && !after_modifier {
        return false;
    }
    if Quantity::read(std::slice::from_ref(token)).is_some()
        && next.is_some_and(|next| next.kind == Kind::Unit)
        && !determined
    {
        return false;
    }
    if token.is_any(&["more", "less", "fewer"]) && next.is_some_and(|next| next.is("than")) {
        return false;
    }
    let before_agent = next
        .is_some_and(|next| next.is("by") || next.is("and") && rest.get(2).is_some_and(|word| word.is("by")));
    let Some(verb) = token.verb().filter(|_| !after_modifier || before_agent) else { return true };
    let before_object = next.is_some_and(Token::opens_noun);
    let before_preposition = next.is_some_and(|next| next.has(Class::Preposition));
    match verb.form {
        Form::Gerund => {
            let after_agent = last.text.ends_with("er");
            !(verb.known
                && (before_object || before_preposition && (after_agent || verb.is(Trait::Intransitive))))
        }
        Form::Participle | Form::PastOrParticiple => {
            let before_noun = next.is_some_and(|next| next.verb().is_some());
            before_noun || !verb.known && !before_preposition
        }
        _ => true,
    }
}

/// "next year", "every day"
pub(super) fn starts_time(token: &Token, next: Option<&Token>) -> bool {
    token.is_any(&["next", "last", "this", "every", "each"]) && next.is_some_and(|next| next.has(Class::Time))
}
