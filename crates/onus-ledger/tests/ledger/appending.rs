use std::{
    collections::BTreeSet,
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
        mpsc,
    },
    thread,
};

use jiff::Timestamp;
use onus_json::Digest;
use onus_ledger::{Clock, Entry, LedgerError, Query, Shelf, StoredPackage};
use onus_records::{Input, InputKind, MAX_LINE_BYTES, Seq};
use serde_json::json;

use crate::instance::{Instance, append, export, kinds, records};

on_both_stores![
    writers_on_many_threads_and_handles_make_one_chain,
    entries_that_wait_together_share_a_commit,
    work_that_fails_or_panics_leaves_no_trace_and_spares_the_rest_of_its_commit,
    an_input_is_recorded_once_before_its_first_reader,
    checkpoints_come_by_count,
    checkpoints_come_by_time_and_never_for_nothing,
    a_rotation_is_obeyed_by_a_handle_that_was_already_open,
    a_failed_commit_leaves_nothing_and_the_next_one_works,
    an_export_holds_no_raw_line_separator,
    equal_decisions_have_different_payload_hashes,
    an_erased_principal_cannot_be_found_again,
    a_shelf_changes_with_its_commit_or_not_at_all,
    records_are_found_by_caller_decision_and_time,
    a_snapshot_is_unchanged_by_later_commits,
    a_scan_crosses_large_records_in_both_directions,
    handles_that_share_a_shelf_lose_no_update,
    a_lookup_sees_every_commit_before_it,
];

fn writers_on_many_threads_and_handles_make_one_chain(instance: Instance) {
    let ledgers = [instance.open(), instance.open()];
    let acknowledged: Vec<_> = thread::scope(|scope| {
        let writers: Vec<_> = (0..8)
            .map(|n| &ledgers[n % 2])
            .map(|ledger| scope.spawn(|| [(); 10].map(|()| append(ledger, "x").unwrap())))
            .collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });

    assert_eq!(instance.verified(&ledgers[0]).records, 81);
    let stored = records(&ledgers[1]);
    assert!(acknowledged.iter().all(|record| stored[record.seq().0 as usize].hash == record.hash()));
}

fn entries_that_wait_together_share_a_commit(instance: Instance) {
    let ticks = AtomicI64::new(0);
    let clock = Clock::new(move || Timestamp::from_second(ticks.fetch_add(1, Ordering::SeqCst)).unwrap());
    let ledger = instance.open_with(|options| options.clock = clock).unwrap();
    let (release, held) = mpsc::channel::<()>();
    let _slow = ledger.amend(move |_| Ok(held.recv()));
    let pending: Vec<_> =
        (0..50).map(|n| ledger.submit(Entry::verdict(&json!({"n": n}), Vec::new()).unwrap())).collect();
    drop(release);

    let seqs: Vec<_> = pending.into_iter().map(|entry| entry.wait().unwrap().seq().0).collect();
    assert_eq!(seqs, (1..=50).collect::<Vec<_>>());
    // The clock is read once a commit.
    let commits: BTreeSet<_> = records(&ledger).into_iter().skip(1).map(|record| record.ts).collect();
    assert!(commits.len() <= 2, "{commits:?}");
}

fn an_input_is_recorded_once_before_its_first_reader(instance: Instance) {
    let (digest, knowledge) = (Digest::of("policy"), Digest::of("facts"));
    let input = Input::new(InputKind::Policy, digest, &json!({})).unwrap();
    let input = Arc::new(Input { knowledge: Some((knowledge, b"facts".to_vec())), ..input });
    for _ in 0..2 {
        let entry = Entry::verdict(&json!({"read": digest}), vec![Arc::clone(&input)]).unwrap();
        instance.open().submit(entry).wait().unwrap();
    }

    let ledger = instance.open();
    assert_eq!(kinds(&ledger), "genesis policy_loaded verdict verdict");
    assert_eq!(ledger.snapshot().unwrap().knowledge(knowledge).unwrap().unwrap(), b"facts");
}

