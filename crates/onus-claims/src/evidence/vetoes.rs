//! Hard evidence against a claim, which no weight and no threshold overrules.

use serde::Serialize;

use super::denial::{denies, refuses};
use super::model::Regime;
use super::near_miss::{is_near_miss, is_reversed};
use super::numbers;
use super::passages::{Gathered, LONGEST_SHORT_CLAIM};
use crate::claim::{Claim, Setting};
use crate::knowledge_base::KnowledgeBase;
use crate::lexicon::{Class, Classes, Trait, Verb};
use crate::passage::Voice;
use crate::statement::Statement;
use crate::terms;
use crate::text::{MASK, Token, Tokens, trim_marks};

/// What stands against a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Veto {
    /// No passage has any of it.
    NoPassage,
    /// The passage that has it is about another case, or is not asserted.
    Scope,
    /// A number, date or time is not borne out.
    Number,
    /// A name is not borne out.
    Name,
    /// One of the two denies what the other asserts.
    Negation,
    /// It adds an "only", an "every", a doubt or a denial.
    Operator,
    /// It has the passage's verb with the parties turned round.
    Roles,
    /// It drops what limits the passage's statement.
    NearMiss,
    /// It leaves out a condition, or that these are someone's words.
    Condition,
    /// A pronoun, its own or the passage's, could mean something else.
    Pronoun,
    /// A cell or a record's value says otherwise, or is empty.
    Field,
    /// The figures that it compares stand the other way.
    Comparison,
    /// The reader is less sure than the domain's `reader.toml` asks.
    Reader,
}

