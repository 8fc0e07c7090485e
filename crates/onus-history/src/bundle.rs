//! Writing the bundle that an audit reads.

use std::{
    fs::{self, File},
    io::{BufWriter, Seek, Write},
    path::Path,
};

use onus_audit::Bundle;
use onus_files::{FileFault, Progress, create_folder};
use onus_ledger::{LedgerError, Snapshot};
use serde::Serialize;
use serde_json::json;

use crate::{ExportFormat, HistoryError, Selection, export_records, selection::each_record};

/// What an export holds.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Exported {
    /// How many records.
    pub records: u64,
    /// How many evidence packages.
    pub packages: u64,
    /// How many knowledge bases.
    pub knowledge_bases: u64,
}

/// Writes the chain, its evidence packages and its knowledge bases into the new folder `out`.
pub fn export_bundle(
    snapshot: &dyn Snapshot,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Exported, HistoryError> {
    create_folder(out, |draft| {
        let bundle = Bundle(draft.to_owned());
        for folder in [bundle.packages(), bundle.knowledge_bases()] {
            fs::create_dir(folder).map_err(FileFault::of(out))?;
        }
        let chain = File::create(bundle.chain()).map_err(FileFault::of(out))?;
        let records = export_records(snapshot, &Selection::default(), ExportFormat::Jsonl, chain, progress)?;
        let write = |path: &Path, bytes: &[u8]| fs::write(path, bytes).map_err(FileFault::of(out));
        Ok(Exported { records, ..write_files(&bundle, snapshot, progress, write)? })
    })
}

/// Writes a bundle to `out` as a tar archive, which unpacks to the folder `bundle`.
pub fn export_archive(snapshot: &dyn Snapshot, out: impl Write) -> Result<(), HistoryError> {
    let bundle = Bundle("bundle".into());
    let (name, mut archive) = (Path::new("the export"), tar::Builder::new(BufWriter::new(out)));
    // An archive gives each file's length before its bytes.
    let mut chain = tempfile::tempfile().map_err(FileFault::of(name))?;
    export_records(snapshot, &Selection::default(), ExportFormat::Jsonl, &chain, &())?;
    chain
        .rewind()
        .and_then(|()| archive.append_file(bundle.chain(), &mut chain))
        .map_err(FileFault::of(name))?;
    write_files(&bundle, snapshot, &(), |path, bytes| {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, path, bytes).map_err(FileFault::of(name))
    })?;
    Ok(archive.into_inner().and_then(|mut out| out.flush()).map_err(FileFault::of(name))?)
}

/// Hands `write` every file but the chain.
fn write_files(
    bundle: &Bundle,
    snapshot: &dyn Snapshot,
    progress: &dyn Progress,
    mut write: impl FnMut(&Path, &[u8]) -> Result<(), FileFault>,
) -> Result<Exported, HistoryError> {
    let mut exported = Exported::default();
    write(&bundle.label(), format!("{}\n", json!({"format": Bundle::FORMAT})).as_bytes())?;
    each_record(
        snapshot,
        &Selection::default().range_in(snapshot)?,
        ("exporting packages", progress),
        |record| {
            let Some(package) = snapshot.package_of(record.seq)? else { return Ok(()) };
            exported.packages += 1;
            Ok(write(
                &bundle.package(package.id.parse().map_err(LedgerError::from)?),
                package.text.as_bytes(),
            )?)
        },
    )?;
    for digest in snapshot.knowledge_digests()? {
        write(&bundle.knowledge(digest), &snapshot.knowledge(digest)?.unwrap_or_default())?;
        exported.knowledge_bases += 1;
    }
    Ok(exported)
}
