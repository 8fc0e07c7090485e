//! A volume's index: for each term, the records that have it.
//!
//! A term's hash picks one of 32 parts. A part is a run of entries, each of four more bytes of a hash, a length in
//! one byte, and that many bytes: places in the volume of two bytes each, or a bitmap where that is no longer. A last
//! part has the least and the greatest time, with a space between. Numbers are little-endian.

use std::{collections::HashMap, iter};

use jiff::Timestamp;
use onus_ledger::{LedgerError, Record, Snapshot, Volume};

use super::terms::Term;

const TIMES: u8 = 32;
const BITMAP_BYTES: usize = Volume::RECORDS as usize / 8;
/// A part is read for this many volumes at once.
const VOLUMES_A_READ: u64 = 64;

/// An index that is being made.
#[derive(Default)]
pub(crate) struct Draft {
    postings: Vec<((u8, [u8; 4]), u16)>,
    times: Option<(String, String)>,
}

/// The indexes of one snapshot, read as they are needed.
pub(crate) struct Index<'c> {
    chain: &'c dyn Snapshot,
    first: u64,
    /// By part, and then by volume.
    read: HashMap<u8, HashMap<u64, Vec<u8>>>,
}

impl Draft {
    pub(crate) fn add(&mut self, record: &Record, terms: Vec<Term>) {
        let place = (record.seq.0 % Volume::RECORDS) as u16;
        self.postings.extend(terms.into_iter().map(|term| (key(term), place)));
        let (least, most) = self.times.get_or_insert_with(|| (record.ts.clone(), record.ts.clone()));
        if record.ts < *least {
            least.clone_from(&record.ts);
        } else if record.ts > *most {
            most.clone_from(&record.ts);
        }
    }

    pub(crate) fn into_parts(mut self) -> Vec<Vec<u8>> {
        self.postings.sort_unstable();
        self.postings.dedup();
        let mut parts = vec![Vec::new(); TIMES.into()];
        for same in self.postings.chunk_by(|one, other| one.0 == other.0) {
            let Some(&((part, hash), _)) = same.first() else { continue };
            let places = same.iter().map(|(_, place)| *place);
            let bytes = match 2 * same.len() < BITMAP_BYTES {
                true => places.flat_map(u16::to_le_bytes).collect(),
                false => bitmap(places),
            };
            let entry = hash.into_iter().chain([bytes.len() as u8]).chain(bytes);
            if let Some(part) = parts.get_mut(usize::from(part)) {
                part.extend(entry);
            }
        }
        let (least, most) = self.times.unwrap_or_default();
        parts.push(format!("{least} {most}").into());
        parts
    }
}

impl<'c> Index<'c> {
    pub(crate) fn new(chain: &'c dyn Snapshot) -> Self {
        Self { chain, first: 0, read: HashMap::new() }
    }

    /// The least and the greatest time in `volume`, if it has an index.
    pub(crate) fn times(&mut self, volume: Volume) -> Result<Option<(Timestamp, Timestamp)>, LedgerError> {
        let times = self.part(volume, TIMES)?.and_then(|part| str::from_utf8(part).ok()?.split_once(' '));
        Ok(times.and_then(|(least, most)| least.parse().ok().zip(most.parse().ok())))
    }

    /// In order, the records of `volume` that have every one of `terms`, and now and then another. With no index,
    /// that is all of them.
    pub(crate) fn candidates(&mut self, volume: Volume, terms: &[Term]) -> Result<Vec<u64>, LedgerError> {
        let mut found = vec![u8::MAX; BITMAP_BYTES];
        for (part, hash) in terms.iter().copied().map(key) {
            let Some(part) = self.part(volume, part)? else { break };
            let Some((_, bytes)) = entries(part).find(|(other, _)| *other == hash) else {
                return Ok(Vec::new());
            };
            let own = match bytes.len() {
                BITMAP_BYTES => bytes.to_vec(),
                _ => bitmap(bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes)),
            };
            iter::zip(&mut found, own).for_each(|(found, own)| *found &= own);
        }
        let bits = found.into_iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
        Ok(iter::zip(volume.seqs(), bits).filter_map(|(seq, is_set)| is_set.then_some(seq)).collect())
    }

    fn part(&mut self, volume: Volume, part: u8) -> Result<Option<&[u8]>, LedgerError> {
        let first = volume.0 - volume.0 % VOLUMES_A_READ;
        if first != self.first {
            (self.first, self.read) = (first, HashMap::new());
        }
        if !self.read.contains_key(&part) {
            let parts = self.chain.index_parts(first..first + VOLUMES_A_READ, part)?;
            self.read.insert(part, parts.into_iter().collect());
        }
        Ok(self.read.get(&part).and_then(|parts| parts.get(&volume.0)).map(Vec::as_slice))
    }
}

fn key(term: Term) -> (u8, [u8; 4]) {
    let [.., a, b, c, d, top] = term.0.to_le_bytes();
    (top >> 3, [a, b, c, d])
}

fn entries(mut part: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8])> {
    iter::from_fn(move || {
        let (&[a, b, c, d, length], rest) = part.split_first_chunk()?;
        let bytes;
        (bytes, part) = rest.split_at_checked(length.into())?;
        Some(([a, b, c, d], bytes))
    })
}

fn bitmap(places: impl Iterator<Item = u16>) -> Vec<u8> {
    let mut bits = vec![0; BITMAP_BYTES];
    places.for_each(|place| _ = bits.get_mut(usize::from(place / 8)).map(|byte| *byte |= 1 << (place % 8)));
    bits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_indexes_have_these_bytes() {
        let (rare, common) = (Term(0x1804_0302_01ff_ffff), Term(0x1808_0706_0500_0000));
        let postings = [1023, 2].map(|place| (key(rare), place)).into_iter();
        let postings = postings.chain((8..72).map(|place| (key(common), place))).collect();
        let parts = Draft { postings, times: Some(("first".into(), "last".into())) }.into_parts();

        let listed = [1, 2, 3, 4, 4, 2, 0, 255, 3];
        let mapped = [&[5, 6, 7, 8, 128, 0][..], &[255; 8], &[0; 119]].concat();
        let mut expected = vec![Vec::new(); 33];
        (expected[3], expected[32]) = ([&listed[..], &mapped].concat(), b"first last".to_vec());
        assert_eq!(parts, expected);
    }
}
