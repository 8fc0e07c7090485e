use std::{
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use jiff::Timestamp;
use onus_json::Digest;
use onus_ledger::{Clock, Entry, Pending, Period, Purge, Recorder, Retention, Shelf, StoredPackage};
use onus_records::{Input, InputKind, RecordType, Seq};
use serde_json::json;

use crate::instance::{Instance, append, records};

const DAY: i64 = 86_400;
const REPLIES: Shelf<String> = Shelf::new("replies");

on_both_stores![
    a_purge_takes_what_its_dry_run_listed_and_all_that_was_kept_with_it,
    structural_payloads_and_the_records_of_purges_outlive_every_period,
    a_proposal_outlives_the_verdicts_that_may_have_read_it,
    a_record_dated_in_the_future_holds_no_other_back,
    a_purge_that_is_stopped_leaves_a_complete_chain,
];

fn a_purge_takes_what_its_dry_run_listed_and_all_that_was_kept_with_it(instance: Instance) {
    let (ledger, now) = with_clock(&instance);
    for (name, day) in [("old", 0), ("older", 0), ("new", 5)] {
        now.store(day * DAY, Ordering::SeqCst);
        decide(&ledger, name, name).wait().unwrap();
    }
    now.store(10 * DAY, Ordering::SeqCst);
    let retention = retention(&[("verdict", "7d")]);
    let listed = ledger.expired(&retention).unwrap().by_type;
    assert_eq!(json!(listed), json!({"verdict": {"payloads": 2, "from_seq": 1, "to_seq": 2}}));
    assert!(purged(&ledger).is_empty());

    assert_eq!(purge(&ledger, &retention).by_type, listed);
    assert_eq!(purged(&ledger), [1, 2]);
    let view = ledger.snapshot().unwrap();
    let packages = [1, 2, 3].map(|seq| view.package_of(Seq(seq)).unwrap().map(|package| package.id));
    assert_eq!(packages, [None, None, Some("new".to_owned())]);
    assert_eq!(view.package("old").unwrap(), None);
    assert_eq!(REPLIES.list(&*view, "").unwrap(), [("new".to_owned(), "new".to_owned())]);
    drop(view);
    assert!(purge(&ledger, &retention).by_type.is_empty());
    assert_eq!(instance.verified(&ledger).records, 7);
}

fn structural_payloads_and_the_records_of_purges_outlive_every_period(instance: Instance) {
    let (ledger, now) = with_clock(&instance);
    let policy = Arc::new(Input::new(InputKind::Policy, Digest::of("policy"), &json!({})).unwrap());
    ledger.submit(Entry::verdict(&json!({"n": 1}), vec![policy]).unwrap()).wait().unwrap();
    ledger
        .submit(Entry::new(RecordType::AdminAction, &json!({"action": "token_created"})).unwrap())
        .wait()
        .unwrap();
    ledger.rotate_key().unwrap();
    let mut all = Retention::default();
    let refused =
        onus_ledger::RECORD_TYPES.into_iter().filter(|kind| all.keep(kind, "1s".parse().unwrap()).is_err());
    assert_eq!(
        refused.collect::<Vec<_>>(),
        ["genesis", "policy_loaded", "mandate_issued", "key_rotated", "checkpoint"]
    );

    for _ in 0..2 {
        now.fetch_add(DAY, Ordering::SeqCst);
        purge(&ledger, &all);
    }
    assert_eq!(purged(&ledger), [2, 3]);
    instance.verified(&ledger);
}

fn a_proposal_outlives_the_verdicts_that_may_have_read_it(instance: Instance) {
    let (ledger, now) = with_clock(&instance);
    let state = Arc::new(Input::route_state(Digest::of("state"), &json!({}), "nonce").unwrap());
    for second in [0, 2] {
        now.store(second, Ordering::SeqCst);
        ledger.submit(Entry::verdict(&json!({"n": 1}), vec![state.clone()]).unwrap()).wait().unwrap();
    }
    let purged_at = |second, periods: &[_]| {
        now.store(second, Ordering::SeqCst);
        purge(&ledger, &retention(periods));
        purged(&ledger)
    };

    let both = [("proposal", "1s"), ("verdict", "1d")];
    assert!(purged_at(DAY + 1, &both[..1]).is_empty());
    assert_eq!(purged_at(DAY + 1, &both), [2]);
    assert_eq!(purged_at(DAY + 601, &both), [1, 2, 3]);
}

fn a_record_dated_in_the_future_holds_no_other_back(instance: Instance) {
    let (ledger, now) = with_clock(&instance);
    for second in [0, 3000, 1] {
        now.store(second, Ordering::SeqCst);
        append(&ledger, "x").unwrap();
    }
    now.store(100, Ordering::SeqCst);
    purge(&ledger, &retention(&[("verdict", "60s")]));

    assert_eq!(purged(&ledger), [1, 3]);
    instance.verified(&ledger);
}

fn a_purge_that_is_stopped_leaves_a_complete_chain(instance: Instance) {
    let (ledger, now) = with_clock(&instance);
    let pending: Vec<_> = (0..2100).map(|n| decide(&ledger, &n.to_string(), "x")).collect();
    pending.into_iter().for_each(|decision| decision.wait().unwrap());
    now.store(100, Ordering::SeqCst);
    let retention = retention(&[("verdict", "1s")]);

    ledger.purge(&retention, None, |_| ControlFlow::Break(())).unwrap();
    assert_eq!(instance.verified(&ledger).purged_payloads, 2000);
    assert_eq!(purge(&ledger, &retention).by_type["verdict"].payloads, 100);
    assert_eq!(instance.verified(&ledger).purged_payloads, 2100);
}

#[test]
fn no_copy_of_purged_text_stays_in_sqlite_files_and_its_space_is_used_again() {
    let instance = Instance::new();
    let (ledger, now) = with_clock(&instance);
    let marks = ["<([0-9]+)><[0-9]+>", "own-([0-9]+)-words"].map(|it| regex::bytes::Regex::new(it).unwrap());
    // Rows of many sizes, purged a few at a time, are what makes SQLite move their neighbours.
    for round in 0..60_usize {
        now.store(round as i64, Ordering::SeqCst);
        let text = |n: usize| {
            format!("<{round}>").repeat(1 + n * n * 31 % if n.is_multiple_of(9) { 1500 } else { 150 })
        };
        // A package keeps only what its record lacks, and digests do not shrink.
        let own = |n: usize| {
            let digests: String = (0..n * n % 173).map(|at| Digest::of(at.to_string()).to_string()).collect();
            format!("own-{round}-words {digests}")
        };
        let pending: Vec<_> = (0..100)
            .map(|n| issue(&ledger, &format!("{round}-{n}"), &text(n + round), &own(n + round)))
            .collect();
        pending.into_iter().for_each(|decision| decision.wait().unwrap());
        assert!(!purge(&ledger, &retention(&[("verdict", "2s")])).log_remains);
        if round % 10 == 9 {
            let files = instance.sqlite_bytes();
            for mark in &marks {
                let rounds =
                    mark.captures_iter(&files).map(|it| str::from_utf8(&it[1]).unwrap().parse().unwrap());
                assert_eq!(rounds.min(), Some(round - 2), "{mark}");
            }
        }
    }
    let rows =
        |table| instance.database().query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
    assert_eq!([rows("packages"), rows("tied")], [Ok(4301), Ok(4301)]);
}

#[test]
fn a_reader_that_holds_the_log_is_reported_and_the_next_purge_wipes_it() {
    let instance = Instance::new();
    let (ledger, now) = with_clock(&instance);
    append(&ledger, "confidential").unwrap();
    now.store(100, Ordering::SeqCst);
    let holds_it = || String::from_utf8_lossy(&instance.sqlite_bytes()).contains("confidential");

    let (export, retention) = (ledger.snapshot().unwrap(), retention(&[("verdict", "1s")]));
    assert!(purge(&ledger, &retention).log_remains && holds_it());
    drop(export);
    assert!(!purge(&ledger, &retention).log_remains && !holds_it());
}

#[test]
fn a_period_that_could_be_misread_is_refused() {
    for text in ["6m", "0d", "-1d", "1.5y", "90", "d", "", "1é", "99999y"] {
        assert!(text.parse::<Period>().is_err(), "{text}");
    }
}

fn with_clock(instance: &Instance) -> (Recorder, Arc<AtomicI64>) {
    let now = Arc::new(AtomicI64::new(0));
    let hands = Arc::clone(&now);
    let clock =
        Clock::new(move || Timestamp::from_second(1_800_000_000 + hands.load(Ordering::SeqCst)).unwrap());
    (instance.open_with(|options| options.clock = clock).unwrap(), now)
}

/// Records `text`, and repeats it in a package and a reply that are both called `name`.
pub(crate) fn decide(ledger: &Recorder, name: &str, text: &str) -> Pending<()> {
    issue(ledger, name, text, text)
}

/// The same with another text for the package.
fn issue(ledger: &Recorder, name: &str, text: &str, package: &str) -> Pending<()> {
    let (name, text) = (name.to_owned(), text.to_owned());
    let package = StoredPackage { id: name.clone(), text: package.to_owned(), origin: String::new() };
    let entry = Entry::verdict(&json!({"text": text}), Vec::new()).unwrap().with_package(package).unwrap();
    ledger.record(move |books| {
        books.append(&entry).and_then(|record| REPLIES.put_with(books, record.seq(), &name, &text))
    })
}

fn retention(periods: &[(&str, &str)]) -> Retention {
    let mut retention = Retention::default();
    periods.iter().for_each(|(kind, period)| retention.keep(kind, period.parse().unwrap()).unwrap());
    retention
}

fn purge(ledger: &Recorder, retention: &Retention) -> Purge {
    ledger.purge(retention, None, |_| ControlFlow::Continue(())).unwrap()
}

fn purged(ledger: &Recorder) -> Vec<u64> {
    records(ledger).iter().filter(|record| record.payload.is_none()).map(|record| record.seq.0).collect()
}
