//! Turns sources into a knowledge base.

mod narrowing;
mod prose;
mod quotation;
mod records;
mod report;
mod rows;
mod scope;

use std::collections::HashMap;

pub use report::{Gap, GapReason, Report};

use crate::grammar::Antecedent;
use crate::index::Index;
use crate::knowledge_base::KnowledgeBase;
use crate::names::Names;
use crate::passage::{Form, Passage};
use crate::relations::Relations;
use crate::source::{Block, Document, Placed, Source, SourceError};
use crate::stored::{LoadError, Stored};
use crate::template::Template;
use crate::text::{Case, tokenize};
use crate::vocabulary::Vocabulary;
use scope::Scope;

/// A knowledge base, and an account of how it was made.
#[derive(Debug)]
pub struct Grounding {
    /// What the sources say.
    pub knowledge_base: KnowledgeBase,
    /// What was read, and what could not be.
    pub report: Report,
}

/// Reads the sources into a knowledge base. The same sources in the same order give the same bytes.
pub fn ground(sources: &[Source], vocabulary: &Vocabulary) -> Result<Grounding, SourceError> {
    ground_with(sources, vocabulary, &|_| {})
}

/// Like [`ground`]. `progress` is told how many more bytes are done; they add up to the sources' length.
pub fn ground_with(
    sources: &[Source],
    vocabulary: &Vocabulary,
    progress: &dyn Fn(u64),
) -> Result<Grounding, SourceError> {
    let documents = sources.iter().map(Source::document).collect::<Result<Vec<_>, _>>()?;
    let bytes: usize = sources.iter().map(|source| source.text.len()).sum();
    let blocks: usize = documents.iter().map(|document| document.blocks.len()).sum();
    let share = bytes.checked_div(blocks).unwrap_or(0);
    let grounding = derive(Stored::new(vocabulary.clone(), documents), &|()| progress(share as u64));
    progress((bytes - share * blocks) as u64);
    Ok(grounding)
}

impl KnowledgeBase {
    /// Reads what [`to_bytes`](Self::to_bytes) wrote in any release. The bytes need not be trusted.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        Ok(derive(Stored::from_bytes(bytes)?, &|_| {}).knowledge_base)
    }
}

/// Makes facts, names and scopes of the stored passages. `block_done` is called for each block.
fn derive(stored: Stored, block_done: &dyn Fn(())) -> Grounding {
    let mut grounder = Grounder::default();
    stored.vocabulary.entities.iter().for_each(|(name, aliases)| grounder.names.declare(name, aliases));
    stored.documents.iter().flat_map(|it| &it.blocks).for_each(|block| note(&mut grounder.names, block));
    for (file, document) in stored.documents.iter().enumerate() {
        grounder.enter(file, document);
        document.blocks.iter().map(|block| grounder.block(block)).for_each(block_done);
    }
    let Grounder { mut names, mut passages, mut report, scope, .. } = grounder;
    let mut covers = scope.covers;
    narrowing::among_headings(&names, &mut passages, &mut covers);
    names.learn_aliases(passages.iter().map(|passage| passage.statements.as_slice()));
    let relations = Relations::new(&stored.vocabulary.relations);
    for statement in passages.iter_mut().flat_map(|passage| &mut passage.statements) {
        names.resolve(&mut statement.arguments);
        relations.normalize(statement);
        names.note_terms(statement);
        report.facts += 1;
    }
    report.sources = stored.documents.len();
    let (index, retriever) = (Index::new(&passages), Default::default());
    let knowledge_base = KnowledgeBase { stored, passages, covers, names, relations, index, retriever };
    Grounding { knowledge_base, report }
}

/// Learns how a block writes its words, which the parse of every other block may depend on.
fn note(names: &mut Names, block: &Block) {
    let mut note_cell = |cell: &String, is_one_thing: bool| {
        let tokens = tokenize(cell, Case::Fragment);
        names.note_words(&tokens);
        if is_one_thing {
            names.note_cell(&tokens);
        }
    };
    match block {
        Block::Heading { text, .. } => note_title(names, &text.text),
        Block::Paragraph { sentences, .. } => {
            sentences.iter().for_each(|sentence| names.note_words(&tokenize(&sentence.text, Case::Sentence)))
        }
        Block::Triple(row) => row.cells.iter().enumerate().for_each(|(at, cell)| note_cell(cell, at != 1)),
        Block::Table { header, rows, .. } => {
            rows.iter()
                .flat_map(|row| row.cells.iter().enumerate())
                .for_each(|(at, cell)| note_cell(cell, at == 0));
            header.iter().for_each(|cell| note_title(names, cell));
        }
        Block::Record(record) => records::note(names, &record.text),
        Block::Code(_) | Block::Page(_) | Block::Sheet(_) => {}
    }
}

/// Capitals in a heading or a header say nothing about a word.
fn note_title(names: &mut Names, title: &str) {
    tokenize(title, Case::Fragment).chunks(1).for_each(|word| names.note_words(word));
}

#[derive(Default)]
struct Grounder {
    names: Names,
    passages: Vec<Passage>,
    report: Report,
    scope: Scope,
    file: (usize, String),
    /// The page or sheet that is being read.
    place: Option<String>,
    /// For each sentence of the document that is still to come, whether it is someone's words.
    quoted: std::vec::IntoIter<bool>,
    /// What a pronoun in the next sentence stands for.
    antecedent: Option<Antecedent>,
    /// The question that the next sentence may answer.
    question: Option<String>,
    /// The readings of each relation that a table has named.
    templates: HashMap<String, Vec<Template>>,
}

impl Grounder {
    fn enter(&mut self, file: usize, document: &Document) {
        self.scope.enter_document();
        (self.file, self.place, self.antecedent, self.question) =
            ((file, document.name.clone()), None, None, None);
        self.quoted = quotation::quoted(&document.blocks).into_iter();
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Heading { level, text } => self.heading(*level, text),
            Block::Paragraph { sentences, depth, set_apart } => self.paragraph(sentences, *depth, *set_apart),
            Block::Table { header, rows, grid } => self.table(header, rows, *grid),
            Block::Triple(row) => self.triple(row),
            Block::Record(record) => self.record(record),
            Block::Code(code) => {
                self.gap(code, GapReason::NotProse);
                self.keep(code.clone(), Passage { form: Form::Code, ..Passage::default() }, None);
            }
            Block::Page(number) => self.place = Some(format!("page {number}")),
            Block::Sheet(name) => self.place = Some(name.clone()),
        }
    }

    /// Adds a passage. Under a `limit`, what it says is not asserted.
    fn keep(&mut self, text: Placed, mut passage: Passage, limit: Option<String>) {
        if let Some(limit) = limit.filter(|_| !passage.statements.is_empty()) {
            self.gap(&text, GapReason::NotAsserted);
            for statement in &mut passage.statements {
                statement.condition.push(format!("[{limit}]"));
            }
        }
        passage.place = passage.place.or_else(|| self.place.clone());
        passage.cover = passage.cover.or(self.scope.nearest());
        self.passages.push(Passage { file: self.file.0, line: text.line, text: text.text, ..passage });
    }

    fn gap(&mut self, text: &Placed, reason: GapReason) {
        self.report.add_gap(&self.file.1, text, reason);
    }
}
