//! `onus providers check` and `onus routes import`.

use std::{fmt::Write, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Subcommand;
use onus_files::{Bar, Document, FileFault, Progress, read_text};
use onus_gateway::{Probed, probe};
use onus_providers::litellm::{Imported, import};
use onus_routing::Route;
use serde_json::{Value, json};

use crate::{location::Location, output::Reply, table::table};

/// LiteLLM's own list is about 2 MB.
const MAX_PRICE_LIST_BYTES: usize = 64 << 20;

#[derive(Debug, Subcommand)]
pub(crate) enum ProvidersCommand {
    /// Send each route a request of a few tokens, which its provider charges for, and say what is wrong with it
    #[command(after_help = "Examples:\n  onus providers check\n  onus providers check azure bedrock/sonnet")]
    Check {
        /// Only these providers or routes
        #[arg(value_name = "PROVIDER[/FAMILY]")]
        only: Vec<String>,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum RoutesCommand {
    /// Add the models of a LiteLLM proxy to onus.toml, and name what could not be carried over
    #[command(
        after_help = "Example:\n  onus routes import config.yaml --prices model_prices_and_context_window.json"
    )]
    Import {
        /// LiteLLM's configuration
        file: PathBuf,
        /// LiteLLM's price list, for the models that have no prices in the configuration
        #[arg(long, value_name = "JSON")]
        prices: Option<PathBuf>,
        /// Print the tables, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl ProvidersCommand {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let (Self::Check { only }, settings) = (self, location.settings()?);
        let routes = &settings.routes.routing.catalog().routes;
        ensure!(!routes.is_empty(), "the settings have no routes");
        let is_named = |route: &Route, name: &String| route.provider() == name || route.name() == *name;
        for name in &only {
            let known = settings.routes.providers.keys().map(String::as_str);
            ensure!(
                routes.iter().any(|it| is_named(it, name)),
                onus_json::unknown("provider or route", name, known)
            );
        }
        let is_wanted = |route: &Route| only.is_empty() || only.iter().any(|name| is_named(route, name));
        let bar = Bar::counting("tried");
        let probing = probe(&settings.routes, &settings.masker, is_wanted, || bar.advance(1));
        let probed = tokio::runtime::Runtime::new()?.block_on(probing)?;
        bar.end();

        let row = |Probed { route, endpoint, elapsed_ms, status, reason, detail, .. }: &Probed| {
            let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
            let result = reason.map_or(format!("ok, {elapsed_ms} ms"), |reason| format!("{reason}{status}"));
            [route.clone(), json!(endpoint).as_str().unwrap_or_default().to_owned(), result, detail.clone()]
        };
        let (ok, rows) = (probed.iter().all(|it| it.ok), probed.iter().map(row));
        let words = table(["ROUTE", "ENDPOINT", "RESULT", "DETAIL"], rows);
        Ok(Reply::new(&json!({"ok": ok, "routes": probed}), words)?.passed(ok))
    }
}

impl RoutesCommand {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let (Self::Import { file: config, prices, dry_run }, settings) = (self, location.settings()?);
        let prices = prices.map(|file| {
            let list =
                serde_json::from_str::<serde_json::Map<_, _>>(&read_text(&file, MAX_PRICE_LIST_BYTES)?);
            list.map(Value::from).map_err(FileFault::of(&file))
        });
        let (text, prices) =
            (read_text(&config, Document::MAX_BYTES)?, prices.transpose()?.unwrap_or_default());
        let Imported { toml, routes, left } =
            import(&text, &prices, (&settings.routes.routing.catalog().routes, &settings.routes.providers))
                .map_err(FileFault::of(&config))?;
        let mut words = match dry_run {
            true => format!("{toml}\n"),
            false if routes.is_empty() => "No route was added.\n".to_owned(),
            false => {
                let file = settings.extend(&toml)?.display();
                format!("Added {} route(s) to {file}. Try them with `onus providers check`.\n", routes.len())
            }
        };
        for (place, cause) in &left {
            // As comments, so that a dry run's output is still TOML.
            _ = writeln!(
                words,
                "{}{}: {}",
                if dry_run { "# " } else { "  " },
                place.escape_debug(),
                cause.replace('\n', " ")
            );
        }
        let left: Vec<_> =
            left.iter().map(|(place, cause)| json!({"place": place, "cause": cause})).collect();
        Ok(Reply::new(&json!({"routes": routes, "not_carried": left, "toml": toml}), words)?
            .passed(!routes.is_empty()))
    }
}
