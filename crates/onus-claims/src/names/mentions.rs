//! The entities that a claim names, and the names in it that the domain does not know.

use super::{LONGEST_NAME, Names, Usage};
use crate::lexicon::{self, Class, Classes, Form, Verb};
use crate::phrase::{self, Phrase, Role, Shape, Word};
use crate::statement::Statement;
use crate::terms;
use crate::text::{Token, Tokens};

/// Words that take a capital without naming anything by themselves.
const NO_ENTITY: Classes =
    Classes::all(&[Class::Time, Class::Title, Class::Office, Class::Designator, Class::LegalForm]);

/// Each run of words that are written as names, with a number that ends one: "Gate 12".
pub(crate) fn name_runs(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let runs = tokens.chunk_by(|token, next| token.is_name() && (next.is_name() || next.is_number()));
    runs.filter(|run| run.first().is_some_and(Token::is_name)).flat_map(|run| run.chunks(LONGEST_NAME))
}

/// The initials that a text's names could go by: "FC".
pub(crate) fn implied_words(tokens: &[Token]) -> impl Iterator<Item = String> {
    let titles = tokens.split(|token| !token.is_name() && !token.is_any(&["of", "and", "for"]));
    titles.flat_map(|title| {
        let letters: Vec<_> =
            title.iter().filter(|word| word.is_name()).filter_map(|word| word.text.chars().next()).collect();
        (2..=letters.len().min(5)).map(move |length| letters.iter().skip(letters.len() - length).collect())
    })
}

/// Whether a phrase is a thing, and not an amount, a date or a clause.
pub(crate) fn is_term(phrase: &Phrase) -> bool {
    phrase.quantity.is_none()
        && phrase.shape != Shape::Verbatim
        && (1..=LONGEST_NAME).contains(&phrase.words.len())
}

/// Each word of a name with each of the next `reach` words.
pub(super) fn neighbours(run: &[Token], reach: usize) -> impl Iterator<Item = String> {
    run.iter().enumerate().flat_map(move |(at, token)| {
        run.iter().skip(at + 1).take(reach).map(move |next| format!("{} {}", token.text, next.text))
    })
}

/// Whether the first word's capital marks a name, going by the word and by what follows it.
pub(super) fn opens_with_name(tokens: &[Token]) -> bool {
    let [first, next, ..] = tokens else { return true };
    let form = next.verb().map(|verb| verb.form);
    let is_singular = form == Some(Form::Third)
        && next.verb().is_some_and(|verb| verb.known || tokens.get(2).is_some_and(Token::is_name))
        || next.is_any(&["is", "was", "has", "does"]);
    let is_past = matches!(form, Some(Form::Past | Form::PastOrParticiple));
    let ends_phrase =
        next.is_auxiliary() || next.is_adverb() || next.is_any(&["'s", ",", "(", "and", "never"]) || is_past;
    let is_plural =
        lexicon::is_plural(&first.text) && !["as", "is", "os"].iter().any(|it| first.text.ends_with(it));
    first.alias_of.is_some() || !is_english(&first.text) && (is_singular || ends_phrase && !is_plural)
}

fn names_among(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    words.chunk_by(|word, next| word.is_name == next.is_name).filter(|run| phrase::is_name(run))
}

fn is_english(word: &str) -> bool {
    Verb::of(word).known || !Classes::of(word).is_empty() || lexicon::is_abstract_noun(word)
}

