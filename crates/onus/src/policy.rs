//! `onus policy`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;
use onus_domain::read_policy;
use onus_files::{Document, read_text};
use onus_instance::Settings;
use serde_json::json;

use crate::{
    location::Location,
    output::{Reply, warn},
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
}

impl Command {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let Self::Check { file } = self else { return policy_eval::run() };
        let text = read_text(&file, Document::MAX_BYTES)?;
        let check = if is_domain_policy(&text) { check_domain_policy } else { check_term };
        check(&file, text, &location.settings()?)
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
