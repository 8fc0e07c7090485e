//! Gathers the passages that bear on a claim.

use std::collections::BTreeSet;

use crate::claim::{Claim, Setting};
use crate::knowledge_base::KnowledgeBase;
use crate::lexicon::Class;
use crate::passage::{Field, Form, Narrows, Value};
use crate::phrase::Role;
use crate::retriever::root;
use crate::statement::Statement;
use crate::terms;
use crate::text::{Case, Token};

/// How many of the best passages are considered, and how far on either side of those that are chosen.
const RANKED: usize = 24;
const NEARBY: usize = 40;
const MOST_SHOWN: usize = 8;
/// In bytes. The reader's time grows with it, and a passage is never cut.
const ROOM: usize = 520;
/// In terms. A short claim says one thing, and passages from afar would only lend it words.
pub(super) const LONGEST_SHORT_CLAIM: usize = 5;

/// A term of a claim.
pub(super) struct Wanted<'c> {
    pub(super) term: String,
    pub(super) token: &'c Token,
    pub(super) is_light: bool,
}

pub(super) struct Gathered<'c> {
    pub(super) wanted: Vec<Wanted<'c>>,
    /// The passage that has most of the claim.
    pub(super) main: usize,
    /// It, and those that bring most of the rest: what the reader is shown.
    pub(super) shown: BTreeSet<usize>,
    /// Whether the others only say who or what the main one is about.
    pub(super) is_single: bool,
    /// Those, the next best, and all that stand near them.
    pub(super) nearby: BTreeSet<usize>,
    /// The best passage of all, where a heading or a row keeps the claim from it.
    pub(super) barred: Option<usize>,
}

impl<'c> Gathered<'c> {
    pub(super) fn terms(&self) -> impl Iterator<Item = &Wanted<'c>> {
        weighty(&self.wanted)
    }
}

/// The terms that say something of their own.
fn weighty<'w, 'c>(wanted: &'w [Wanted<'c>]) -> impl Iterator<Item = &'w Wanted<'c>> {
    wanted.iter().filter(|it| !it.is_light)
}

impl KnowledgeBase {
    pub(super) fn gather<'c>(&self, claim: &'c Claim, setting: &Setting<'_>) -> Option<Gathered<'c>> {
        let wanted = self.wanted(claim);
        let ranked = self.rank(&weighty(&wanted).map(|it| it.term.as_str()).collect::<Vec<_>>());
        let is_usable = |at: &usize| {
            setting.admits(*at) && self.passages.get(*at).is_some_and(|it| !matches!(it.form, Form::Code))
        };
        let barred = ranked.first().copied().filter(|best| !setting.admits(*best));
        let ranked: Vec<_> = ranked.into_iter().filter(is_usable).take(RANKED).collect();
        let main = ranked.first().copied().or(barred)?;
        let is_usable = |at: &usize| is_usable(at) && !self.is_about_another(*at, main, claim, &wanted);
        let ranked: Vec<_> = ranked.into_iter().filter(is_usable).collect();
        let is_short = weighty(&wanted).count() <= LONGEST_SHORT_CLAIM;
        let mut shown = self.with_antecedent(main);
        let mut is_single = true;
        let passage = |at: &usize| self.passages.get(*at);
        let length = |at: &usize| passage(at).map_or(0, |passage| passage.said().len());
        let is_beside = |at: &usize| {
            passage(at).zip(passage(&main)).is_some_and(|(it, main_passage)| {
                it.cover == main_passage.cover && at.abs_diff(main) <= 2 || it.field().is_some()
            })
        };
        let beside: Vec<_> =
            (main.saturating_sub(2)..=main + 2).filter(|at| is_beside(at) && is_usable(at)).collect();
        while shown.len() < MOST_SHOWN {
            let is_shown = |it: &Wanted<'_>| shown.iter().any(|at| self.has_term(*at, &it.term));
            let missing: Vec<_> = weighty(&wanted).filter(|it| !is_shown(it)).collect();
            let room = ROOM.saturating_sub(shown.iter().map(length).sum());
            let gain = |at: &usize| {
                let brought = missing.iter().filter(|it| self.has_term(*at, &it.term));
                brought.map(|it| self.retriever().weight(&it.term)).sum::<u64>()
                    * (2 + u64::from(is_beside(at)))
            };
            let fits = |at: &&usize| length(at) <= room && (!is_short || is_beside(at));
            let candidates = ranked.iter().chain(&beside).rev().filter(fits);
            let Some(best) = candidates.max_by_key(|at| gain(at)).filter(|at| gain(at) > 0) else { break };
            shown.insert(*best);
            is_single = false;
        }
        let around = shown.iter().flat_map(|at| at.saturating_sub(NEARBY)..=at + NEARBY);
        let nearby = around.collect::<BTreeSet<_>>().into_iter().filter(is_usable).chain(ranked).collect();
        Some(Gathered { wanted, main, shown, is_single, nearby, barred })
    }

