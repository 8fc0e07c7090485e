//! What a command prints, and how it exits.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use onus_files::{FileFault, printable};
use onus_ledger::Committed;
use onus_masking::Masker;
use onus_rules::Disposition;
use serde::Serialize;
use serde_json::json;

/// A command's answer in both its forms.
#[derive(Debug, Default)]
pub(crate) struct Reply {
    json: String,
    human: String,
    status: u8,
}

impl Reply {
    pub(crate) fn new(json: &impl Serialize, human: impl Display) -> anyhow::Result<Self> {
        Ok(Self::of_text(serde_json::to_string(json)?, human))
    }

    pub(crate) fn of_text(json: String, human: impl Display) -> Self {
        Self { json, human: human.to_string(), status: 0 }
    }

    /// For a command that has written its output as it went.
    pub(crate) fn streamed() -> Self {
        Self::default()
    }

    pub(crate) fn failure(error: &anyhow::Error) -> Self {
        let message = masked(format_args!("{error:#}"));
        note(format_args!("error: {message}"));
        Self { json: json!({"error": message}).to_string(), human: String::new(), status: 1 }
    }

    /// With one more member in its JSON, and one more line in its words.
    pub(crate) fn with(self, name: &str, more: &(impl Serialize + Display)) -> anyhow::Result<Self> {
        let mut members: serde_json::Map<_, _> = serde_json::from_str(&self.json)?;
        members.insert(name.to_owned(), json!(more));
        Self::new(&members, format_args!("{}\n\n{more}", self.human))
    }

    pub(crate) fn passed(self, passed: bool) -> Self {
        Self { status: u8::from(!passed), ..self }
    }

    pub(crate) fn deciding(self, decision: Disposition) -> Self {
        let status = match decision {
            Disposition::Allow => 0,
            Disposition::Review => 3,
            Disposition::Deny => 4,
        };
        Self { status, ..self }
    }

    pub(crate) fn print(self, as_json: bool) -> ExitCode {
        let text = if as_json { self.json } else { printable(self.human.trim_end()) };
        match if text.is_empty() { Ok(()) } else { writeln!(io::stdout(), "{text}") } {
            // The status still gives the answer when a reader such as `head` has seen enough.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                note(format_args!("error: cannot print the answer: {error}"));
                ExitCode::FAILURE
            }
            _ => self.status.into(),
        }
    }
}

pub(crate) fn record_line(record: Committed) -> String {
    format!("record {} {}", record.seq(), record.hash())
}

/// Prints the first few of `warnings`, or all of them.
pub(crate) fn warn(warnings: &[FileFault], all: bool) {
    let shown = if all { warnings.len() } else { warnings.len().min(5) };
    warnings.iter().take(shown).for_each(|warning| note(format_args!("warning: {warning}")));
    if shown < warnings.len() {
        note(format_args!("warning: and {} more, which `onus domain build` lists", warnings.len() - shown));
    }
}

pub(crate) fn note(message: impl Display) {
    // There is nowhere left to report that standard error is closed.
    _ = writeln!(io::stderr(), "{}", printable(&masked(message)));
}

/// A message may quote the input that it refuses.
pub(crate) fn masked(message: impl Display) -> String {
    Masker::default().text(&message.to_string()).into_inner()
}
