//! Who may take an action, and on how much evidence.

use std::collections::BTreeMap;

use onus_json::{Fault, Node};
use serde::{Deserialize, Serialize};

use crate::{
    Disposition, ReviewTerms, Version, holds_mask, likeness, quoted,
    reading::{optional_text, text, unique_by},
};

/// The authority decision and the rule that gave it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct AuthorityResult {
    /// What authority alone says.
    pub decision: Disposition,
    /// The id of the action's rule, if it has one.
    pub rule: Option<String>,
    /// That rule's own reason.
    pub reason: Option<String>,
    /// Which of its conditions decided.
    pub detail: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Authority {
    default: Disposition,
    by_action: BTreeMap<String, ActionRule>,
}

#[derive(Clone, Debug)]
struct ActionRule {
    id: String,
    actors: Option<Vec<String>>,
    min_allowed_claims: u64,
    otherwise: Disposition,
    /// The least that it decides, whatever holds.
    always: Option<Disposition>,
    review: Option<ReviewTerms>,
    reason: Option<String>,
}

impl Authority {
    pub(crate) fn read(
        policy: &Node<'_>,
        terms: &ReviewTerms,
        version: Version,
        warnings: &mut Vec<Fault>,
    ) -> Result<Self, Fault> {
        let mut authority = Self { default: Disposition::Review, by_action: BTreeMap::new() };
        let Some(section) = policy.optional("authority") else { return Ok(authority) };
        section.only_keys(&["default", "actions"])?;
        if let Some(default) = section.optional("default") {
            authority.default = Disposition::read(&default)?;
            if authority.default == Disposition::Allow {
                warnings.push(
                    default.fault("anyone may take any action that has no rule, a misspelt one included"),
                );
            }
        }
        unique_by(&section, "actions", "id", |rule| {
            let (read, action) = (ActionRule::read(rule, terms, version)?, rule.required("action")?);
            match authority.by_action.insert(text(&action)?, read) {
                Some(earlier) => {
                    Err(action.fault(format!("the rule {:?} already covers this action", earlier.id)))
                }
                None => Ok(()),
            }
        })?;
        Ok(authority)
    }

    /// The terms that the rule for `action` has of its own.
    pub(crate) fn review_terms(&self, action: &str) -> Option<&ReviewTerms> {
        self.by_action.get(action)?.review.as_ref()
    }

    pub(crate) fn all_review_terms(&self) -> impl Iterator<Item = &ReviewTerms> {
        self.by_action.values().filter_map(|rule| rule.review.as_ref())
    }

    pub(crate) fn decide(
        &self,
        asked: &str,
        actor: Option<&str>,
        allowed_claims: usize,
        version: Version,
    ) -> AuthorityResult {
        let (rule, action) = (self.by_action.get(asked), quoted(asked));
        let Some(rule) = rule else {
            // Or another spelling of a guarded action would get the default.
            let bare = likeness::bare_action(asked);
            let near = self.by_action.iter().find(|(listed, _)| likeness::bare_action(listed) == bare);
            if let Some((listed, rule)) = near.filter(|_| version != Version::First) {
                let detail = format!("the action {action} differs only in form from {}", quoted(listed));
                let (reason, rule) = (rule.reason.clone(), Some(rule.id.clone()));
                return AuthorityResult { decision: Disposition::Deny, rule, reason, detail };
            }
            let detail = format!("no rule covers the action {action}");
            return AuthorityResult { decision: self.default, rule: None, reason: None, detail };
        };
        let needed = rule.min_allowed_claims;
        let (decision, detail) = match (&rule.actors, actor) {
            (Some(_), None) => (Disposition::Deny, format!("{action} needs an actor, and none was given")),
            // Every masked actor reads the same, so none can be told to be a listed one.
            (Some(actors), Some(actor))
                if holds_mask(actor) || actors.iter().all(|listed| listed != actor) =>
            {
                (Disposition::Deny, format!("the actor {} may not take {action}", quoted(actor)))
            }
            _ if (allowed_claims as u64) < needed => {
                (rule.otherwise, format!("too few allowed claims for {action}: {allowed_claims} of {needed}"))
            }
            _ => (Disposition::Allow, format!("the conditions for {action} are met")),
        };
        let (decision, detail) = match rule.always.filter(|always| *always > decision) {
            Some(Disposition::Deny) => (Disposition::Deny, format!("{action} is never allowed")),
            Some(always) => (always, format!("{action} always needs a review")),
            None => (decision, detail),
        };
        AuthorityResult { decision, rule: Some(rule.id.clone()), reason: rule.reason.clone(), detail }
    }
}

impl ActionRule {
    fn read(rule: &Node<'_>, terms: &ReviewTerms, version: Version) -> Result<Self, Fault> {
        let keys = ["id", "action", "actors", "min_allowed_claims", "otherwise", "reason"];
        rule.only_keys(&version.knows(&keys, &["always", "review"]))?;
        let count = |node: Node<'_>| {
            node.value().as_u64().ok_or_else(|| node.expected("a whole number of 0 or more"))
        };
        let otherwise = rule.optional("otherwise").as_ref().map(Disposition::read_raising).transpose()?;
        Ok(Self {
            id: text(&rule.required("id")?)?,
            actors: rule.optional("actors").map(|actors| actors.list(text)).transpose()?,
            min_allowed_claims: rule.optional("min_allowed_claims").map(count).transpose()?.unwrap_or(0),
            otherwise: otherwise.unwrap_or(Disposition::Review),
            always: rule.optional("always").as_ref().map(Disposition::read_raising).transpose()?,
            review: rule.optional("review").map(|review| terms.amended(&review)).transpose()?,
            reason: optional_text(rule, "reason")?,
        })
    }
}
