//! `onus review`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use ed25519_dalek::Signer;
use onus_instance::ListedReview;
use onus_json::Digest;
use onus_records::{Label, Opinion, ReviewId, ReviewOutcome, SignedOpinion};
use serde_json::json;

use super::{
    desk::{Desk, Server},
    key_file::{private_key, public_half},
    quoting::escaped,
    sheet::{checked, describe, standing},
    teaching::Teach,
    waiting::Waited,
};
use crate::{
    location::Location,
    output::{Reply, note},
    table::table,
};

/// Read, settle and wait for reviews
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus review list")]
pub(crate) struct Reviews {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: Server,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// List the open reviews, from the one that expires soonest
    #[command(after_help = "Example:\n  onus review list --url https://onus.example.com")]
    List {
        /// How many at most
        #[arg(long, default_value_t = 100, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
        limit: u16,
    },
    /// Show a review: its arguments in full, and its claims beside their sources
    #[command(after_help = "Example:\n  onus review show rv_5f0c1b8e2a9d4c7f")]
    Show {
        /// The review
        id: ReviewId,
    },
    /// Approve a review, with your own key
    #[command(after_help = "Example:\n  onus review approve rv_5f0c1b8e2a9d4c7f --key dana.pem \
                            --reason \"The customer sent the receipt.\"")]
    Approve(Signing),
    /// Reject a review, with your own key
    #[command(after_help = "Example:\n  onus review reject rv_5f0c1b8e2a9d4c7f --key dana.pem \
                            --reason \"The contract says otherwise.\" --unsupported 0")]
    Reject(Signing),
    /// Wait for a review that you opened, and use its approval; exit 0 to go ahead, 3 still open, 4 refused
    #[command(after_help = "Example:\n  onus review wait rv_5f0c1b8e2a9d4c7f --timeout 600")]
    Wait {
        /// The review
        id: ReviewId,
        /// Stop waiting after this long [default: when the review expires]
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<u64>,
    },
    /// Record what came of an action whose approval you used
    #[command(after_help = "Example:\n  onus review report rv_5f0c1b8e2a9d4c7f --status ok")]
    Report {
        /// The review
        id: ReviewId,
        /// How the action ended
        #[arg(long, value_parser = ["ok", "error", "unknown"])]
        status: String,
    },
    Teach(Teach),
}

#[derive(Debug, Args)]
struct Signing {
    /// The review
    id: ReviewId,
    /// Your private key; - reads standard input
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Why; it is recorded, and the caller sees it
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Claims that the sources support, by the numbers that `onus review show` gives
    #[arg(long, value_name = "N,…", value_delimiter = ',')]
    supported: Vec<usize>,
    /// Claims that they do not
    #[arg(long, value_name = "N,…", value_delimiter = ',')]
    unsupported: Vec<usize>,
    /// Sign only the verdict with this whole hash, as `onus review show` gave it
    #[arg(long, value_name = "HASH")]
    verdict: Option<Digest>,
}

impl Reviews {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let desk = self.server.desk(location)?;
        match self.command {
            Command::List { limit } => list(&desk, limit),
            Command::Show { id } => {
                let dossier = checked(&id, desk.dossier(&id)?)?;
                Reply::new(&dossier, describe(&dossier)?)
            }
            Command::Approve(signing) => signing.give(&desk, ReviewOutcome::Approved),
            Command::Reject(signing) => signing.give(&desk, ReviewOutcome::Rejected),
            Command::Teach(teach) => teach.run(&desk),
            Command::Wait { id, timeout } => {
                let waited = Waited::at(&desk, id, timeout)?;
                Ok(Reply::new(&waited, &waited)?.deciding(waited.decision))
            }
            Command::Report { id, status } => {
                let review = desk.report(&id, serde_json::from_value(json!(status))?)?;
                Reply::new(&review, format!("The result of review {id} is recorded as {status}."))
            }
        }
    }
}

impl Signing {
    fn give(self, desk: &Desk, outcome: ReviewOutcome) -> Result<Reply> {
        let Self { id, key, reason, supported, unsupported, verdict } = self;
        let key = private_key(&key)?;
        let hash = checked(&id, desk.dossier(&id)?)?.review.verdict.hash;
        ensure!(
            verdict.is_none_or(|read| read == hash),
            "the verdict of {id} has another hash; nothing was signed"
        );

        let labels =
            |claims: Vec<usize>, supported| claims.into_iter().map(move |claim| Label { claim, supported });
        let claims = labels(supported, true).chain(labels(unsupported, false)).collect();
        let opinion = Opinion { outcome, reason, claims };
        let signature = hex::encode(key.sign(opinion.statement(hash)?.as_bytes()).to_bytes());
        let review = desk.hear(&id, SignedOpinion { opinion, public_key: public_half(&key), signature })?;
        Reply::new(&review, standing(&review))
    }
}

fn list(desk: &Desk, limit: u16) -> Result<Reply> {
    let reviews = desk.open_reviews(limit)?;
    if reviews.len() == usize::from(limit) {
        note(format_args!("warning: there may be more than these {limit}; see --limit"));
    }
    // Runs of spaces could push what follows them onto a line of its own.
    let cell = |text: &str, most| {
        format!("{:.most$}", escaped(&text.split_whitespace().collect::<Vec<_>>().join(" ")))
    };
    let rows = reviews.iter().map(|ListedReview { review, why }| {
        [
            cell(&review.id.0, 19),
            cell(review.matter.action.as_deref().unwrap_or("(an answer)"), 30),
            cell(review.matter.actor.as_deref().unwrap_or_default(), 20),
            format!("{} of {}", review.opinions.len(), review.approvals),
            format!("{:.0}", review.expires_at),
            cell(why, 60),
        ]
    });
    let words = table(["ID", "ACTION", "ACTOR", "APPROVALS", "EXPIRES", "WHY"], rows);
    Reply::new(&json!({"reviews": reviews}), if reviews.is_empty() { "No review is open." } else { &words })
}
