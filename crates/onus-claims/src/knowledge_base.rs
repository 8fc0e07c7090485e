//! What the sources say, in the form that is searched.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::OnceLock;

use serde::Serialize;

use crate::finding::Citation;
use crate::index::Index;
use crate::names::Names;
use crate::passage::{Cover, Passage};
use crate::phrase::{Phrase, Shape};
use crate::relations::Relations;
use crate::retriever::Retriever;
use crate::statement::Statement;
use crate::stored::Stored;
use crate::template::Template;
use crate::text::{Case, Tokens};

/// A citation gives at most this many characters of its sentence, and then an ellipsis.
const LONGEST_CITATION: usize = 2000;

/// The facts and prose of a domain's sources.
pub struct KnowledgeBase {
    pub(crate) stored: Stored,
    pub(crate) passages: Vec<Passage>,
    pub(crate) covers: Vec<Cover>,
    pub(crate) names: Names,
    pub(crate) relations: Relations,
    pub(crate) index: Index,
    /// Built when the facts first leave a claim open.
    pub(crate) retriever: OnceLock<Retriever>,
}

/// One thing that the sources state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
pub struct Fact {
    /// The statement as the engine read it: active voice, base verb, canonical names.
    pub statement: String,
    /// The relation's canonical name.
    pub relation: String,
    /// What it relates, subject first.
    pub endpoints: Vec<String>,
    /// Where it is stated.
    pub source: Citation,
}

impl KnowledgeBase {
    /// Versioned JSON, the same bytes for the same sources.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.stored.to_bytes()
    }

    /// The canonical name for an entity's name or alias, in any case.
    pub fn entity(&self, name: &str) -> Option<String> {
        let names = &self.names;
        let mut tokens = names.tokens(name, Case::Fragment);
        tokens.retain(|token| !token.is("."));
        let known = |skipped: usize| names.entity(&Phrase::of(tokens.get(skipped..)?, Shape::Bare).words);
        let declared = || names.entity(&crate::phrase::Word::names(names.declared(name)?));
        declared()
            .or_else(|| known(0))
            .or_else(|| known(1).filter(|_| tokens.first_is(&["the"])))
            .map(str::to_owned)
    }

    /// The canonical name for any phrasing of a relation that the vocabulary or a fact has.
    pub fn relation(&self, phrasing: &str) -> Option<String> {
        Template::readings(phrasing).iter().find_map(|reading| {
            let mut statement = reading.statement().clone();
            self.relations.normalize(&mut statement);
            let name = self.relations.name(&statement);
            let is_stated = || {
                self.statements()
                    .any(|(_, fact)| fact.verb == statement.verb && self.relations.name(fact) == name)
            };
            (self.stored.vocabulary.relations.contains_key(&name) || is_stated()).then_some(name)
        })
    }

    /// The facts in the order of the sources: all, or those that name an entity.
    pub fn facts(&self, entity: Option<&str>) -> Vec<Fact> {
        let names = &self.names;
        let wanted = entity.map(|name| self.entity(name));
        let is_wanted = |statement: &Statement| match &wanted {
            Some(name) => statement
                .phrases()
                .iter()
                .flat_map(|phrase| names.mentioned(&phrase.words))
                .any(|found| Some(found) == *name),
            None => true,
        };
        let fact = |(sentence, statement): (&Passage, &Statement)| Fact {
            statement: statement.to_string(),
            relation: self.relations.name(statement),
            endpoints: names.endpoints(statement),
            source: self.citation(sentence),
        };
        self.statements().filter(|(_, statement)| is_wanted(statement)).map(fact).collect()
    }

    fn statements(&self) -> impl Iterator<Item = (&Passage, &Statement)> {
        self.passages
            .iter()
            .flat_map(|sentence| sentence.statements.iter().map(move |statement| (sentence, statement)))
    }

    /// A passage's covers, the nearest first, each with its place.
    pub(crate) fn covers_of(&self, passage: &Passage) -> impl Iterator<Item = (usize, &Cover)> {
        let at = |place: Option<usize>| Some((place?, self.covers.get(place?)?));
        std::iter::successors(at(passage.cover), move |(_, cover)| at(cover.parent))
    }

    pub(crate) fn cite(&self, sentences: impl IntoIterator<Item = usize>) -> Vec<Citation> {
        let in_order: BTreeSet<_> = sentences.into_iter().collect();
        in_order.into_iter().filter_map(|at| Some(self.citation(self.passages.get(at)?))).collect()
    }

    fn citation(&self, sentence: &Passage) -> Citation {
        let mut characters = sentence.text.chars();
        let mut text: String = characters.by_ref().take(LONGEST_CITATION).collect();
        text.extend(characters.next().map(|_| '…'));
        Citation {
            file: self.stored.documents.get(sentence.file).map(|file| file.name.clone()).unwrap_or_default(),
            line: sentence.line,
            place: sentence.place.clone(),
            sentence: text,
        }
    }
}

impl fmt::Debug for KnowledgeBase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("KnowledgeBase")
            .field("files", &self.stored.documents.len())
            .field("passages", &self.passages.len())
            .finish_non_exhaustive()
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.source, self.statement)
    }
}