impl Names {
    /// The real names in a claim that neither the sources, the vocabulary nor the question bear in any spelling.
    pub(crate) fn unknown<'t>(
        &self,
        text: &str,
        tokens: &'t [Token],
        is_parsed: bool,
        question: &[Token],
    ) -> Vec<&'t [Token]> {
        let asked = terms::of(question);
        let is_borne = |word: &Token| {
            let is_asked = terms::of_token(word).iter().any(|term| asked.contains(term));
            is_asked
                || word.is_number()
                || Classes::of(&lexicon::singular(&word.text)).meets(NO_ENTITY)
                || self.has_in_any_spelling(word)
        };
        // Nobody is called "TVs".
        let is_abbreviated_noun = |word: &Token| {
            let written = crate::text::spelled(text, std::slice::from_ref(word));
            written.strip_suffix('s').is_some_and(|it| it.chars().all(char::is_uppercase))
        };
        let is_ordinary = |word: &Token| {
            word.text.len() < 3
                || is_abbreviated_noun(word)
                || crate::question::opens_question(word)
                || is_english(&word.text)
                || lexicon::unit(&word.text).is_some()
                || word.text.split('-').any(lexicon::is_of_a_people)
        };
        // Capitals that open a sentence or a label, or that every word has, mark no name.
        let others_are_borne = || tokens.iter().skip(1).filter(|it| it.is_name()).all(is_borne);
        let is_plain = is_parsed && tokens.len() <= LONGEST_NAME;
        let is_titled = tokens.iter().all(|it| it.is_name() || !it.is_content());
        let is_real = |name: &[Token]| {
            let at = tokens.element_offset(name.first()?)?;
            let opens = tokens.get(..at)?.last().is_none_or(|before| before.is_any(&[":", "-", "("]));
            // Nor do those of "our Pricing Page".
            let is_label = tokens.get(at + name.len()).is_some_and(|after| after.is(":"))
                || name.len() > 1
                    && name.last()?.text == "page"
                    && tokens.before(at).is_some_and(|it| it.text == "our");
            let is_subject = at == 0 && is_plain && others_are_borne() && self.is_about_names(tokens);
            Some(!is_titled && !is_label && (!opens || is_subject || name.len() > 1 && is_plain))
        };
        let is_unknown = |name: &&[Token]| {
            let parts = name.iter().flat_map(|word| word.text.split('-'));
            let initials: String = parts.filter_map(|part| part.chars().next()).collect();
            // Sources that say "Bell" do not rule out "Ada Bell".
            let is_longer = name.iter().any(|word| self.is_whole_name(word) && self.is_used_as_name(word));
            let has_stranger = name.iter().any(|word| !is_borne(word) && !is_ordinary(word));
            (has_stranger || is_plain && self.is_mixed_up(name))
                && !is_longer
                && (name.len() == 1 || self.usage(&initials).is_none())
        };
        self.names_in(tokens).filter(|name| is_unknown(name) && is_real(name) == Some(true)).collect()
    }

    /// Whether all but a claim's first word is in the sources, so that only its subject is new.
    fn is_about_names(&self, claim: &[Token]) -> bool {
        claim.iter().skip(1).filter(|it| it.is_content()).all(|word| self.has_in_any_spelling(word))
    }

    /// "Ada Lund" is unknown although Ada Bell and Per Lund are not. So is "Dock 3", where no dock has that number.
    fn is_mixed_up(&self, name: &[Token]) -> bool {
        let pairs =
            |word: &Token| self.neighbours.range(format!("{} ", word.text)..format!("{}!", word.text));
        let is_apart = match name {
            [dock, number] if number.is_number() => pairs(dock).any(|pair| pair.ends_with(char::is_numeric)),
            [given, surname] => {
                pairs(given).next().is_some()
                    && [given, surname].iter().all(|it| self.usage(&it.text) == Some(Usage::Proper))
            }
            _ => false,
        };
        is_apart && !neighbours(name, 1).all(|pair| self.neighbours.contains(&pair))
    }

    pub(crate) fn has_word(&self, word: &Token) -> bool {
        let is_there = |part: &str| self.usage(part).is_some() || self.usage(&Verb::of(part).lemma).is_some();
        word.alias_of.is_some() || word.text.split(['-', '/']).all(is_there) || self.has_root(&word.text)
    }

    fn has_in_any_spelling(&self, word: &Token) -> bool {
        let text = word.text.as_str();
        // "CA" for California.
        let shortened = (2..text.len().min(4)).filter_map(|length| text.get(..length));
        let is_shortened = shortened
            .filter(|it| !Classes::of(it).meets(Classes::FUNCTION))
            .any(|it| matches!(self.usage(it), Some(Usage::Proper | Usage::Opening)));
        // "Tim" for Timothy.
        let mut longer = self.words.range(text.to_owned()..).take_while(|(other, _)| other.starts_with(text));
        let is_familiar = longer.any(|(_, usage)| matches!(usage, Usage::Proper | Usage::Opening));
        is_familiar || self.has_word(word) || self.usage(&text.replace('-', "")).is_some() || is_shortened
    }

    /// Whether a word of the sources differs from this one only in its last few letters.
    fn has_root(&self, word: &str) -> bool {
        let Some(root) = word.get(..word.len().saturating_sub(3).max(4)) else { return false };
        let mut alike = self.words.range(root.to_owned()..).take_while(|(other, _)| other.starts_with(root));
        alike.any(|(other, _)| other.len() <= word.len() + 4)
    }

    /// The names in a claim. A first word that has its capital only for being first is none.
    pub(crate) fn names_in<'t>(&self, tokens: &'t [Token]) -> impl Iterator<Item = &'t [Token]> {
        let is_name = |first: &Token| match tokens.get(1) {
            Some(next) if next.is_name() || next.is_number() => {
                !Verb::of(&first.text).known || self.usage(&first.text).is_some()
            }
            _ => opens_with_name(tokens) || self.usage(&first.text) == Some(Usage::Proper),
        };
        let skipped = usize::from(
            tokens.first().is_some_and(|first| !is_name(first) || crate::question::opens_question(first)),
        );
        name_runs(tokens.get(skipped..).unwrap_or_default())
    }

    /// Whether a word that is written with a capital is a name to the sources, and not only a heading or a label.
    pub(crate) fn is_used_as_name(&self, word: &Token) -> bool {
        word.alias_of.is_some()
            || match self.usage(&word.text) {
                Some(Usage::Proper) => !word.classes.meets(NO_ENTITY),
                Some(Usage::Opening | Usage::Both) => word.is_name() && self.subjects.contains(&word.text),
                _ => false,
            }
    }

    pub(crate) fn is_whole_name(&self, token: &Token) -> bool {
        let key = super::key_of(std::slice::from_ref(token));
        self.entities.contains_key(&key) && !self.aliases.contains_key(&key)
    }

    /// Every known entity among the words, longest name first, in order.
    pub(crate) fn mentioned(&self, mut words: &[Word]) -> Vec<String> {
        let mut found = Vec::new();
        while !words.is_empty() {
            let longest = (1..=LONGEST_NAME.min(words.len())).rev().find_map(|length| {
                let name = words
                    .get(..length)
                    .filter(|name| name.last().is_some_and(|last| !last.has(Class::Article)))?;
                Some((length, self.entity(name)?))
            });
            found.extend(longest.map(|(_, name)| name.to_owned()));
            let (name, rest) = words.split_at(longest.map_or(1, |(length, _)| length));
            // "The Oslo depot" names Oslo too.
            let inner = names_among(name).filter(|run| run.len() < name.len());
            found.extend(inner.filter_map(|run| self.entity(run)).map(str::to_owned));
            words = rest;
        }
        found
    }

    /// What a statement relates, subject first: its names, and its subject and object whatever they are.
    pub(crate) fn endpoints(&self, statement: &Statement) -> Vec<String> {
        let canonical =
            |words: &[Word]| self.entity(words).map_or_else(|| phrase::text(words), str::to_owned);
        let mut endpoints = Vec::new();
        for (at, argument) in statement.arguments.iter().enumerate() {
            let mut phrases = Vec::new();
            argument.1.collect(&mut phrases);
            for (depth, phrase) in phrases.into_iter().enumerate() {
                let is_description = statement.is_copula() && argument.0 == Role::Object;
                let is_party = depth == 0
                    && at < 2
                    && !is_description
                    && !matches!(argument.0, Role::Time | Role::Aside);
                if let Some((sort, name)) = phrase.words.split_last()
                    && is_party
                    && !sort.is_name
                    && sort.has(Class::Kind)
                    && phrase::is_name(name)
                    && self.entity(&phrase.words).is_none()
                {
                    endpoints.push(canonical(name));
                } else if is_term(phrase) && (is_party || phrase.is_name()) {
                    endpoints.push(canonical(&phrase.words));
                }
                if !phrase.is_name() {
                    endpoints.extend(names_among(&phrase.words).flat_map(|run| self.mentioned(run)));
                }
            }
        }
        endpoints
    }
}
