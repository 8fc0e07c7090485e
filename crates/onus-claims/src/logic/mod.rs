//! When a fact bears out a statement, and when it rules one out.

mod conflict;
mod entailment;
mod paraphrase;
mod phrases;

pub(crate) use entailment::{entails, is_narrower};
pub(crate) use phrases::same;

use crate::index::Candidate;
use crate::knowledge_base::KnowledgeBase;
use crate::statement::Statement;

/// The first sentence that asserts a statement, and the first that is incompatible with it.
#[derive(Clone, Copy)]
pub(crate) struct Bearing {
    pub(crate) support: Option<usize>,
    pub(crate) denial: Option<usize>,
    /// Whether the support puts it by another relation, which a rule must not be slipped past with.
    pub(crate) is_reworded: bool,
}

impl KnowledgeBase {
    /// Only the passages that `applies` accepts are heard.
    pub(crate) fn bearing(&self, claimed: &Statement, applies: &dyn Fn(usize) -> bool) -> Bearing {
        let forms = self.paraphrases(claimed);
        let supported = |form: &Statement| Some((self.support(form, applies)?, form.verb != claimed.verb));
        let found = forms.iter().find_map(supported);
        let (support, is_reworded) =
            found.map_or((None, false), |(sentence, is_reworded)| (Some(sentence), is_reworded));
        // What a sentence lists side by side does not conflict: "runs at 50 Hz and 60 Hz".
        let is_elsewhere = |(sentence, _): &Candidate<'_>| Some(*sentence) != support;
        let denial = forms.iter().find_map(|form| self.denial(form, applies, &is_elsewhere));
        Bearing { support, denial, is_reworded }
    }

    fn support(&self, claimed: &Statement, applies: &dyn Fn(usize) -> bool) -> Option<usize> {
        let mut facts = self.index.candidates(&self.passages, claimed, claimed.negated, &claimed.arguments);
        facts.find(|(at, fact)| entails(fact, claimed) && applies(*at)).map(|(sentence, _)| sentence)
    }
}
