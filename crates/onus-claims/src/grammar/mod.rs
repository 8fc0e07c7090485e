//! A shallow grammar of English, from a sentence's tokens to statements.
//!
//! It works from the outside in: [`sentence`] takes off brackets and conditions, [`clause`] splits what is
//! left at the verb that [`main_verb`] finds, and [`predicate`] reads on from there. No word is thrown
//! away. One that no rule takes is kept verbatim in a phrase, becomes a condition, or is listed as unread.

mod asides;
mod clause;
mod complements;
mod distribution;
mod main_verb;
mod noun_list;
mod noun_phrase;
mod predicate;
mod pronouns;
mod sentence;
mod subject;
mod verb_group;

pub(crate) use main_verb::{has_verb, is_clause, split as subject_and_predicate, starts_predicate};
pub(crate) use pronouns::Antecedent;
pub(crate) use sentence::pointer;

use crate::lexicon::Form;
use crate::phrase::{Argument, Phrase, Role, Shape};
use crate::statement::Statement;
use crate::text::{Kind, Token, after, skip};

/// A longer sentence is not parsed, which bounds the depth and the work of every rule.
pub(crate) const MAX_TOKENS: usize = 200;
/// Lists multiply; a sentence that would make more statements than this is not parsed.
const MAX_STATEMENTS: usize = 128;

/// Nor is one whose statements would hold this many times its own words.
const MAX_GROWTH: usize = 16;

/// An ambiguous sentence is read weakly as a source and strongly as a claim.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    #[default]
    Source,
    Claim,
}

#[derive(Debug, Default)]
pub(crate) struct Parse {
    pub(crate) statements: Vec<Statement>,
    /// Words that no statement holds. The statements are true without them.
    pub(crate) unread: Vec<String>,
    /// What follows "unlike".
    pub(crate) contrast: Vec<Phrase>,
    /// What a pronoun in the next sentence may stand for.
    pub(crate) antecedent: Option<Antecedent>,
}

/// Parses a sentence. There are no statements where it has no clause that the grammar can read.
pub(crate) fn parse(tokens: &[Token], purpose: Purpose, antecedent: Option<&Antecedent>) -> Parse {
    let mut parser = Parser { purpose, antecedent, ..Parser::default() };
    let read = tokens.len() <= MAX_TOKENS && parser.sentence(tokens).is_some();
    if !read || parser.statements.len() > MAX_STATEMENTS || parser.lost {
        return Parse::default();
    }
    let Parser { mut statements, mut unread, contrast, condition, tail, topic, .. } = parser;
    for statement in &mut statements {
        statement.condition.clone_from(&condition);
        if !statement.identifies() {
            statement.condition.extend_from_slice(&tail);
        }
    }
    if statements.iter().all(Statement::identifies) {
        unread.extend(tail);
    }
    let size = |statement: &Statement| {
        statement.phrases().iter().map(|phrase| 1 + phrase.words.len()).sum::<usize>()
            + statement.only.len()
            + statement.condition.len()
    };
    if statements.iter().map(size).sum::<usize>() > MAX_GROWTH * tokens.len() {
        return Parse::default();
    }
    let antecedent = Antecedent::of(topic, &statements);
    Parse { statements, unread, contrast, antecedent }
}

/// The phrases of a table cell or a heading: a list where it is one, and otherwise its words.
pub(crate) fn phrases(tokens: &[Token]) -> Vec<Phrase> {
    let mut parser = Parser::default();
    let list =
        (tokens.len() <= MAX_TOKENS).then(|| parser.noun_list(tokens, noun_list::Place::Cell)).flatten();
    match list {
        Some((list, [])) if parser.statements.is_empty() && !list.negated && !parser.lost => list.phrases,
        _ if tokens.iter().all(|token| token.is_name() || token.is_content()) => {
            vec![Phrase::of(tokens, Shape::Bare)]
        }
        _ => vec![Phrase::verbatim(tokens)],
    }
}

/// What a table's header says of a subject whose cell is "yes": "supports refunds", "waterproof".
pub(crate) fn said_of(subject: &Phrase, header: &[Token]) -> Vec<Statement> {
    let mut parser = Parser::default();
    let is_finite = header.len() > 1
        && header.first().is_some_and(|first| {
            first.is_auxiliary() || first.verb().is_some_and(|verb| verb.form == Form::Third)
        });
    let copula = (!is_finite).then(|| Token::new("is", 1..1, Kind::Word));
    let tokens: Vec<_> = copula.into_iter().chain(header.iter().cloned()).collect();
    if let Some((group, rest)) = verb_group::VerbGroup::finite(&tokens) {
        parser.predicates(&noun_list::List::one(subject.clone()), group, rest, true);
    }
    if parser.lost || parser.statements.len() > 1 || !parser.condition.is_empty() {
        Vec::new()
    } else {
        parser.statements
    }
}

/// The state of one sentence's parse.
#[derive(Default)]
struct Parser<'a> {
    purpose: Purpose,
    antecedent: Option<&'a Antecedent>,
    /// The subject of the sentence's first clause.
    topic: Vec<Phrase>,
    /// The subject of the clause that is being read.
    subject: Vec<Phrase>,
    /// Phrases and adverbs before the subject, which hold for every main clause.
    fronted: complements::Fronted,
    /// Whether a subject is being read.
    in_subject: bool,
    /// The preposition whose list is being read after an object, and how many tokens follow it.
    preposition: Option<(String, usize)>,
    statements: Vec<Statement>,
    condition: Vec<String>,
    /// Words at the end that no rule took. They may limit anything but what a name is said to be.
    tail: Vec<String>,
    contrast: Vec<Phrase>,
    unread: Vec<String>,
    /// Set by what spoils the whole sentence: a pronoun with nothing to stand for, or too long a list.
    lost: bool,
}

impl Parser<'_> {
    fn state(&mut self, statement: Statement) {
        self.lost |= self.statements.len() >= MAX_STATEMENTS;
        if !self.lost {
            self.statements.push(statement);
        }
    }

    /// Makes everything in the sentence depend on these words.
    fn limit_by(&mut self, tokens: &[Token]) {
        self.condition.extend(Phrase::verbatim(tokens).words.into_iter().map(|word| word.text));
    }

    /// Passes over words that the rest of the sentence does not depend on.
    fn leave_unread(&mut self, tokens: &[Token]) {
        self.unread.extend(tokens.iter().filter(|token| !token.is_mark()).map(|token| token.text.clone()));
    }
}

/// A clause that narrows a noun, as a link of that noun.
fn relative(clause: &[Token]) -> Argument {
    Argument(Role::Complement, Phrase::verbatim(skip(clause, &["that", "which", "who"])))
}

/// The tokens after `words`, where they start with them.
fn after_words<'t>(tokens: &'t [Token], words: &[&str]) -> Option<&'t [Token]> {
    words.iter().try_fold(tokens, |tokens, word| after(tokens, &[word]))
}

/// Splits after the leading tokens that pass `test`.
fn span(tokens: &[Token], test: impl Fn(&Token) -> bool) -> (&[Token], &[Token]) {
    crate::text::find(tokens, |token| !test(token)).unwrap_or((tokens, &[]))
}

/// The part of `tokens` before `rest`, which is its tail.
fn before<'t>(tokens: &'t [Token], rest: &[Token]) -> &'t [Token] {
    tokens.get(..tokens.len().saturating_sub(rest.len())).unwrap_or_default()
}
