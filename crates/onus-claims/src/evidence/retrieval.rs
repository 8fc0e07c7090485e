//! Ranks the passages for a claim.

use crate::knowledge_base::KnowledgeBase;
use crate::passage::Form;
use crate::retriever::Retriever;

/// How many passages are scored for one claim. The rarest terms choose them.
const MOST_SCORED: usize = 4000;

impl KnowledgeBase {
    pub(super) fn retriever(&self) -> &Retriever {
        self.retriever.get_or_init(|| Retriever::new(&self.names, &self.passages, &self.covers))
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
            let is_above =
                |term| self.covers_of(passage).any(|(cover, _)| retriever.cover_holds(cover, term));
            let held =
                lists.iter().filter(|(list, term, _)| list.binary_search(at).is_ok() || is_above(term));
            let worth: u64 = held.map(|(.., weight)| 4 * weight).sum();
            let length = retriever.length(*at);
            let handicap =
                if matches!(passage.form, Form::Heading) || passage.text.ends_with('?') { 100 } else { 0 };
            std::cmp::Reverse(worth * 1024 / (200 + handicap + length))
        });
        found
    }
}
