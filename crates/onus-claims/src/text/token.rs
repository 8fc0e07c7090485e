//! A word, number, date or mark, and what the grammar asks of one.

use std::ops::Range;

use super::Date;
use crate::lexicon::{Class, Classes, Form, Trait, Verb};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Token {
    /// In lower case and without accents. A number, date or unit has its one spelling.
    pub(crate) text: String,
    /// Where it stands in its sentence, in bytes.
    pub(crate) span: Range<usize>,
    pub(crate) kind: Kind,
    pub(crate) classes: Classes,
    /// The words of the canonical name, where the token is another name for an entity.
    pub(crate) alias_of: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Word,
    /// A word that is written as a name.
    Name,
    Number,
    /// Four digits that may be a year or a count.
    Year,
    /// What a number measures.
    Unit,
    Date(Date),
    /// Punctuation.
    Mark,
    /// Anything else: the grammar cannot tell what it means.
    Symbol,
}

impl Token {
    pub(crate) fn new(text: impl Into<String>, span: Range<usize>, kind: Kind) -> Self {
        let text = text.into();
        let classes = match kind {
            Kind::Word => Classes::of(&text),
            Kind::Name => Classes::of(&text).without(Classes::FUNCTION.with(Classes::ADVERB)),
            _ => Classes::default(),
        };
        Self { text, span, kind, classes, alias_of: None }
    }

    /// Whether it is this word or mark. A name that is spelled the same is not.
    pub(crate) fn is(&self, text: &str) -> bool {
        self.kind != Kind::Name && self.text == text
    }

    pub(crate) fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub(crate) fn has(&self, class: Class) -> bool {
        self.classes.has(class)
    }

    pub(crate) fn has_any(&self, classes: &[Class]) -> bool {
        self.classes.meets(Classes::all(classes))
    }

    pub(crate) fn is_name(&self) -> bool {
        self.kind == Kind::Name
    }

    pub(crate) fn is_mark(&self) -> bool {
        self.kind == Kind::Mark
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self.kind, Kind::Number | Kind::Year)
    }

    pub(crate) fn is_numeric(&self) -> bool {
        self.is_number() || matches!(self.kind, Kind::Date(_))
    }

    pub(crate) fn is_adverb(&self) -> bool {
        self.classes.meets(Classes::ADVERB)
    }

    pub(crate) fn is_auxiliary(&self) -> bool {
        self.classes.meets(Classes::AUXILIARY)
    }

    pub(crate) fn is_determiner(&self) -> bool {
        self.classes.meets(Classes::DETERMINER)
    }

    /// Whether it says something of its own, unlike a mark or a word that only gives structure.
    pub(crate) fn is_content(&self) -> bool {
        !self.is_mark() && !self.classes.meets(Classes::FUNCTION) && !self.has(Class::Filler)
    }

    /// The token as a verb, unless it is a name, a number, an adverb or a function word.
    pub(crate) fn verb(&self) -> Option<Verb> {
        let open = self.kind == Kind::Word && self.is_content() && !self.is_adverb();
        (open || self.is("provided")).then(|| Verb::of(&self.text))
    }

    pub(crate) fn is_known_verb(&self) -> bool {
        self.verb().is_some_and(|verb| verb.known)
    }

    pub(crate) fn is_known_as(&self, form: Form) -> bool {
        self.verb().is_some_and(|verb| verb.known && verb.form == form)
    }

    pub(crate) fn may_be_participle(&self) -> bool {
        self.verb().is_some_and(|verb| verb.form.may_be_participle())
    }

    pub(crate) fn reports(&self) -> bool {
        self.verb().is_some_and(|verb| verb.is(Trait::Reporting))
    }

    pub(crate) fn opens_noun(&self) -> bool {
        self.is_name() || self.is_determiner() || self.is_numeric()
    }

    /// The date that it is or may be.
    pub(crate) fn date(&self) -> Option<Date> {
        match self.kind {
            Kind::Date(date) => Some(date),
            Kind::Year => Date::in_year(&self.text),
            _ => None,
        }
    }

    /// The text under which it is compared: an alias gives way to its entity's name.
    pub(crate) fn canonical(&self) -> &str {
        self.alias_of.as_deref().unwrap_or(&self.text)
    }
}

/// What is asked of a run of tokens. Each test is for any one of the texts or classes given.
pub(crate) trait Tokens: AsRef<[Token]> {
    fn first_is(&self, texts: &[&str]) -> bool {
        self.as_ref().first().is_some_and(|first| first.is_any(texts))
    }

    fn first_has(&self, classes: &[Class]) -> bool {
        self.as_ref().first().is_some_and(|first| first.has_any(classes))
    }

    fn last_is(&self, texts: &[&str]) -> bool {
        self.as_ref().last().is_some_and(|last| last.is_any(texts))
    }

    fn any_is(&self, texts: &[&str]) -> bool {
        self.as_ref().iter().any(|token| token.is_any(texts))
    }

    fn any_has(&self, classes: &[Class]) -> bool {
        self.as_ref().iter().any(|token| token.has_any(classes))
    }

    fn before(&self, at: usize) -> Option<&Token> {
        self.as_ref().get(at.checked_sub(1)?)
    }
}

impl Tokens for [Token] {}

/// The tokens after a first one that is any of `texts`.
pub(crate) fn after<'t>(tokens: &'t [Token], texts: &[&str]) -> Option<&'t [Token]> {
    tokens.split_first().filter(|(first, _)| first.is_any(texts)).map(|(_, rest)| rest)
}

/// The tokens without a first one that is any of `texts`.
pub(crate) fn skip<'t>(tokens: &'t [Token], texts: &[&str]) -> &'t [Token] {
    after(tokens, texts).unwrap_or(tokens)
}

/// Splits before the first token that passes `test`.
pub(crate) fn find(tokens: &[Token], test: impl Fn(&Token) -> bool) -> Option<(&[Token], &[Token])> {
    tokens.split_at_checked(tokens.iter().position(test)?)
}

/// The tokens without punctuation at either end.
pub(crate) fn trim_marks(mut tokens: &[Token]) -> &[Token] {
    let loose = |token: &Token| token.is_mark() && !token.is_any(&["(", ")", "'s", "?"]);
    while let [first, rest @ ..] = tokens
        && loose(first)
    {
        tokens = rest;
    }
    while let [rest @ .., last] = tokens
        && loose(last)
    {
        tokens = rest;
    }
    tokens
}

/// The tokens as they are spelled in `sentence`.
pub(crate) fn spelled<'a>(sentence: &'a str, tokens: &[Token]) -> &'a str {
    let start = tokens.iter().map(|token| token.span.start).min().unwrap_or(0);
    let end = tokens.iter().map(|token| token.span.end).max().unwrap_or(0);
    sentence.get(start..end).unwrap_or_default()
}
