//! `vocabulary.toml`: what a domain adds to the names and relations that its sources show.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::names;
use crate::template::Template;

/// Entities with their aliases, and relations with their phrasings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vocabulary {
    /// Each entity's aliases, under its lower-case name.
    pub(crate) entities: BTreeMap<String, Vec<String>>,
    pub(crate) relations: BTreeMap<String, Declared>,
}

/// A vocabulary that is malformed or ambiguous.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct VocabularyError {
    line: usize,
    cause: String,
}

/// What the vocabulary says of a relation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Declared {
    pub(crate) phrasings: Vec<String>,
    pub(crate) symmetric: bool,
    pub(crate) single_valued: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    entities: BTreeMap<Spanned<String>, Entity>,
    relations: BTreeMap<Spanned<String>, Declared>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entity {
    aliases: Vec<String>,
}

impl Vocabulary {
    /// Reads the text of a `vocabulary.toml`. A name or phrasing that would mean two things is refused.
    pub fn parse(text: &str) -> Result<Self, VocabularyError> {
        let text = text.trim_start_matches('\u{feff}');
        let fault = |at: usize, cause: String| {
            let line = 1 + text.bytes().take(at).filter(|byte| *byte == b'\n').count();
            VocabularyError { line, cause }
        };
        let refuse = |name: &Spanned<String>, cause| Err(fault(name.span().start, cause));
        let file: File = toml::from_str(text)
            .map_err(|error| fault(error.span().map_or(0, |span| span.start), error.message().to_owned()))?;

        let mut vocabulary = Self::default();
        let mut owners = BTreeMap::new();
        for (name, entity) in &file.entities {
            for alias in std::iter::once(name.get_ref()).chain(&entity.aliases) {
                let spelling = names::spelling(alias);
                if spelling.is_empty() {
                    return refuse(name, format!("the name {alias:?} has no word in it"));
                }
                if let Some(other) = owners.insert(spelling, name).filter(|other| *other != name) {
                    return refuse(name, format!("{alias:?} already names the entity \"{other}\""));
                }
            }
            vocabulary.entities.insert(name.get_ref().trim().to_lowercase(), entity.aliases.clone());
        }
        let mut owners = BTreeMap::new();
        for (name, relation) in &file.relations {
            for phrasing in std::iter::once(name.get_ref()).chain(&relation.phrasings) {
                let Some(template) = Template::readings(phrasing).into_iter().next() else {
                    return refuse(
                        name,
                        format!("{phrasing:?} cannot be read as a relation between two things"),
                    );
                };
                if let Some(other) = owners.insert(template.outline(), name).filter(|other| *other != name) {
                    return refuse(name, format!("{phrasing:?} is already a phrasing of \"{other}\""));
                }
            }
            vocabulary.relations.insert(name.get_ref().trim().to_lowercase(), relation.clone());
        }
        Ok(vocabulary)
    }
}
