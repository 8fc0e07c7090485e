//! Whether a saved request or reply is the one that a gateway call committed to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use onus_files::read_text;
use onus_json::Digest;
use onus_records::{Salt, Saved};
use serde_json::{Map, Value, json};

use crate::output::Reply;

/// A stream can be longer than any one body.
const MAX_BYTES: usize = 256 << 20;

/// Prove a saved request or reply to be the one in a gateway call's record, with no instance; exit 1 if it is not
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus prove record.json --request sent.json --reply received.json")]
pub(crate) struct Prove {
    /// The call's outcome or, for the request alone, its verdict: a line of an export, or from /api/records
    record: PathBuf,
    #[command(flatten)]
    saved: SavedBodies,
}

#[derive(Debug, Args)]
pub(crate) struct SavedBodies {
    /// Say whether this is the body of that gateway call's request; exit 1 if not
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
    /// Say whether this is the body of its reply, or the whole of its stream; exit 1 if not
    #[arg(long, value_name = "FILE")]
    reply: Option<PathBuf>,
    /// The call's x-onus-salt header [default: the salt in the reply]
    #[arg(long)]
    salt: Option<Salt>,
}

impl Prove {
    pub(crate) fn run(self) -> Result<Reply> {
        ensure!(self.saved.is_given(), "give --request, --reply or both");
        let (text, file) = (read_text(&self.record, MAX_BYTES)?, self.record.display());
        let record =
            onus_json::parse(text.trim_start_matches('\u{feff}')).with_context(|| file.to_string())?;
        let payload = record.get("payload").unwrap_or(&Value::Null);
        let recorded = Saved::of(&payload.to_string())
            .with_context(|| format!("{file} is no verdict or outcome of a gateway call"))?;
        let is_whole =
            record.get("payload_hash") == Some(&json!(Digest::of(onus_json::chain_form(payload)?)));
        ensure!(is_whole, "{file} was altered: its payload does not have its payload_hash");
        self.saved.check(recorded)
    }
}

impl SavedBodies {
    pub(crate) fn is_given(&self) -> bool {
        self.request.is_some() || self.reply.is_some()
    }

    pub(crate) fn check(&self, recorded: Saved) -> Result<Reply> {
        let reply = self.reply.as_deref().map(|file| read_text(file, MAX_BYTES)).transpose()?;
        let salt = self.salt.clone().or_else(|| salt_in(reply.as_deref()?));
        let (mut findings, mut lines, mut all_match) = (Map::new(), Vec::new(), true);
        for (name, file, digest) in [
            ("request", &self.request, Some(recorded.request_sha256)),
            ("reply", &self.reply, recorded.reply_sha256),
        ] {
            let Some(file) = file else { continue };
            let form = matching_form(file, digest, salt.as_ref())?;
            all_match &= form.is_some();
            findings.insert(
                name.to_owned(),
                json!({"matches": form.is_some(), "form": form, "recorded_sha256": digest}),
            );
            let file = file.display();
            lines.push(match (form, digest, &salt) {
                (Some(form), ..) => format!("{file} is the recorded {name} ({form})."),
                (None, None, _) => {
                    format!("{file} cannot be checked: this is no outcome, or its client left.")
                }
                (None, _, Some(_)) => format!("{file} is NOT the recorded {name}, under this salt."),
                (None, _, None) => {
                    format!("{file} is NOT shown to be the recorded {name}; give the call's --salt.")
                }
            });
        }
        Ok(Reply::new(&findings, lines.join("\n"))?.passed(all_match))
    }
}

/// `x_router` ends a reply, and its stream.
fn salt_in(reply: &str) -> Option<Salt> {
    reply.rsplit_once("\"salt\"")?.1.split('"').nth(1)?.parse().ok()
}

/// The commitment is to the bytes on the wire, which editors, shells and `jq` all change in saving.
fn matching_form(file: &Path, digest: Option<Digest>, salt: Option<&Salt>) -> Result<Option<&'static str>> {
    let text = read_text(file, MAX_BYTES)?;
    let matches =
        |text: &str| Some(salt.map_or_else(|| Digest::of(text), |it| it.commit(text.as_bytes()))) == digest;
    if matches(&text) {
        return Ok(Some("byte for byte"));
    }
    let plain = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if ["", "\n", "\n\n"].iter().any(|end| matches(&[plain.trim_end(), end].concat())) {
        return Ok(Some("but for its line endings or byte-order mark"));
    }
    let compact = onus_json::parse_rounding(&plain).and(Ok(serde_json::from_str::<Value>(&plain)));
    let is_same_json = compact.is_ok_and(|json| json.is_ok_and(|json| matches(&json.to_string())));
    Ok(is_same_json.then_some("once it is written as compact JSON"))
}
