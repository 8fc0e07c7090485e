//! Rows that wait to travel together: one statement for each table, with an array for each column.

use std::collections::HashMap;

use onus_records::Seq;

use super::connection::{Call, Place, call};
use crate::{Record, packing::PackageRow, store::column};

#[derive(Debug, Default)]
pub(super) struct Unsent {
    pub(super) records: Vec<Record>,
    pub(super) packages: Vec<(Seq, PackageRow)>,
    pub(super) loaded: Vec<(String, Seq)>,
    /// No value removes the key. A record is one that the value is purged with.
    pub(super) shelved: HashMap<Place, Change>,
    /// About how much memory all of them take.
    pub(super) bytes: usize,
    mark: Option<Mark>,
}

type Change = (Option<String>, Option<Seq>);

/// How many rows of each table there were, and the shelved values that have been replaced since.
#[derive(Debug)]
struct Mark {
    lengths: [usize; 3],
    replaced: HashMap<Place, Option<Change>>,
}

impl Unsent {
    pub(super) fn shelve(&mut self, place: Place, change: Change) {
        let before = self.shelved.insert(place.clone(), change);
        if let Some(mark) = &mut self.mark {
            mark.replaced.entry(place).or_insert(before);
        }
    }

    pub(super) fn mark(&mut self) {
        let lengths = [self.records.len(), self.packages.len(), self.loaded.len()];
        self.mark = Some(Mark { lengths, replaced: HashMap::new() });
    }

    /// Takes out what was added since the mark, if there is one, and the mark with it.
    pub(super) fn split_at_mark(&mut self) -> Option<Self> {
        let Mark { lengths: [records, packages, loaded], replaced } = self.mark.take()?;
        let put_back = |(place, before): (Place, _)| {
            let change = self.shelved.remove(&place)?;
            self.shelved.extend(Option::map(before, |before| (place.clone(), before)));
            Some((place, change))
        };
        Some(Self {
            shelved: replaced.into_iter().filter_map(put_back).collect(),
            records: self.records.split_off(records),
            packages: self.packages.split_off(packages),
            loaded: self.loaded.split_off(loaded),
            ..Self::default()
        })
    }

    pub(super) fn calls(&self) -> Vec<Call<'_>> {
        let Self { records, packages, loaded, shelved, .. } = self;
        let mut calls = Vec::new();
        if !records.is_empty() {
            calls.push(insert_records(records));
        }
        if !packages.is_empty() {
            calls.push(call!(
                "INSERT INTO packages SELECT * FROM unnest(
                     $1::bigint[], $2::text[], $3::text[], $4::text[], $5::bytea[], $6::text[])",
                array(packages, |(seq, _)| column(*seq)),
                array(packages, |(_, package)| &package.id),
                array(packages, |(_, package)| &package.origin),
                array(packages, |(_, package)| &package.body),
                array(packages, |(_, package)| &package.packed),
                array(packages, |(_, package)| &package.input),
            ));
        }
        if !loaded.is_empty() {
            calls.push(call!(
                "INSERT INTO loaded SELECT * FROM unnest($1::text[], $2::bigint[])",
                array(loaded, |(digest, _)| digest),
                array(loaded, |(_, seq)| column(*seq)),
            ));
        }
        if !shelved.is_empty() {
            calls.push(call!(
                "WITH changes (shelf, key, value, seq) AS (
                     SELECT * FROM unnest($1::text[], $2::bytea[], $3::text[], $4::bigint[])),
                 removed AS (
                     DELETE FROM shelves WHERE ctid = ANY (ARRAY(
                         SELECT (SELECT ctid FROM shelves WHERE shelf = changes.shelf AND key = changes.key)
                         FROM changes WHERE value IS NULL)))
                 INSERT INTO shelves SELECT * FROM changes WHERE value IS NOT NULL
                 ON CONFLICT (shelf, key) DO UPDATE SET value = excluded.value, seq = excluded.seq",
                array(shelved, |((shelf, _), _)| shelf),
                array(shelved, |((_, key), _)| key.as_bytes()),
                array(shelved, |(_, (value, _))| value),
                array(shelved, |(_, (_, seq))| seq.map(column)),
            ));
        }
        calls
    }
}

fn insert_records(records: &[Record]) -> Call<'_> {
    call!(
        "INSERT INTO records SELECT * FROM unnest(
             $1::bigint[], $2::text[], $3::text[], $4::text[], $5::boolean[], $6::text[], $7::text[],
             $8::text[], $9::text[], $10::text[], $11::text[], $12::text[], $13::text[], $14::text[],
             $15::text[], $16::text[])",
        array(records, |record| column(record.seq)),
        array(records, |record| &record.ts),
        array(records, |record| &record.kind),
        array(records, |record| &record.mirrored.assurance),
        array(records, |record| record.mirrored.dev),
        array(records, |record| &record.mirrored.enforcement),
        array(records, |record| &record.mirrored.key_id.0),
        array(records, |record| &record.mirrored.mode),
        array(records, |record| record.payload_hash.to_string()),
        array(records, |record| record.prev_hash.to_string()),
        array(records, |record| record.hash.to_string()),
        array(records, |record| &record.sig),
        array(records, |record| &record.facets.caller),
        array(records, |record| &record.facets.capability),
        array(records, |record| &record.facets.decision),
        array(records, |record| &record.payload),
    )
}

pub(super) fn array<R, T>(rows: impl IntoIterator<Item = R>, cell: impl Fn(R) -> T) -> Vec<T> {
    rows.into_iter().map(cell).collect()
}
