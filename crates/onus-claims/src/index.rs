//! Finds the facts that could bear on a statement, without a scan.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use crate::passage::Passage;
use crate::phrase::{self, Argument, Phrase, Role, Word};
use crate::statement::Statement;
use crate::text;

/// The places of facts, as a sentence and a statement in it, under each of their keys. Keys are hashes: a
/// collision only adds a candidate that matching then rejects, and each list is in the order of the sources.
#[derive(Debug, Default)]
pub(crate) struct Index(HashMap<u64, Vec<(u32, u32)>>);

/// A fact, and the place of its sentence.
pub(crate) type Candidate<'a> = (usize, &'a Statement);

/// What a fact is listed under, besides its verb and polarity.
#[derive(Hash)]
enum Key<'a> {
    Word(&'a str),
    /// A subject only ever matches whole, and its words may each be common.
    Subject(&'a str),
    /// A subject with a name, so that a lookup is as quick however much is known of either.
    Pair(u64, &'a str),
    /// A negative fact, which denies more than it names: the head of its subject, and of its next argument.
    Denial([&'a str; 2]),
}

impl Index {
    pub(crate) fn new(sentences: &[Passage]) -> Self {
        let mut index = Self::default();
        for (at, sentence) in (0..=u32::MAX).zip(sentences) {
            for (place, fact) in (0..=u32::MAX).zip(&sentence.statements) {
                let next = fact
                    .arguments
                    .iter()
                    .find(|argument| argument.0 != Role::Subject)
                    .map(|argument| &argument.1);
                let denial =
                    fact.negated.then(|| denial_key(fact, &head(fact.argument(&Role::Subject)), &head(next)));
                for key in keys(fact, fact.negated, &fact.arguments, |_| true).into_iter().chain(denial) {
                    index.add(key, (at, place));
                }
            }
        }
        index
    }

    fn add(&mut self, key: u64, place: (u32, u32)) {
        let listed = self.0.entry(key).or_insert_with(|| Vec::with_capacity(1));
        if listed.last() != Some(&place) {
            listed.push(place);
        }
    }

    fn listed(&self, key: u64) -> &[(u32, u32)] {
        self.0.get(&key).map_or(&[], Vec::as_slice)
    }

    /// Every fact with the statement's verb, the given polarity and the words of `arguments`, and some others.
    pub(crate) fn candidates<'a, 's>(
        &'a self,
        sentences: &'a [Passage],
        statement: &Statement,
        negated: bool,
        arguments: impl IntoIterator<Item = &'s Argument>,
    ) -> impl Iterator<Item = Candidate<'a>> {
        // "In Spain" is also matched by "in the north of Spain", and "is Spanish" by "is a Spanish firm".
        let matches_whole = |Argument(role, phrase): &Argument| {
            phrase.is_name() && !role.is_any(&["in"]) && !statement.is_copula()
        };
        let lists =
            keys(statement, negated, arguments, matches_whole).into_iter().map(|key| self.listed(key));
        at(sentences, lists.min_by_key(|list| list.len()).unwrap_or_default())
    }

    /// Every negative fact whose arguments are among the statement's, and some others.
    pub(crate) fn denials<'a>(
        &'a self,
        sentences: &'a [Passage],
        statement: &Statement,
    ) -> impl Iterator<Item = Candidate<'a>> {
        let (subject, mut keys) = (head(statement.argument(&Role::Subject)), Vec::new());
        for noun in statement.arguments.iter().map(|argument| head(Some(&argument.1))).chain([Cow::default()])
        {
            keys.extend([subject.as_ref(), ""].map(|subject| denial_key(statement, subject, &noun)));
        }
        keys.into_iter().flat_map(|key| at(sentences, self.listed(key)))
    }
}

fn at<'a>(sentences: &'a [Passage], places: &'a [(u32, u32)]) -> impl Iterator<Item = Candidate<'a>> {
    places.iter().filter_map(|(sentence, statement)| {
        let at = usize::try_from(*sentence).ok()?;
        Some((at, sentences.get(at)?.statements.get(usize::try_from(*statement).ok()?)?))
    })
}

fn keys<'s>(
    statement: &Statement,
    negated: bool,
    arguments: impl IntoIterator<Item = &'s Argument>,
    is_paired: impl Fn(&Argument) -> bool,
) -> Vec<u64> {
    let key = |key: Key<'_>| hash((&statement.verb, negated, key));
    let (mut keys, mut subject) = (Vec::new(), None::<u64>);
    for argument @ Argument(role, phrase) in arguments {
        let mut phrases = Vec::new();
        phrase.collect(&mut phrases);
        // A decade is matched by a date, which has no words.
        let words =
            phrases.iter().flat_map(|phrase| &phrase.words).filter(|word| text::decade(&word.text).is_none());
        keys.extend(words.map(|word| key(Key::Word(&word.key()))));
        if *role == Role::Subject && !phrase.words.is_empty() {
            subject = Some(key(Key::Subject(&phrase::key(&phrase.words))));
            keys.extend(subject);
        } else if let Some(subject) = subject.filter(|_| is_paired(argument)) {
            keys.push(key(Key::Pair(subject, &phrase::key(&phrase.words))));
        }
    }
    keys
}

fn denial_key(statement: &Statement, subject: &str, next: &str) -> u64 {
    hash((&statement.verb, Key::Denial([subject, next])))
}

fn head(phrase: Option<&Phrase>) -> Cow<'_, str> {
    phrase.and_then(Phrase::head).map(Word::key).unwrap_or_default()
}

fn hash(key: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(key)
}
