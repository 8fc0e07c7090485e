//! Grounds JSON records: each value is a field, under the nearest object that has a name.

use serde_json::Value as Json;

use super::Grounder;
use super::rows::{Entry, Keys, LONGEST_LABEL, spaced};
use crate::names::Names;
use crate::passage::{Cover, Passage};
use crate::source::{Lines, Placed};
use crate::text::{self, Case, tokenize};

/// Learns the words of a record's strings.
pub(super) fn note(names: &mut Names, record: &str) {
    let root = serde_json::from_str::<Json>(record).unwrap_or_default();
    let mut pending = vec![&root];
    while let Some(value) = pending.pop() {
        match value {
            Json::Array(items) => pending.extend(items),
            Json::Object(members) => {
                for label in members.keys() {
                    names.note_words(&tokenize(&format!("{label} {}", spaced(label)), Case::Ignored));
                }
                pending.extend(members.values());
            }
            Json::String(text) => text::sentences(text)
                .for_each(|(_, sentence)| names.note_words(&tokenize(sentence, Case::Fragment))),
            _ => {}
        }
    }
}

/// Where a walk through a record has come to.
struct Walk<'a> {
    /// The record's text, and how much of it lies before the member that is being read.
    text: &'a str,
    done: usize,
    lines: Lines,
}

/// Where a value stands in its record.
#[derive(Clone, Default)]
struct Position<'a> {
    path: String,
    label: &'a str,
    /// The label of the object that holds it, unless that object has a name of its own.
    within: Option<&'a str>,
    cover: usize,
    /// What that cover's object is called.
    subjects: Vec<String>,
    has_siblings: bool,
}

impl Grounder {
    pub(super) fn record(&mut self, record: &Placed) {
        let root = serde_json::from_str::<Json>(&record.text).unwrap_or_default();
        let lines = Lines::of(&record.text, record.line.saturating_sub(1) as usize);
        let Some(cover) = self.scope.nearest() else { return };
        // A record after the first in its file makes each of them one case among several.
        let earlier = self.scope.covers.iter_mut().rev().take_while(|it| it.parent.is_some());
        let earlier = earlier.filter(|it| it.parent == Some(cover) && !it.names.is_empty()).take(1);
        let has_siblings = earlier.map(|it| it.narrows = crate::passage::Narrows::AmongSiblings).count() > 0;
        let top = Position { cover, has_siblings, ..Position::default() };
        self.value(&root, top, &mut Walk { text: &record.text, done: 0, lines });
    }

    fn value<'a>(&mut self, value: &'a Json, mut at: Position<'a>, walk: &mut Walk<'_>) {
        let line = walk.lines.at(walk.done);
        match value {
            Json::Array(items) => {
                let cover = self.scope.add(Cover { parent: Some(at.cover), ..Cover::default() });
                let cover = if items.iter().any(Json::is_object) { cover } else { at.cover };
                for (index, item) in items.iter().enumerate() {
                    let (path, has_siblings) = (format!("{:.400}[{index}]", at.path), items.len() > 1);
                    self.value(item, Position { path, cover, has_siblings, ..at.clone() }, walk);
                }
            }
            Json::Object(members) => {
                let entry = |(label, value): (&String, &Json)| {
                    Some(Entry { label: label.clone(), value: scalar(value)?, line, place: None })
                };
                let entries: Vec<_> = members.iter().filter_map(entry).collect();
                let keys = Keys::by_label(&entries);
                // "Attributes" or "info" says nothing of what it holds.
                let is_telling = |label: &&str| {
                    tokenize(&spaced(label), Case::Ignored)
                        .last()
                        .is_some_and(|it| !crate::terms::is_light(it))
                };
                at.within = Some(at.label).filter(|label| keys.names.is_empty() && is_telling(label));
                if !keys.names.is_empty() {
                    self.report.rows += 1;
                    at.cover = self.thing_among(at.cover, &entries, &keys, at.has_siblings);
                    at.subjects =
                        keys.names.iter().filter_map(|key| Some(entries.get(*key)?.value.clone())).collect();
                }
                for (label, member) in members {
                    let rest = walk.text.get(walk.done..).unwrap_or_default();
                    // A name that was written with escapes is not found, and keeps the line before it.
                    let ahead = rest.get(..rest.floor_char_boundary(1 << 12)).unwrap_or_default();
                    walk.done += ahead.find(&format!("\"{label}\"")).unwrap_or(0);
                    let dot = if at.path.is_empty() { "" } else { "." };
                    let path = format!("{:.400}{dot}{label:.LONGEST_LABEL$}", at.path);
                    self.value(member, Position { path, label, has_siblings: false, ..at.clone() }, walk);
                }
            }
            Json::String(prose) if is_prose(prose) => {
                walk.done +=
                    walk.text.get(walk.done..).map_or(0, |rest| rest.floor_char_boundary(prose.len()));
                for (_, sentence) in prose.lines().flat_map(text::sentences) {
                    self.report.sentences += 1;
                    self.names.note_names(sentence, &self.names.tokens(sentence, Case::Sentence));
                    let passage =
                        Passage { place: Some(at.path.clone()), cover: Some(at.cover), ..Passage::default() };
                    self.keep(Placed { line, text: sentence.to_owned() }, passage, None);
                }
            }
            value => {
                let value = scalar(value).unwrap_or_default();
                let entry = Entry { label: at.label.to_owned(), value, line, place: Some(at.path) };
                self.names.note_names(&entry.value, &self.names.tokens(&entry.value, Case::Fragment));
                let subjects =
                    at.subjects.iter().filter(|subject| at.within.is_none() && **subject != entry.value);
                let statements = self.facts_of(subjects.map(String::as_str), &entry);
                self.field(&entry, at.cover, at.within, statements, None);
            }
        }
    }
}

fn scalar(value: &Json) -> Option<String> {
    match value {
        Json::Array(_) | Json::Object(_) => None,
        Json::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

fn is_prose(text: &str) -> bool {
    text.split_whitespace().filter(|word| word.starts_with(char::is_lowercase)).nth(7).is_some()
}