impl KnowledgeBase {
    /// Each veto, with the word that it is about if there is one.
    pub(super) fn vetoes<'c>(
        &self,
        claim: &'c Claim,
        found: &Gathered<'c>,
        setting: &Setting<'_>,
        regime: Regime,
    ) -> Vec<(Veto, Option<&'c Token>)> {
        let is_short = found.terms().count() <= LONGEST_SHORT_CLAIM;
        let is_plain = found.terms().count() <= 2 * LONGEST_SHORT_CLAIM;
        let is_brief = found.terms().filter(|it| !it.token.is_numeric()).count() <= LONGEST_SHORT_CLAIM;
        let covered = |at: usize| self.covered(at, found);
        let is_close = 4 * covered(found.main) >= 3 * found.terms().count();
        let is_whole = is_close && covered(found.main) + 1 >= found.terms().count();
        let (main, voice) = (self.tokens_of(found.main), self.passages.get(found.main).map(|it| it.voice));
        let covers =
            found.shown.iter().filter_map(|at| self.passages.get(*at)).flat_map(|it| self.covers_of(it));
        let headings =
            covers.flat_map(|(_, cover)| self.names.tokens(&cover.text, crate::text::Case::Fragment));
        let shown: Vec<_> = found.shown.iter().flat_map(|at| self.tokens_of(*at)).chain(headings).collect();
        let is_strict = is_short && regime != Regime::Record;
        let has_figures = claim.tokens.iter().any(|it| it.is_numeric() || crate::text::is_time(it));
        let around =
            found.nearby.iter().filter(|_| has_figures && !is_strict).flat_map(|at| self.tokens_of(*at));
        let figures: Vec<_> = shown.iter().cloned().chain(around).collect();

        let facts = found.shown.iter().filter_map(|at| self.passages.get(*at)).flat_map(|it| &it.statements);
        let misreads = |test: fn(&Statement, &Statement) -> bool| {
            let is_open =
                |claimed: &&Statement| self.bearing(claimed, &|at| setting.admits(at)).support.is_none();
            let mut open = claim.parse.statements.iter().filter(is_open);
            open.any(|claimed| facts.clone().any(|fact| test(fact, claimed)))
        };
        let is_barred = found.barred.is_some_and(|barred| {
            (barred == found.main || covered(barred) > covered(found.main))
                && 4 * covered(barred) >= 3 * found.terms().count()
        });
        let reports = claim.tokens.iter().any(Token::reports);
        let names_subject = || {
            let subject = self.names.names_in(&claim.tokens).next().map(terms::of).unwrap_or_default();
            subject.is_subset(&terms::of(&main))
        };
        // "Windows 10" from the question is a name.
        let is_in_asked_name = |number: &Token| {
            let before = claim.tokens.element_offset(number).and_then(|at| claim.tokens.before(at));
            !is_strict && before.is_some_and(Token::is_name) && setting.was_given(&number.text)
        };
        let figures = [figures, self.days_listed(found)].concat();
        let number = numbers::first_unfounded(&figures, &claim.tokens, is_strict)
            .filter(|number| !is_in_asked_name(number))
            .or_else(|| numbers::first_changed(&main, &claim.tokens).filter(|_| is_close));
        let located = [
            (Veto::Number, number),
            (Veto::Name, self.unfounded_name(claim, found, is_strict)),
            (
                Veto::Negation,
                flipped(&main, &shown, &claim.tokens).filter(|_| is_whole && regime != Regime::Record),
            ),
            (Veto::Number, numbers::first_misdated(&main, &claim.tokens).filter(|_| is_whole)),
            (Veto::NearMiss, swapped(&main, &claim.tokens).filter(|_| is_whole && regime != Regime::Record)),
            (Veto::Field, self.misread_field(claim, found)),
            (Veto::Field, is_short.then(|| self.other_state(claim, found)).flatten()),
            (Veto::Number, is_brief.then(|| self.misplaced_figure(claim, found, setting)).flatten()),
            (Veto::Operator, is_plain.then(|| self.unfounded_ranking(claim, found)).flatten()),
        ];
        let general = [
            (Veto::Scope, is_barred),
            (Veto::NoPassage, !is_barred && found.barred == Some(found.main)),
            (Veto::Operator, (is_strict || is_whole && found.is_single) && !has_operators(&shown, claim)),
            (Veto::Operator, claim.tokens.last_is(&["?"])),
            (Veto::Negation, is_plain && self.is_ruled_out(claim, found)),
            (Veto::Roles, misreads(is_reversed)),
            (Veto::NearMiss, is_strict && misreads(is_near_miss)),
            (
                Veto::Condition,
                is_strict && (is_conditional(&main, claim) || voice == Some(Voice::Quoted) && !reports),
            ),
            (Veto::Pronoun, is_short && voice == Some(Voice::Ambiguous) && !names_subject()),
        ];
        let located = located.into_iter().filter(|(_, token)| token.is_some());
        located.chain(general.into_iter().filter(|(_, holds)| *holds).map(|(veto, _)| (veto, None))).collect()
    }

    /// Whether a sentence denies something in nothing but the claim's words: "Day passes are not refundable."
    fn is_ruled_out(&self, claim: &Claim, found: &Gathered<'_>) -> bool {
        let claimed = terms::of(&claim.tokens);
        let rules_out = |at: &usize| {
            let tokens = self.tokens_of(*at);
            let stated = terms::of(&tokens);
            tokens.any_has(&[Class::Negator]) && stated.len() > 2 && stated.is_subset(&claimed)
        };
        !claim.tokens.iter().any(refuses) && found.shown.iter().any(rules_out)
    }

    /// "The cheapest" and "respectively" set things in an order that the sources must state.
    fn unfounded_ranking<'c>(&self, claim: &'c Claim, found: &Gathered<'_>) -> Option<&'c Token> {
        let is_table = self.field(found.main).is_some();
        let ranks = |pair: &'c [Token]| match pair {
            [_, word] if word.is("respectively") => Some(word),
            [the, word] if is_table && the.is("the") && word.text.ends_with("est") => Some(word),
            [most, word] if is_table && most.is_any(&["most", "least"]) => Some(word),
            _ => None,
        };
        let is_stated = |word: &Token| self.any_has(&found.nearby, &terms::stem(&word.text), false, true);
        claim.tokens.windows(2).filter_map(ranks).find(|word| !is_stated(word))
    }

    /// A name that has no word in the passages, or an address that they do not have. A page gives a full name once,
    /// and then a part of it.
    fn unfounded_name<'c>(
        &self,
        claim: &'c Claim,
        found: &Gathered<'_>,
        is_strict: bool,
    ) -> Option<&'c Token> {
        const MAY_DIFFER: Classes =
            Classes::all(&[Class::Title, Class::Designator, Class::LegalForm, Class::Office, Class::Light]);
        let scope = if is_strict { &found.shown } else { &found.nearby };
        let is_there = |word: &Token| {
            let mut terms = terms::of_token(word).into_iter().chain(terms::closed_up(word));
            terms.any(|term| self.any_has(scope, &term, true, true))
        };
        let is_unfounded = |name: &&[Token]| {
            let is_firm = |word: &&Token| {
                !word.classes.meets(MAY_DIFFER) && !crate::lexicon::is_of_a_people(&word.text)
            };
            let initials: String = name.iter().filter_map(|word| word.text.chars().next()).collect();
            let is_known = name.iter().filter(is_firm).any(|word| self.names.is_used_as_name(word));
            (is_strict || is_known)
                && name.iter().any(|word| is_firm(&word))
                && !name.iter().filter(is_firm).any(is_there)
                && !(name.len() > 1 && self.any_has(scope, &initials, false, true))
        };
        let address = claim.tokens.iter().find(|token| token.text.starts_with(MASK) && !is_there(token));
        address.or_else(|| self.names.names_in(&claim.tokens).find(is_unfounded)?.first())
    }
}

