//! A package is stored without what its record and its input hold, and comes back as it was.

use std::sync::Arc;

use onus_json::Digest;
use onus_ledger::{Entry, Recorder, StoredPackage};
use onus_records::{Input, InputKind, PackageId, PackageReference, Seq};
use serde_json::{Value, json};

use crate::instance::Instance;

on_both_stores![
    a_package_of_any_size_comes_back_byte_for_byte,
    one_that_is_signed_anew_comes_back_as_the_new_one,
    one_whose_record_is_damaged_is_an_error_and_not_another_text,
    one_outlives_the_route_state_that_its_verdict_read,
];

/// Text that does not repeat itself.
fn noise(name: &str, bytes: usize) -> String {
    (0..bytes / 64).map(|at| Digest::of(format!("{name}{at}")).to_string()).collect()
}

fn substrate(identity: &Value) -> Arc<Input> {
    Arc::new(Input::new(InputKind::Substrate, Digest::of(identity.to_string()), identity).unwrap())
}

fn entry(id: &str, text: &str, identity: &Value) -> (Entry, StoredPackage) {
    let package = json!({"request": text, "identity": identity, "id": id}).to_string();
    let package = StoredPackage { id: id.to_owned(), text: package, origin: "here".to_owned() };
    let verdict = Entry::verdict(&json!({"text": text}), vec![substrate(identity)]).unwrap();
    (verdict.with_package(package.clone()).unwrap(), package)
}

fn read(ledger: &Recorder, id: &str) -> StoredPackage {
    ledger.snapshot().unwrap().package(id).unwrap().unwrap()
}

fn a_package_of_any_size_comes_back_byte_for_byte(instance: Instance) {
    let ledger = instance.open();
    let tricky = "Ærø \u{2028}\0 {{\"content\":1,\"digest\":2}";
    for bytes in [0, 64, 3000, 70_000, 600_000, 3 << 20] {
        let (id, text) = (bytes.to_string(), noise("text", bytes) + tricky);
        let identity = json!({"content": noise("files", bytes), "digest": tricky, "small": 1e-7});
        let (entry, package) = entry(&id, &text, &identity);
        let seq = ledger.submit(entry).wait().unwrap().seq();
        ledger.rotate_key().unwrap();

        assert!(read(&ledger, &id) == package, "{bytes}");
        assert!(ledger.snapshot().unwrap().package_of(seq).unwrap() == Some(package), "{bytes}");
    }
}

fn one_that_is_signed_anew_comes_back_as_the_new_one(instance: Instance) {
    let ledger = instance.open();
    let (mut entry, first) = entry("a", &noise("text", 640), &json!(noise("files", 640)));
    let text = first.text.replace("request", "asked");
    let reference =
        PackageReference { id: PackageId::new(ledger.now(), [7; 16]), payload_sha256: Digest::of(&text) };
    entry.replace_package(&text, reference).unwrap();
    ledger.submit(entry).wait().unwrap();

    assert_eq!(read(&ledger, "a"), StoredPackage { text, ..first });
}

fn one_whose_record_is_damaged_is_an_error_and_not_another_text(instance: Instance) {
    let ledger = instance.open();
    let text = noise("text", 640) + "Ada" + &noise("more", 640);
    let seq = ledger.submit(entry("a", &text, &json!(noise("files", 640))).0).wait().unwrap().seq();
    instance.run(instance.either("DROP TRIGGER only_purges", "DROP TRIGGER only_purges ON records")).unwrap();

    for damage in ["replace(payload, 'Ada', 'Eve')", "NULL"] {
        instance.run(&format!("UPDATE records SET payload = {damage} WHERE seq = {seq}")).unwrap();
        let refusal = ledger.snapshot().unwrap().package("a").unwrap_err().to_string();
        assert!(refusal.contains("the package a, or its record, is damaged"), "{refusal}");
    }
}

fn one_outlives_the_route_state_that_its_verdict_read(instance: Instance) {
    let (ledger, text) = (instance.open(), noise("state", 640));
    let state = Arc::new(Input::route_state(Digest::of("state"), &json!(text), "nonce").unwrap());
    let package = StoredPackage { id: "a".to_owned(), text, origin: String::new() };
    let entry = Entry::verdict(&json!({"n": 1}), vec![state]).unwrap().with_package(package.clone());
    assert_eq!(ledger.submit(entry.unwrap()).wait().unwrap().seq(), Seq(2));
    instance.run("UPDATE records SET payload = NULL WHERE seq = 1").unwrap();

    assert_eq!(read(&ledger, "a"), package);
}

#[test]
fn what_it_shares_with_its_record_and_its_substrate_is_stored_once() {
    let instance = Instance::new();
    let ledger = instance.open();
    for bytes in [1000, 4000, 5000, 30_000, 200_000] {
        let (id, identity) = (bytes.to_string(), json!({"files": noise("files", bytes)}));
        ledger.submit(entry(&id, &noise("text", bytes), &identity).0).wait().unwrap();
        let sql = "SELECT length(packed) FROM packages WHERE id = ?";
        let stored: u32 = instance.database().query_row(sql, [&id], |row| row.get(0)).unwrap();
        assert!((stored as usize) < 200 + bytes / 20, "{stored} bytes of twice {bytes}");
    }
}
