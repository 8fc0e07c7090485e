//! Figures that the sources have, but for something else: the other column, sheet, date or sort of delivery.

use std::collections::BTreeSet;

use super::numbers::{amounts, first_unfounded};
use super::passages::Gathered;
use crate::claim::{Claim, Setting};
use crate::knowledge_base::KnowledgeBase;
use crate::terms::{self, Terms};
use crate::text::{Kind, Token, Tokens};

impl KnowledgeBase {
    /// The one figure of a claim, if a passage with another figure fits its words better than any that has this one.
    /// Where the claim's own words do not decide, those around it do.
    pub(super) fn misplaced_figure<'c>(
        &self,
        claim: &'c Claim,
        found: &Gathered<'_>,
        setting: &Setting<'_>,
    ) -> Option<&'c Token> {
        let is_date = |token: &Token| matches!(token.kind, Kind::Date(_));
        let mut figures =
            claim.tokens.iter().filter(|it| it.is_number() && it.kind != Kind::Year || is_date(it));
        let figure = figures.next().filter(|_| figures.next().is_none())?;
        let own = amounts(&claim.tokens).find(|it| it.token == figure);
        if own.as_ref().is_some_and(|it| it.is_spelled()) {
            return None;
        }
        let (mut bearers, mut rivals) = (Vec::new(), Vec::new());
        for &at in &found.nearby {
            let tokens = self.tokens_of(at);
            let (bears, has_another) = match &own {
                Some(own) => (
                    amounts(&tokens).any(|it| own.follows_from(&it)),
                    amounts(&tokens).any(|it| own.is_of_a_kind_with(&it)),
                ),
                None => (
                    first_unfounded(&tokens, std::slice::from_ref(figure), true).is_none(),
                    tokens.iter().any(|it| it.date().is_some()),
                ),
            };
            if bears { &mut bearers } else { &mut rivals }.extend((bears || has_another).then_some(at));
        }
        let has =
            |at: usize, term: &str| self.has_term(at, term) || term == "year" && self.has_term(at, "annual");
        let rates = claim.tokens.windows(2).filter_map(|pair| match pair {
            [per, unit] if per.is("per") && !unit.is("cent") => terms::of_token(unit).pop(),
            _ => None,
        });
        let is_stated = |rate: String| bearers.iter().any(|at| has(*at, &rate));
        if bearers.is_empty() {
            return None;
        } else if !rates.into_iter().all(is_stated) {
            return Some(figure);
        }

        let its_own = terms::of_token(figure);
        let mut words = Terms::new();
        for layer in setting.layers() {
            words.extend(layer.iter().filter(|term| !its_own.contains(term)).cloned());
            let fit = |at: &usize| words.iter().filter(|term| has(*at, term)).collect::<BTreeSet<_>>();
            let fits: Vec<_> = bearers.iter().map(fit).collect();
            rivals.retain(|rival| fits.iter().all(|own| own.is_subset(&fit(rival))));
            if rivals.iter().any(|rival| fits.iter().all(|own| own.len() < fit(rival).len())) {
                return Some(figure);
            }
        }
        // "It costs $15", where several things have a cost and nothing says which is meant.
        let is_vague = claim.tokens.first_is(&["it", "they"]);
        (is_vague && !rivals.is_empty()).then_some(figure)
    }
}
