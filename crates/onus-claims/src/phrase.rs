//! Noun phrases: the things that statements are about.

use std::borrow::Cow;
use std::fmt;

use crate::lexicon::{self, Class, Classes};
use crate::quantity::{Bound, Quantity};
use crate::text::{Date, Token};

/// A phrase, and the part that it plays in a statement or in another phrase.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Argument(pub(crate) Role, pub(crate) Phrase);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Subject,
    Object,
    /// A second object, or a clause that completes a verb or a noun.
    Complement,
    /// "in 2021", "on 3 May", "next year"
    Time,
    /// A remark in brackets.
    Aside,
    /// A possessor is "of".
    Preposition(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Phrase {
    pub(crate) shape: Shape,
    pub(crate) quantity: Option<Quantity>,
    pub(crate) date: Option<Date>,
    /// The modifiers, then the head.
    pub(crate) words: Vec<Word>,
    /// What hangs on the head: "of Norway", "that pay yearly".
    pub(crate) links: Vec<Argument>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    #[default]
    Bare,
    /// With "a".
    Indefinite,
    /// With "the", or a possessor.
    Definite,
    /// Words that were not analysed, and so equal only the same words.
    Verbatim,
}

/// A folded word.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) is_name: bool,
}

impl Role {
    pub(crate) fn preposition(word: &str) -> Self {
        Self::Preposition(word.to_owned())
    }

    pub(crate) fn is_any(&self, prepositions: &[&str]) -> bool {
        matches!(self, Self::Preposition(word) if prepositions.contains(&word.as_str()))
    }
}

impl Phrase {
    pub(crate) fn of(tokens: &[Token], shape: Shape) -> Self {
        Self { shape, words: tokens.iter().flat_map(Word::all_of).collect(), ..Self::default() }
    }

    pub(crate) fn verbatim(tokens: &[Token]) -> Self {
        let kept = tokens.iter().filter(|token| !token.is_mark() && !token.has(Class::Article));
        Self { shape: Shape::Verbatim, words: kept.flat_map(Word::all_of).collect(), ..Self::default() }
    }

    pub(crate) fn dated(date: Date) -> Self {
        Self { date: Some(date), ..Self::default() }
    }

    pub(crate) fn is_name(&self) -> bool {
        self.quantity.is_none() && self.shape != Shape::Verbatim && is_name(&self.words)
    }

    /// Whether it is an amount or a date.
    pub(crate) fn is_value(&self) -> bool {
        self.quantity.is_some() || self.date.is_some()
    }

    /// Reads four digits as a count, where no preposition makes them a year: "a population of 1240".
    pub(crate) fn count_years(&mut self) {
        if let Some(year) = self.date.filter(|date| date.is_year()).and_then(Date::year) {
            (self.date, self.quantity) = (None, Some(Quantity(Bound::Exactly, year.to_string())));
        }
        self.links.iter_mut().filter(|link| link.0.is_any(&["of"])).for_each(|link| link.1.count_years());
    }

    pub(crate) fn has_words_of(&self, other: &Self) -> bool {
        self.words.len() == other.words.len()
            && self.words.iter().zip(&other.words).all(|(word, other)| word.is_same(other))
    }

    /// Its own words, without its amount or links.
    pub(crate) fn text(&self) -> String {
        text(&self.words)
    }

    pub(crate) fn head(&self) -> Option<&Word> {
        self.words.last()
    }

    /// Whether a word such as "largest" or "first" singles it out.
    pub(crate) fn is_ranked(&self) -> bool {
        self.shape == Shape::Definite && self.words.iter().any(Word::ranks)
    }

    pub(crate) fn collect<'a>(&'a self, phrases: &mut Vec<&'a Self>) {
        phrases.push(self);
        for Argument(_, link) in &self.links {
            link.collect(phrases);
        }
    }
}

pub(crate) fn is_name(words: &[Word]) -> bool {
    words.first().is_some_and(|first| first.is_name)
        && words
            .iter()
            .all(|word| word.is_name || word.text.starts_with(|first: char| first.is_ascii_digit()))
}

pub(crate) fn text(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// What two spellings of a name or term have in common.
pub(crate) fn key(words: &[Word]) -> String {
    words.iter().map(Word::key).collect::<Vec<_>>().join(" ")
}

impl Word {
    /// The token's words: one, or those of the name that it stands for.
    pub(crate) fn all_of(token: &Token) -> impl Iterator<Item = Self> {
        let is_name = token.is_name() || token.alias_of.is_some();
        token.canonical().split(' ').map(move |text| Self { text: text.to_owned(), is_name })
    }

    /// The words of a folded name.
    pub(crate) fn names(name: &str) -> Vec<Self> {
        name.split(' ').map(|text| Self { text: text.to_owned(), is_name: true }).collect()
    }

    pub(crate) fn key(&self) -> Cow<'_, str> {
        lexicon::singular(&self.text)
    }

    /// A noun is the same as its plural, but "Williams" is not "William".
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.text == other.text || !(self.is_name && other.is_name) && self.key() == other.key()
    }

    pub(crate) fn has(&self, class: Class) -> bool {
        Classes::of(&self.text).has(class)
    }

    /// Whether what it modifies may not be so without it: "former", "non-profit", "nut-free".
    pub(crate) fn is_privative(&self) -> bool {
        const CLASSES: Classes = Classes::all(&[Class::Privative, Class::Doubt]);
        self.text.split('-').chain([self.text.as_str()]).any(|part| Classes::of(part).meets(CLASSES))
    }

    pub(crate) fn is_any(&self, texts: &[&str]) -> bool {
        texts.contains(&self.text.as_str())
    }

    pub(crate) fn is_plural(&self) -> bool {
        !self.is_name && lexicon::is_plural(&self.text)
    }

    pub(crate) fn is_adjective(&self) -> bool {
        const ENDINGS: [&str; 10] = ["al", "ic", "ive", "ous", "ed", "ble", "ful", "less", "ary", "est"];
        let listed = Classes::all(&[Class::Adjective, Class::Ranking]);
        Classes::of(&self.text).meets(listed)
            || self.is_name && lexicon::is_of_a_people(&self.text)
            || !self.is_name
                && self.text.len() > 4
                && ENDINGS.iter().any(|ending| self.text.ends_with(ending))
    }

    pub(crate) fn ranks(&self) -> bool {
        let ordinal = self.text.starts_with(|first: char| first.is_ascii_digit())
            && ["st", "nd", "rd", "th"].iter().any(|ending| self.text.ends_with(ending));
        self.has(Class::Ranking)
            || ordinal
            || !self.is_name && self.text.len() > 5 && self.text.ends_with("est")
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> = (self.quantity.iter().map(ToString::to_string))
            .chain(self.date.iter().map(ToString::to_string))
            .chain(self.words.iter().map(|word| word.text.clone()))
            .chain(self.links.iter().map(ToString::to_string))
            .collect();
        formatter.write_str(&parts.join(" "))
    }
}