/// A word that one of the two has directly under a denial, where the other denies nothing.
fn flipped<'c>(main: &[Token], shown: &[Token], claim: &'c [Token]) -> Option<&'c Token> {
    fn denied(tokens: &[Token]) -> impl Iterator<Item = &Token> {
        let after = |at: usize| {
            tokens.iter().skip(at + 1).take_while(|it| !it.is_mark() && !it.is_any(&["only", "all", "just"]))
        };
        let denials =
            tokens.iter().enumerate().filter(|(_, token)| token.has(Class::Negator) || token.is("no"));
        denials.filter_map(move |(at, _)| after(at).take(3).find(|it| it.is_content() && !it.is_adverb()))
    }
    let is_same =
        |one: &Token, other: &Token| one.is_content() && terms::stem(&one.text) == terms::stem(&other.text);
    match claim.iter().any(refuses) {
        true if shown.iter().any(refuses) => None,
        true => {
            denied(claim).find(|word| main.iter().any(|stated| is_same(stated, word) && !stated.is_name()))
        }
        false => claim.iter().find(|word| {
            let count = shown.iter().filter(|stated| is_same(stated, word)).count();
            count > 0 && count == denied(main).filter(|stated| is_same(stated, word)).count()
        }),
    }
}

/// The one noun that a claim puts in place of its passage's, at the end of a phrase that it copies: "a 2017 comedy book".
fn swapped<'c>(main: &[Token], claim: &'c [Token]) -> Option<&'c Token> {
    let has = |tokens: &[Token], word: &Token| {
        !terms::of(tokens).is_disjoint(&terms::of(std::slice::from_ref(word)))
    };
    let [.., first, second, last] = trim_marks(claim) else { return None };
    let replaces = |run: &[Token]| {
        matches!(run, [one, two, other] if (&one.text, &two.text) == (&first.text, &second.text)
            && other.is_content() && !has(claim, other))
    };
    let is_phrase = [first, second, last].iter().all(|word| word.is_content()) && claim.any_has(&[Class::Be]);
    (is_phrase && !has(main, last) && main.windows(3).any(replaces)).then_some(last)
}

/// Whether the main passage is under a condition or a doubt that the claim leaves out.
fn is_conditional(main: &[Token], claim: &Claim) -> bool {
    let limits = |token: &Token| {
        token.is_any(&["if", "unless", "whether", "assuming", "suppose", "except", "?"])
            || token.has(Class::Doubt) && !token.is_name()
    };
    // "If you want to leave, press Exit" only says who the advice is for.
    let is_advice = matches!(main, [condition, _, want, ..] if condition.is("if") && want.is_any(&["want", "need", "wish"]));
    let main = main.get(usize::from(is_advice)..).unwrap_or(main);
    let words: Vec<_> = trim_marks(&claim.tokens).iter().map(Token::canonical).collect();
    // "Check that the valve is shut" does not say that it is.
    let embeds = |window: &[Token]| match window {
        [verb, that, rest @ ..]
            if that.is("that") && !verb.has(Class::Be) && !Verb::of(&verb.text).is(Trait::Factive) =>
        {
            rest.iter().map(Token::canonical).eq(words.iter().copied())
        }
        _ => false,
    };
    (main.iter().any(limits) || main.windows(words.len() + 2).any(embeds))
        && !claim.tokens.iter().any(|token| limits(token) || token.has(Class::Conditional))
}

/// Silence is neither a denial nor an "only" nor an "every", though a model often takes it for one.
fn has_operators(passage: &[Token], claim: &Claim) -> bool {
    let refuses = |token: &Token| refuses(token) || token.has(Class::Refusal);
    let restricts = |token: &Token| {
        token.has(Class::Only) || token.is_any(&["sole", "exclusive", "just", "single", "entirely", "wholly"])
    };
    let generalises = |token: &Token| {
        token.is_any(&["all", "every", "each", "any", "everyone", "everything", "entire", "whole"])
            || token.is_any(&["always", "never", "throughout"])
    };
    let doubts = |token: &Token| token.has(Class::Doubt) && !token.is_name();
    let lacks = |claimed: &dyn Fn(&Token) -> bool, stated: &dyn Fn(&Token) -> bool| {
        claim.tokens.iter().any(claimed) && !passage.iter().any(stated)
    };
    // Being one thing may rule out being another, and losing rules out winning. Selling tea rules out nothing.
    let is_contrast = |statement: &Statement| {
        statement.is_copula()
            || !passage.iter().filter_map(Token::verb).any(|verb| verb.lemma == statement.verb)
    };
    let denies_by_contrast =
        claim.parse.statements.iter().any(|statement| statement.negated && is_contrast(statement));
    !(lacks(&denies, &refuses) && !denies_by_contrast
        || lacks(&|token| token.has(Class::Only), &restricts)
        || lacks(&|token| token.is_any(&["all", "every", "always"]), &generalises)
        || lacks(&doubts, &doubts))
}
