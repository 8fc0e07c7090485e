//! Finding evidence packages: each in its own file, or all in one that is read in step with the chain.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    io::{self, BufRead, BufReader, Read},
};

use onus_records::PackageId;
use onus_verify::{Digest, Keys, MAX_PACKAGE_BYTES, PackageReport, Pin, verify_package, verify_packages};
use rayon::prelude::*;

use crate::Bundle;

/// Far more than the packages of one batch of records come to.
const MAX_HELD_BYTES: usize = 4 * MAX_PACKAGE_BYTES;
const LINE_OVERHEAD: usize = 128;
/// So many packages share the work of checking their signatures.
const VERIFIED_TOGETHER: usize = 128;

/// The digest of what one of the auditor's keys signed, or the check that failed.
type Verified = Result<Digest, String>;

/// The packages that the present batch of records may name.
#[derive(Default)]
pub(crate) struct Held {
    /// None where each has its own file.
    batch: Option<HashMap<PackageId, (String, Verified)>>,
    /// A hash of each id so far, which is half the memory. A tree grows without a copy of itself.
    seen: BTreeSet<u64>,
    hasher: RandomState,
}

/// What is left of the one file.
pub(crate) struct Lines<'b> {
    input: BufReader<Box<dyn Read + Send + 'b>>,
    next: Option<(u64, PackageId, String)>,
}

impl Held {
    pub(crate) fn text(&self, id: PackageId, bundle: &Bundle) -> io::Result<Cow<'_, str>> {
        match &self.batch {
            Some(batch) => batch
                .get(&id)
                .map(|(text, _)| text.into())
                .ok_or_else(|| io::Error::other("it is not beside its record")),
            None => String::from_utf8(bundle.read(&Bundle::package(id), MAX_PACKAGE_BYTES)?)
                .map(Cow::Owned)
                .map_err(io::Error::other),
        }
    }

    /// What the verifier says of the package whose [`Self::text`] this is.
    pub(crate) fn verified(&self, id: PackageId, text: &str, keys: &Keys) -> Verified {
        match self.batch.as_ref().and_then(|batch| batch.get(&id)) {
            Some((_, verified)) => verified.clone(),
            None => outcome(verify_package(text.as_bytes(), Pin::AnyOf(keys))),
        }
    }

    /// Whether the bundle has had this package, so that a later record that needs it must be given it again.
    pub(crate) fn has_passed(&self, id: PackageId) -> bool {
        self.seen.contains(&self.hasher.hash_one(id))
    }
}

impl<'b> Lines<'b> {
    pub(crate) fn of(bundle: &'b Bundle) -> io::Result<Option<Self>> {
        let open = || bundle.stream(Bundle::PACKAGES);
        let stream = bundle.has(Bundle::PACKAGES).then(open).transpose()?;
        Ok(stream.map(|(_, stream)| Self { input: BufReader::with_capacity(1 << 18, stream), next: None }))
    }

    /// Holds the packages of the records up to `last`, in place of the earlier ones.
    pub(crate) fn advance(&mut self, last: u64, held: &mut Held, keys: &Keys) -> io::Result<()> {
        let batch = held.batch.insert(HashMap::new());
        let (mut ids, mut texts, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some((seq, id, text)) =
            self.next.take().map_or_else(|| self.read(), |next| Ok(Some(next)))?
        {
            if seq > last {
                self.next = Some((seq, id, text));
                break;
            }
            bytes += text.len() + LINE_OVERHEAD;
            if bytes > MAX_HELD_BYTES {
                return Err(io::Error::other(format!(
                    "record {seq} comes with more packages than it can need"
                )));
            }
            held.seen.insert(held.hasher.hash_one(id));
            ids.push(id);
            texts.push(text);
        }
        let reports = texts.par_chunks(VERIFIED_TOGETHER).flat_map_iter(|texts| verify_packages(texts, keys));
        let verified: Vec<_> = reports.map(outcome).collect();
        batch.extend(ids.into_iter().zip(texts.into_iter().zip(verified)));
        Ok(())
    }

    /// The inverse of [`Bundle::package_line`]. The verifier alone parses the package.
    fn read(&mut self) -> io::Result<Option<(u64, PackageId, String)>> {
        let mut line = String::new();
        if (&mut self.input).take((MAX_PACKAGE_BYTES + LINE_OVERHEAD) as u64).read_line(&mut line)? == 0 {
            return Ok(None);
        }
        let parts = || {
            let (seq, rest) = line.trim_end().strip_prefix("{\"seq\":")?.split_once(",\"id\":\"")?;
            let (id, package) = rest.split_once("\",\"package\":")?;
            Some((seq.parse().ok()?, id.parse().ok()?, package.strip_suffix('}')?.to_owned()))
        };
        parts().map(Some).ok_or_else(|| {
            io::Error::other(format!("this is no package's line: {:?}", format!("{line:.60}")))
        })
    }
}

fn outcome(report: PackageReport) -> Verified {
    let failed = report.checks.iter().find(|check| check.ok == Some(false));
    let cause = || failed.map(|check| format!("{}: {}", check.name, check.detail)).unwrap_or_default();
    report.payload_sha256.filter(|_| report.valid).ok_or_else(cause)
}
