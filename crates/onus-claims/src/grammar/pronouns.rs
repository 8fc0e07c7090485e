//! A pronoun stands for the subject before it, where nothing speaks against that.

use super::{Parser, Purpose};
use crate::lexicon::Class;
use crate::phrase::{Phrase, Role, Shape, Word};
use crate::statement::Statement;
use crate::text::{Token, Tokens};

/// The subject of the sentence before, or the heading above.
#[derive(Clone, Debug)]
pub(crate) struct Antecedent {
    phrases: Vec<Phrase>,
    is_person: bool,
    /// Whether the sentence names anyone or anything else, which "he" or "she" might mean.
    has_rival: bool,
    /// The verb whose object is a name, which "it" might mean as well.
    acts_on_name: Option<String>,
}

impl Antecedent {
    pub(crate) fn of(phrases: Vec<Phrase>, statements: &[Statement]) -> Option<Self> {
        let first =
            phrases.first().filter(|first| !first.words.iter().any(|word| word.has(Class::Quantifier)))?;
        let is_personal = |it: &Statement| it.person().is_some_and(|role| it.argument(&role) == Some(first));
        let is_person = first.is_name() && statements.iter().any(is_personal);
        let has_rival = statements.iter().flat_map(Statement::phrases).any(|other| {
            other.is_name() && other.shape != crate::phrase::Shape::Definite && !phrases.contains(other)
        });
        let acts_on_name = statements.iter().find(|statement| {
            let object = statement.argument(&Role::Object).filter(|object| !phrases.contains(object));
            !statement.is_copula() && object.is_some_and(Phrase::is_name)
        });
        Some(Self { acts_on_name: acts_on_name.map(|it| it.verb.clone()), phrases, is_person, has_rival })
    }

    /// Whether a sentence's opening "it" could be either party of the one before. "Also", or the same verb, settles it.
    pub(crate) fn is_ambiguous_in(&self, tokens: &[Token]) -> bool {
        let goes_on = |verb: &String| {
            tokens.iter().any(|token| token.is("also") || token.verb().is_some_and(|own| own.lemma == *verb))
        };
        tokens.first_is(&["it", "its"]) && self.acts_on_name.as_ref().is_some_and(|verb| !goes_on(verb))
    }

    fn is_full_name(&self) -> bool {
        self.acts_on_name.is_none()
            && matches!(self.phrases.as_slice(), [name] if name.is_name() && name.words.len() > 1)
    }

    pub(crate) fn meant_by(&self, pronoun: &str) -> Option<&[Phrase]> {
        let heads = || self.phrases.iter().filter_map(Phrase::head);
        let is_plural = heads().any(|head| crate::lexicon::is_plural(&head.text));
        let is_one = self.phrases.len() == 1 || self.is_person;
        let fits = match pronoun {
            "it" | "its" => is_one && !self.is_person && !heads().any(Word::is_plural),
            "he" | "she" | "his" | "her" => {
                is_one && (self.is_person || !self.has_rival || self.is_full_name())
            }
            "they" | "their" => self.phrases.len() > 1 || is_plural,
            _ => false,
        };
        fits.then_some(&self.phrases)
    }
}

/// Stands in a fact for a pronoun that could mean anything. No claim has such a word.
fn unknown(pronoun: &Token) -> Phrase {
    Phrase {
        words: vec![Word { text: format!("[{}]", pronoun.text), is_name: false }],
        shape: Shape::Verbatim,
        ..Phrase::default()
    }
}

impl Parser<'_> {
    pub(super) fn pronoun<'t>(&mut self, tokens: &'t [Token]) -> Option<(Vec<Phrase>, &'t [Token])> {
        let (first, rest) = tokens.split_first()?;
        if self.in_subject {
            let meant = first.is_any(&["it", "he", "she", "they"]).then(|| self.meant_by(first))?;
            if meant.is_none() && self.purpose == Purpose::Source {
                self.unread.push(first.text.clone());
                return Some((vec![unknown(first)], rest));
            }
            return Some((meant?, rest));
        }
        // As an object, "it" is never the clause's own subject, and there is no telling what it is.
        (self.purpose == Purpose::Source && first.is_any(&["it", "him", "them"]))
            .then(|| (vec![unknown(first)], rest))
    }

    /// The owner that "its", "his", "her" or "their" stands for.
    pub(super) fn possessive<'t>(&mut self, tokens: &'t [Token]) -> Option<(Phrase, &'t [Token])> {
        let (first, rest) = tokens.split_first().filter(|(first, _)| first.has(Class::Possessive))?;
        match self.meant_by(first).as_deref() {
            Some([owner]) => Some((owner.clone(), rest)),
            _ if self.purpose == Purpose::Source => Some((unknown(first), rest)),
            _ => None,
        }
    }

    fn meant_by(&self, pronoun: &Token) -> Option<Vec<Phrase>> {
        let own = Antecedent::of(self.subject.clone(), &self.statements);
        Some(own.as_ref().or(self.antecedent)?.meant_by(&pronoun.text)?.to_vec())
    }
}
