//! Puts together what facts and evidence say of a claim.

use std::collections::HashSet;
use std::ops::Range;

use super::{Claim, Examined, Places};
use crate::answer::Cite;
use crate::evidence::Weighing;
use crate::finding::{DEFAULT_THRESHOLD, DemotionReason, FULL_SUPPORT, Finding, Link, Span, Verdict};
use crate::knowledge_base::KnowledgeBase;
use crate::phrase::{Phrase, Shape};
use crate::statement::Statement;
use crate::text::{self, spelled};

const MOST_LISTED: usize = 50;

impl KnowledgeBase {
    pub(super) fn finding(&self, claim: &Examined, answer: &str, places: &mut Places<'_>) -> Finding {
        let Examined { range, said, sentences, open } = claim;
        let written = answer.get(range.clone()).unwrap_or_default();
        let settled = || sentences.iter().map(|(_, settled)| settled);
        let grounds = settled().flat_map(|it| &it.sources).chain(open.iter().flat_map(|it| &it.sources));
        let grounds: Vec<_> = grounds.copied().collect();
        let unknown_links: Vec<_> = text::addresses(written).filter(|link| !self.gives_link(link)).collect();
        let weakest = open.iter().min_by_key(|weighing| weighing.support());
        let contested = open.iter().find(|weighing| weighing.is_contradicted);

        let against = settled().filter(|it| !it.is_open() && it.reason.is_some());
        let against = against.max_by_key(|it| (it.verdict != Verdict::Uncertain, it.verdict));
        let vetoed = |reason| (Verdict::Uncertain, Some(reason), 0);
        let (verdict, demotion_reason, support) = match (against, weakest) {
            (Some(against), _) => (against.verdict, against.reason, 0),
            _ if contested.is_some() => (Verdict::Contested, Some(DemotionReason::Contradicted), 0),
            _ if !unknown_links.is_empty() => vetoed(DemotionReason::UnknownLink),
            _ if self.miscites(&said.cites, &grounds, open) => vetoed(DemotionReason::WrongCitation),
            (_, Some(weakest)) if weakest.is_out_of_scope() => vetoed(DemotionReason::OutOfScope),
            (_, Some(weakest)) => (Verdict::Uncertain, settled().find_map(|it| it.reason), weakest.support()),
            _ => (Verdict::Verified, None, FULL_SUPPORT),
        };
        let lacking = open.iter().flat_map(|weighing| &weighing.lacking).map(String::as_str);
        let unknown = settled().flat_map(|it| &it.unknown_names).map(String::as_str);
        let mut unaccounted = distinct(unknown.chain(lacking).chain(unknown_links).map(str::to_owned));
        unaccounted.truncate(MOST_LISTED);

        let is_transparent = !sentences.is_empty() && settled().all(|it| it.is_transparent);
        let links = is_transparent
            .then(|| sentences.iter().flat_map(|(claim, _)| self.links(claim)).collect::<Vec<_>>());
        let linked = links.iter().flatten().flat_map(|link| link.endpoints.iter().cloned());
        let is_settled = is_transparent && open.is_empty();
        let named = sentences.iter().filter(|_| !is_settled).flat_map(|(claim, _)| self.named(claim));
        let span = places.of(range.clone());
        let mut finding = Finding {
            claim: written.to_owned(),
            verdict,
            endpoints: distinct(linked.chain(named)),
            endpoints_asserted: !sentences.is_empty() && settled().all(|it| it.is_linked),
            links,
            demotion_reason,
            unsupported: Some(spans_of(&unaccounted, written, span)),
            unaccounted,
            sources: self.cite(against.map_or(grounds, |against| against.sources.clone())),
            score: contested.or(weakest).and_then(Weighing::score),
            span: Some(span),
            support: Some(support),
        };
        finding.hold_to(DEFAULT_THRESHOLD);
        finding
    }

