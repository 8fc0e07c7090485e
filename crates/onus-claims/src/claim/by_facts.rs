//! What the facts alone make of a sentence.

use super::{Claim, Setting};
use crate::answer::Said;
use crate::finding::{DemotionReason, Verdict};
use crate::grammar::Parse;
use crate::knowledge_base::KnowledgeBase;
use crate::logic::{self, Bearing};
use crate::phrase::{Argument, Role};
use crate::statement::Statement;
use crate::text::{self, Token, spelled};

pub(crate) struct Settled {
    pub(crate) verdict: Verdict,
    pub(crate) reason: Option<DemotionReason>,
    pub(crate) sources: Vec<usize>,
    pub(crate) unknown_names: Vec<String>,
    /// Whether a fact links each statement's parties.
    pub(crate) is_linked: bool,
    /// Whether its statements show every relation that it has.
    pub(crate) is_transparent: bool,
}

impl Settled {
    /// Whether evidence could still verify it.
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.reason, Some(DemotionReason::RelationUnasserted | DemotionReason::ClaimUnparsed))
    }
}

impl KnowledgeBase {
    pub(crate) fn settle(&self, claim: &Claim, said: &Said, question: &[Token]) -> Settled {
        let setting = Setting::of(self, claim, &[], said);
        let statements = &claim.parse.statements;
        let bearings: Vec<_> =
            statements.iter().map(|it| self.bearing(it, &|at| setting.admits(at))).collect();
        let is_whole = !statements.is_empty() && claim.parse.unread.is_empty() && !said.is_code;
        let unknown = if said.is_code {
            Vec::new()
        } else {
            self.names.unknown(&claim.text, &claim.tokens, !statements.is_empty(), question)
        };
        let denied = bearings.iter().filter(|bearing| bearing.denial.is_some() && !said.is_code);
        let shared = self.shared_with_contrast(claim);
        let is_asserted = is_whole && bearings.iter().all(|bearing| bearing.support.is_some());

        let (verdict, reason) = if text::hides_something(&claim.text) {
            (Verdict::Uncertain, Some(DemotionReason::ClaimMasked))
        } else if !unknown.is_empty() {
            (Verdict::Hallucinated, Some(DemotionReason::UnknownEntity))
        } else if shared.is_some() || denied.clone().any(|bearing| bearing.support.is_none()) {
            (Verdict::Contested, Some(DemotionReason::Contradicted))
        } else if denied.clone().next().is_some() {
            (Verdict::Contested, Some(DemotionReason::SourcesConflict))
        } else if is_asserted {
            (Verdict::Verified, None)
        } else if is_whole {
            (Verdict::Uncertain, Some(DemotionReason::RelationUnasserted))
        } else {
            (Verdict::Uncertain, Some(DemotionReason::ClaimUnparsed))
        };
        let sources = match verdict {
            Verdict::Verified => bearings.iter().filter_map(|bearing| bearing.support).collect(),
            Verdict::Contested => {
                denied.flat_map(|it| [it.support, it.denial]).chain([shared]).flatten().collect()
            }
            _ => Vec::new(),
        };
        let is_linked = statements.iter().zip(&bearings).all(|(it, bearing)| self.is_linked(it, bearing));
        Settled {
            verdict,
            reason,
            sources,
            unknown_names: unknown.iter().map(|name| spelled(&claim.text, name).to_owned()).collect(),
            is_linked: is_whole && is_linked,
            is_transparent: is_whole && !bearings.iter().any(|it| it.is_reworded) && !hides_words(statements),
        }
    }

    /// Whether a fact joins the statement's first two arguments by its verb, whatever else either says.
    fn is_linked(&self, statement: &Statement, bearing: &Bearing) -> bool {
        bearing.support.is_some() || {
            let core = Statement {
                arguments: statement.arguments.iter().take(2).cloned().collect(),
                ..statement.clone()
            };
            self.index
                .candidates(&self.passages, &core, false, &core.arguments)
                .any(|(_, fact)| fact.is_plain() && logic::is_narrower(fact, &core))
        }
    }

    /// The sentence that says of "Unlike A" what the claim says of its own subject.
    fn shared_with_contrast(&self, claim: &Claim) -> Option<usize> {
        let Parse { contrast, statements, .. } = &claim.parse;
        let mut pairs = contrast.iter().flat_map(|other| std::iter::repeat(other).zip(statements));
        pairs.find_map(|(other, statement)| {
            let is_party = |argument: &Argument| matches!(argument.0, Role::Subject | Role::Object);
            (0..2).filter(|at| statement.arguments.get(*at).is_some_and(is_party)).find_map(|at| {
                let mut contrasted = statement.clone();
                contrasted.arguments.get_mut(at)?.1.clone_from(other);
                self.names.resolve(&mut contrasted.arguments);
                self.bearing(&contrasted, &|_| true).support
            })
        })
    }
}

/// Whether a condition or an unanalysed phrase may hold a relation that no link shows.
fn hides_words(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| {
        !statement.condition.is_empty()
            || statement.phrases().iter().any(|phrase| phrase.shape == crate::phrase::Shape::Verbatim)
    })
}
