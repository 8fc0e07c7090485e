//! `onus review teach`.

use std::{
    fmt::Write,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};
use onus_domain::{DomainFiles, MAX_DOMAIN_BYTES};
use onus_files::{FileFault, as_text};
use onus_instance::{InstanceError, Lessons, Taught, TaughtDomain};
use onus_records::ReviewId;
use serde_json::json;

use super::{desk::Desk, quoting::escaped, sheet::checked};
use crate::{
    location::local_caller,
    output::{Reply, note},
};

/// Add reviewers' verdicts on claims to a domain's curriculum, or to the answers that calibration reads
#[derive(Debug, Args)]
#[command(
    after_help = "Example:\n  onus review teach rv_5f0c1b8e2a9d4c7f --domain payments --answers labelled.jsonl"
)]
#[command(group = ArgGroup::new("taught").required(true).multiple(true))]
pub(super) struct Teach {
    /// A settled review
    id: ReviewId,
    /// The folder whose curriculum.jsonl gains them, or a stored domain's name
    #[arg(long, value_name = "DIR", group = "taught")]
    domain: Option<PathBuf>,
    /// The file for `onus domain calibrate --answers`, which is made if there is none
    #[arg(long, value_name = "FILE", group = "taught")]
    answers: Option<PathBuf>,
}

impl Teach {
    pub(super) fn run(self, desk: &Desk) -> Result<Reply> {
        let dossier = checked(&self.id, desk.dossier(&self.id)?)?;
        let lessons = Lessons::of(&dossier)?;
        let curriculum = self.domain.map(|domain| match desk {
            Desk::Local(instance) if !domain.exists() => {
                let (admin, name) = (local_caller(instance)?, domain.to_string_lossy());
                let TaughtDomain { taught, is_built } = instance.teach(admin, Some(&name), Lessons::of(&dossier)?)?;
                if !is_built {
                    note("warning: the domain has other changes that were never built, so it was not built now");
                }
                Ok(taught)
            }
            _ => {
                ensure!(domain.is_dir(), "{}: with --url, --domain names a folder", domain.display());
                // Any other folder would gain a file that nothing reads, and a frozen package would be spoilt.
                DomainFiles::read(&domain)?;
                append(&domain.join("curriculum.jsonl"), |file, text| lessons.add_to_curriculum(file, text))
            }
        });
        let curriculum = curriculum.transpose()?;
        let answers = self.answers.map(|file| append(&file, |file, text| lessons.add_to_answers(file, text)));
        let answers = answers.transpose()?;

        let mut words = String::new();
        for (name, taught) in [("The curriculum", &curriculum), ("The labelled answers", &answers)] {
            let Some(Taught { added, present }) = taught else { continue };
            writeln!(words, "{name}: {} line(s) added, {} already there", added.len(), present.len())?;
            added.iter().try_for_each(|line| writeln!(words, "  {:.200}", escaped(&line.to_string())))?;
        }
        Reply::new(&json!({"curriculum": curriculum, "answers": answers}), words)
    }
}

/// Appends what `extend` adds to a file's text. The lock makes two commands take turns.
fn append(
    path: &Path,
    extend: impl FnOnce(&Path, &mut String) -> Result<Taught, InstanceError>,
) -> Result<Taught> {
    let mut bytes = Vec::new();
    let opened = File::options().read(true).append(true).create(true).open(path).and_then(|file| {
        file.lock()?;
        (&file).take(MAX_DOMAIN_BYTES as u64).read_to_end(&mut bytes).map(|_| file)
    });
    let (mut file, length) = (opened.map_err(FileFault::of(path))?, bytes.len());
    ensure!(
        length < MAX_DOMAIN_BYTES,
        "{}: it is at the limit of {} MiB",
        path.display(),
        MAX_DOMAIN_BYTES >> 20
    );
    let mut text = as_text(path, bytes)?;
    let taught = extend(path, &mut text)?;
    io::Write::write_all(&mut file, text.split_off(length).as_bytes()).map_err(FileFault::of(path))?;
    Ok(taught)
}
