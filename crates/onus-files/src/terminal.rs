//! What a terminal is shown: how long work is going, and text that is safe to print.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Told how long work is going. `()` ignores it.
pub trait Progress: Send + Sync {
    /// A task of `total` units starts, and any earlier one is over.
    fn begin(&self, _task: &str, _total: u64) {}

    /// So many more units are done.
    fn advance(&self, _units: u64) {}

    /// The task is over.
    fn end(&self) {}
}

impl Progress for () {}

/// A progress bar on standard error, drawn only if that is a terminal.
#[derive(Debug)]
pub struct Bar(ProgressBar);

impl Bar {
    /// For work of unknown length.
    pub fn counting(what: &str) -> Self {
        let bar = Self::default();
        bar.style(&format!("{{spinner}} {{human_pos}} {what}"));
        bar
    }

    fn style(&self, template: &str) {
        self.0.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
    }
}

impl Default for Bar {
    fn default() -> Self {
        Self(ProgressBar::no_length().with_finish(ProgressFinish::AndClear))
    }
}

impl Progress for Bar {
    fn begin(&self, task: &str, total: u64) {
        self.style(&format!("{task} {{wide_bar}} {{percent}}%, {{eta}} left"));
        self.0.set_length(total);
        self.0.reset();
    }

    fn advance(&self, units: u64) {
        self.0.inc(units);
    }

    fn end(&self) {
        self.0.finish_and_clear();
    }
}

/// Users' text must not be able to drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace('\t', " ").replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
