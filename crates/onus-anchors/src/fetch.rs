//! Copying an instance's anchors for an auditor, who needs no ledger for it.

use std::{collections::BTreeSet, fs, path::Path};

use onus_json::Digest;
use onus_records::Seq;
use serde::Serialize;

use crate::{
    Anchors,
    error::{AnchorError, Failure},
    name::{Name, folder_of, is_branch},
};

/// What [`Anchors::fetch`] found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Fetched {
    /// How many anchors were copied.
    pub anchors: u64,
    /// The highest seq among them.
    pub last_seq: Option<Seq>,
    /// The folder of each accepted fork.
    pub forks: BTreeSet<String>,
    /// Files and versions that are not the checkpoint that their name says, and were left out.
    pub not_anchors: BTreeSet<String>,
}

impl Anchors {
    /// Copies every anchor of `instance_id` from the publisher `name` into the folder `out`, even those
    /// that were overwritten or hidden behind a delete marker. It checks no signature.
    pub fn fetch(&self, name: &str, instance_id: &str, out: &Path) -> Result<Fetched, AnchorError> {
        let failed = |failure| AnchorError::Publisher(name.to_owned(), failure);
        let archive = self.named(name)?.archive().ok_or(Failure::NoArchive).map_err(failed)?;
        let mut fetched = Fetched::default();
        let listed = archive.each_file(&folder_of(instance_id, None), &mut |path, read| {
            let (branch, file) = path.split_once('/').unwrap_or(("", path));
            let name = file.parse::<Name>().ok().filter(|_| branch.is_empty() || is_branch(branch));
            let line = if name.is_some() { read()? } else { Vec::new() };
            let Some(name) = name.filter(|name| named_in(&line) == Some(*name)) else {
                fetched.not_anchors.insert(path.to_owned());
                return Ok(());
            };
            let is_new = keep(&out.join(branch), name, &line)
                .map_err(|error| Failure::Copy(path.to_owned(), error))?;
            fetched.anchors += u64::from(is_new);
            fetched.last_seq = fetched.last_seq.max(Some(name.seq));
            fetched.forks.extend((!branch.is_empty()).then(|| branch.to_owned()));
            Ok(())
        });
        listed.map_err(failed)?;
        if fetched.anchors == 0 {
            return Err(failed(Failure::NoAnchors(instance_id.to_owned())));
        }
        Ok(fetched)
    }
}

fn named_in(line: &[u8]) -> Option<Name> {
    serde_json::from_slice(line).ok()
}

/// Gives whether `line` is new. Versions that differ are all kept, for the verifier to judge.
fn keep(folder: &Path, name: Name, line: &[u8]) -> std::io::Result<bool> {
    fs::create_dir_all(folder)?;
    let mut path = folder.join(name.to_string());
    if fs::read(&path).is_ok_and(|found| found != line) {
        path.set_extension(format!("{:.16}.jsonl", Digest::of(line)));
    }
    let is_new = !path.exists();
    fs::write(path, line).map(|()| is_new)
}
