//! Grounds the rows of tables.

use std::collections::HashSet;

use super::{GapReason, Grounder};
use crate::grammar;
use crate::lexicon::{self, Class, Verb};
use crate::passage::{Cover, Field, Form, Narrows, Passage, Value, Voice};
use crate::phrase::{Argument, Phrase, Role, Shape};
use crate::source::{Placed, Row};
use crate::statement::{Statement, Tense};
use crate::template::Template;
use crate::terms::{self, Terms};
use crate::text::{Case, Token, capitalised, tokenize};

/// A subject or header is repeated in each of its facts, so a longer one is not read.
pub(super) const LONGEST_LABEL: usize = 160;
/// A longer cell is a description, whose words are no status of its row.
const LONGEST_REMARK: usize = 40;

/// A cell under its header, or a record's value under its name.
pub(super) struct Entry {
    pub(super) label: String,
    pub(super) value: String,
    pub(super) line: u32,
    pub(super) place: Option<String>,
}

/// The columns by which a claim can say which row it is about.
#[derive(Default)]
pub(super) struct Keys {
    /// Any one of these will do.
    pub(super) names: Vec<usize>,
    /// Where a thing has several rows, this one is needed too.
    case: Option<usize>,
}

impl Keys {
    fn of(things: &[Vec<Entry>]) -> Self {
        let mut seen = HashSet::new();
        let is_unique = things.iter().all(|entries| seen.insert(entries.first().map(|first| &first.value)));
        let mut names = things.first().map(|entries| Self::by_label(entries).names).unwrap_or_default();
        names.retain(|column| *column > 0);
        let case = (!is_unique && names.is_empty()).then_some(1);
        Self { names: (is_unique || case.is_some()).then_some(0).into_iter().chain(names).collect(), case }
    }

    pub(super) fn by_label(entries: &[Entry]) -> Self {
        let is_name = |entry: &Entry| {
            let label = spaced(&entry.label);
            ["name", "title", "sku"].contains(&label.rsplit(' ').next().unwrap_or_default())
                || ["id", "code", "product", "item", "plan", "model"].contains(&label.as_str())
        };
        let names = entries.iter().enumerate().filter(|(_, entry)| is_name(entry)).map(|(at, _)| at);
        Self { names: names.take(3).collect(), case: None }
    }
}

impl Grounder {
    pub(super) fn triple(&mut self, row: &Row) {
        let [subject, relation, object, remarks @ ..] = row.cells.as_slice() else { return };
        let (subject, object) = (self.thing(subject), self.thing(object));
        let statements =
            subject.zip(object).map(|(subject, object)| self.relate(&subject, relation, &[object]));
        let (statements, limit) = (statements.unwrap_or_default(), self.hedge(remarks.iter()));
        let text = Placed { line: row.line, text: row.cells.join(" | ") };
        if statements.is_empty() {
            self.gap(&text, GapReason::Unparsed);
        }
        self.report.rows += 1;
        let restated = Some(format!("{}.", row.cells.join(" ").replace('_', " ")));
        let voice = if limit.is_some() { Voice::Withheld } else { Voice::Leaning };
        let limit = limit.or_else(|| self.scope.limit(false));
        self.keep(text, Passage { statements, restated, voice, ..Passage::default() }, limit);
    }

