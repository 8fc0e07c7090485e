//! `onus domain` and `onus freeze`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use onus_domain::Domain;
use onus_files::{Bar, FileFault, create_folder};
use onus_instance::Instance;
use serde_json::json;

use crate::{
    calibration,
    location::{Location, find_domain, local_caller},
    output::{Reply, note, warn},
    table::table,
};

macro_rules! starter_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../starter/", $name)))),*] };
}

const STARTER: [(&str, &str); 5] = starter_files!(
    "corpus/handbook.md",
    "facts/processors.csv",
    "vocabulary.toml",
    "curriculum.jsonl",
    "policy.json"
);

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Write the payments example into a new folder, to start from
    #[command(after_help = "Example:\n  onus domain new payments")]
    New {
        /// The folder to make
        name: PathBuf,
    },
    /// Ground a domain's sources, and report what was read and what could not be
    #[command(after_help = "Example:\n  onus domain build payments")]
    Build(Folder),
    /// Store a folder's domain and policy in the instance, and build it, for the server to decide on
    #[command(after_help = "Example:\n  onus domain put payments payments")]
    Put {
        /// What requests will call it
        name: String,
        /// The domain's folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// List the stored domains
    #[command(after_help = "Example:\n  onus domain list")]
    List,
    /// List the facts that a domain knows, with their sources
    #[command(after_help = "Example:\n  onus domain facts payments Treasury")]
    Facts {
        #[command(flatten)]
        folder: Folder,
        /// Only those about this entity
        entity: Option<String>,
    },
    /// Check the claims in a domain's curriculum; exit 1 if any expectation fails
    #[command(after_help = "Example:\n  onus domain test payments")]
    Test(Folder),
    /// Show what each min_support would do to your own labelled answers, and propose one
    #[command(after_help = "Example:\n  onus domain calibrate payments --answers labelled.jsonl")]
    Calibrate {
        /// The domain's folder; without one, each answer brings its sources
        #[arg(value_name = "DIR")]
        domain: Option<PathBuf>,
        /// JSON lines {text, question?, sources?, label}, where the label is "faithful" or "faulty"
        #[arg(long, value_name = "FILE")]
        answers: PathBuf,
        /// The share of faulty answers to hold
        #[arg(long, default_value_t = 90, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(1..=100))]
        hold: u8,
        /// An entailment model in place of the domain's, or none
        #[arg(long, value_name = "MODEL")]
        reader: Option<String>,
    },
}

/// Seal a domain and this engine into a package that always decides the same way
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus freeze payments --out payments-v1")]
pub(crate) struct Freeze {
    #[command(flatten)]
    folder: Folder,
    /// The folder to make [default: one under the instance's frozen/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The package's name, for deploying it [default: the domain's, with a number]
    #[arg(long, value_name = "NAME")]
    codename: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Folder {
    /// The domain's folder
    #[arg(value_name = "DIR", default_value = ".")]
    domain: PathBuf,
    /// An entailment model, in place of the one in reader.toml, or none
    #[arg(long, value_name = "MODEL")]
    reader: Option<String>,
}

impl Command {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        match self {
            Self::New { name } => write_starter(&name),
            Self::Build(folder) => describe_build(&folder.load(location, true)?),
            Self::Facts { folder, entity } => list_facts(&folder.load(location, false)?, entity.as_deref()),
            Self::Put { name, folder } => put(&location.open()?, &name, &folder),
            Self::List => list_stored(&location.open_existing()?),
            Self::Calibrate { domain, answers, hold, reader } => {
                let settings = location.settings()?;
                let domain = settings.loader().load(domain.as_deref(), reader.as_deref(), &Bar::default())?;
                warn(domain.warnings(), false);
                calibration::run(&domain, &settings.masker, &answers, hold)
            }
            Self::Test(folder) => {
                let summary = folder.load(location, false)?.test(&Bar::default())?;
                let curriculum = folder.domain.join("curriculum.jsonl");
                let summary =
                    summary.with_context(|| format!("{}: there is nothing to test", curriculum.display()))?;
                Ok(Reply::new(&summary, &summary)?.passed(summary.all_matched))
            }
        }
    }
}

