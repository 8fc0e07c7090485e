//! Converts the first format, which held sentences with their parse trees.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{LoadError, Stored};
use crate::source::{Block, Document, Format, Placed, Row, SetApart};
use crate::vocabulary::{Declared, Vocabulary};

pub(super) const FORMAT: &str = "onus-knowledge-base/1";

#[derive(Deserialize)]
pub(super) struct First {
    files: Vec<String>,
    relations: BTreeMap<String, Declared>,
    names: Names,
    /// Each is the headings and lead-ins above a sentence, run together.
    contexts: Vec<String>,
    sentences: Vec<Sentence>,
}

#[derive(Deserialize)]
struct Names {
    /// Each declared name, with its entity's.
    fixed: BTreeMap<String, String>,
    entities: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sentence {
    file: usize,
    line: u32,
    text: String,
    context: Option<usize>,
    is_row: bool,
    is_hedged: bool,
    statements: Vec<Statement>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Statement {
    verb: String,
    /// Each is a role and a phrase.
    arguments: Vec<(Value, Phrase)>,
    negated: bool,
    condition: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Phrase {
    words: Vec<String>,
    quantity: Option<(String, String)>,
    date: Option<(Option<u16>, Option<u8>, Option<u8>)>,
    links: Vec<(Value, Phrase)>,
}

pub(super) fn convert(
    First { files, relations, names, contexts, sentences }: First,
) -> Result<Stored, LoadError> {
    let mut vocabulary = Vocabulary { relations, ..Vocabulary::default() };
    for (alias, name) in names.fixed {
        let name = names.entities.get(&name).unwrap_or(&name).clone();
        vocabulary.entities.entry(name).or_default().push(alias);
    }
    let empty = |name| Document { name, blocks: Vec::new(), links: Default::default() };
    let mut documents: Vec<_> = files.into_iter().map(empty).collect();
    // The contexts of the headings that are open, outermost first.
    let (mut headings, mut file) = (Vec::<&str>::new(), 0);
    for (at, sentence) in sentences.into_iter().enumerate() {
        let dangles = || LoadError(format!("sentence {at} names a file or context that is not there"));
        let context = sentence.context.map_or(Some(""), |at| contexts.get(at).map(String::as_str));
        let (context, document) = context.zip(documents.get_mut(sentence.file)).ok_or_else(dangles)?;
        if std::mem::replace(&mut file, sentence.file) != sentence.file {
            headings.clear();
        }
        document.links.extend(crate::text::addresses(&sentence.text).map(str::to_owned));
        let is_heading = context.trim_end_matches('.').ends_with(sentence.text.trim_end_matches('.'));
        if sentence.is_row {
            document.blocks.extend(sentence.rows(Format::of_file(&document.name) == Some(Format::Table)));
        } else if is_heading && sentence.statements.is_empty() {
            headings.retain(|above| above.len() < context.len() && context.starts_with(above));
            headings.push(context);
            // Only a first heading can be a title, whose words are no status.
            let level = headings.len() + usize::from(!document.blocks.is_empty());
            let text = Placed { line: sentence.line, text: sentence.text };
            document.blocks.push(Block::Heading { level, text });
        } else {
            let depth = usize::from(headings.last().copied().unwrap_or_default() != context);
            sentence.join(&mut document.blocks, depth);
        }
    }
    Ok(Stored::new(vocabulary, documents))
}

impl Sentence {
    fn join(self, blocks: &mut Vec<Block>, depth: usize) {
        let is_limited_by =
            |limit: &str| self.statements.iter().flat_map(|it| &it.condition).any(|it| it == limit);
        let set_apart = match (is_limited_by("[quotation]"), self.is_hedged && depth == 0) {
            (true, _) => Some(SetApart::Quotation),
            (_, is_hedged) => (is_hedged || is_limited_by("[open task]")).then_some(SetApart::NotYetSo),
        };
        let sentences = vec![Placed { line: self.line, text: self.text }];
        blocks.push(Block::Paragraph { sentences, depth, set_apart });
    }

    /// The header of a table in a document was not kept, so its rows are made again from their facts.
    fn rows(&self, is_fact_table: bool) -> Vec<Block> {
        let row = |cells| Block::Triple(Row { line: self.line, cells });
        if is_fact_table {
            return vec![row(self.text.split(" | ").map(str::to_owned).collect())];
        }
        self.statements.iter().filter_map(Statement::cells).map(row).collect()
    }
}

impl Statement {
    fn cells(&self) -> Option<Vec<String>> {
        let ((first_role, first), rest) = self.arguments.split_first()?;
        let not = if self.negated { " not" } else { "" };
        let mut cells = match (self.verb.as_str(), rest) {
            ("be", [(_, Phrase { words, links, .. })]) if !self.negated && links.len() == 1 => {
                vec![links.first()?.1.written(), words.join(" "), first.written()]
            }
            (verb, [(role, second), ..]) => {
                let relation = match (verb, first_role == "object") {
                    ("be", _) => format!("is{not}"),
                    (_, true) => format!("is{not} {}ed", verb.trim_end_matches('e')),
                    _ => format!("does{not} {verb}"),
                };
                vec![first.written(), format!("{relation}{}", preposition(role)), second.written()]
            }
            (verb, []) => {
                vec![first.written(), format!("is{not}"), format!("{}ed", verb.trim_end_matches('e'))]
            }
        };
        cells.extend((!self.condition.is_empty()).then(|| "unconfirmed".to_owned()));
        Some(cells)
    }
}

impl Phrase {
    fn written(&self) -> String {
        let amount = self.quantity.iter().map(|(bound, number)| match bound.as_str() {
            "exactly" => number.clone(),
            bound => format!("{} {number}", bound.replace('_', " ")),
        });
        let date = self.date.map(|(year, month, day)| crate::text::Date(year, month, day).to_string());
        let words = self
            .words
            .iter()
            .map(|word| word.strip_prefix('^').map_or(word.clone(), crate::text::capitalised));
        let links =
            self.links.iter().map(|(role, link)| format!("{} {}", preposition(role).trim(), link.written()));
        amount.chain(date).chain(words).chain(links).collect::<Vec<_>>().join(" ")
    }
}

fn preposition(role: &Value) -> String {
    let word = role.get("with").and_then(Value::as_str).or((role == "time").then_some("in"));
    word.map(|word| format!(" {word}")).unwrap_or_default()
}
