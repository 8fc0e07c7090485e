//! The seven rule types.

use onus_claims::{DemotionReason, Finding, Verdict};
use onus_json::{Fault, Node};
use serde::{Deserialize, Serialize};

use crate::{
    Disposition, Names, Version, likeness,
    names::{Name, folded},
    read_verdict,
    reading::{non_empty, optional_text, text},
};

/// Where a claim comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// From the text, checked against the sources.
    Learned,
    /// From the policy, computed from `facts_input`.
    Computed,
}

/// A rule that matched a claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct MatchedRule {
    /// Its id in the policy.
    pub id: String,
    /// Its `type`.
    #[serde(rename = "type")]
    pub kind: String,
    /// What it raises a claim to.
    pub action: Disposition,
    /// Its author's reason.
    pub reason: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub(crate) as_matched: MatchedRule,
    test: Test,
    version: Version,
}

#[derive(Clone, Debug)]
enum Test {
    ClosedWorld { entity: Name, permitted: Vec<Name>, relation: Option<Name> },
    DemotionReasons(Vec<DemotionReason>),
    Verdicts(Vec<Verdict>),
    Entities(Vec<Name>),
    ForbiddenPair([Name; 2]),
    RequireAsserted,
    TextContains(Vec<String>),
}

/// A type's own keys, and how to read them.
type RuleType = (&'static [&'static str], fn(&Node<'_>) -> Result<Test, Fault>);

const TYPES: [(&str, RuleType); 7] = [
    ("closed_world", (&["entity", "permitted", "relation"], read_closed_world)),
    (
        "demotion_reasons",
        (&["reasons"], |rule| non_empty(&rule.required("reasons")?, read_reason).map(Test::DemotionReasons)),
    ),
    (
        "verdicts",
        (&["verdicts"], |rule| non_empty(&rule.required("verdicts")?, read_verdict).map(Test::Verdicts)),
    ),
    (
        "entities",
        (&["entities"], |rule| non_empty(&rule.required("entities")?, Name::read).map(Test::Entities)),
    ),
    ("forbidden_pair", (&["pair"], read_pair)),
    ("require_asserted", (&[], |_| Ok(Test::RequireAsserted))),
    ("text_contains", (&["phrases"], read_phrases)),
];

impl Rule {
    pub(crate) fn read(rule: &Node<'_>, version: Version) -> Result<Self, Fault> {
        let kind = rule.required("type")?;
        let (keys, read_test) = kind.choice("rule type", &TYPES)?;
        rule.only_keys(&[&["id", "type", "action", "reason"], keys].concat())?;
        let as_matched = MatchedRule {
            id: text(&rule.required("id")?)?,
            kind: text(&kind)?,
            action: Disposition::read_raising(&rule.required("action")?)?,
            reason: optional_text(rule, "reason")?,
        };
        Ok(Self { as_matched, test: read_test(rule)?, version })
    }

    pub(crate) fn matches(&self, finding: &Finding, class: Class, names: &Names) -> bool {
        let is_endpoint = |name: &Name| {
            finding.endpoints.iter().any(|endpoint| self.is_named(endpoint, names.entity(name)))
        };
        match &self.test {
            Test::ClosedWorld { entity, permitted, relation } => {
                let entity = names.entity(entity);
                let strays = |other: &String| {
                    other != entity && permitted.iter().all(|name| names.entity(name) != other)
                };
                let leaves_world = |ends: &[String]| {
                    ends.iter().any(|end| self.is_named(end, entity)) && ends.iter().any(strays)
                };
                match (relation, &finding.links) {
                    (Some(relation), Some(links)) => links.iter().any(|link| {
                        self.is_named(&link.relation, names.relation(relation))
                            && leaves_world(&link.endpoints)
                    }),
                    _ => leaves_world(&finding.endpoints),
                }
            }
            Test::DemotionReasons(reasons) => {
                finding.demotion_reason.is_some_and(|reason| reasons.contains(&reason))
            }
            Test::Verdicts(verdicts) => verdicts.contains(&finding.verdict),
            Test::Entities(entities) => entities.iter().any(is_endpoint),
            Test::ForbiddenPair(pair) => pair.iter().all(is_endpoint),
            Test::RequireAsserted => {
                class == Class::Learned && finding.verdict == Verdict::Verified && !finding.endpoints_asserted
            }
            Test::TextContains(_) => self.matches_text(&finding.claim),
        }
    }

    pub(crate) fn matches_text(&self, text: &str) -> bool {
        let Test::TextContains(phrases) = &self.test else { return false };
        let text = folded(text);
        let is_near = |phrase| self.version != Version::First && likeness::contains(&text, phrase);
        phrases.iter().any(|phrase| text.contains(phrase) || is_near(phrase))
    }

    /// Any form of a name makes a rule fire. Only its own spelling is `permitted`.
    fn is_named(&self, found: &str, name: &str) -> bool {
        found == name || self.version != Version::First && likeness::bare(found) == likeness::bare(name)
    }

    pub(crate) fn entities(&self) -> Vec<&Name> {
        match &self.test {
            Test::ClosedWorld { entity, permitted, .. } => [entity].into_iter().chain(permitted).collect(),
            Test::Entities(entities) => entities.iter().collect(),
            Test::ForbiddenPair(pair) => pair.iter().collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn relation(&self) -> Option<&Name> {
        match &self.test {
            Test::ClosedWorld { relation, .. } => relation.as_ref(),
            _ => None,
        }
    }
}

fn read_closed_world(rule: &Node<'_>) -> Result<Test, Fault> {
    Ok(Test::ClosedWorld {
        entity: Name::read(&rule.required("entity")?)?,
        permitted: rule.required("permitted")?.list(Name::read)?,
        relation: rule.optional("relation").as_ref().map(Name::read).transpose()?,
    })
}

fn read_pair(rule: &Node<'_>) -> Result<Test, Fault> {
    let pair = rule.required("pair")?;
    pair.list(Name::read)?.try_into().map(Test::ForbiddenPair).map_err(|_| pair.fault("a pair is two names"))
}

fn read_phrases(rule: &Node<'_>) -> Result<Test, Fault> {
    non_empty(&rule.required("phrases")?, |phrase| Ok(folded(&text(phrase)?))).map(Test::TextContains)
}

fn read_reason(reason: &Node<'_>) -> Result<DemotionReason, Fault> {
    let name = serde_json::Value::from(reason.string()?.to_lowercase());
    DemotionReason::deserialize(name)
        .map_err(|error| reason.fault(error.to_string().replace("variant", "reason")))
}
