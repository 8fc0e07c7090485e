//! The options of `onus token create` that limit a token's use of the gateway.

use std::{num::NonZeroU32, path::PathBuf};

use anyhow::Result;
use clap::Args;
use onus_files::{Document, read_text};
use onus_instance::Instance;
use onus_records::{Budget, Grant, Guard, Money};
use serde::de::DeserializeOwned;

#[derive(Debug, Args)]
#[command(next_help_heading = "Limits on the gateway")]
pub(crate) struct GrantOptions {
    /// A Σ_pol predicate that every route must pass, as well as the host's envelope
    #[arg(long, value_name = "FILE")]
    envelope: Option<PathBuf>,
    /// What it may spend
    #[arg(long, value_name = "DOLLARS")]
    budget: Option<Money>,
    /// When the budget starts afresh, in UTC
    #[arg(long, value_name = "PERIOD", requires = "budget", default_value = "total", value_parser = ["total", "month", "day"])]
    budget_period: String,
    /// How many calls and decisions it may make in a minute, across all replicas
    #[arg(long, value_name = "N")]
    calls_per_minute: Option<NonZeroU32>,
    /// A stored domain that its completions are checked against
    #[arg(long, value_name = "DOMAIN")]
    guard: Option<String>,
    /// An enforcing guard delivers only ALLOW; in shadow mode it watches, and stops nothing
    #[arg(long, value_name = "MODE", requires = "guard", default_value = "enforce", value_parser = ["enforce", "shadow"])]
    guard_mode: String,
    /// A stored domain whose policy decides every tool call in its completions
    #[arg(long, value_name = "DOMAIN")]
    tools: Option<String>,
}

impl GrantOptions {
    pub(crate) fn grant(self, instance: &Instance) -> Result<Grant> {
        let envelope = self.envelope.map(|file| {
            let term = Document::term(&file, read_text(&file, Document::MAX_BYTES)?)?;
            term.read(|term| {
                instance
                    .routes()
                    .routing
                    .catalog()
                    .schema
                    .admit_envelope(term)
                    .map(|_| term.value().to_string())
            })
        });
        let (period, mode) = (named(self.budget_period)?, named(self.guard_mode)?);
        Ok(Grant {
            envelope: envelope.transpose()?,
            budget: self.budget.map(|limit| Budget { limit, period }),
            calls_per_minute: self.calls_per_minute,
            guard: self.guard.map(|domain| Guard { domain, mode }),
            tools: self.tools,
        })
    }
}

fn named<T: DeserializeOwned>(word: String) -> Result<T> {
    Ok(serde_json::from_value(word.into())?)
}
