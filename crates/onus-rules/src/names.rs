//! From the names that a rule uses to the names that findings carry.

use std::collections::BTreeMap;

use onus_json::{Fault, Node};
use serde::{Deserialize, Serialize};

use crate::reading::text;

/// The canonical names behind a policy's aliases and phrasings, where they differ.
///
/// A decision records these, so that its rules replay without the engine that resolved them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Names {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    entities: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    relations: BTreeMap<String, String>,
}

impl Names {
    /// Notes the canonical name that `entity` gives for `name`, or returns the warning for an unknown one.
    pub(crate) fn resolve_entity(
        &mut self,
        name: &Name,
        entity: impl Fn(&str) -> Option<String>,
    ) -> Option<Fault> {
        let Some(canonical) = entity(&name.folded) else { return Some(name.if_unknown.clone()) };
        self.entities.extend((canonical != name.folded).then(|| (name.folded.clone(), canonical)));
        None
    }

    pub(crate) fn resolve_relation(&mut self, name: &Name, relation: impl Fn(&str) -> String) {
        let canonical = relation(&name.folded);
        self.relations.extend((canonical != name.folded).then(|| (name.folded.clone(), canonical)));
    }

    pub(crate) fn entity<'a>(&'a self, name: &'a Name) -> &'a str {
        self.entities.get(&name.folded).unwrap_or(&name.folded)
    }

    pub(crate) fn relation<'a>(&'a self, name: &'a Name) -> &'a str {
        self.relations.get(&name.folded).unwrap_or(&name.folded)
    }
}

/// A name as a rule gives it.
#[derive(Clone, Debug)]
pub(crate) struct Name {
    folded: String,
    if_unknown: Fault,
}

impl Name {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Fault> {
        let name = text(node)?;
        let cause = format!("the domain knows no entity {name:?}, so this rule may not fire as meant");
        Ok(Self { folded: folded(&name), if_unknown: node.fault(cause) })
    }
}

/// Lower case with single spaces, so that neither can be used to slip past a rule.
pub(crate) fn folded(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}
