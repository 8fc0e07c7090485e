//! `onus route`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use onus_files::{Document, read_text};
use onus_instance::{Instance, Settings};
use onus_kernel::Recorded;
use onus_routing::{PolicyChoice, Ranking, RouteRequest};
use onus_rules::Disposition;

use crate::{
    location::{Location, local_caller},
    output::{Reply, record_line},
    table::table,
};

/// Rank the configured routes, and say why each other was rejected; exit 4 if none is left
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus route --profile european --need tools")]
pub(crate) struct Route {
    /// A profile in onus.toml [default: default]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// A Σ_pol term of your own, which the host's envelope still bounds
    #[arg(long, value_name = "FILE", conflicts_with = "profile")]
    policy: Option<PathBuf>,
    /// What the request needs of a route
    #[arg(long, value_delimiter = ',', value_parser = ["tools", "vision", "json_mode", "seed"])]
    need: Vec<String>,
    /// The least context window
    #[arg(long, value_name = "TOKENS")]
    min_context: Option<u32>,
    /// The only model family that will do
    #[arg(long)]
    family: Option<String>,
    /// The only tier that will do
    #[arg(long)]
    tier: Option<String>,
    /// What the request needs of a provider
    #[arg(long, value_parser = ["no_log", "tee_required"])]
    privacy: Option<String>,
    /// The request's scope, for policies that match it
    #[arg(long)]
    scope: Option<String>,
    /// Seeds a policy that samples [default: a random one]
    #[arg(long, allow_negative_numbers = true)]
    seed: Option<i64>,
}

impl Route {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let settings = location.settings()?;
        let mut request = RouteRequest::default();
        if let Some(file) = &self.policy {
            request.policy = read_term(file, read_text(file, Document::MAX_BYTES)?, &settings)?;
        } else if let Some(name) = self.profile {
            request.policy = PolicyChoice::Profile(name);
        }
        let mut asked = serde_json::json!({
            "needs": self.need,
            "min_context": self.min_context,
            "model_family": self.family,
            "tier": self.tier,
            "privacy": self.privacy,
            "scope": self.scope,
        });
        asked.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
        request.require(&asked)?;
        request.seed = self.seed;

        let instance = Instance::open(settings, None)?;
        let ranking = instance.route(local_caller(&instance)?, request)?.commit()?;
        let outcome = if ranking.ranked.is_empty() { Disposition::Deny } else { Disposition::Allow };
        Ok(Reply::new(&ranking, describe(&ranking))?.deciding(outcome))
    }
}

/// The policy in `text`, or the place in `file` that the host does not admit.
pub(crate) fn read_term(file: &Path, text: String, settings: &Settings) -> Result<PolicyChoice> {
    let term = Document::term(file, text)?.read(|term| {
        settings
            .masker
            .refuse_if_masked(term)
            .and_then(|()| settings.routes.routing.catalog().schema.admit_policy(term))
    })?;
    Ok(PolicyChoice::Term(Box::new(term)))
}

fn describe(ranking: &Recorded<Ranking>) -> String {
    let ranked = (1..).zip(&ranking.ranked).map(|(rank, route): (u32, _)| {
        let name = format!("{}/{}", route.provider, route.model_family);
        [rank.to_string(), name, format!("{:.4}", route.rank.score), String::new()]
    });
    let rejected = ranking.rejected.iter().map(|route| {
        [
            "-".to_owned(),
            format!("{}/{}", route.provider, route.model_family),
            String::new(),
            route.reason.clone(),
        ]
    });
    let routes = table(["RANK", "ROUTE", "SCORE", "REJECTED BY"], ranked.chain(rejected));
    let none = if ranking.ranked.is_empty() { "No route is eligible.\n" } else { "" };
    format!("{routes}{none}\npolicy {}\n{}", ranking.policy_identity, record_line(ranking.record()))
}
