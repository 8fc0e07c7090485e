//! Settles "A costs more than B" from the figure that the sources give for each.

use super::numbers::amounts;
use crate::answer::Said;
use crate::claim::{Claim, Setting};
use crate::knowledge_base::KnowledgeBase;
use crate::lexicon::Class;
use crate::quantity::{Bound, Quantity};
use crate::terms;
use crate::text::{Token, Tokens, spelled, trim_marks};

impl KnowledgeBase {
    /// Whether such a claim holds, where each side has one exact figure in the same unit. Their passages join `sources`.
    pub(super) fn compare(
        &self,
        claim: &Claim,
        setting: &Setting<'_>,
        sources: &mut Vec<usize>,
    ) -> Option<bool> {
        let (left, [_, right @ ..]) = crate::text::find(trim_marks(&claim.tokens), |token| token.is("than"))?
        else {
            return None;
        };
        let (subject, predicate) = crate::grammar::subject_and_predicate(left)?;
        let degree = predicate
            .iter()
            .find(|it| it.is_any(&["more", "higher", "longer", "less", "fewer", "lower", "shorter"]))?;
        let is_plain = |token: &Token| {
            token.is_content() && !token.is_numeric() || token.has_any(&[Class::Article, Class::Have])
        };
        let measure: Vec<_> =
            predicate.iter().filter(|it| *it != degree && !terms::is_light(it)).cloned().collect();
        if ![subject, &measure, right].into_iter().flatten().all(is_plain) {
            return None;
        }
        let figure = |side: &[Token]| {
            let own = Setting::of(self, &self.claim(spelled(&claim.text, side)), &[], &Said::default());
            let names: Vec<_> = side.iter().filter(|it| it.is_name()).cloned().collect();
            let wanted = &terms::of(&names) | &terms::of(&measure);
            let is_named = !names.is_empty() && !measure.is_empty();
            let wanted: Vec<_> = wanted.iter().map(String::as_str).filter(|_| is_named).collect();
            let mut found =
                self.rank(&wanted).into_iter().filter(|at| setting.admits(*at) && own.admits(*at));
            let mut found = found.by_ref().filter(|at| wanted.iter().all(|term| self.has_term(*at, term)));
            let at = found.next().filter(|_| found.next().is_none())?;
            let tokens = self.tokens_of(at);
            let mut stated = amounts(&tokens).filter(|_| !tokens.iter().any(super::denial::denies));
            let amount =
                stated.next().filter(|it| it.quantity.0 == Bound::Exactly && stated.next().is_none())?;
            // "Per month" and "per year" do not compare.
            let rate: Vec<_> =
                tokens.windows(2).filter(|it| it.first_is(&["per", "a"])).flat_map(terms::of).collect();
            Some((at, amount.quantity.clone(), (amount.unit().map(str::to_owned), rate)))
        };
        let (one, other) =
            figure(subject).zip(figure(right)).filter(|(one, other)| one.2 == other.2 && one.0 != other.0)?;
        sources.extend([one.0, other.0]);
        let bound = if degree.is_any(&["more", "higher", "longer"]) { Bound::Above } else { Bound::Below };
        Some(one.1.entails(&Quantity(bound, other.1.1)))
    }
}
