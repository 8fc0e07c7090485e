//! How much of a claim its passages cover, as the numbers that the support model weighs.

use std::collections::{BTreeMap, BTreeSet};

use super::denial::refuses;
use super::passages::{Gathered, Wanted};
use crate::claim::Claim;
use crate::knowledge_base::KnowledgeBase;
use crate::lexicon::Verb;

impl KnowledgeBase {
    pub(super) fn features(&self, claim: &Claim, found: &Gathered<'_>) -> BTreeMap<&'static str, f64> {
        let Gathered { main, shown, nearby, .. } = found;
        let terms: Vec<_> = found.terms().collect();
        let denies = claim.tokens.iter().any(refuses);
        let missing = |among: &BTreeSet<usize>, loosely: bool| -> Vec<&Wanted<'_>> {
            terms.iter().copied().filter(|it| !self.any_has(among, &it.term, loosely, denies)).collect()
        };
        let absent = missing(nearby, true);
        let is_absent = |it: &&Wanted<'_>| absent.iter().any(|other| other.term == it.term);
        let longest_gap = terms.split(|it| !is_absent(it)).map(<[_]>::len).max().unwrap_or(0);
        let is_verb = |it: &&&Wanted<'_>| Verb::of(&it.token.text).known || it.token.is_adverb();
        let shown_tokens: Vec<_> = shown.iter().flat_map(|at| self.tokens_of(*at)).collect();
        let sequence: Vec<_> = shown_tokens.iter().flat_map(crate::terms::of_token).collect();
        let are_neighbours = |pair: &&[&Wanted<'_>]| {
            sequence
                .windows(3.min(sequence.len()).max(1))
                .any(|near| pair.iter().all(|it| near.contains(&it.term)))
        };

        let share = |count: usize| count as f64 / terms.len().max(1) as f64;
        let damped = |count: usize| (count as f64).sqrt();
        BTreeMap::from([
            ("constant", 1.0),
            ("length", damped(terms.len())),
            ("share_not_in_main", share(missing(&BTreeSet::from([*main]), false).len())),
            ("share_not_shown", share(missing(shown, false).len())),
            ("share_absent", share(absent.len())),
            ("absent", damped(absent.len())),
            ("absent_nouns", damped(absent.len() - absent.iter().filter(is_verb).count())),
            (
                "absent_names",
                damped(absent.iter().filter(|it| it.token.is_name() || it.token.is_numeric()).count()),
            ),
            ("longest_gap", damped(longest_gap)),
            ("share_of_pairs_kept", share(terms.windows(2).filter(are_neighbours).count() + 1)),
        ])
    }
}