    fn gives_link(&self, address: &str) -> bool {
        self.stored.documents.iter().any(|document| document.links.contains(address))
    }

    /// Whether a claim names sources that are not there, or that have none of what it rests on and little of its words.
    fn miscites(&self, cites: &[Cite], grounds: &[usize], open: &[Weighing]) -> bool {
        let documents = &self.stored.documents;
        let is_named =
            |name: &str, file: &str| name.rsplit('/').next().is_some_and(|it| it.eq_ignore_ascii_case(file));
        // A domain's files have no order that an answer could count by, and unnamed sources no names.
        let is_counted = documents.iter().all(|document| !document.name.contains('/'));
        let has_names = documents.iter().any(|document| document.name.contains('.'));
        let files = cites.iter().filter_map(|cite| match cite {
            Cite::Number(number) => {
                is_counted.then(|| number.checked_sub(1).filter(|at| *at < documents.len()))
            }
            Cite::File(file) => has_names.then(|| documents.iter().position(|it| is_named(&it.name, file))),
        });
        let Some(files) = files.collect::<Option<Vec<_>>>() else { return true };
        let is_cited =
            |at: &usize| self.passages.get(*at).is_some_and(|passage| files.contains(&passage.file));
        let is_borne_out = open.iter().any(|weighing| weighing.files.iter().any(|file| files.contains(file)));
        !files.is_empty() && !grounds.is_empty() && !grounds.iter().any(is_cited) && !is_borne_out
    }

    /// Every name in a claim, known or not, and every other entity, so that no wording slips past a rule.
    fn named(&self, claim: &Claim) -> Vec<String> {
        let contrast: Vec<_> =
            claim.parse.contrast.iter().flat_map(|it| self.names.mentioned(&it.words)).collect();
        let mut named = self.names.mentioned(&Phrase::of(&claim.tokens, Shape::Verbatim).words);
        named.retain(|name| !contrast.contains(name));
        named.into_iter().chain(self.strangers(claim)).collect()
    }

    fn strangers(&self, claim: &Claim) -> impl Iterator<Item = String> {
        let is_stranger =
            |name: &&[text::Token]| self.names.mentioned(&Phrase::of(name, Shape::Bare).words).is_empty();
        self.names
            .names_in(&claim.tokens)
            .filter(is_stranger)
            .map(|name| spelled(&claim.text, name).to_lowercase())
    }

    /// The main statement comes first, so that its subject does.
    fn links(&self, claim: &Claim) -> Vec<Link> {
        let link = |statement: &Statement| {
            let mut endpoints = self.names.endpoints(statement);
            if let Some((_, bound)) = self.relations.find(statement) {
                let ends = bound.ends.iter().map_while(|end| self.names.entity(&end.words));
                endpoints.splice(..0, ends.map(str::to_owned));
            }
            let endpoints = distinct(endpoints.into_iter().chain(self.strangers(claim)));
            Link { relation: self.relations.name(statement), endpoints }
        };
        claim.parse.statements.iter().map(link).collect()
    }
}

/// Where the words stand in a claim. Neighbours make one span.
fn spans_of(words: &[String], claim: &str, within: Span) -> Vec<Span> {
    let is_apart = |range: &Range<usize>| {
        let (before, after) = (claim.get(..range.start).unwrap_or(""), claim.get(range.end..).unwrap_or(""));
        !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    };
    let place =
        |word: &String| claim.match_indices(word.as_str()).map(|(at, _)| at..at + word.len()).find(is_apart);
    let mut ranges: Vec<_> = words.iter().filter_map(place).collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, range| {
        let joins = next.start <= range.end + 1;
        range.end = if joins { range.end.max(next.end) } else { range.end };
        joins
    });
    let mut places = Places::new(claim);
    let spans = ranges.into_iter().map(|range| places.of(range));
    spans.map(|span| Span { start: within.start + span.start, end: within.start + span.end }).collect()
}

fn distinct(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