impl Freeze {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let instance = location.open()?;
        let domain = find_domain(&instance, Some(&self.folder.domain), self.folder.reader.as_deref())?;
        warn(domain.warnings(), true);
        let (codename, out) = (self.codename.as_deref(), self.out.as_deref());
        let frozen = instance.freeze(local_caller(&instance)?, &domain, codename, out, &Bar::default())?;
        let (package, identity) = (frozen.package.display(), frozen.substrate_identity);
        Reply::new(
            &frozen,
            format!(
                "{} is frozen in {package}\nsubstrate {identity}\npolicy    {}",
                frozen.codename, frozen.policy_hash
            ),
        )
    }
}

impl Folder {
    fn load(&self, location: &Location, warn_of_all: bool) -> Result<Domain> {
        let loader = location.settings()?.loader();
        let domain = loader.load(Some(&self.domain), self.reader.as_deref(), &Bar::default())?;
        warn(domain.warnings(), warn_of_all);
        Ok(domain)
    }
}

fn write_starter(folder: &Path) -> Result<Reply> {
    create_folder(folder, |draft| {
        let write = |(name, text): (&str, &str)| {
            let path = draft.join(name);
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text))
        };
        STARTER.into_iter().try_for_each(write).map_err(FileFault::of(folder))
    })?;
    let name = folder.display();
    Reply::new(
        &json!({"domain": name.to_string(), "files": STARTER.map(|(name, _)| name)}),
        format!(
            "Wrote a starter domain in {name}. Try it:\n  onus decide \"Treasury funds HHS.\" --domain {name} \
             --action release_payment --actor treasury_approver"
        ),
    )
}

fn describe_build(domain: &Domain) -> Result<Reply> {
    let (identity, policy) = (domain.substrate_identity(), domain.policy().hash());
    let build = domain.build();
    let report = match build {
        Some(build) if build.reused => {
            format!("{}\nNo input has changed, so the last build is reused.", build.report)
        }
        Some(build) => build.report.to_string(),
        None => "This is a frozen package, and every file in it is as it was frozen.".to_owned(),
    };
    let answer = json!({
        "substrate_identity": identity,
        "policy_hash": policy,
        "reused": build.map(|build| build.reused),
        "report": build.map(|build| &build.report),
        "warnings": domain.warnings().iter().map(ToString::to_string).collect::<Vec<_>>(),
    });
    Reply::new(&answer, format!("{}\nsubstrate {identity}\npolicy    {policy}", report.trim_end()))
}

fn put(instance: &Instance, name: &str, folder: &Path) -> Result<Reply> {
    let built = instance.put_domain(local_caller(instance)?, name, folder, &Bar::default())?;
    built.warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
    let (report, id) = (built.build.report.to_string(), built.domain.id);
    let stored = format!("Stored as domain {id}, {name:?}.\nsubstrate {}", built.substrate_identity);
    Reply::new(&built, format!("{}\n{stored}", report.trim_end()))
}

fn list_stored(instance: &Instance) -> Result<Reply> {
    let domains = instance.hosted_domains()?;
    let rows = domains.iter().map(|domain| {
        let built = match domain.built_revision {
            None => "never",
            Some(revision) if revision < domain.revision => "from older files",
            Some(_) => "yes",
        };
        let policy =
            domain.policy_version.map_or("default".to_owned(), |version| format!("version {version}"));
        [domain.id.to_string(), domain.name.clone(), policy, built.to_owned()]
    });
    Reply::new(&json!({"domains": domains}), table(["ID", "NAME", "POLICY", "BUILT"], rows))
}

fn list_facts(domain: &Domain, entity: Option<&str>) -> Result<Reply> {
    let facts = domain.facts(entity)?;
    let lines: Vec<_> = facts.iter().map(ToString::to_string).collect();
    Reply::new(
        &json!({"facts": facts}),
        if lines.is_empty() { "no facts".to_owned() } else { lines.join("\n") },
    )
}
