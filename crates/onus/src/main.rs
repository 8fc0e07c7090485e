//! The `onus` command line.

mod anchor;
mod audit;
mod audit_page;
mod backtest;
mod batch;
mod calibration;
mod chain;
mod claims;
mod completions;
mod domain;
#[cfg(test)]
mod examples;
mod explanation;
mod export;
mod grant;
mod instance;
mod lines;
mod output;
mod policy;
mod policy_eval;
mod route;
mod saved;
mod serve;
mod stamps;
mod storage;
mod table;
mod token;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{instance::Instance, output::Reply};

/// A decision is built on one thread and freed on another, which is where glibc's allocator is slowest.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Routes model calls, checks claims and gates actions, and signs each decision into a chain that an
/// auditor can replay offline.
#[derive(Debug, Parser)]
#[command(name = "onus", version, max_term_width = 110)]
#[command(after_help = "Examples:\n  onus domain new payments\n  \
                        onus evaluate \"Treasury funds HHS.\" --domain payments\n  onus log\n\n\
                        Exit status: 0 success or ALLOW, 1 failure, 2 usage, 3 REVIEW, 4 DENY.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    instance: Instance,
    /// Print one JSON object
    #[arg(long, global = true, help_heading = "Options of every command")]
    json: bool,
}

#[derive(Debug, Subcommand)]
enum Command {
    Decide(claims::Decide),
    Evaluate(claims::Evaluate),
    Route(route::Route),
    Replay(claims::Replay),
    /// Make, build, inspect and test a domain
    #[command(subcommand, after_help = "Examples:\n  onus domain new payments\n  onus domain test payments")]
    Domain(domain::Command),
    Freeze(domain::Freeze),
    /// Check and try policies
    #[command(subcommand, after_help = "Example:\n  onus policy check payments/policy.json")]
    Policy(policy::Command),
    Backtest(backtest::Command),
    Serve(serve::Serve),
    Run(serve::Run),
    /// Manage the server's tokens
    #[command(subcommand, after_help = "Example:\n  onus token create --name checkout --role caller")]
    Token(token::Command),
    Init(chain::Init),
    Log(chain::Log),
    Show(chain::Show),
    Prove(saved::Prove),
    Checkpoint(anchor::Checkpoint),
    /// Check, fetch and recover from published checkpoints
    #[command(subcommand, after_help = "Example:\n  onus anchor status")]
    Anchor(anchor::Command),
    /// Manage the signing key
    #[command(subcommand, after_help = "Example:\n  onus key rotate")]
    Key(chain::KeyCommand),
    Export(export::Export),
    Audit(audit::Audit),
    /// Manage the ledger's store
    #[command(subcommand, after_help = "Example:\n  onus ledger migrate")]
    Ledger(storage::LedgerCommand),
    /// Apply the retention periods
    #[command(subcommand, after_help = "Example:\n  onus retention purge --dry-run")]
    Retention(storage::RetentionCommand),
    /// Erase a person
    #[command(subcommand, after_help = "Example:\n  onus principal erase ada")]
    Principal(storage::PrincipalCommand),
    Backup(storage::Backup),
    Completions(completions::Completions),
}

impl Command {
    fn run(self, instance: &Instance) -> anyhow::Result<Reply> {
        match self {
            Self::Decide(command) => command.run(instance),
            Self::Evaluate(command) => command.run(instance),
            Self::Route(command) => command.run(instance),
            Self::Replay(command) => command.run(instance),
            Self::Domain(command) => command.run(instance),
            Self::Freeze(command) => command.run(instance),
            Self::Policy(command) => command.run(instance),
            Self::Backtest(command) => command.run(instance),
            Self::Serve(command) => command.run(instance),
            Self::Run(command) => command.run(),
            Self::Token(command) => command.run(instance),
            Self::Init(command) => command.run(instance),
            Self::Log(command) => command.run(instance),
            Self::Show(command) => command.run(instance),
            Self::Prove(command) => command.run(),
            Self::Checkpoint(command) => command.run(instance),
            Self::Anchor(command) => command.run(instance),
            Self::Key(command) => command.run(instance),
            Self::Export(command) => command.run(instance),
            Self::Audit(command) => command.run(),
            Self::Ledger(command) => command.run(instance),
            Self::Retention(command) => command.run(instance),
            Self::Principal(command) => command.run(instance),
            Self::Backup(command) => command.run(instance),
            Self::Completions(command) => command.run(),
        }
    }
}

fn main() -> ExitCode {
    let Arguments { command, instance, json } = Arguments::parse();
    command.run(&instance).unwrap_or_else(|error| Reply::failure(&error)).print(json)
}
