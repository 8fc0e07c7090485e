//! The units of evidence: sentences, rows and fields, and the headings that they stand under.

use crate::statement::Statement;
use crate::terms::Terms;

#[derive(Default)]
pub(crate) struct Passage {
    pub(crate) file: usize,
    pub(crate) line: u32,
    /// Its page, cell or path.
    pub(crate) place: Option<String>,
    /// As it is cited.
    pub(crate) text: String,
    /// What it says as a sentence, where its text is not one: a field, or "No." after a question.
    pub(crate) restated: Option<String>,
    pub(crate) form: Form,
    pub(crate) voice: Voice,
    /// The nearest heading, lead-in or row above it.
    pub(crate) cover: Option<usize>,
    /// A heading that narrows this passage alone, because a sibling of that heading says otherwise.
    pub(crate) rivalled_under: Option<usize>,
    pub(crate) statements: Vec<Statement>,
}

#[derive(Default)]
pub(crate) enum Form {
    #[default]
    Sentence,
    Heading,
    Code,
    Field(Box<Field>),
}

/// Whose word a passage is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Voice {
    /// The source's own, and it means the same out of its place.
    Own,
    /// The source's own, but it leans on the text around it.
    #[default]
    Leaning,
    /// Its pronoun could be either of two things.
    Ambiguous,
    Quoted,
    /// Taken back, doubted, or not yet so. It supports nothing.
    Withheld,
}

/// A cell of a table, or a value in a record.
pub(crate) struct Field {
    /// The terms of its own label, in order.
    pub(crate) label: Vec<String>,
    /// The last term of the label of the object that holds it.
    pub(crate) within: Option<String>,
    pub(crate) value: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Value {
    Yes,
    No,
    Unknown,
    Amount,
    Text,
}

/// A heading, a lead-in, a table or a row.
#[derive(Default)]
pub(crate) struct Cover {
    pub(crate) parent: Option<usize>,
    pub(crate) text: String,
    /// The ways to name it. Where it narrows, a claim must have one of them in full.
    pub(crate) names: Vec<Terms>,
    pub(crate) narrows: Narrows,
    /// The terms that tell its children apart.
    pub(crate) choices: Terms,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Narrows {
    /// A topic.
    #[default]
    Nothing,
    /// One of several cases: "Basic" beside "Express", or a row among rows.
    AmongSiblings,
    /// A time, a condition or a status: "Until 2019", "Planned".
    ByCondition,
}

impl Passage {
    /// The sentence that a claim is held against.
    pub(crate) fn said(&self) -> &str {
        self.restated.as_deref().unwrap_or(&self.text)
    }

    pub(crate) fn field(&self) -> Option<&Field> {
        match &self.form {
            Form::Field(field) => Some(field),
            _ => None,
        }
    }
}

impl Value {
    pub(crate) fn of(cell: &str) -> Self {
        match cell.trim().to_lowercase().as_str() {
            "yes" | "true" | "✓" | "✔" | "✅" | "👍" => Self::Yes,
            "no" | "false" | "none" | "✗" | "✘" | "❌" | "👎" => Self::No,
            "n/a" | "tbd" | "unknown" | "null" => Self::Unknown,
            cell if !cell.contains(char::is_alphanumeric) => Self::Unknown,
            cell if cell
                .trim_start_matches(|it: char| !it.is_alphanumeric())
                .starts_with(char::is_numeric) =>
            {
                Self::Amount
            }
            _ => Self::Text,
        }
    }
}
