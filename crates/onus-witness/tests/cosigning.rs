//! A witness on a real folder, and logs whose trees are in memory.
#![cfg(test)]

use std::{fs, ops::Range, path::Path, sync::Barrier, thread};

use ed25519_dalek::{Signer, SigningKey};
use jiff::Timestamp;
use onus_json::Digest;
use onus_tlog::{AddCheckpoint, Frontier, LogKey, Note, spans};
use onus_witness::{Refusal, Witness};

/// Chains share their first two records.
#[derive(Clone, Copy)]
struct Chain(usize);

fn secret() -> SigningKey {
    SigningKey::from_bytes(&[7; 32])
}

fn log() -> LogKey {
    LogKey::new("log.example", secret().verifying_key().as_bytes()).unwrap()
}

impl Chain {
    fn tree(self, span: Range<u64>) -> Frontier {
        let mut tree = Frontier::default();
        span.for_each(|seq| tree.push(Digest::of(format!("{seq} {}", if seq < 2 { 0 } else { self.0 }))));
        tree
    }

    fn request(self, old: u64, size: u64) -> AddCheckpoint {
        let proof =
            spans::consistency(old, size).unwrap().into_iter().map(|span| self.tree(span).head().root);
        let note = Note::signed(&log(), self.tree(0..size).head(), |text| {
            Ok::<_, ()>(secret().sign(text).to_bytes())
        })
        .unwrap();
        AddCheckpoint { old, proof: proof.collect(), note }
    }
}

fn open(folder: &Path) -> Witness {
    Witness::open(folder, Some("witness.example")).unwrap()
}

fn add(witness: &Witness, request: AddCheckpoint) -> Result<String, Refusal> {
    witness.add_checkpoint(&[log()], request, Timestamp::now())
}

fn proved(witness: &Witness) -> Vec<bool> {
    witness.conflicts().unwrap().iter().map(|(_, conflict)| conflict.is_proved).collect()
}

#[test]
fn second_chain_is_refused_and_kept_as_proof() {
    let folder = tempfile::tempdir().unwrap();
    let witness = open(folder.path());
    add(&witness, Chain(1).request(0, 5)).unwrap();
    assert!(matches!(add(&witness, Chain(2).request(0, 5)), Err(Refusal::OtherSize(5))));
    assert_eq!(proved(&witness), [true]);
    for size in [5, 9, 9] {
        assert!(matches!(add(&witness, Chain(2).request(5, size)), Err(Refusal::Inconsistent)));
    }
    assert_eq!(proved(&witness), [true, true]);
    for (_, conflict) in witness.conflicts().unwrap() {
        let [cosigned, refused] = [conflict.cosigned, conflict.refused].map(|it| it.parse::<Note>().unwrap());
        assert!(cosigned.signed_only_by(&log()).is_some() && refused.signed_only_by(&log()).is_some());
        assert!(refused.head.contradicts(&cosigned.head, &conflict.proof));
    }
    add(&witness, Chain(1).request(5, 9)).unwrap();
}

#[test]
fn replayed_checkpoints_prove_nothing_and_crowd_out_no_proof() {
    let folder = tempfile::tempdir().unwrap();
    let witness = open(folder.path());
    add(&witness, Chain(1).request(0, 5)).unwrap();
    assert!(matches!(add(&witness, Chain(1).request(0, 3)), Err(Refusal::OtherSize(5))));
    for size in 5..110 {
        let request = AddCheckpoint { proof: vec![Digest::of("false")], ..Chain(1).request(5, size) };
        assert!(matches!(add(&witness, request), Err(Refusal::Inconsistent)));
    }
    assert_eq!(proved(&witness), [false; 100]);
    add(&witness, Chain(2).request(5, 6)).unwrap_err();
    assert!(proved(&witness).contains(&true));
}

#[test]
fn of_many_chains_at_once_only_one_is_cosigned() {
    let (folder, barrier) = (tempfile::tempdir().unwrap(), Barrier::new(8));
    let race = |chain| {
        let (witness, request) = (open(folder.path()), Chain(chain).request(0, 5));
        barrier.wait();
        let note = request.note.clone();
        add(&witness, request).ok().map(|line| note.with_cosignature(witness.key(), &line).unwrap())
    };
    let cosigned: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|chain| scope.spawn(move || race(chain))).collect();
        threads.into_iter().filter_map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!((cosigned.len(), open(folder.path()).cosigned().unwrap()), (1, cosigned));
}

#[test]
fn witness_that_has_lost_its_state_cosigns_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (witness, state) = (open(folder.path()), folder.path().join("state.json"));
    add(&witness, Chain(1).request(0, 5)).unwrap();
    let refusal = |name| Witness::open(folder.path(), Some(name)).unwrap_err().to_string();
    assert!(refusal("other").contains("is called \"witness.example\""));
    assert!(refusal("two words").contains("no space"));

    fs::write(&state, fs::read_to_string(&state).unwrap().replace("onus-witness/1", "onus-witness/2"))
        .unwrap();
    assert!(refusal("witness.example").contains("this release reads onus-witness/1"));
    fs::remove_file(&state).unwrap();
    assert!(refusal("witness.example").contains("could cosign a fork"));
    assert!(matches!(add(&witness, Chain(2).request(0, 5)), Err(Refusal::Failed(_))));
}

#[test]
fn first_stored_format_is_read() {
    let folder = tempfile::tempdir().unwrap();
    open(folder.path());
    let note = Chain(1).request(0, 5).note.to_string();
    let state = serde_json::json!({"format": "onus-witness/1", "name": "witness.example", "logs": {"log.example": note}});
    fs::write(folder.path().join("state.json"), state.to_string()).unwrap();
    add(&Witness::open(folder.path(), None).unwrap(), Chain(1).request(5, 6)).unwrap();
}
