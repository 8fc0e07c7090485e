//! Retention: removing the payloads that have had their time, in commits that record the removal.

use std::{collections::BTreeMap, fmt, ops::ControlFlow, str::FromStr};

use jiff::{SignedDuration, Span, Timestamp, tz::TimeZone};
use onus_json::Members;
use onus_records::{AdminAction, Attribution, Principal, RecordType};
use serde::Serialize;
use serde_json::json;

use crate::{Books, Entry, Ledger, LedgerError, RECORD_TYPES, Tally, record::dated};

/// The types whose payloads hold the chain together. The stores' triggers name them too, and also
/// guard the `admin_action` of each purge.
const STRUCTURAL: [&str; 5] = ["checkpoint", "genesis", "key_rotated", "mandate_issued", "policy_loaded"];

/// One commit purges this many payloads, or this much text, so that decisions wait little for it.
const BATCH_RECORDS: u32 = 2000;
const BATCH_BYTES: i64 = 16 << 20;

/// Far longer than a `proposal` is read for. One stays this long after the verdicts of its time go.
const PROPOSAL_MARGIN: SignedDuration = SignedDuration::from_mins(10);

/// How long the payloads of each type of record are kept. Those of other types are kept for ever.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Retention(BTreeMap<String, Period>);

/// A length of time, written as `45s`, `12h`, `90d` or `7y`. Days and years are those of UTC.
#[derive(Clone, Copy, Debug)]
pub struct Period {
    count: u32,
    unit: char,
    span: Span,
}

/// What a purge removed, or would remove.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Purge {
    /// The payloads of each type that has any.
    pub by_type: BTreeMap<String, Tally>,
    /// Whether a reader, such as an export, kept SQLite's log from being emptied. The next purge
    /// tries again.
    pub log_remains: bool,
}

impl Retention {
    /// Keeps payloads of the type `kind` for `period`, or says why that cannot be.
    pub fn keep(&mut self, kind: &str, period: Period) -> Result<(), String> {
        if STRUCTURAL.contains(&kind) {
            return Err(format!("a {kind} payload is structural, and is never purged"));
        }
        if !RECORD_TYPES.contains(&kind) {
            return Err(onus_json::unknown("type of record", kind, RECORD_TYPES));
        }
        self.0.insert(kind.to_owned(), period);
        Ok(())
    }

    /// Whether everything is kept for ever.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For each type, the time before which its records have expired. Verdicts come first, and a
    /// `proposal` waits for them: purging it sooner would leave them unable to replay.
    fn cutoffs(&self, now: Timestamp) -> impl Iterator<Item = (&str, String)> {
        self.0.iter().rev().filter_map(move |(kind, period)| {
            let mut cutoff = period.before(now)?;
            if kind == "proposal" {
                cutoff = cutoff.min(self.0.get("verdict")?.before(now)?.checked_sub(PROPOSAL_MARGIN).ok()?);
            }
            Some((kind.as_str(), dated(cutoff)))
        })
    }
}

impl Ledger {
    /// What [`purge`](Self::purge) would remove now.
    pub fn expired(&self, retention: &Retention) -> Result<Purge, LedgerError> {
        let mut purge = Purge::default();
        for (kind, before) in retention.cutoffs(self.now()) {
            let tally = self.store().count_expired(kind, &before)?;
            purge.by_type.extend(tally.map(|tally| (kind.to_owned(), tally)));
        }
        Ok(purge)
    }

    /// Removes each expired payload, with its package and the values shelved with it. Each commit
    /// holds the `admin_action` that accounts for it, so a purge can stop anywhere: `proceed` is told
    /// how many payloads went in the last commit, and may break.
    pub fn purge(
        &self,
        retention: &Retention,
        caller: Option<Principal>,
        mut proceed: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<Purge, LedgerError> {
        let mut purge = Purge::default();
        'types: for (kind, before) in retention.cutoffs(self.now()) {
            let batch = Batch { kind: kind.to_owned(), before, retention: retention.clone(), caller };
            let next = || {
                let batch = batch.clone();
                self.amend(move |books| batch.purge(books)).wait()
            };
            while let Some(tally) = next()? {
                purge.by_type.entry(kind.to_owned()).and_modify(|sum| sum.add(tally)).or_insert(tally);
                if proceed(tally.payloads).is_break() {
                    break 'types;
                }
            }
        }
        purge.log_remains = !self.wipe_log()?;
        Ok(purge)
    }
}

#[derive(Clone)]
struct Batch {
    kind: String,
    before: String,
    retention: Retention,
    caller: Option<Principal>,
}

impl Batch {
    fn purge(&self, books: &mut Books<'_, '_>) -> Result<Option<Tally>, LedgerError> {
        let mut expired = books.chain.transaction.expired(&self.kind, &self.before, BATCH_RECORDS)?;
        let mut room = BATCH_BYTES;
        expired.retain(|record| {
            room -= record.bytes;
            room + record.bytes > 0
        });
        let mut seqs: Vec<_> = expired.iter().map(|record| record.seq).collect();
        seqs.sort_unstable();
        let (Some(&from_seq), Some(&to_seq)) = (seqs.first(), seqs.last()) else { return Ok(None) };
        books.chain.transaction.purge(&seqs)?;
        let action = AdminAction::RetentionPurge {
            by_type: [(self.kind.clone(), seqs.len())].into(),
            purged: seqs.len(),
            from_seq,
            to_seq,
            oldest_ts: expired.first().map(|record| record.ts.clone()),
            newest_ts: expired.last().map(|record| record.ts.clone()),
            policy: json!({"by_type": self.retention, "never_purged": STRUCTURAL}),
        };
        let by = Attribution { caller: self.caller, ..Attribution::default() };
        let record =
            books.chain.append(&Entry::new(RecordType::AdminAction, &action.and_all(by))?, books.rule)?;
        books.purge_indexes(&seqs, record.seq)?;
        Ok(Some(Tally { payloads: seqs.len() as u64, from_seq, to_seq }))
    }
}

impl Period {
    /// Nothing for a period that reaches back past the year 0, where dates stop sorting as text.
    fn before(self, now: Timestamp) -> Option<Timestamp> {
        let then = now.to_zoned_datetime(TimeZone::UTC).checked_sub(self.span).ok()?;
        (then.year() >= 0).then(|| then.timestamp())
    }
}

impl FromStr for Period {
    type Err = &'static str;

    /// There is no `m`: whoever meant months and got minutes would lose their payloads.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let unit = text.chars().next_back()?;
            let count: u32 = text.strip_suffix(unit)?.trim().parse().ok().filter(|&count| count > 0)?;
            let span = match unit {
                's' => Span::new().try_seconds(count),
                'h' => Span::new().try_hours(count),
                'd' => Span::new().try_days(count),
                'y' => Span::new().try_years(count),
                _ => return None,
            };
            Some(Self { count, unit, span: span.ok()? })
        };
        parse()
            .ok_or(r#"expected a whole number of seconds, hours, days or years: "45s", "12h", "90d" or "7y""#)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.count, self.unit)
    }
}

impl Serialize for Period {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
