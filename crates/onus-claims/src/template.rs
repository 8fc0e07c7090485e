//! A relation's phrasing as a statement with two gaps: "… is based in …".

use crate::grammar::{self, Purpose};
use crate::lexicon::{Class, Form, Trait, Verb};
use crate::phrase::{Argument, Phrase, Role, Shape};
use crate::statement::{Statement, Tense};
use crate::text::{Case, Kind, Token, tokenize};

/// No token is spelled like these.
const GAPS: [&str; 2] = ["<subject>", "<object>"];
const MOST_WORDS: usize = 12;

#[derive(Clone, Debug)]
pub(crate) struct Template(Statement);

/// A statement, taken apart by a template.
#[derive(Clone)]
pub(crate) struct Bound {
    pub(crate) ends: [Phrase; 2],
    /// All that the template does not account for.
    pub(crate) rest: Statement,
}

impl Template {
    /// The ways to read a phrasing, the likeliest first. "Support hours" is a verb and its object, or a thing that one has.
    pub(crate) fn readings(phrasing: &str) -> Vec<Self> {
        let words = tokenize(&phrasing.replace('_', " "), Case::Ignored);
        let Some(last) = words.last().filter(|_| words.len() <= MOST_WORDS) else { return Vec::new() };
        let first = words.iter().find(|word| !word.is_adverb() && !word.has(Class::Negator)).unwrap_or(last);
        let verb = first.verb();
        let form = verb.as_ref().map(|verb| verb.form);
        let is_open = last.has(Class::Preposition);
        let is_passive = is_open
            && form.is_some_and(Form::may_be_participle)
            && words.iter().filter(|word| word.is_content() && !word.is_adverb()).count() == 1
            && !verb.as_ref().is_some_and(|verb| verb.is(Trait::Intransitive));
        let is_finite = first.is_auxiliary()
            || !is_passive && matches!(form, Some(Form::Third | Form::Past))
            || !is_passive && form.is_some_and(Form::may_be_participle) && (words.len() == 1 || is_open);
        let is_bare_verb = verb.is_some_and(|verb| verb.known && verb.form == Form::Base)
            && !last.is("of")
            && (words.len() == 1 || is_open);

        let mut readings = Vec::new();
        let is_noun = !is_open
            && words.iter().all(Token::is_content)
            && !(is_finite && Verb::of(&first.text).known && words.len() == 1);
        if is_finite {
            readings.extend(Self::clause(&[], &words));
        } else if is_open {
            readings.extend(Self::clause(&["is"], &words));
            readings.iter_mut().filter(|_| is_passive).for_each(|reading| reading.0.tense = Tense::Untensed);
        }
        if is_noun {
            readings.push(Self::attribute(&words));
        }
        match words.as_slice() {
            [word] if word.is_any(&["type", "kind", "category"]) => {
                readings.extend(Self::clause(&["is", "a"], &[]))
            }
            [word] if word.is("status") => readings.extend(Self::clause(&["is"], &[])),
            _ => {}
        }
        if is_bare_verb {
            readings.extend(Self::clause(&["does"], &words));
        }
        if let ("has", [_, noun @ ..]) = (first.text.as_str(), words.as_slice())
            && !noun.is_empty()
            && noun.iter().all(Token::is_content)
        {
            readings.insert(0, Self::attribute(noun));
        }
        readings.iter_mut().for_each(|reading| reading.0.normalize());
        readings
    }

    /// "The `noun` of … is …"
    fn attribute(noun: &[Token]) -> Self {
        let [owner, value] = GAPS.map(|gap| Phrase::of(&[Token::new(gap, 0..0, Kind::Name)], Shape::Bare));
        let links = vec![Argument(Role::preposition("of"), owner)];
        Self(Statement::copula(value, Phrase { links, ..Phrase::of(noun, Shape::Bare) }))
    }