    /// Each cell is a passage under its row, which a claim must name.
    pub(super) fn table(&mut self, header: &[String], rows: &[Row], grid: Option<usize>) {
        self.scope.enter_table();
        self.report.rows += rows.len();
        let table = self.scope.add(Cover { parent: self.scope.nearest(), ..Cover::default() });
        let sheet = self.place.as_ref().map(|sheet| format!("{sheet}!")).unwrap_or_default();
        let entry = |label: &'_ String, row: &Row, column: usize| Entry {
            label: label.clone(),
            value: row.cells.get(column).cloned().unwrap_or_default(),
            line: row.line,
            place: grid.map(|first| format!("{sheet}{}{}", column_name(first + column), row.line)),
        };
        let things: Vec<Vec<_>> = match header {
            // A comparison has a column for each thing, and a row for each of its features.
            [corner, things @ ..]
                if things.len() > 1 && ["", "feature", "features"].contains(&&*corner.to_lowercase()) =>
            {
                let of_thing = |(column, thing): (usize, &String)| {
                    let features = rows.iter().filter_map(|row| Some(entry(row.cells.first()?, row, column)));
                    let line = rows.first().map_or(1, |row| row.line);
                    let name = Entry { label: "name".into(), value: thing.clone(), line, place: None };
                    std::iter::once(name).chain(features).collect()
                };
                (1..).zip(things).map(of_thing).collect()
            }
            _ => rows
                .iter()
                .map(|row| (0..).zip(header).map(|(at, label)| entry(label, row, at)).collect())
                .collect(),
        };
        let keys = Keys::of(&things);
        for entries in &things {
            let cover = self.thing_among(table, entries, &keys, things.len() > 1);
            let hedge =
                self.hedge(entries.iter().skip(1).map(|it| &it.value).filter(|it| it.len() < LONGEST_REMARK));
            for (column, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.value.is_empty()) {
                let subjects =
                    keys.names.iter().filter(|key| **key != column).filter_map(|key| entries.get(*key));
                let mut statements = self.facts_of(subjects.map(|subject| subject.value.as_str()), entry);
                if keys.case.is_some_and(|case| column > case) {
                    statements.iter_mut().for_each(|it| it.condition.push("[one of several rows]".into()));
                }
                self.field(entry, cover, None, statements, hedge.clone());
            }
        }
    }

    /// The cover of one row or record under `parent`. Where it has siblings, it narrows.
    pub(super) fn thing_among(
        &mut self,
        parent: usize,
        entries: &[Entry],
        keys: &Keys,
        narrows: bool,
    ) -> usize {
        let cell =
            |column: &usize| entries.get(*column).map(|it| &it.value).filter(|it| it.len() <= LONGEST_LABEL);
        let terms_of = |cell: &String| terms::of(&self.names.tokens(cell, Case::Fragment));
        let case = keys.case.as_ref().and_then(cell).map(terms_of).unwrap_or_default();
        let names: Vec<Terms> =
            keys.names.iter().filter_map(cell).map(|name| &terms_of(name) | &case).collect();
        let text =
            keys.names.iter().chain(&keys.case).filter_map(cell).cloned().collect::<Vec<_>>().join(", ");
        let narrows = if narrows && !names.is_empty() { Narrows::AmongSiblings } else { Narrows::Nothing };
        if let Some(table) = self.scope.covers.get_mut(parent) {
            table.choices.extend(names.iter().flatten().cloned());
        }
        self.scope.add(Cover { parent: Some(parent), text, names, narrows, ..Cover::default() })
    }

    pub(super) fn facts_of<'a>(
        &mut self,
        subjects: impl Iterator<Item = &'a str>,
        entry: &Entry,
    ) -> Vec<Statement> {
        let subjects = subjects.filter(|subject| subject.len() <= LONGEST_LABEL);
        let subjects: Vec<_> = subjects.filter_map(|subject| self.thing(subject)).collect();
        subjects.iter().flat_map(|subject| self.cell(subject, &spaced(&entry.label), &entry.value)).collect()
    }

    /// Keeps a cell or a record's value. `within` is the label of the object that holds it.
    pub(super) fn field(
        &mut self,
        Entry { label, value: cell, line, place }: &Entry,
        cover: usize,
        within: Option<&str>,
        statements: Vec<Statement>,
        hedge: Option<String>,
    ) {
        let terms_of = |label: &str| -> Vec<_> {
            let words = spaced(label);
            let mut words: Vec<_> =
                words.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
            // A plural before the rest only groups labels: `orders_refundable`.
            words.drain(
                ..usize::from(matches!(words.as_slice(), [group, _, ..] if lexicon::is_plural(group))),
            );
            words.into_iter().map(terms::stem).collect()
        };
        let (value, label) =
            (Value::of(cell), label.get(..label.floor_char_boundary(LONGEST_LABEL)).unwrap_or_default());
        let thing = self.scope.covers.get(cover).map(|it| it.text.as_str()).filter(|it| !it.is_empty());
        let named = match within {
            Some(within) => format!("{} {}", spaced(label), spaced(within)),
            None => spaced(label),
        };
        let restated = match (value, thing) {
            (Value::Yes, thing) => format!("{} has {named}.", thing.unwrap_or("It")),
            (Value::No, thing) => format!("{} does not have {named}.", thing.unwrap_or("It")),
            (Value::Unknown, _) => format!("{} is not known.", capitalised(&named)),
            _ => format!("{}: {}.", capitalised(&named), cell.trim_end_matches('.')),
        };
        let text = thing.filter(|thing| thing != cell).map(|thing| format!("{thing} | ")).unwrap_or_default();
        let field = Field { label: terms_of(label), within: within.and_then(|it| terms_of(it).pop()), value };
        let passage = Passage {
            place: place.clone(),
            restated: Some(restated),
            form: Form::Field(Box::new(field)),
            voice: if hedge.is_some() { Voice::Withheld } else { Voice::Leaning },
            cover: Some(cover),
            statements,
            ..Passage::default()
        };
        let limit = hedge.or_else(|| self.scope.limit(false));
        self.keep(Placed { line: *line, text: format!("{text}{label}: {cell}") }, passage, limit);
    }

    /// What a relation, in any of its readings, states of the subject and each object.
    pub(super) fn relate(&mut self, subject: &Phrase, relation: &str, objects: &[Phrase]) -> Vec<Statement> {
        // "Founded: 1962" is "founded in 1962".
        let is_dated = objects.iter().all(|object| object.date.is_some())
            && Verb::of(&relation.to_lowercase()).form.may_be_participle();
        let relation = if is_dated { format!("{relation} in") } else { relation.to_owned() };
        let readings =
            self.templates.entry(relation).or_insert_with_key(|relation| Template::readings(relation));
        let stated =
            objects.iter().flat_map(|object| readings.iter().map(|reading| reading.of(subject, object)));
        stated.flat_map(|statement| as_in_prose(&statement).unwrap_or_else(|| vec![statement])).collect()
    }

    fn cell(&mut self, subject: &Phrase, label: &str, cell: &str) -> Vec<Statement> {
        let value = Value::of(cell);
        if label.len() > LONGEST_LABEL || cell.len() > LONGEST_LABEL || value == Value::Unknown {
            return Vec::new();
        }
        if matches!(value, Value::Yes | Value::No) {
            let holds = value == Value::Yes;
            let label = tokenize(label.trim_end_matches('?'), Case::Ignored);
            return grammar::said_of(subject, &label)
                .into_iter()
                .map(|statement| Statement { negated: statement.negated == holds, ..statement })
                .collect();
        }
        // "Weight (kg)" gives its unit to the cell.
        let unit = label
            .strip_suffix(')')
            .and_then(|label| label.rsplit_once('('))
            .filter(|(_, unit)| lexicon::unit(&unit.to_lowercase()).is_some());
        let (label, cell) =
            unit.map_or((label, cell.to_owned()), |(label, unit)| (label, format!("{cell} {unit}")));
        let tokens = self.cell_tokens(&cell);
        self.relate(subject, label, &grammar::phrases(&tokens))
    }

    /// A cell that stands for one thing, whatever is in it.
    fn thing(&mut self, cell: &str) -> Option<Phrase> {
        let tokens = self.cell_tokens(cell);
        let mut phrases = grammar::phrases(&tokens);
        let phrase = if phrases.len() == 1 { phrases.pop()? } else { Phrase::verbatim(&tokens) };
        (phrase != Phrase::default() && phrase != Phrase::of(&[], Shape::Verbatim)).then_some(phrase)
    }

    fn cell_tokens(&mut self, cell: &str) -> Vec<Token> {
        let tokens = self.names.tokens(cell, Case::Fragment);
        self.names.note_names(cell, &tokens);
        tokens
    }

    /// A cell such as "planned" or "until June" limits its whole row.
    pub(super) fn hedge<'a>(&self, cells: impl Iterator<Item = &'a String>) -> Option<String> {
        let limits = |token: &Token| {
            token.has_any(&[Class::Hedge, Class::Doubt, Class::Conditional]) || token.is("expired")
        };
        let word = cells.flat_map(|cell| tokenize(cell, Case::Ignored)).find(limits);
        word.map(|word| format!("marked \"{}\"", word.text))
    }
}

/// "Is" with the cell "licensed" is the passive that it would be in a sentence.
fn as_in_prose(statement: &Statement) -> Option<Vec<Statement>> {
    let [Argument(_, subject), Argument(Role::Object, state)] = statement.arguments.as_slice() else {
        return None;
    };
    let [word] = state.words.as_slice() else { return None };
    let is_passive = statement.is_copula()
        && statement.is_plain()
        && statement.tense == Tense::Present
        && state.shape == Shape::Bare
        && state.links.is_empty()
        && Verb::of(&word.text).form.may_be_participle();
    is_passive.then(|| grammar::said_of(subject, &tokenize(&word.text, Case::Ignored)))
}

/// A label as words: `OutdoorSeating` and `outdoor_seating` are "outdoor seating".
pub(super) fn spaced(label: &str) -> String {
    let mut words = String::new();
    for (before, letter) in std::iter::once(' ').chain(label.chars()).zip(label.chars()) {
        words.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' '));
        words.extend(if letter == '_' { ' ' } else { letter }.to_lowercase());
    }
    words
}

fn column_name(column: usize) -> String {
    let before = (column / 26).checked_sub(1).map(column_name).unwrap_or_default();
    before.chars().chain(('A'..='Z').nth(column % 26)).collect()
}
