//! What a clause says. Facts and claims are both made of statements.

use std::collections::BTreeSet;
use std::fmt;

use crate::lexicon::{Class, Classes, Trait, Verb, has_trait, singular, synonym};
use crate::phrase::{Argument, Phrase, Role, Shape};

/// A verb and its arguments, in the active voice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Statement {
    /// The verb's lemma.
    pub(crate) verb: String,
    /// The subject and the object where there are any, then the rest in the order written.
    pub(crate) arguments: Vec<Argument>,
    pub(crate) tense: Tense,
    pub(crate) negated: bool,
    /// Words that change what is asserted: "may", "try to", "rarely".
    pub(crate) mode: Vec<String>,
    /// Adverbs without which it still holds.
    pub(crate) manner: Vec<String>,
    /// What "only" covers, in sorted order.
    pub(crate) only: Vec<String>,
    /// The words of any condition, attribution or doubt under which it is said.
    pub(crate) condition: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Tense {
    #[default]
    Present,
    /// The past and the perfect.
    Past,
    /// A participle, as in "a firm based in Oslo", which serves for either.
    Untensed,
}

impl Statement {
    /// "`subject` is `complement`".
    pub(crate) fn copula(subject: Phrase, complement: Phrase) -> Self {
        let arguments = vec![Argument(Role::Subject, subject), Argument(Role::Object, complement)];
        Self { verb: "be".into(), arguments, ..Self::default() }
    }

    pub(crate) fn is_copula(&self) -> bool {
        self.verb == "be"
    }

    /// Whether it is simply asserted: not denied, possible or conditional.
    pub(crate) fn is_plain(&self) -> bool {
        !self.negated && self.mode.is_empty() && self.condition.is_empty()
    }

    /// Whether it happened, and its condition only says when: "wrote it while she lived in Oslo".
    pub(crate) fn is_only_dated(&self) -> bool {
        const LIMITS: Classes = Classes::all(&[Class::Conditional, Class::Doubt, Class::Hedge]);
        let Some((first, rest)) = self.condition.split_first() else { return false };
        let limits = |word: &String| {
            word.starts_with('[') || Classes::of(word).meets(LIMITS) || Verb::of(word).is(Trait::Reporting)
        };
        self.tense == Tense::Past
            && !self.negated
            && self.mode.is_empty()
            && ["while", "when", "until"].contains(&first.as_str())
            && !rest.iter().any(limits)
    }

    /// Whether it says what sort of thing a name stands for, or when someone was born.
    pub(crate) fn identifies(&self) -> bool {
        match self.arguments.as_slice() {
            [Argument(Role::Subject, name), Argument(Role::Object, sort), ..] => {
                self.is_copula()
                    && !self.negated
                    && self.mode.is_empty()
                    && name.is_name()
                    && sort.shape == Shape::Indefinite
            }
            [Argument(Role::Object, name), Argument(Role::Time, _)] => self.verb == "bear" && name.is_name(),
            _ => false,
        }
    }

    /// The role of the party that its verb shows to be a person, if it shows that.
    pub(crate) fn person(&self) -> Option<Role> {
        let role = if self.verb == "bear" { Role::Object } else { Role::Subject };
        has_trait(&self.verb, Trait::Personal).then_some(role)
    }

    /// Every word, number and part of a date in it, in the singular.
    pub(crate) fn terms(&self) -> BTreeSet<String> {
        let qualifiers = [&self.mode, &self.manner, &self.condition]
            .into_iter()
            .flatten()
            .flat_map(|words| words.split(' '));
        let marks =
            self.negated.then_some("not").into_iter().chain((!self.only.is_empty()).then_some("only"));
        let mut terms: BTreeSet<_> =
            qualifiers.chain(marks).map(|word| singular(word).into_owned()).collect();
        terms.insert(self.verb.clone());
        for phrase in self.phrases() {
            terms.extend(phrase.words.iter().map(|word| word.key().into_owned()));
            terms.extend(phrase.quantity.iter().map(|quantity| quantity.1.clone()));
            terms.extend(phrase.date.iter().flat_map(|date| date.terms()));
        }
        terms
    }

