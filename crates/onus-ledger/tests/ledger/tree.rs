//! The tree over all records, with its kept roots whole, absent and wrong.

use onus_json::Digest;
use onus_ledger::{Entry, Recorder, Tree};
use onus_tlog::{Frontier, Head, Note};
use serde_json::json;

use crate::instance::{Instance, append, records};

on_both_stores!(
    proofs_hold_at_every_stage_of_catching_up,
    roots_of_another_chain_are_not_used,
    head_is_signed_by_the_key_in_force,
);

fn fill(ledger: &Recorder, count: usize) {
    let entry = |number| Entry::verdict(&json!({"number": number}), Vec::new()).unwrap();
    let pending: Vec<_> = (0..count).map(|number| ledger.submit(entry(number))).collect();
    pending.into_iter().for_each(|it| _ = it.wait().unwrap());
}

fn covered(ledger: &Recorder) -> u64 {
    let edge = ledger.snapshot().unwrap().shelved("tree edge", "").unwrap();
    edge.map_or(0, |json| serde_json::from_str::<serde_json::Value>(&json).unwrap()["size"].as_u64().unwrap())
}

#[track_caller]
fn assert_proofs(ledger: &Recorder) {
    let hashes: Vec<Digest> = records(ledger).iter().map(|record| record.hash).collect();
    let mut frontiers = vec![Frontier::default()];
    for &hash in &hashes {
        frontiers.push(frontiers.last().unwrap().clone());
        frontiers.last_mut().unwrap().push(hash);
    }
    let (view, length) = (ledger.snapshot().unwrap(), hashes.len() as u64);
    let tree = Tree(&*view);
    let sizes = [0, 1, 255, 256, 257, 768, 1025, 2304, length].into_iter().filter(|&size| size <= length);
    for size in sizes.clone() {
        let head = frontiers[size as usize].head();
        assert_eq!(tree.head(size).unwrap(), head);
        assert_eq!(tree.frontier(size).unwrap(), frontiers[size as usize].nodes());
        for old in sizes.clone().filter(|&old| old < size) {
            assert!(head.includes(old, hashes[old as usize], &tree.inclusion(old, size).unwrap()));
            assert!(head.extends(&frontiers[old as usize].head(), &tree.consistency(old, size).unwrap()));
        }
    }
    assert!(tree.head(length + 1).is_err() && tree.head(u64::MAX).is_err());
    assert!(tree.inclusion(length, length).is_err() && tree.consistency(2, 1).is_err());
}

fn proofs_hold_at_every_stage_of_catching_up(instance: Instance) {
    let ledger = instance.open();
    fill(&ledger, 2400);
    let sealed = ledger.checkpoint().unwrap().unwrap();
    assert_eq!(covered(&ledger), sealed.seq().0 + 1);
    assert_proofs(&ledger);

    // As an earlier release leaves it.
    drop(ledger);
    instance.run("DELETE FROM shelves").unwrap();
    let ledger = instance.open();
    assert_proofs(&ledger);
    append(&ledger, "one more").unwrap();
    let sealed = ledger.checkpoint().unwrap().unwrap();
    assert!((2048..2060).contains(&covered(&ledger)), "one commit does a bounded share");
    assert_proofs(&ledger);
    while ledger.extend_tree().unwrap() {}
    assert_eq!(covered(&ledger), sealed.seq().0 + 1);
    assert_proofs(&ledger);
    instance.verified(&ledger);
}

fn roots_of_another_chain_are_not_used(instance: Instance) {
    let ledger = instance.open();
    fill(&ledger, 300);
    ledger.checkpoint().unwrap();
    drop(ledger);
    let other = Digest::of("other");
    let edge = json!({"size": 256, "nodes": [other], "last": other});
    for edge in [edge.to_string(), "damaged".to_owned()] {
        instance
            .run(&format!("UPDATE shelves SET value = '[\"{other}\"]' WHERE shelf = 'tree roots'"))
            .unwrap();
        instance.run(&format!("UPDATE shelves SET value = '{edge}' WHERE shelf = 'tree edge'")).unwrap();
        let ledger = instance.open();
        assert_proofs(&ledger);
        append(&ledger, "one more").unwrap();
        assert_eq!(ledger.checkpoint().unwrap().unwrap().seq().0 + 1, covered(&ledger));
        assert_proofs(&ledger);
    }
}

fn head_is_signed_by_the_key_in_force(instance: Instance) {
    let ledger = instance.open();
    let head = Tree(&*ledger.snapshot().unwrap()).head(1).unwrap();
    let signed = |head: Head| ledger.sign_head(head).unwrap().parse::<Note>().unwrap();
    let old_key = ledger.package_key().unwrap().bytes();
    assert_eq!((signed(head).origin.as_str(), signed(head).head), ("onus/test-instance", head));
    assert!(signed(head).is_signed_by(&old_key));

    ledger.rotate_key().unwrap();
    assert!(!signed(head).is_signed_by(&old_key));
    assert!(signed(head).signed_only_by(&ledger.log_key().unwrap()).is_some());

    // A record's signature is of 32 bytes, and a package's of a JSON object.
    let note = ledger.sign_head(head).unwrap();
    let (text, _) = note.split_once("\n\n").unwrap();
    assert!(text.len() > 32 && !text.starts_with('{'));
}
