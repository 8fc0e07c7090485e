use std::fs;

use ed25519_dalek::{Signer, SigningKey};
use onus_json::Digest;
use onus_tlog::{AddCheckpoint, Head, LogKey, Note, WitnessKey, Witnesses, origin};

const TIME: &str = "2026-05-03T12:00:00Z";

fn secret(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32])
}

fn public(seed: u8) -> [u8; 32] {
    secret(seed).verifying_key().to_bytes()
}

fn witness(seed: u8) -> WitnessKey {
    WitnessKey::new(&format!("w{seed}.example"), &public(seed)).unwrap()
}

/// Signed by key 0, and cosigned by these.
fn note(size: u64, witnesses: &[u8]) -> Note {
    let (key, head) =
        (LogKey::new(&origin("acme"), &public(0)).unwrap(), Head { size, root: Digest::of("") });
    let mut note = Note::signed(&key, head, |text| Ok::<_, ()>(secret(0).sign(text).to_bytes())).unwrap();
    for &seed in witnesses {
        note.cosign(&witness(seed), TIME.parse().unwrap(), |text| secret(seed).sign(text).to_bytes());
    }
    note
}

#[test]
fn verifier_key_is_the_specifications() {
    let published = "example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k";
    assert_eq!(published.parse::<LogKey>().unwrap().to_string(), published);
    for wrong in [published.replace("foo", "bar"), published.replace("+Ae", "+Ai"), witness(1).to_string()] {
        assert!(wrong.parse::<LogKey>().is_err(), "{wrong}");
    }
    let older_form = LogKey::new("w1.example", &public(1)).unwrap().to_string();
    assert_eq!(older_form.parse::<WitnessKey>().unwrap(), witness(1));
}

#[test]
fn every_instance_id_has_an_origin_of_its_own_that_can_name_a_key() {
    assert_eq!(origin("acme.example/eu-1"), "onus/acme.example/eu-1");
    assert_eq!(origin("Zoë +%\n{"), "onus/Zo%C3%AB%20%2B%25%0A%7B");
}

#[test]
fn signatures_cover_every_line() {
    let text = note(12, &[1]).to_string();
    let read: Note = text.parse().unwrap();
    assert!(read.is_signed_by(&public(0)) && !read.is_signed_by(&public(1)));
    assert_eq!(read.cosigned_at(&witness(1)).unwrap().to_string(), TIME);
    for (from, to) in [("acme", "apex"), ("\n12\n", "\n13\n"), ("47DEQ", "57DEQ"), ("\n\n", "\nmore\n\n")] {
        let changed: Note = text.replace(from, to).parse().unwrap();
        assert!(!changed.is_signed_by(&public(0)) && changed.cosigned_at(&witness(1)).is_none(), "{to}");
        assert_eq!(changed.to_string(), text.replace(from, to));
    }
}

#[test]
fn note_has_one_spelling() {
    let text = note(12, &[]).to_string();
    let line = text.lines().last().unwrap();
    let changes = [
        ("\n12\n", "\n012\n"),
        ("\n12\n", "\n+12\n"),
        ("\n12\n", "\n18446744073709551616\n"),
        ("FU=\n", "FV=\n"),
        ("FU=\n", "FU\n"),
        ("\n", "\r\n"),
        ("\n\n", "\n\n\n"),
        ("—", "-"),
        (line, ""),
        (line, &[line; 101].join("\n")),
        ("\n\n", &format!("\n{}\n\n", "x".repeat(Note::MAX_BYTES))),
    ];
    for (from, to) in changes {
        assert!(text.replace(from, to).parse::<Note>().is_err(), "{to:.40}");
    }
    assert!(text.trim_end().parse::<Note>().is_err());
}

#[test]
fn only_a_true_cosignature_is_taken_from_a_reply() {
    let lines = |note: Note| note.to_string().split_once("\n\n").unwrap().1.to_owned();
    let asked = note(12, &[]);
    assert_eq!(asked.with_cosignature(&witness(1), &lines(note(12, &[2, 1]))), Some(note(12, &[1])));
    assert_eq!(asked.with_cosignature(&witness(1), &lines(note(12, &[2]))), None);
    assert_eq!(asked.with_cosignature(&witness(1), &lines(note(13, &[1]))), None);
}

#[test]
fn only_notes_of_one_tree_merge() {
    let mut merged = note(12, &[1]);
    assert!(merged.merge(&note(12, &[1, 2])) && !merged.merge(&note(13, &[3])));
    assert_eq!(merged, note(12, &[1, 2]));
}

#[test]
fn quorum_counts_each_witness_once() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("# ours\n{}\n\n{}\n", witness(1), witness(2))).unwrap();
    let given = [file.path().display().to_string(), witness(1).to_string(), witness(3).to_string()];
    let (all, two) = (Witnesses::load(&given, None).unwrap(), Witnesses::load(&given, Some(2)).unwrap());
    assert!(all.check(Some(&note(1, &[1, 2, 3]))).is_met && !all.check(Some(&note(1, &[1, 2]))).is_met);
    assert!(two.check(Some(&note(1, &[3, 1]))).is_met && !two.check(None).is_met);
    let once = note(1, &[4, 1]).to_string();
    let twice = format!("{once}{}\n", once.lines().last().unwrap());
    let seen = two.check(Some(&twice.parse().unwrap()));
    let times: Vec<_> = seen.witnesses.iter().map(|it| it.cosigned_at.as_deref()).collect();
    assert_eq!((seen.is_met, times), (false, vec![Some(TIME), None, None]));

    let refusal = |given: &[String], quorum| Witnesses::load(given, quorum).unwrap_err().to_string();
    assert!(refusal(&given, Some(0)).contains("from 1 to") && refusal(&given, Some(4)).ends_with("is 3"));
    let alias = WitnessKey::new("alias", &public(1)).unwrap().to_string();
    assert!(refusal(&[witness(1).to_string(), alias], None).ends_with("have the same key"));
    fs::write(&file, "\nsecret\n").unwrap();
    assert!(refusal(&given, None).ends_with("2: this is not a verifier key: expected NAME+ID+KEY"));
}

#[test]
fn request_reads_back_with_at_most_63_hashes() {
    let request =
        |hashes| AddCheckpoint { old: 7, proof: vec![Digest::of("a"); hashes], note: note(12, &[]) };
    for hashes in [0, 63] {
        assert_eq!(request(hashes).to_string().parse::<AddCheckpoint>().unwrap(), request(hashes));
    }
    assert!(request(64).to_string().parse::<AddCheckpoint>().is_err());
    assert!(request(0).to_string().replace("old 7", "old 07").parse::<AddCheckpoint>().is_err());
}