fn checkpoints_come_by_count(instance: Instance) {
    let ledger = instance.open_with(|options| options.checkpoints.records = 3.try_into().unwrap()).unwrap();
    (0..5).for_each(|_| _ = append(&ledger, "x").unwrap());

    assert_eq!(kinds(&ledger), "genesis verdict verdict checkpoint verdict verdict checkpoint verdict");
    assert_eq!(instance.verified(&ledger).checkpoints, 2);
}

fn checkpoints_come_by_time_and_never_for_nothing(instance: Instance) {
    let now = Arc::new(AtomicI64::new(1_800_000_000));
    let hands = Arc::clone(&now);
    let clock = Clock::new(move || Timestamp::from_second(hands.load(Ordering::SeqCst)).unwrap());
    let ledger = instance.open_with(|options| options.clock = clock).unwrap();
    append(&ledger, "early").unwrap();
    assert_eq!(ledger.checkpoint_if_due().unwrap(), None);

    now.fetch_add(3600, Ordering::SeqCst);
    append(&ledger, "an hour on").unwrap();
    now.fetch_add(7200, Ordering::SeqCst);
    assert_eq!(ledger.checkpoint_if_due().unwrap(), None);
    assert_eq!(ledger.checkpoint().unwrap(), None);
    now.fetch_sub(100_000, Ordering::SeqCst);
    append(&ledger, "the clock was set back").unwrap();

    assert_eq!(kinds(&ledger), "genesis verdict verdict checkpoint verdict");
    instance.verified(&ledger);
}

fn a_rotation_is_obeyed_by_a_handle_that_was_already_open(instance: Instance) {
    let (bystander, rotator) = (instance.open(), instance.open());
    append(&bystander, "before").unwrap();
    let rotation = rotator.rotate_key().unwrap();
    append(&bystander, "after").unwrap();

    let signers: Vec<_> = records(&rotator).iter().map(|record| record.key_id().clone()).collect();
    let (old, new) = (rotation.old_key_id, rotation.new_key_id);
    assert_eq!(signers, [old.clone(), old.clone(), old, new.clone()]);
    assert_eq!(*bystander.package_key().unwrap().id(), new);
    instance.verified(&rotator);
}

fn work_that_fails_or_panics_leaves_no_trace_and_spares_the_rest_of_its_commit(instance: Instance) {
    const LAST: Shelf<u8> = Shelf::new("last");
    let ledger = instance.open();
    let (begun, has_begun) = mpsc::channel();
    let (release, held) = mpsc::channel::<()>();
    let first = ledger.amend(move |_| Ok((begun.send(()), held.recv())));
    has_begun.recv().unwrap();
    let job = |n: u8| {
        ledger.record(move |books| {
            let before = LAST.get(books.view(), "")?;
            let policy = Arc::new(Input::new(InputKind::Policy, Digest::of("policy"), &json!({}))?);
            books
                .append(&Entry::verdict(&json!({"n": n}), if n > 0 { vec![policy] } else { Vec::new() })?)?;
            LAST.put(books, "", &n)?;
            // On PostgreSQL, this read sends the rows that were waiting.
            if [2, 3].contains(&n) {
                books.view().head()?;
            }
            match n {
                1 | 2 => Err(LedgerError::Unrecordable("no".into())),
                4 => panic!("a bug"),
                _ => Ok(before),
            }
        })
    };
    let jobs = [0, 1, 2, 3, 4, 5].map(job);
    drop(release);

    assert!(first.wait().is_ok());
    assert_eq!(jobs.map(|job| job.wait().ok()), [Some(None), None, None, Some(Some(0)), None, Some(Some(3))]);
    assert!(job(4).wait().is_err() && job(6).wait().unwrap() == Some(5));
    assert_eq!(kinds(&ledger), "genesis verdict policy_loaded verdict verdict verdict");
    instance.verified(&ledger);
}