    /// Gives one form to what English says in two.
    pub(crate) fn normalize(&mut self) {
        if let Some(verb) = synonym(&self.verb) {
            self.verb = verb.into();
        }
        let is_located = matches!(self.verb.as_str(), "locate" | "situate");
        let has_agent = self.argument(&Role::Subject).is_some();
        match self.arguments.as_mut_slice() {
            // "The shop was opened" is "the shop opened", and "is located in" is "is in".
            [Argument(role @ Role::Object, _), ..]
                if !has_agent
                    && (is_located
                        || has_trait(&self.verb, Trait::Ergative) && self.tense != Tense::Present
                        || has_trait(&self.verb, Trait::Mutual)) =>
            {
                *role = Role::Subject;
                if is_located {
                    self.verb = "be".into();
                }
            }
            // "There are ten beds in Ward 3" is "Ward 3 has ten beds".
            [Argument(Role::Subject, there), Argument(Role::Object, _), Argument(role, place)]
                if self.verb == "be"
                    && there.text() == "there"
                    && role.is_any(&["in", "at", "on"])
                    && place.date.is_none() =>
            {
                std::mem::swap(there, place);
                self.arguments.pop();
                self.verb = "have".into();
            }
            // "The capital of Peru is Lima" is "Lima is the capital of Peru".
            [Argument(Role::Subject, described), Argument(Role::Object, value), rest @ ..]
                if self.verb == "be" =>
            {
                let is_value = value.is_value()
                    || value.is_name() && value.shape != Shape::Indefinite
                    || value.shape == Shape::Bare
                        && !described.links.is_empty()
                        && value.links.is_empty()
                        && rest.is_empty();
                if is_value && described.shape == Shape::Definite && !described.is_name() {
                    std::mem::swap(described, value);
                }
            }
            _ => {}
        }
        for Argument(role, phrase) in &mut self.arguments {
            if phrase.date.is_some() && role.is_any(&["in", "on"]) {
                *role = Role::Time;
            } else if matches!(role, Role::Subject | Role::Object) {
                phrase.count_years();
            }
        }
    }

    pub(crate) fn argument(&self, role: &Role) -> Option<&Phrase> {
        self.arguments.iter().find(|argument| argument.0 == *role).map(|argument| &argument.1)
    }

    /// The subject, the object and the other arguments, where it has the first two.
    pub(crate) fn parties(&self) -> Option<(&Phrase, &Phrase, &[Argument])> {
        let [Argument(Role::Subject, subject), Argument(Role::Object, object), rest @ ..] = &*self.arguments
        else {
            return None;
        };
        Some((subject, object, rest))
    }

    /// Every phrase, each before those that hang on it.
    pub(crate) fn phrases(&self) -> Vec<&Phrase> {
        let mut phrases = Vec::new();
        for Argument(_, phrase) in &self.arguments {
            phrase.collect(&mut phrases);
        }
        phrases
    }

    /// Puts the subject and the object first, and keeps the order of the rest.
    pub(crate) fn sort_arguments(&mut self) {
        self.arguments.sort_by_key(|Argument(role, _)| match role {
            Role::Subject => 0,
            Role::Object => 1,
            _ => 2,
        });
    }
}

impl Tense {
    pub(crate) fn agrees_with(self, other: Self) -> bool {
        self == other || self == Self::Untensed || other == Self::Untensed
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self.argument(&Role::Subject).map_or_else(|| "…".to_owned(), ToString::to_string);
        let not = self.negated.then(|| "not".to_owned());
        let verb = [&self.mode, not.as_slice(), &self.manner, std::slice::from_ref(&self.verb)].concat();
        let tense = if self.tense == Tense::Past { " (past)" } else { "" };
        write!(formatter, "{subject} | {}{tense}", verb.join(" "))?;
        for argument in self.arguments.iter().filter(|argument| argument.0 != Role::Subject) {
            write!(formatter, " | {argument}")?;
        }
        if !self.only.is_empty() {
            write!(formatter, " | only: {}", self.only.join(", "))?;
        }
        if !self.condition.is_empty() {
            write!(formatter, " | limited by: {}", self.condition.join(" "))?;
        }
        Ok(())
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Role::Preposition(preposition) => write!(formatter, "{preposition} {}", self.1),
            Role::Time if self.1.date.is_some() => write!(formatter, "in {}", self.1),
            Role::Aside => write!(formatter, "({})", self.1),
            _ => self.1.fmt(formatter),
        }
    }
}
