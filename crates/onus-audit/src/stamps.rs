//! The time-stamps in a chain's checkpoints, held to the auditor's roots.

use std::{fmt, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use onus_records::{Checkpoint, Receipt};
use onus_timestamp::{Roots, Token, Verified};
use onus_verify::Record;
use serde::Serialize;

use crate::{Listed, listed::clipped};

/// An authority may drop the fraction of a second, and only whole seconds of its accuracy are read.
const ROUNDING: Duration = Duration::from_secs(2);
/// How many findings of each kind the human report lists.
const PRINTED: usize = 20;

/// What the time-stamps show. It holds no time from one that was not verified.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TimeStamps {
    /// Whether the auditor gave roots.
    pub checked: bool,
    /// How many hold. Revocation is not checked.
    pub verified: u64,
    /// How many there were no roots for.
    pub not_checked: u64,
    /// How many are of a checkpoint before the first record.
    pub passed_over: u64,
    /// The last checkpoint that one covers, and with it every record before. None if the chain does not verify.
    pub reach: Option<Stamped>,
    /// Who gave those that hold.
    pub authorities: Vec<AuthorityUse>,
    /// Those that do not hold. Any fails the audit.
    pub bad: Listed<BadStamp>,
    /// For each stamp, the latest-dated record under it, if that is dated after it. This fails no audit.
    pub postdated: Listed<Postdated>,
}

/// That a checkpoint existed by a time.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Stamped {
    /// Its record.
    pub seq: u64,
    /// The authority's time.
    pub time: Timestamp,
}

/// An authority, and its time-stamps that hold.
#[derive(Clone, Debug, Serialize)]
pub struct AuthorityUse {
    /// The name in its certificate.
    pub name: String,
    /// The name of the auditor's root that vouches for it.
    pub root: String,
    /// How many it gave.
    pub stamps: u64,
    /// The first of them.
    pub first: Stamped,
    /// The last.
    pub last: Stamped,
}

/// A time-stamp that does not hold.
#[derive(Clone, Debug, Serialize)]
pub struct BadStamp {
    /// The checkpoint that carries it.
    pub seq: u64,
    /// Which checkpoint it is for, and what is wrong.
    pub detail: String,
}

/// A record that existed before the time that it states.
#[derive(Clone, Debug, Serialize)]
pub struct Postdated {
    /// Its place.
    pub seq: u64,
    /// The time that it states.
    pub dated: Timestamp,
    /// The stamp that covers it.
    pub stamp: Stamped,
}

/// Takes in the audited records, in order.
pub(crate) struct StampCheck<'a> {
    roots: Option<&'a Roots>,
    first_seq: Option<u64>,
    /// The latest time that any record so far states, and that record.
    latest: Option<(Timestamp, u64)>,
    /// All are kept, since a new authority starts from the first.
    checkpoints: Vec<Sealed>,
    found: TimeStamps,
}

struct Sealed {
    seq: u64,
    hash: [u8; 32],
    latest: Option<(Timestamp, u64)>,
}

/// The authority's reply in `receipt`, if that is of a time-stamp. It is empty if it cannot be decoded.
pub fn time_stamp_in(receipt: &Receipt) -> Option<Vec<u8>> {
    let reply = || BASE64_STANDARD.decode(receipt.proof.as_ref()?.get("reply")?.as_str()?).ok();
    (receipt.ok && receipt.publisher == "rfc3161").then(|| reply().unwrap_or_default())
}

impl<'a> StampCheck<'a> {
    pub(crate) fn new(roots: Option<&'a Roots>) -> Self {
        let found = TimeStamps { checked: roots.is_some(), ..TimeStamps::default() };
        Self { roots, first_seq: None, latest: None, checkpoints: Vec::new(), found }
    }

    pub(crate) fn visit(&mut self, record: &Record<'_>) {
        if self.roots.is_some() {
            self.first_seq.get_or_insert(record.seq);
            self.latest = self.latest.max(record.ts.parse().ok().map(|time| (time, record.seq)));
        }
        if record.kind != "checkpoint" {
            return;
        }
        match serde_json::from_str::<Checkpoint>(record.payload.unwrap_or_default()) {
            Ok(checkpoint) => checkpoint.previous_receipts.iter().for_each(|it| self.take(record.seq, it)),
            Err(cause) if self.roots.is_some() => {
                let detail = clipped(&format!("its receipts cannot be read: {cause}"));
                self.found.bad.push(BadStamp { seq: record.seq, detail });
            }
            Err(_) => {}
        }
        if self.roots.is_some() {
            self.checkpoints.push(Sealed {
                seq: record.seq,
                hash: record.hash.to_bytes(),
                latest: self.latest,
            });
        }
    }