fn a_failed_commit_leaves_nothing_and_the_next_one_works(instance: Instance) {
    let ledger = instance.open();
    let fault = "CREATE TRIGGER fault BEFORE INSERT ON packages BEGIN SELECT RAISE(ABORT, 'no room'); END";
    instance
        .run(instance.either(fault, r#"ALTER TABLE packages ADD CONSTRAINT "no room" CHECK (false)"#))
        .unwrap();
    let package = StoredPackage { id: "a".into(), text: "{}".into(), origin: String::new() };
    let policy = Arc::new(Input::new(InputKind::Policy, Digest::of("policy"), &json!({})).unwrap());
    let entry = || {
        Entry::verdict(&json!({"n": 1}), vec![policy.clone()]).unwrap().with_package(package.clone()).unwrap()
    };

    assert!(ledger.submit(entry()).wait().unwrap_err().to_string().contains("no room"));
    assert_eq!(kinds(&ledger), "genesis");

    instance
        .run(instance.either("DROP TRIGGER fault", r#"ALTER TABLE packages DROP CONSTRAINT "no room""#))
        .unwrap();
    assert_eq!(ledger.submit(entry()).wait().unwrap().seq(), Seq(2));
    assert_eq!(ledger.snapshot().unwrap().package_of(Seq(2)).unwrap(), Some(package));
    instance.verified(&ledger);
}

#[test]
fn what_the_chain_cannot_hold_is_refused_before_it_is_queued() {
    let refusal = |payload| Entry::verdict(&payload, Vec::new()).unwrap_err().to_string();

    assert!(refusal(json!({"_key_id": "mine"})).contains("reserved"));
    assert!(refusal(json!({"n": 9_007_199_254_740_993_u64})).contains("cannot be recorded"));
    assert!(refusal(json!({"n": 1e20})).contains("cannot be recorded"));
    assert!(refusal(json!({"text": "x".repeat(MAX_LINE_BYTES)})).contains("16 MiB"));
}

fn an_export_holds_no_raw_line_separator(instance: Instance) {
    let ledger = instance.open();
    append(&ledger, "a\u{85}b\u{2028}c\u{2029}d\0é").unwrap();

    assert!(export(&ledger).contains(r#""a\u0085b\u2028c\u2029d\u0000é""#));
    instance.verified(&ledger);
}

fn equal_decisions_have_different_payload_hashes(instance: Instance) {
    let ledger = instance.open();
    (0..2).for_each(|_| _ = append(&ledger, "guessable").unwrap());

    let stored = records(&ledger);
    assert_ne!(stored[1].payload_hash, stored[2].payload_hash);
}

fn an_erased_principal_cannot_be_found_again(instance: Instance) {
    let ledger = instance.open();
    let first = ledger.principal("idp", "ada").unwrap();
    assert_eq!(ledger.principal("idp", "ada").unwrap(), first);
    assert_ne!(ledger.principal("other", "ada").unwrap(), first);

    assert_eq!(
        ledger.amend(|books| books.unlink(&[("idp", "ada"), ("idp", "bob")])).wait().unwrap(),
        [first]
    );
    assert_ne!(ledger.principal("idp", "ada").unwrap(), first);
}

fn a_shelf_changes_with_its_commit_or_not_at_all(instance: Instance) {
    const COUNTS: Shelf<u32> = Shelf::new("counts");
    let ledger = instance.open();
    let add_one = |key: &'static str| {
        ledger.amend(move |books| COUNTS.put(books, key, &(COUNTS.get(books.view(), key)?.unwrap_or(0) + 1)))
    };
    ["a/1", "a/2", "a/1", "b", "a/3"].map(add_one).into_iter().for_each(|work| work.wait().unwrap());
    ledger.amend(|books| COUNTS.remove(books, "a/3")).wait().unwrap();
    let undone = ledger.amend(|books| COUNTS.remove(books, "a/1").and(Err::<(), _>(LedgerError::Stopped)));

    assert!(undone.wait().is_err());
    let listed = COUNTS.list(&*ledger.snapshot().unwrap(), "a/").unwrap();
    assert_eq!(listed, [("a/1".to_owned(), 2), ("a/2".to_owned(), 1)]);
}

fn records_are_found_by_caller_decision_and_time(instance: Instance) {
    let ticks = AtomicI64::new(0);
    let clock = Clock::new(move || Timestamp::from_second(ticks.fetch_add(1, Ordering::SeqCst)).unwrap());
    let ledger = instance.open_with(|options| options.clock = clock).unwrap();
    let [ada, bob] = ["ada", "bob"].map(|name| ledger.principal("idp", name).unwrap());
    for (caller, decision) in [(ada, "ALLOW"), (bob, "DENY"), (ada, "DENY"), (ada, "DENY")] {
        let payload = json!({"caller": caller, "result": {"decision": decision}});
        ledger.submit(Entry::verdict(&payload, Vec::new()).unwrap()).wait().unwrap();
    }
    let first = |query: &Query| ledger.snapshot().unwrap().first(query).unwrap().map(|record| record.seq.0);

    let mut query = Query { caller: Some(ada), decision: Some("DENY".to_owned()), ..Query::default() };
    assert_eq!(first(&query), Some(3));
    query.since = Timestamp::from_second(4).ok();
    assert_eq!(first(&query), Some(4));
    query.until = query.since;
    assert_eq!(first(&query), None);
}

fn a_snapshot_is_unchanged_by_later_commits(instance: Instance) {
    let ledger = instance.open();
    let snapshot = ledger.snapshot().unwrap();
    let head = || snapshot.head().unwrap().unwrap().seq;
    let before = head();
    append(&ledger, "later").unwrap();

    assert_eq!((before, head()), (Seq(0), Seq(0)));
    assert_eq!(kinds(&ledger), "genesis verdict");
}

fn a_scan_crosses_large_records_in_both_directions(instance: Instance) {
    let ledger = instance.open();
    for length in [1, 3 << 20, 2 << 20, 1, 5 << 20, 1] {
        append(&ledger, &"x".repeat(length)).unwrap();
    }
    let (snapshot, mut query, mut seen) = (ledger.snapshot().unwrap(), Query::default(), Vec::new());
    for newest_first in [false, true] {
        query.newest_first = newest_first;
        let mut visit = |record: onus_ledger::Record| {
            assert_eq!(snapshot.package_of(record.seq).unwrap(), None);
            seen.push(record.seq.0);
            ControlFlow::Continue(())
        };
        snapshot.scan(&query, &mut visit).unwrap();
    }

    assert_eq!(seen, [0, 1, 2, 3, 4, 5, 6, 6, 5, 4, 3, 2, 1, 0]);
}

fn handles_that_share_a_shelf_lose_no_update(instance: Instance) {
    const SPENT: Shelf<u32> = Shelf::new("spent");
    let ledgers = [(); 3].map(|()| instance.open());
    let spend = |ledger: &onus_ledger::Recorder| {
        ledger
            .amend(|books| SPENT.put(books, "", &(SPENT.get(books.view(), "")?.unwrap_or(0) + 1)))
            .wait()
            .unwrap();
    };
    thread::scope(|scope| {
        ledgers.iter().for_each(|ledger| _ = scope.spawn(|| (0..20).for_each(|_| spend(ledger))));
    });

    assert_eq!(SPENT.get(&*ledgers[0].snapshot().unwrap(), "").unwrap(), Some(60));
}

fn a_lookup_sees_every_commit_before_it(instance: Instance) {
    const VALUES: Shelf<String> = Shelf::new("values");
    let (writer, reader) = (instance.open(), instance.open());
    let write_and_read = |key: &'static str| {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let latest = |key| runtime.block_on(VALUES.latest(&reader, key)).unwrap();
        assert_eq!(latest(key), None);
        for value in (0..20).map(|n| format!("{key}{n}")) {
            let written = value.clone();
            writer.amend(move |books| VALUES.put(books, key, &written)).wait().unwrap();
            assert_eq!(latest(key), Some(value));
        }
    };

    thread::scope(|scope| _ = ["a", "b", "é", "\0"].map(|key| scope.spawn(move || write_and_read(key))));
}
