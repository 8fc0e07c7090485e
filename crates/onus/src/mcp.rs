//! `onus mcp`, and the options that name an MCP server.

use std::{env, ffi::OsString, io, path::PathBuf, sync::Arc, thread, time::Duration};

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args};
use onus_instance::{Instance, InstanceError, Settings};
use onus_mcp::{Guard, Program, Remote, Server, proxy};
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
};
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::NonBlockingBuilder;

use crate::{
    location::{Location, local_caller},
    output::{Reply, note, warn},
};

/// Stand before an MCP server, and let a tool call through only when the policy or a person allows it
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  onus mcp --domain files --actor assistant -- mcp-server-git\n  \
                        onus mcp --domain shop --actor support --url https://mcp.example.com/mcp --bearer-env SHOP_TOKEN")]
#[command(override_usage = "onus mcp --domain <DIR> [OPTIONS] <-- COMMAND...|--url <URL>>")]
#[command(group = ArgGroup::new("server").required(true).args(["command", "url"]))]
pub(crate) struct Mcp {
    /// A folder with a policy.json, or a stored domain's name
    #[arg(long, env = "ONUS_DOMAIN", value_name = "DIR")]
    domain: PathBuf,
    /// Who makes the calls
    #[arg(long)]
    actor: Option<String>,
    #[command(flatten)]
    upstream: Upstream,
}

#[derive(Debug, Args)]
pub(crate) struct Upstream {
    /// A server on streamable HTTP, in place of a command
    #[arg(long)]
    url: Option<String>,
    /// The environment variable that holds a bearer token for --url
    #[arg(long, value_name = "VARIABLE", conflicts_with = "command")]
    bearer_env: Option<String>,
    /// A header for --url, and the environment variable that holds its value; repeatable
    #[arg(long, value_name = "HEADER=VARIABLE", conflicts_with = "command")]
    header_env: Vec<String>,
    /// One of Onus's own variables that the command may inherit, such as a provider's key; repeatable
    #[arg(long, value_name = "VARIABLE", conflicts_with = "url")]
    share_env: Vec<String>,
    /// The command that starts a server on stdio
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Mcp {
    /// Standard output is the client's, so not even `--json` puts a failure there.
    pub(crate) fn run(self, location: &Location) -> Reply {
        let served = self.serve(location).inspect_err(|error| note(format_args!("error: {error:#}")));
        Reply::streamed().passed(served.is_ok())
    }

    fn serve(self, location: &Location) -> Result<()> {
        let instance = Arc::new(location.open()?);
        let (basis, warnings) = match instance.policy_alone(&self.domain) {
            Err(cause @ InstanceError::NotFound { .. }) => {
                bail!("{cause} stored in the instance, and no such folder")
            }
            other => other?,
        };
        warn(&warnings, true);
        let server = self.upstream.server(instance.settings())?;
        let guard = Guard { caller: local_caller(&instance)?, instance, basis, actor: self.actor };

        // A client need not read the log, and then it must not hold up a call.
        let (log, _flushed_at_the_end) =
            NonBlockingBuilder::default().buffered_lines_limit(1024).finish(io::stderr());
        tracing_subscriber::fmt()
            .with_target(false)
            .with_max_level(LevelFilter::INFO)
            .with_writer(log)
            .init();
        tend_reviews(Arc::clone(&guard.instance));
        // On one thread, calls that are allowed reach the server in the order that they came.
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let served = runtime.block_on(async {
            let (mut terminate, mut interrupt) =
                (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
            let stop = async {
                tokio::select! {
                    _ = terminate.recv() => {}
                    _ = interrupt.recv() => {}
                }
            };
            proxy(guard, server, tokio::io::stdin(), tokio::io::stdout(), stop).await
        });
        // A read of standard input cannot be interrupted.
        runtime.shutdown_background();
        Ok(served?)
    }
}

impl Upstream {
    pub(crate) fn server(self, settings: &Settings) -> Result<Server> {
        let mut command = self.command.into_iter();
        if let Some(name) = command.next() {
            let (secrets, shared) = (settings.secret_variables.clone(), self.share_env);
            return Ok(Server::Program(Program { name, arguments: command.collect(), secrets, shared }));
        }
        let mut headers = Vec::new();
        if let Some(variable) = &self.bearer_env {
            headers
                .push(("Authorization".to_owned(), format!("Bearer {}", secret(variable, "--bearer-env")?)));
        }
        for header in &self.header_env {
            let (name, variable) = header.split_once('=').context("--header-env takes HEADER=VARIABLE")?;
            headers.push((name.to_owned(), secret(variable, "--header-env")?));
        }
        Ok(Server::Remote(Remote::new(&self.url.unwrap_or_default(), &headers)?))
    }
}

/// With no server running, nothing else would expire a review or announce it. It ends with the process.
fn tend_reviews(instance: Arc<Instance>) {
    thread::spawn(move || {
        loop {
            let warnings = instance.tend_reviews().unwrap_or_else(|error| vec![error.to_string()]);
            warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
            thread::sleep(Duration::from_secs(1));
        }
    });
}

/// The message leaves out the variable's name, in case the secret itself was given for it.
fn secret(variable: &str, option: &str) -> Result<String> {
    let value =
        env::var(variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    value.with_context(|| format!("{option} must name an environment variable that is set"))
}