    /// A checkpoint's hash stands for the records before it only if the chain `is_linked`.
    pub(crate) fn conclusion(mut self, is_linked: bool) -> TimeStamps {
        self.found.reach.take_if(|_| !is_linked);
        self.found
    }

    fn take(&mut self, carrier: u64, receipt: &Receipt) {
        let Some(reply) = time_stamp_in(receipt) else { return };
        let Some(roots) = self.roots else { return self.found.not_checked += 1 };
        let seq = receipt.seq.0;
        if Some(seq) < self.first_seq {
            return self.found.passed_over += 1;
        }
        let place = self.checkpoints.binary_search_by_key(&seq, |sealed| sealed.seq).ok();
        let flaw = match place.and_then(|place| self.checkpoints.get(place)) {
            None => "that is no earlier checkpoint".to_owned(),
            Some(sealed) => match Token::read(&reply).and_then(|token| roots.verify(&token, &sealed.hash)) {
                Ok(verified) => return self.found.add(sealed, &verified),
                Err(flaw) => flaw.to_string(),
            },
        };
        let detail = format!("the time-stamp for record {seq}: {flaw}");
        self.found.bad.push(BadStamp { seq: carrier, detail });
    }
}

impl TimeStamps {
    fn add(&mut self, sealed: &Sealed, verified: &Verified) {
        let stamp = Stamped { seq: sealed.seq, time: verified.time() };
        self.verified += 1;
        if self.reach.is_none_or(|it| it.seq < stamp.seq || (it.seq == stamp.seq && stamp.time < it.time)) {
            self.reach = Some(stamp);
        }
        let (name, root) = (clipped(verified.authority()), clipped(verified.root()));
        match self.authorities.iter_mut().find(|it| it.name == name && it.root == root) {
            Some(known) => (known.stamps, known.last) = (known.stamps + 1, stamp),
            None => self.authorities.push(AuthorityUse { name, root, stamps: 1, first: stamp, last: stamp }),
        }
        let limit = stamp.time.checked_add(verified.accuracy() + ROUNDING).unwrap_or(Timestamp::MAX);
        if let Some((dated, seq)) = sealed.latest.filter(|(dated, _)| *dated > limit)
            && self.postdated.listed.last().is_none_or(|last| last.seq != seq)
        {
            self.postdated.push(Postdated { seq, dated, stamp });
        }
    }

    /// Why they fail the audit, if they do.
    pub(crate) fn failure(&self) -> Option<String> {
        match self.bad.total {
            0 => {
                (self.checked && self.verified == 0).then(|| "no time-stamp covers these records".to_owned())
            }
            bad => Some(format!("{bad} time-stamp(s) do not hold")),
        }
    }

    /// How many there were of each standing.
    pub(crate) fn summary(&self) -> String {
        let Self { verified, not_checked, passed_over, .. } = self;
        match (self.checked, not_checked, passed_over) {
            (false, 0, _) => "None".to_owned(),
            (false, ..) => format!("{not_checked} NOT CHECKED, and so no evidence; give --tsa-roots"),
            (true, _, 0) => format!("{verified} verified, {} bad", self.bad.total),
            (true, ..) => {
                format!(
                    "{verified} verified, {} bad, {passed_over} for earlier records passed over",
                    self.bad.total
                )
            }
        }
    }
}

/// Its lines of the human report. There are none where there is no time-stamp and none was looked for.
impl fmt::Display for TimeStamps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.checked && self.not_checked == 0 {
            return Ok(());
        }
        writeln!(f, "stamps    : {}", self.summary())?;
        if let Some(Stamped { seq, time }) = self.reach {
            writeln!(f, "  - the records to seq {seq} existed by {time}; later ones have no time-stamp")?;
        }
        for AuthorityUse { name, root, stamps, .. } in self.authorities.iter().take(PRINTED) {
            writeln!(f, "  - {stamps} by {name:?}, under {root:?}; revocation is not checked")?;
        }
        for BadStamp { seq, detail } in self.bad.listed.iter().take(PRINTED) {
            writeln!(f, "  ! seq {seq}: {}", detail.replace(char::is_control, " "))?;
        }
        for Postdated { seq, dated, stamp } in self.postdated.listed.iter().take(PRINTED) {
            writeln!(f, "  ! seq {seq} is dated {dated}, but existed by {}: a clock was wrong", stamp.time)?;
        }
        match self.bad.total.saturating_sub(PRINTED) + self.postdated.total.saturating_sub(PRINTED) {
            0 => Ok(()),
            more => writeln!(f, "  ! and {more} more; see --json"),
        }
    }
}