    /// Whether a brief claim about one name would borrow its words from a sentence about another.
    fn is_about_another(&self, at: usize, main: usize, claim: &Claim, wanted: &[Wanted<'_>]) -> bool {
        let subject = |statements: &[Statement]| {
            let subject = statements.first()?.argument(&Role::Subject).filter(|it| it.is_name())?;
            Some(subject.words.iter().map(|word| terms::stem(&word.text)).collect::<Vec<_>>())
        };
        let passage = self.passages.get(at).filter(|it| it.field().is_none() && at != main);
        let Some((own, other)) =
            subject(&claim.parse.statements).zip(passage.and_then(|it| subject(&it.statements)))
        else {
            return false;
        };
        let is_met = |term: &String| self.has_term(main, term) || wanted.iter().any(|it| it.term == *term);
        weighty(wanted).count() <= 2 * LONGEST_SHORT_CLAIM
            && !own.iter().any(|term| self.has_term(at, term))
            && !other.iter().any(is_met)
    }

    fn wanted<'c>(&self, claim: &'c Claim) -> Vec<Wanted<'c>> {
        let (mut wanted, mut seen) = (Vec::new(), BTreeSet::new());
        for token in &claim.tokens {
            let closed = terms::closed_up(token).filter(|term| !self.retriever().listed(term).is_empty());
            let terms = closed.map_or_else(|| terms::of_token(token), |term| vec![term]);
            let fresh = terms.into_iter().filter(|term| seen.insert(term.clone()));
            wanted.extend(fresh.map(|term| Wanted { term, token, is_light: terms::is_light(token) }));
        }
        if wanted.iter().all(|it| it.is_light) {
            wanted.iter_mut().for_each(|it| it.is_light = false);
        }
        wanted
    }

    /// Whether any of the passages has the term, or with `loosely` another form of its word. What a field denies or
    /// leaves empty counts only for a claim that `denies`.
    pub(super) fn any_has(
        &self,
        passages: &BTreeSet<usize>,
        term: &str,
        loosely: bool,
        denies: bool,
    ) -> bool {
        let root = root(term).filter(|_| loosely);
        passages.iter().any(|at| {
            let value = self.field(*at).map(|field| field.value);
            (denies || !matches!(value, Some(Value::No | Value::Unknown)))
                && (self.has_term(*at, term)
                    || root.as_ref().is_some_and(|root| self.retriever().holds(*at, root)))
        })
    }

    /// The passage, and those before it for as long as they open by pointing back.
    fn with_antecedent(&self, main: usize) -> BTreeSet<usize> {
        let points_back = |at: &usize| {
            let (passage, before) = (self.passages.get(*at)?, self.passages.get(at.checked_sub(1)?)?);
            let opening: String = passage.text.chars().take(60).collect();
            let tokens = crate::text::tokenize(&opening, Case::Sentence);
            let mut opening = tokens.iter().take(6).take_while(|token| !token.is_name());
            let refers = opening.any(|token| token.has_any(&[Class::Pronoun, Class::Possessive]));
            let is_prose = matches!((&passage.form, &before.form), (Form::Sentence, Form::Sentence));
            let is_heard = before.voice != crate::passage::Voice::Withheld && before.text.len() <= ROOM;
            (refers && is_prose && is_heard && before.cover == passage.cover).then_some(at - 1)
        };
        std::iter::successors(Some(main), points_back).take(2).collect()
    }

    /// The text that a reader is shown: the passages in order, each after the headings that bear on it.
    pub(super) fn shown_text(&self, Gathered { shown, wanted, .. }: &Gathered<'_>) -> String {
        let (mut parts, mut seen) = (Vec::new(), BTreeSet::new());
        let retriever = self.retriever();
        for (at, passage) in shown.iter().filter_map(|at| Some((*at, self.passages.get(*at)?))) {
            let mut covers: Vec<_> = self.covers_of(passage).collect();
            covers.retain(|(place, cover)| {
                let adds = |it: &Wanted<'_>| {
                    retriever.cover_holds(*place, &it.term)
                        && (passage.field().is_some() || !retriever.holds(at, &it.term))
                };
                let bears =
                    cover.text.ends_with(':') || cover.narrows != Narrows::Nothing || wanted.iter().any(adds);
                bears && !cover.text.is_empty() && cover.text != passage.text && seen.insert(*place)
            });
            parts.extend(covers.iter().rev().map(|(_, cover)| cover.text.as_str()).chain([passage.said()]));
        }
        parts.dedup();
        let closed =
            |part: &&str| format!("{part}{}", if part.ends_with(char::is_alphanumeric) { "." } else { "" });
        parts.iter().map(closed).collect::<Vec<_>>().join(" ")
    }

    pub(super) fn field(&self, passage: usize) -> Option<&Field> {
        self.passages.get(passage)?.field()
    }

    /// How many of the claim's terms a passage has.
    pub(super) fn covered(&self, passage: usize, found: &Gathered<'_>) -> usize {
        found.terms().filter(|it| self.has_term(passage, &it.term)).count()
    }

    pub(super) fn tokens_of(&self, passage: usize) -> Vec<Token> {
        self.passages.get(passage).map(|it| self.names.tokens(it.said(), Case::Sentence)).unwrap_or_default()
    }
}

/// How many of the tokens say something.
pub(super) fn weight_of(tokens: &[Token]) -> usize {
    tokens.iter().filter(|token| token.is_content() && !terms::is_light(token)).count()
}
