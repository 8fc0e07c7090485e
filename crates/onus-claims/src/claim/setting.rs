//! Which passages a claim may draw on: those under a heading or row that narrows only if it is about that case.

use super::Claim;
use crate::answer::Said;
use crate::knowledge_base::KnowledgeBase;
use crate::lexicon::Class;
use crate::passage::{Cover, Narrows, Passage, Voice};
use crate::phrase::Role;
use crate::terms::{self, Terms};
use crate::text::Case;

/// The terms of a claim, and then of what stands around it, the nearest first.
pub(crate) struct Setting<'k> {
    knowledge: &'k KnowledgeBase,
    layers: Vec<Terms>,
}

impl<'k> Setting<'k> {
    pub(crate) fn of(knowledge: &'k KnowledgeBase, claim: &Claim, around: &[String], said: &Said) -> Self {
        let around =
            around.iter().chain(&said.setting).map(|text| knowledge.names.tokens(text, Case::Sentence));
        let layer = |tokens: &[crate::text::Token]| {
            let negations =
                tokens.iter().filter(|token| token.has(Class::Negator)).flat_map(|_| ["not", "never"]);
            terms::of(tokens).into_iter().chain(negations.map(str::to_owned)).collect()
        };
        let layers =
            std::iter::once(layer(&claim.tokens)).chain(around.map(|tokens| layer(&tokens))).collect();
        Self { knowledge, layers }
    }

    pub(crate) fn admits(&self, passage: usize) -> bool {
        self.knowledge.passages.get(passage).is_some_and(|passage| {
            passage.voice != Voice::Withheld
                && self.knowledge.covers_of(passage).all(|(at, cover)| {
                    cover.narrows == Narrows::Nothing && passage.rivalled_under != Some(at)
                        || self.names(cover)
                        || self.is_about_sibling(passage, cover)
                })
        })
    }

    pub(crate) fn layers(&self) -> &[Terms] {
        &self.layers
    }

    /// Whether the outermost layer, which is the question where there is one, has the term.
    pub(crate) fn was_given(&self, term: &str) -> bool {
        self.layers.iter().skip(1).next_back().is_some_and(|layer| layer.contains(term))
    }

    /// Under "Basic", "Express takes a day" says which case it is about by itself.
    fn is_about_sibling(&self, passage: &Passage, cover: &Cover) -> bool {
        let Some(parent) = cover.parent.and_then(|at| self.knowledge.covers.get(at)) else { return false };
        let mut subjects = passage.statements.iter().filter_map(|it| it.argument(&Role::Subject));
        cover.narrows == Narrows::AmongSiblings
            && passage.field().is_none()
            && subjects.any(|subject| {
                let name = terms::of(&self.knowledge.names.tokens(&subject.text(), Case::Fragment));
                let is_claimed = self.layers.first().is_some_and(|claim| name.is_subset(claim));
                subject.is_name() && !name.is_empty() && name.is_subset(&parent.choices) && is_claimed
            })
    }

    /// Among siblings, the nearest layer that names any of them decides.
    fn names(&self, cover: &Cover) -> bool {
        let names_it = |layer: &Terms| cover.names.iter().any(|name| name.is_subset(layer));
        let choices = cover.parent.and_then(|at| self.knowledge.covers.get(at)).map(|parent| &parent.choices);
        let names_another = |layer: &Terms| {
            let is_own = |term: &String| cover.names.iter().any(|name| name.contains(term));
            let is_choice = |term: &&String| choices.is_some_and(|choices| choices.contains(*term));
            cover.narrows == Narrows::AmongSiblings
                && layer
                    .iter()
                    .filter(is_choice)
                    .any(|term| !is_own(term) && !term.starts_with(char::is_numeric))
        };
        self.layers.iter().find(|layer| names_it(layer) || names_another(layer)).is_some_and(names_it)
    }
}
