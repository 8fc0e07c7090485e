use std::fmt;

use onus_claims::Verdict;
use onus_json::{Fault, Node, unknown};
use serde::{Deserialize, Serialize};

/// What is done about a claim or an action, ordered by severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Disposition {
    /// It may go ahead.
    Allow,
    /// A person must look at it.
    Review,
    /// It may not go ahead.
    Deny,
}

impl Disposition {
    /// Reads a disposition in any letter case.
    pub fn read(node: &Node<'_>) -> Result<Self, Fault> {
        let choices = [("allow", Self::Allow), ("review", Self::Review), ("deny", Self::Deny)];
        choose_in_any_case(node, "disposition", &choices)
    }

    /// Reads what a rule does, which is never to allow.
    pub(crate) fn read_raising(node: &Node<'_>) -> Result<Self, Fault> {
        choose_in_any_case(node, "action", &[("review", Self::Review), ("deny", Self::Deny)])
    }

    pub(crate) fn default_for(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Verified => Self::Allow,
            Verdict::Uncertain => Self::Review,
            Verdict::Contested | Verdict::Hallucinated => Self::Deny,
        }
    }
}

impl fmt::Display for Disposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Reads a verdict or one of its aliases, in any letter case.
pub fn read_verdict(node: &Node<'_>) -> Result<Verdict, Fault> {
    const NAMES: [(&str, Verdict); 6] = [
        ("VERIFIED", Verdict::Verified),
        ("CONTESTED", Verdict::Contested),
        ("UNCERTAIN", Verdict::Uncertain),
        ("HALLUCINATED", Verdict::Hallucinated),
        ("grounded", Verdict::Verified),
        ("conflicted", Verdict::Contested),
    ];
    choose_in_any_case(node, "verdict", &NAMES)
}

fn choose_in_any_case<T: Copy>(node: &Node<'_>, what: &str, choices: &[(&str, T)]) -> Result<T, Fault> {
    let name = node.string()?;
    let chosen =
        choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, choice)| choice);
    chosen.ok_or_else(|| node.fault(unknown(what, name, choices.iter().map(|&(known, _)| known))))
}