    fn clause(auxiliary: &[&str], words: &[Token]) -> Option<Self> {
        let [subject, object] = GAPS.map(|gap| Token::new(gap, 1..1, Kind::Name));
        let auxiliary = auxiliary.iter().map(|word| Token::new(*word, 1..1, Kind::Word));
        let tokens: Vec<_> =
            [subject].into_iter().chain(auxiliary).chain(words.iter().cloned()).chain([object]).collect();
        let parse = grammar::parse(&tokens, Purpose::Claim, None);
        let [statement] = <[Statement; 1]>::try_from(parse.statements).ok()?;
        let gaps = statement.phrases().into_iter().filter_map(gap).count();
        (gaps == 2 && parse.unread.is_empty() && statement.condition.is_empty()).then_some(Self(statement))
    }

    /// What two phrasings share if they differ only in tense or articles.
    pub(crate) fn outline(&self) -> String {
        Statement { tense: Tense::Present, ..self.0.clone() }.to_string()
    }

    pub(crate) fn statement(&self) -> &Statement {
        &self.0
    }

    /// The statement that the phrasing makes of two things.
    pub(crate) fn of(&self, subject: &Phrase, object: &Phrase) -> Statement {
        let mut statement = self.0.clone();
        fill(&mut statement.arguments, [subject, object]);
        statement
    }

    /// Takes `statement` apart, if it has this phrasing.
    pub(crate) fn bind(&self, statement: &Statement) -> Option<Bound> {
        let mode =
            statement.mode.strip_suffix(self.0.mode.as_slice()).filter(|_| statement.verb == self.0.verb)?;
        if self.0.negated && !statement.negated
            || !self.0.manner.iter().all(|word| statement.manner.contains(word))
        {
            return None;
        }
        let mut ends = [None, None];
        let arguments = take(&self.0.arguments, &statement.arguments, &mut ends)?;
        let [subject, object] = ends;
        // "Is a leader in" is not "is in".
        if arguments.iter().any(|argument| argument.0 == Role::Object) {
            return None;
        }
        let mut rest = Statement {
            arguments,
            mode: mode.to_vec(),
            negated: statement.negated != self.0.negated,
            ..statement.clone()
        };
        rest.manner.retain(|word| !self.0.manner.contains(word));
        Some(Bound { ends: [subject?, object?], rest })
    }

    /// Puts together, in this phrasing, what [`bind`](Self::bind) took apart.
    pub(crate) fn rebuild(&self, Bound { ends: [subject, object], mut rest }: Bound) -> Statement {
        let core = self.of(&subject, &object);
        rest.arguments.splice(..0, core.arguments);
        rest.mode.extend(core.mode);
        rest.manner.extend(core.manner);
        rest.negated ^= core.negated;
        rest.verb = core.verb;
        rest.sort_arguments();
        rest
    }
}

fn gap(phrase: &Phrase) -> Option<usize> {
    let [word] = phrase.words.as_slice() else { return None };
    GAPS.iter().position(|gap| *gap == word.text)
}

fn fill(arguments: &mut [Argument], ends: [&Phrase; 2]) {
    for Argument(_, phrase) in arguments {
        match gap(phrase).and_then(|gap| ends.get(gap)) {
            Some(end) => {
                let shape = phrase.shape;
                phrase.clone_from(end);
                if phrase.shape == Shape::Bare {
                    phrase.shape = shape;
                }
            }
            None => fill(&mut phrase.links, ends),
        }
    }
}

/// Matches each of `wanted` with one of `found`, and gives those that are left over.
fn take(wanted: &[Argument], found: &[Argument], ends: &mut [Option<Phrase>; 2]) -> Option<Vec<Argument>> {
    let mut left = found.to_vec();
    for Argument(role, pattern) in wanted {
        let is_dated = |argument: &Argument| argument.0 == Role::Time && role.is_any(&["in", "on"]);
        let at = left.iter().position(|it| it.0 == *role).or_else(|| left.iter().position(is_dated))?;
        let Argument(_, phrase) = left.remove(at);
        if let Some(end) = gap(pattern).and_then(|gap| ends.get_mut(gap)) {
            *end = Some(phrase);
        } else if !pattern.has_words_of(&phrase)
            || pattern.quantity != phrase.quantity
            || !take(&pattern.links, &phrase.links, ends)?.is_empty()
        {
            return None;
        }
    }
    Some(left)
}
