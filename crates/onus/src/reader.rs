//! `onus reader`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::output::Reply;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Download a model into the Hugging Face cache, for an audit or a machine that will be offline, and print its folder
    #[command(after_help = "Example:\n  onus reader fetch")]
    Fetch {
        /// Its name on Hugging Face
        #[arg(default_value = onus_reader::DEFAULT_MODEL)]
        name: String,
        /// A commit, branch or tag [default: the commit that Onus is tested with, or else main]
        #[arg(long, value_name = "REV")]
        revision: Option<String>,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<Reply> {
        let Self::Fetch { name, revision } = self;
        let files = onus_hub::locate(&name, revision.as_deref())?;
        let folder = files.folder().display().to_string();
        Reply::new(&json!({"folder": folder, "commit": files.commit()}), &folder)
    }
}
