//! What a domain calls things: its words, its entities, and their other names.

mod aliases;
mod mentions;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use mentions::{implied_words, is_term, name_runs};

use crate::lexicon::{self, Class, Verb};
use crate::phrase::{self, Phrase, Shape, Word};
use crate::statement::Statement;
use crate::text::{Case, Kind, Token, spelled, tokenize};

/// No longer name is looked for, which keeps the search for names linear.
const LONGEST_NAME: usize = 10;

#[derive(Debug, Default)]
pub(crate) struct Names {
    /// Every word of the sources, in the singular.
    words: BTreeMap<String, Usage>,
    /// Names that are one token, whatever words they hold, each with its entity's spelling.
    fixed: BTreeMap<String, String>,
    /// Abbreviations that the sources define.
    abbreviations: BTreeMap<String, String>,
    /// Whole phrases that stand for a name: "Bell" for "Ada Bell", "Rhine river" for "Rhine".
    aliases: BTreeMap<String, String>,
    /// Each entity's canonical name, under its key.
    entities: BTreeMap<String, String>,
    /// Words that stand next to each other, or nearly, in some name.
    neighbours: BTreeSet<String>,
    /// Words that open a sentence as only a name does.
    subjects: BTreeSet<String>,
}

/// How the sources write a word. A later variant overrules an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    /// Not at all, but they have another form of the name.
    Implied,
    /// With a capital, but only where any word would have one.
    Opening,
    Proper,
    Common,
    Both,
}

/// A name's words, as the tokens of any spelling of it give them.
pub(crate) fn spelling(name: &str) -> String {
    spelling_of(&tokenize(name, Case::Ignored))
}

fn spelling_of(tokens: &[Token]) -> String {
    let words: Vec<_> = tokens.iter().filter(|token| !token.is(".")).map(Token::canonical).collect();
    words.join(" ")
}

fn key_of(tokens: &[Token]) -> String {
    phrase::key(&Phrase::of(tokens, Shape::Bare).words)
}

impl Names {
    /// Adds an entity of the vocabulary.
    pub(crate) fn declare(&mut self, name: &str, aliases: &[String]) {
        let canonical = spelling(name);
        for alias in std::iter::once(name).chain(aliases.iter().map(String::as_str)) {
            self.fixed.insert(spelling(alias), canonical.clone());
            self.note_words(&tokenize(alias, Case::Fragment));
        }
        self.entities.insert(key_of(&tokenize(name, Case::Ignored)), name.to_owned());
    }

    /// The spelling of the entity that has this fixed name.
    pub(crate) fn declared(&self, name: &str) -> Option<&str> {
        self.fixed.get(&spelling(name)).map(String::as_str)
    }

    /// Notes a table cell that is one name although the grammar would split it: "Trinidad and Tobago".
    pub(crate) fn note_cell(&mut self, tokens: &[Token]) {
        let is_name =
            tokens.first().zip(tokens.last()).is_some_and(|(first, last)| first.is_name() && last.is_name());
        let splits = tokens.iter().any(|token| !token.is_content());
        if is_name
            && splits
            && tokens.len() <= LONGEST_NAME
            && tokens.iter().all(|token| token.is_name() || !token.is_content())
        {
            self.fixed.entry(spelling_of(tokens)).or_insert_with_key(Clone::clone);
        }
    }

    /// Notes how a sentence, heading or cell writes its words. All are noted before any is parsed.
    pub(crate) fn note_words(&mut self, tokens: &[Token]) {
        for (at, token) in
            tokens.iter().enumerate().filter(|(_, token)| !token.is_mark() && !token.is_numeric())
        {
            let usage = match token.kind {
                Kind::Name if at == 0 => Usage::Opening,
                Kind::Name => Usage::Proper,
                _ => Usage::Common,
            };
            let parts = token.text.split(['-', '/']).filter(|part| part.len() < token.text.len());
            for word in parts.chain([token.text.as_str()]).map(lexicon::singular) {
                match self.words.get_mut(word.as_ref()) {
                    Some(noted @ (Usage::Proper | Usage::Common))
                        if usage != *noted && usage != Usage::Opening =>
                    {
                        *noted = Usage::Both
                    }
                    Some(noted) => *noted = usage.max(*noted),
                    None => drop(self.words.insert(word.into_owned(), usage)),
                }
            }
        }
        if let [first, _, ..] = tokens
            && first.is_name()
            && mentions::opens_with_name(tokens)
        {
            self.subjects.insert(first.text.clone());
        }
        self.note_abbreviations(tokens);
        for word in implied_words(tokens) {
            self.words.entry(lexicon::singular(&word).into_owned()).or_insert(Usage::Implied);
        }
    }

