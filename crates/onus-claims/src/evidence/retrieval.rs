//! Ranks the passages for a claim.

use std::collections::HashMap;

use crate::knowledge_base::KnowledgeBase;
use crate::passage::{Form, Passage};
use crate::terms::{self, Terms};
use crate::text::{Case, Token};

/// How many passages are scored for one claim. The rarest terms choose them.
const MOST_SCORED: usize = 4000;
/// Words that start with as many of the same letters are taken for forms of one word.
const ROOT: usize = 5;

/// The passages that hold each term, in order.
#[derive(Debug)]
pub(crate) struct Retriever {
    postings: HashMap<String, Vec<usize>>,
    /// How many terms each passage has.
    lengths: Vec<usize>,
    covers: Vec<Terms>,
}

/// What the forms of a word share, under a mark that no term has.
pub(super) fn root(term: &str) -> Option<String> {
    term.get(..ROOT).filter(|root| root.chars().all(char::is_alphabetic)).map(|root| format!("~{root}"))
}

impl Retriever {
    pub(super) fn new(knowledge: &KnowledgeBase) -> Self {
        let covers = knowledge
            .covers
            .iter()
            .map(|cover| indexed(&knowledge.names.tokens(&cover.text, Case::Fragment)));
        let mut retriever = Self { postings: HashMap::new(), lengths: Vec::new(), covers: covers.collect() };
        for (at, passage) in knowledge.passages.iter().enumerate() {
            let terms = knowledge.terms_of(passage);
            retriever.lengths.push(terms.len());
            let roots: Terms = terms.iter().filter_map(|term| root(term)).collect();
            terms
                .into_iter()
                .chain(roots)
                .for_each(|term| retriever.postings.entry(term).or_default().push(at));
        }
        retriever
    }

    pub(super) fn listed(&self, term: &str) -> &[usize] {
        self.postings.get(term).map_or(&[], Vec::as_slice)
    }

    pub(super) fn holds(&self, passage: usize, term: &str) -> bool {
        self.listed(term).binary_search(&passage).is_ok()
    }

    pub(super) fn cover_holds(&self, cover: usize, term: &str) -> bool {
        self.covers.get(cover).is_some_and(|terms| terms.contains(term))
    }

    /// Inverse document frequency, in sixteenths of a bit. Integers rank the same on every machine.
    pub(super) fn weight(&self, term: &str) -> u64 {
        let ratio = ((self.lengths.len() as u128 + 1) << 16) / (self.listed(term).len() as u128).max(1);
        let whole = ratio.max(1 << 16).ilog2();
        let sixteenths = (ratio >> (whole - 4)) & 15;
        32 + 16 * u64::from(whole - 16) + sixteenths as u64
    }
}

impl KnowledgeBase {
    pub(super) fn retriever(&self) -> &Retriever {
        self.retriever.get_or_init(|| Retriever::new(self))
    }

    /// Whether a passage has the term, or a heading above it does.
    pub(super) fn has_term(&self, at: usize, term: &str) -> bool {
        let retriever = self.retriever();
        let mut covers = self.passages.get(at).into_iter().flat_map(|passage| self.covers_of(passage));
        retriever.holds(at, term) || covers.any(|(cover, _)| retriever.cover_holds(cover, term))
    }

    /// The passages with any of the terms, the best first. Of two that hold the same, the shorter wins.
    pub(super) fn rank(&self, terms: &[&str]) -> Vec<usize> {
        let retriever = self.retriever();
        let mut lists: Vec<_> =
            terms.iter().map(|term| (retriever.listed(term), term, retriever.weight(term))).collect();
        lists.sort_by_key(|(list, ..)| list.len());
        let mut found: Vec<_> =
            lists.iter().flat_map(|(list, ..)| list.iter().copied()).take(MOST_SCORED).collect();
        found.sort_unstable();
        found.dedup();
        found.sort_by_cached_key(|at| {
            let Some(passage) = self.passages.get(*at) else { return Default::default() };
            let worth = |(list, term, weight): &(&[usize], &&str, u64)| match list.binary_search(at) {
                Ok(_) => 4 * weight,
                Err(_) if self.covers_of(passage).any(|(cover, _)| retriever.cover_holds(cover, term)) => {
                    4 * weight
                }
                Err(_) => 0,
            };
            let length = retriever.lengths.get(*at).map_or(0, |length| *length as u64);
            let handicap =
                if matches!(passage.form, Form::Heading) || passage.text.ends_with('?') { 100 } else { 0 };
            std::cmp::Reverse(lists.iter().map(worth).sum::<u64>() * 1024 / (200 + handicap + length))
        });
        found
    }

    /// A passage's own terms, and those of what its pronouns and short names stand for.
    fn terms_of(&self, passage: &Passage) -> Terms {
        let mut terms = indexed(&self.names.tokens(passage.said(), Case::Sentence));
        let parties =
            passage.statements.iter().flat_map(|statement| statement.phrases()).filter(|it| it.is_name());
        terms.extend(parties.flat_map(|name| &name.words).map(|word| terms::stem(&word.text)));
        if let Some(field) = passage.field() {
            terms.extend(field.label.windows(2).map(|pair| terms::stem(&pair.concat())));
        }
        terms
    }
}

fn indexed(tokens: &[Token]) -> Terms {
    let initials = crate::names::implied_words(tokens).map(|word| terms::stem(&word));
    terms::of(tokens).into_iter().chain(tokens.iter().filter_map(terms::closed_up)).chain(initials).collect()
}
