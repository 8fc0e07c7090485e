//! Finds the passages that have a term, without a scan.

use std::collections::HashMap;

use crate::names::{Names, implied_words};
use crate::passage::{Cover, Passage};
use crate::terms::{self, Terms};
use crate::text::{Case, Token};

/// Words that start with as many of the same letters are taken for forms of one word.
const ROOT: usize = 5;

/// The passages that hold each term, in order.
#[derive(Debug)]
pub(crate) struct Retriever {
    postings: HashMap<String, Vec<usize>>,
    lengths: Vec<usize>,
    covers: Vec<Terms>,
}

/// What the forms of a word share, under a mark that no term has.
pub(crate) fn root(term: &str) -> Option<String> {
    term.get(..ROOT).filter(|root| root.chars().all(char::is_alphabetic)).map(|root| format!("~{root}"))
}

impl Retriever {
    pub(crate) fn new(names: &Names, passages: &[Passage], covers: &[Cover]) -> Self {
        let covers = covers.iter().map(|cover| indexed(&names.tokens(&cover.text, Case::Fragment)));
        let mut retriever = Self { postings: HashMap::new(), lengths: Vec::new(), covers: covers.collect() };
        for (at, passage) in passages.iter().enumerate() {
            let terms = terms_of(names, passage);
            retriever.lengths.push(terms.len());
            let roots: Terms = terms.iter().filter_map(|term| root(term)).collect();
            for term in terms.into_iter().chain(roots) {
                retriever.postings.entry(term).or_default().push(at);
            }
        }
        retriever
    }

    pub(crate) fn listed(&self, term: &str) -> &[usize] {
        self.postings.get(term).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn holds(&self, passage: usize, term: &str) -> bool {
        self.listed(term).binary_search(&passage).is_ok()
    }

    pub(crate) fn cover_holds(&self, cover: usize, term: &str) -> bool {
        self.covers.get(cover).is_some_and(|terms| terms.contains(term))
    }

    /// How many terms a passage has.
    pub(crate) fn length(&self, passage: usize) -> u64 {
        self.lengths.get(passage).map_or(0, |length| *length as u64)
    }

    /// Inverse document frequency, in sixteenths of a bit. Integers rank the same on every machine.
    pub(crate) fn weight(&self, term: &str) -> u64 {
        let ratio = ((self.lengths.len() as u128 + 1) << 16) / (self.listed(term).len() as u128).max(1);
        let whole = ratio.max(1 << 16).ilog2();
        let sixteenths = (ratio >> (whole - 4)) & 15;
        32 + 16 * u64::from(whole - 16) + sixteenths as u64
    }
}

/// A passage's own terms, and those of what its pronouns and short names stand for.
fn terms_of(names: &Names, passage: &Passage) -> Terms {
    let mut terms = indexed(&names.tokens(passage.said(), Case::Sentence));
    let parties =
        passage.statements.iter().flat_map(|statement| statement.phrases()).filter(|it| it.is_name());
    terms.extend(parties.flat_map(|name| &name.words).map(|word| terms::stem(&word.text)));
    if let Some(field) = passage.field() {
        terms.extend(field.label.windows(2).map(|pair| terms::stem(&pair.concat())));
    }
    terms
}

fn indexed(tokens: &[Token]) -> Terms {
    let initials = implied_words(tokens).map(|word| terms::stem(&word));
    terms::of(tokens).into_iter().chain(tokens.iter().filter_map(terms::closed_up)).chain(initials).collect()
}