    /// Notes the names in a text as entities.
    pub(crate) fn note_names(&mut self, text: &str, tokens: &[Token]) {
        for run in name_runs(tokens) {
            let opens = std::ptr::eq(run.as_ptr(), tokens.as_ptr());
            let written = || match run.iter().any(|token| token.alias_of.is_some()) {
                true => spelling_of(run),
                false => {
                    spelled(text, run).to_lowercase().trim_end_matches("'s").trim_end_matches("’s").into()
                }
            };
            if !opens || run.len() > 1 || mentions::opens_with_name(tokens) {
                self.entities.entry(key_of(run)).or_insert_with(written);
            }
            self.neighbours.extend(mentions::neighbours(run, 3));
        }
    }

    /// Notes what a statement is about as entities, names or not.
    pub(crate) fn note_terms(&mut self, statement: &Statement) {
        for phrase in statement.phrases().into_iter().filter(|phrase| is_term(phrase)) {
            self.entities.entry(phrase::key(&phrase.words)).or_insert_with(|| phrase.text());
        }
    }

    /// The tokens of a text, with names marked as the sources use them.
    pub(crate) fn tokens(&self, text: &str, case: Case) -> Vec<Token> {
        let mut tokens = self.with_fixed_names(tokenize(text, case));
        self.drop_definitions(&mut tokens);
        let has_plural_verb = tokens.get(1).is_some_and(|next| next.is_any(&["are", "were", "have", "do"]));
        let goes_on = tokens.get(1).is_some_and(|next| next.is_name() || next.is_number());
        let is_uncased = case == Case::Sentence
            && !(text.contains(char::is_uppercase) && text.contains(char::is_lowercase));
        for (at, token) in tokens.iter_mut().enumerate().filter(|(_, token)| token.alias_of.is_none()) {
            let usage = self.usage(&token.text);
            let is_proper = token.is_name() || token.is_content() && usage == Some(Usage::Proper);
            if let Some(meaning) = self.abbreviations.get(&token.text).filter(|_| is_proper) {
                token.alias_of = Some(self.fixed.get(meaning).unwrap_or(meaning).clone());
                continue;
            }
            let is_plural = || lexicon::is_plural(&token.text);
            let is_plainly_common = || {
                token.text.ends_with("ing") && Verb::of(&token.text).known
                    || is_plural() && (has_plural_verb || !token.text.ends_with('s'))
            };
            let kind = match (token.kind, usage) {
                (Kind::Name, Some(Usage::Common)) if at == 0 && !goes_on => Kind::Word,
                (Kind::Name, Some(Usage::Opening) | None) if at == 0 && is_plainly_common() && !goes_on => {
                    Kind::Word
                }
                (Kind::Word, Some(Usage::Proper)) if may_be_name(token) => Kind::Name,
                (Kind::Word, Some(Usage::Opening))
                    if may_be_name(token) && (at == 0 || is_uncased && !is_plural()) =>
                {
                    Kind::Name
                }
                _ => continue,
            };
            *token = Token::new(std::mem::take(&mut token.text), token.span.clone(), kind);
        }
        tokens
    }

    fn usage(&self, word: &str) -> Option<Usage> {
        self.words.get(lexicon::singular(word).as_ref()).copied()
    }

    /// Makes one token of each fixed name, the longest first.
    fn with_fixed_names(&self, tokens: Vec<Token>) -> Vec<Token> {
        if self.fixed.is_empty() {
            return tokens;
        }
        let mut merged = Vec::with_capacity(tokens.len());
        let mut rest = tokens.into_iter();
        while let Some(start) = rest.as_slice().first().map(|first| first.span.start) {
            let Some((length, canonical)) = self.fixed_name_at(rest.as_slice()) else {
                merged.extend(rest.next());
                continue;
            };
            let name: Vec<_> = rest.by_ref().take(length).collect();
            let span = start..name.last().map_or(start, |last| last.span.end);
            merged.push(Token {
                alias_of: Some(canonical.clone()),
                ..Token::new(spelling_of(&name), span, Kind::Name)
            });
        }
        merged
    }

    fn fixed_name_at(&self, tokens: &[Token]) -> Option<(usize, &String)> {
        let (mut words, mut found) = (String::new(), None);
        for (length, token) in (1..=LONGEST_NAME).zip(tokens) {
            words.push_str(&token.text);
            // An alias such as "IT" or "US" leaves the pronoun alone, and "euro" leaves the unit.
            let is_other_word =
                length == 1 && (!token.is_content() || token.kind == Kind::Unit || token.is_number());
            found = self.fixed.get(&words).filter(|_| !is_other_word).map(|name| (length, name)).or(found);
            words.push(' ');
            let mut longer = self.fixed.range::<String, _>(&words..);
            if !longer.next().is_some_and(|(name, _)| name.starts_with(&words)) {
                break;
            }
        }
        found
    }

    /// The canonical name of the entity that these words stand for.
    pub(crate) fn entity(&self, words: &[Word]) -> Option<&str> {
        let key = phrase::key(words);
        let key = self.aliases.get(&key).map_or(key, |name| phrase::key(&Word::names(name)));
        self.entities.get(&key).map(String::as_str)
    }
}

fn may_be_name(token: &Token) -> bool {
    token.is_content() && !token.is_adverb() && !token.has(Class::Adjective) && !Verb::of(&token.text).known
}
