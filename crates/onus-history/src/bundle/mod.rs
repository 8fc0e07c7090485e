//! Writing the bundle that an audit reads: of the whole chain, or of a period.

mod containers;

use std::{io::Write, path::Path};

use onus_audit::{Bundle, Proof};
use onus_files::{FileFault, Progress, create_folder};
use onus_ledger::{Record, Snapshot};
use onus_records::{ClaimsVerdict, Original, RecordType, Seq};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::json;

use self::containers::{Compressed, Container, Folder, PlainTar};
use crate::{
    HistoryError, Selection, Sign,
    excerpt::{Excerpt, Needs},
    selection::each_record,
};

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

/// Writes the records of `selection`, with all that they read, to `out`: a new archive if its name ends in `.tar.zst`,
/// and else a new folder.
pub fn export_bundle(
    chain: &dyn Snapshot,
    selection: &Selection,
    out: &Path,
    sign: Sign<'_>,
    progress: &dyn Progress,
) -> Result<Exported, HistoryError> {
    let export = Export { chain, selection, out, sign, progress };
    if out.to_string_lossy().to_lowercase().ends_with(".tar.zst") {
        return export.write(Compressed::create(out).map_err(FileFault::of(out))?);
    }
    create_folder(out, |draft| export.write(Folder::create(draft).map_err(FileFault::of(out))?))
}

/// Writes the same to `out` as a plain tar archive, which unpacks to the folder `bundle`.
pub fn export_archive(
    chain: &dyn Snapshot,
    selection: &Selection,
    sign: Sign<'_>,
    out: impl Write,
) -> Result<(), HistoryError> {
    let name = Path::new("the export");
    let export = Export { chain, selection, out: name, sign, progress: &() };
    export.write(PlainTar::create(out).map_err(FileFault::of(name))?).map(drop)
}

struct Export<'a> {
    chain: &'a dyn Snapshot,
    selection: &'a Selection,
    out: &'a Path,
    sign: Sign<'a>,
    progress: &'a dyn Progress,
}

#[derive(Deserialize)]
struct Replaying {
    replay_of: Option<Original>,
}

impl Export<'_> {
    fn write<C: Container>(&self, mut container: C) -> Result<Exported, HistoryError> {
        let Self { chain, selection, .. } = *self;
        let (failed, is_period) = (FileFault::of(self.out), *selection != Selection::default());
        let range =
            Some(selection.range_in(chain)?).filter(|it| !it.is_empty()).ok_or(HistoryError::EmptyPeriod)?;
        let (mut excerpt, mut packages) = (Excerpt::new(chain, range.clone()), 0);
        let records = each_record(chain, &range, ("exporting", self.progress), |record| {
            record.write_line(container.chain()).map_err(&failed)?;
            if is_period {
                excerpt.note(&record);
            }
            let own = record.is(RecordType::Verdict).then(|| chain.package_of(record.seq)).transpose()?;
            let Some(own) = own.flatten() else { return Ok(()) };
            let original = self.original_of(&record, range.start).filter(|_| C::IS_STREAMED);
            packages += 1;
            [own]
                .iter()
                .chain(&original)
                .try_for_each(|it| container.package(record.seq, it).map_err(&failed))?;
            Ok(())
        })?;

        let whole = || {
            Ok::<_, HistoryError>(Needs {
                knowledge: chain.knowledge_digests()?.into_iter().collect(),
                ..Needs::default()
            })
        };
        let needs = if is_period { excerpt.needs(true)? } else { whole()? };
        let format = if is_period || C::IS_STREAMED { Bundle::WITH_PROOF } else { Bundle::WHOLE };
        for (name, json) in [
            (Bundle::LABEL, json!({"format": format})),
            (Bundle::PROOF, json!(self.proof(&excerpt, &needs)?)),
        ] {
            container.file(name, format!("{json}\n").as_bytes()).map_err(&failed)?;
        }
        for digest in &needs.knowledge {
            let bytes = chain.knowledge(*digest)?.unwrap_or_default();
            container.file(&Bundle::knowledge(*digest), &bytes).map_err(&failed)?;
        }
        container.finish().map_err(&failed)?;
        Ok(Exported { records, packages, knowledge_bases: needs.knowledge.len() as u64 })
    }

    /// The neighbours show that no record is left out at either end. Only their times and hashes are given.
    fn proof(&self, excerpt: &Excerpt<'_>, needs: &Needs) -> Result<Proof, HistoryError> {
        let range = &excerpt.range;
        let neighbour = |seq: Option<u64>| seq.map_or(Ok(None), |seq| self.chain.record(Seq(seq)));
        let (before, after) = (neighbour(range.start.checked_sub(1))?, neighbour(Some(range.end))?);
        let time =
            |record: &Option<Record>| record.as_ref().and_then(|it| it.ts.parse::<jiff::Timestamp>().ok());
        // A bound on records' numbers may have cut it shorter than its times.
        let from =
            self.selection.since.map(Into::into).filter(|from| time(&before).is_none_or(|it| it < *from));
        let to = self.selection.until.map(Into::into).filter(|to| time(&after).is_some_and(|it| it >= *to));
        let leaves = range.start - u64::from(before.is_some())..range.end + u64::from(after.is_some());
        let [before, after] = [before, after].map(|record| {
            let mut record = record?;
            record.payload = None;
            Some(record.line())
        });
        Ok(Proof { from, before, to, after, ..excerpt.prove(leaves, needs, self.sign)? })
    }

    /// The package that `verdict` replays, if this export holds it. A reader of a stream has passed it by then.
    fn original_of(&self, verdict: &Record, start: u64) -> Option<onus_ledger::StoredPackage> {
        verdict.payload.as_ref().filter(|payload| payload.contains("\"replay_of\""))?;
        let ClaimsVerdict::<IgnoredAny, Replaying> { request, .. } = verdict.read().ok()??;
        let id = request.replay_of?.package_id.to_string();
        self.chain.record_of_package(&id).ok()?.filter(|record| record.seq.0 >= start)?;
        self.chain.package(&id).ok()?
    }
}
