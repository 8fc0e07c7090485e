//! The `onus` command line. Each module is a command or a few, and `Command` below lists them all.

mod anchor;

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
mod key;
mod lines;
mod location;
mod mcp;
mod output;
mod policy;
mod policy_eval;
mod providers;
mod reader;
mod review;
mod route;
mod saved;
mod serve;
mod stamps;
mod storage;
mod table;
mod token;
mod witness;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{location::Location, output::Reply};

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
    location: Location,
    /// Print one JSON object
    #[arg(long, global = true, help_heading = "Options of every command")]
    json: bool,
}

#[derive(Debug, Subcommand)]
enum Command {
    Decide(claims::Decide),
    Evaluate(claims::Evaluate),
    Review(review::Reviews),
    Reviewer(review::Reviewers),
    Route(route::Route),
    Replay(claims::Replay),
    /// Try the gateway's providers
    #[command(subcommand, after_help = "Example:\n  onus providers check")]
    Providers(providers::ProvidersCommand),
    /// Import the gateway's routes
    #[command(subcommand, after_help = "Example:\n  onus routes import config.yaml")]
    Routes(providers::RoutesCommand),
    /// Make, build, inspect and test a domain
    #[command(subcommand, after_help = "Examples:\n  onus domain new payments\n  onus domain test payments")]
    Domain(domain::Command),
    Freeze(domain::Freeze),
    /// Check and try policies
    #[command(subcommand, after_help = "Example:\n  onus policy check payments/policy.json")]
    Policy(policy::Command),
    /// Fetch entailment models
    #[command(subcommand, after_help = "Example:\n  onus reader fetch")]
    Reader(reader::Command),
    Backtest(backtest::Command),
    Serve(serve::Serve),
    Run(serve::Run),
    Mcp(mcp::Mcp),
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
    /// Be a witness, which cosigns instances' checkpoints and refuses a second chain; this needs no instance
    #[command(subcommand, after_help = "Example:\n  onus witness key witness --name audit.example/w1")]
    Witness(witness::Command),
    /// Manage the signing key
    #[command(subcommand, after_help = "Example:\n  onus key rotate")]
    Key(key::Command),
    Export(export::Export),
    Receipt(export::Receipt),
    // Left to clap, the usage puts the bundle last, where an option with many values would take it.
    #[command(override_usage = "onus audit <BUNDLE> --keys <PEM|DIR>... --instance-id <ID> [OPTIONS]")]
    #[command(
        after_help = "Example:\n  onus audit bundle --keys public --instance-id acme-production --report audit.html"
    )]
    Audit(onus_audit::Audit),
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
    fn run(self, location: &Location) -> anyhow::Result<Reply> {
        match self {
            Self::Decide(command) => command.run(location),
            Self::Evaluate(command) => command.run(location),
            Self::Review(command) => command.run(location),
            Self::Reviewer(command) => command.run(location),
            Self::Route(command) => command.run(location),
            Self::Replay(command) => command.run(location),
            Self::Providers(command) => command.run(location),
            Self::Routes(command) => command.run(location),
            Self::Domain(command) => command.run(location),
            Self::Freeze(command) => command.run(location),
            Self::Policy(command) => command.run(location),
            Self::Reader(command) => command.run(),
            Self::Backtest(command) => command.run(location),
            Self::Serve(command) => command.run(location),
            Self::Run(command) => command.run(),
            Self::Mcp(command) => Ok(command.run(location)),
            Self::Token(command) => command.run(location),
            Self::Init(command) => command.run(location),
            Self::Log(command) => command.run(location),
            Self::Show(command) => command.run(location),
            Self::Prove(command) => command.run(),
            Self::Checkpoint(command) => command.run(location),
            Self::Anchor(command) => command.run(location),
            Self::Witness(command) => command.run(),
            Self::Key(command) => command.run(location),
            Self::Export(command) => command.run(location),
            Self::Receipt(command) => command.run(location),
            Self::Audit(command) => {
                let report = command.run()?;
                Ok(Reply::new(&report, &report)?.passed(report.ok))
            }
            Self::Ledger(command) => command.run(location),
            Self::Retention(command) => command.run(location),
            Self::Principal(command) => command.run(location),
            Self::Backup(command) => command.run(location),
            Self::Completions(command) => command.run(),
        }
    }
}

fn main() -> ExitCode {
    let Arguments { command, location, json } = Arguments::parse();
    command.run(&location).unwrap_or_else(|error| Reply::failure(&error)).print(json)
}
