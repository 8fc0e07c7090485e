//! `onus policy`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};
use onus_domain::read_policy;
use onus_files::{Document, read_text};
use onus_instance::Settings;
use onus_mcp::{Draft, list_tools};
use serde_json::json;
use tokio::runtime::Builder;

use crate::{
    location::Location,
    mcp::Upstream,
    output::{Reply, note, warn},
    policy_eval,
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Show a Σ_pol term's normal form and identity, or a domain policy's hash, or the place of its fault
    #[command(after_help = "Example:\n  onus policy check payments/policy.json")]
    Check {
        /// A term or a policy.json; - reads standard input
        file: PathBuf,
    },
    /// Admit and evaluate Σ_pol terms, as JSON lines in and out, with no instance
    #[command(after_help = "Example:\n  echo '{\"term\": [\"not\", [\"top\"]]}' | onus policy eval")]
    Eval,
    FromTools(FromTools),
}

/// Draft a policy from a list of tools, and print it
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  onus policy from-tools -- mcp-server-git > git/policy.json\n  \
                        onus policy from-tools tools.json")]
#[command(override_usage = "onus policy from-tools [OPTIONS] <FILE|-- COMMAND...|--url <URL>>")]
#[command(group = ArgGroup::new("tools").required(true).args(["file", "command", "url"]))]
pub(crate) struct FromTools {
    /// An MCP tools/list result, or an OpenAI or Anthropic array of tools; - reads standard input
    #[arg(conflicts_with_all = ["bearer_env", "header_env", "share_env"])]
    file: Option<PathBuf>,
    /// Ask for a review even of the tools that the server calls read-only
    #[arg(long)]
    ignore_hints: bool,
    #[command(flatten)]
    upstream: Upstream,
}

impl Command {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let file = match self {
            Self::Check { file } => file,
            Self::Eval => return policy_eval::run(),
            Self::FromTools(command) => return command.run(&location.settings()?),
        };
        let text = read_text(&file, Document::MAX_BYTES)?;
        let check = if is_domain_policy(&text) { check_domain_policy } else { check_term };
        check(&file, text, &location.settings()?)
    }
}

impl FromTools {
    fn run(self, settings: &Settings) -> Result<Reply> {
        let list = match &self.file {
            // A schema's bounds are often numbers that a policy could not hold.
            Some(file) => Document::term(file, read_text(file, Document::MAX_BYTES)?)?,
            None => {
                let listing = list_tools(self.upstream.server(settings)?);
                let tools = Builder::new_current_thread().enable_all().build()?.block_on(listing)?;
                Document::term(Path::new("the server's tools"), format!("{tools:#}"))?
            }
        };
        let Draft { policy, notes } = list.read(|list| Draft::of(list, !self.ignore_hints))?;
        let text = format!("{policy:#}");
        read_policy(&Document::json(Path::new("the draft"), text.clone())?, &settings.masker)?;
        notes.iter().for_each(note);
        Reply::new(&policy, text)
    }
}

/// A domain policy is an object, and a term is an array.
pub(crate) fn is_domain_policy(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim_start().starts_with('{')
}

fn check_term(file: &Path, text: String, settings: &Settings) -> Result<Reply> {
    let term =
        Document::term(file, text)?.read(|term| settings.routes.routing.catalog().schema.admit(term))?;
    let (sort, normal_form, encoding) = (term.sort(), term.to_json(), term.encoding());
    let (identity, fingerprint) = (encoding.identity(), encoding.fingerprint());
    Reply::new(
        &json!({
            "sort": sort,
            "normal_form": normal_form,
            "encoding": encoding,
            "identity": identity,
            "fingerprint": fingerprint,
        }),
        format!(
            "sort         {sort}\nnormal form  {normal_form}\nencoding     {encoding}\n\
             identity     {identity}\nfingerprint  {fingerprint}"
        ),
    )
}

fn check_domain_policy(file: &Path, text: String, settings: &Settings) -> Result<Reply> {
    let document = Document::json(file, text)?;
    let policy = read_policy(&document, &settings.masker)?;
    let warnings: Vec<_> = policy.warnings().iter().map(|fault| document.locate(fault)).collect();
    warn(&warnings, true);
    let warnings: Vec<_> = warnings.iter().map(ToString::to_string).collect();
    Reply::new(
        &json!({"policy_hash": policy.hash(), "warnings": warnings}),
        format!("policy_hash  {}", policy.hash()),
    )
}
