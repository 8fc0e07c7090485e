use std::ops::Range;

use onus_json::Digest;
use onus_tlog::{Frontier, Head, spans};
use proptest::prelude::*;

fn records(count: usize) -> Vec<Digest> {
    (0..count).map(|seq| Digest::of(seq.to_string())).collect()
}

fn halves(records: &[Digest]) -> (&[Digest], &[Digest]) {
    records.split_at(records.len().next_power_of_two() / 2)
}

/// The RFC's MTH.
fn root(records: &[Digest]) -> Digest {
    match records {
        [] => Digest::of(""),
        [only] => Digest::of([&[0], &only.as_bytes()[..]].concat()),
        _ => {
            let (left, right) = halves(records);
            Digest::of([&[1], &root(left).as_bytes()[..], root(right).as_bytes()].concat())
        }
    }
}

/// Its PATH.
fn path(seq: usize, records: &[Digest]) -> Vec<Digest> {
    match halves(records) {
        ([], _) => Vec::new(),
        (left, right) if seq < left.len() => [path(seq, left), vec![root(right)]].concat(),
        (left, right) => [path(seq - left.len(), right), vec![root(left)]].concat(),
    }
}

/// Its SUBPROOF.
fn subproof(old: usize, records: &[Digest], is_known: bool) -> Vec<Digest> {
    match halves(records) {
        _ if old == records.len() => Vec::from_iter((!is_known).then(|| root(records))),
        (left, right) if old <= left.len() => [subproof(old, left, is_known), vec![root(right)]].concat(),
        (left, right) => [subproof(old - left.len(), right, false), vec![root(left)]].concat(),
    }
}

fn head(records: &[Digest]) -> Head {
    Head { size: records.len() as u64, root: root(records) }
}

fn hashed(spans: impl IntoIterator<Item = Range<u64>>, records: &[Digest]) -> Vec<Digest> {
    spans.into_iter().map(|span| root(&records[span.start as usize..span.end as usize])).collect()
}

/// The proof with each hash changed, with each left out, and with one more.
fn damaged(proof: &[Digest]) -> Vec<Vec<Digest>> {
    let other = Digest::of("other");
    let mut all = vec![[proof, &[other]].concat()];
    for at in 0..proof.len() {
        all.push([&proof[..at], &[other], &proof[at + 1..]].concat());
        all.push([&proof[..at], &proof[at + 1..]].concat());
    }
    all
}

fn check(size: usize, seq: usize) {
    let records = records(size);
    let (whole, earlier, old) = (head(&records), head(&records[..=seq]), seq as u64 + 1);

    let (proof, hash) = (path(seq, &records), records[seq]);
    assert_eq!(hashed(spans::inclusion(seq as u64, whole.size).unwrap(), &records), proof);
    assert!(whole.includes(seq as u64, hash, &proof));
    assert!(!whole.includes(seq as u64 + 1, hash, &proof));
    assert!(!whole.includes(seq as u64, Digest::of("other"), &proof));
    assert!(damaged(&proof).iter().all(|proof| !whole.includes(seq as u64, hash, proof)));

    let proof = subproof(seq + 1, &records, true);
    assert_eq!(hashed(spans::consistency(old, whole.size).unwrap(), &records), proof);
    assert!(whole.extends(&earlier, &proof));
    assert_eq!(earlier.extends(&whole, &proof), earlier == whole);
    assert!(!whole.extends(&Head { root: Digest::of("other"), ..earlier }, &proof));
    assert!(!Head { root: Digest::of("other"), ..whole }.extends(&earlier, &proof));
    assert!(damaged(&proof).iter().all(|proof| !whole.extends(&earlier, proof)));
    assert!(damaged(&proof).iter().chain([&proof]).all(|proof| !whole.contradicts(&earlier, proof)));
    let is_shown = whole.contradicts(&Head { root: Digest::of("other"), ..earlier }, &proof);
    assert_eq!(is_shown, earlier == whole || !old.is_power_of_two());

    let mut frontier = Frontier::new(old, hashed(spans::perfect(0..old), &records)).unwrap();
    assert_eq!(frontier.head(), earlier);
    records[seq + 1..].iter().for_each(|&hash| frontier.push(hash));
    assert_eq!(frontier.head(), whole);
}

#[test]
fn every_proof_of_a_small_tree_is_the_rfcs() {
    (1..=18).for_each(|size| (0..size).for_each(|seq| check(size, seq)));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn proofs_of_larger_trees_are_the_rfcs(size in 1..600_usize, seq: prop::sample::Index) {
        check(size, seq.index(size));
    }

    #[test]
    fn no_size_panics(size in prop_oneof![any::<u64>(), Just(u64::MAX)], other: u64, length in 0..66_usize) {
        let (hash, proof) = (Digest::of("any"), records(length));
        let head = Head { size, root: hash };
        prop_assert!(!head.includes(other, hash, &proof));
        let earlier = Head { size: other, root: Digest::of("other") };
        prop_assert!(!head.extends(&earlier, &proof));
        Frontier::new(size, records(size.count_ones() as usize)).unwrap().push(hash);
    }
}

#[test]
fn only_the_true_empty_tree_starts_every_other() {
    let (empty, some) = (head(&[]), head(&records(5)));
    let impostor = Head { size: 0, root: some.root };
    assert!(some.extends(&empty, &[]) && empty.extends(&empty, &[]));
    assert!(!some.extends(&empty, &[some.root]));
    assert!(!some.extends(&impostor, &[]) && !impostor.extends(&empty, &[]));
}

#[test]
fn frontier_needs_a_node_for_each_subtree() {
    assert_eq!(Frontier::new(5, records(1)), None);
    assert_eq!(Frontier::new(5, records(3)), None);
}
