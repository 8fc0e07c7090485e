//! Evidence packages.

use onus_verify::{MAX_PACKAGE_BYTES, PackageReport, Pin, verify_package, verify_packages};
use serde_json::json;

use crate::producer::{FIRST, Key, STRANGER, keys, sha256};

/// The signed bytes, spelled out as Python writes them.
fn content(key: Key) -> String {
    let identity = r#"{"kb":"k","threshold":1e-05}"#;
    [
        r#"{"format":"earl-evidence-package/1","#,
        &format!(
            r#""issuer":{{"key_id":"{}","public_key":"{}"}},"#,
            sha256(key.raw()),
            hex::encode(key.raw())
        ),
        &format!(
            r#""request":{{"candidate_text":"Ærø\nferry","candidate_text_sha256":"{}"}},"#,
            sha256("Ærø\nferry")
        ),
        r#""result":{"big":36893488147419103232,"score":1.0,"verdict":"CONTESTED"},"#,
        &format!(r#""subject":{{"identity":{identity},"substrate_identity":"{}"}}}}"#, sha256(identity)),
    ]
    .concat()
}

fn sign(content: &str, key: Key) -> String {
    let value = hex::encode(key.sign(content.as_bytes()));
    let signature = json!({"algorithm": "Ed25519", "payload_sha256": sha256(content), "value": value});
    content.replacen('{', &format!("{{\"signature\": {signature:#},\r\n"), 1)
}

pub(crate) fn package(key: Key) -> String {
    sign(&content(key), key)
}

fn failed(package: &str, pin: Pin<'_>) -> Vec<&'static str> {
    let PackageReport { valid, checks, .. } = verify_package(package.as_bytes(), pin);
    let failed: Vec<_> =
        checks.iter().filter(|check| check.ok == Some(false)).map(|check| check.name).collect();
    assert_eq!(valid, failed.is_empty());
    failed
}

#[test]
fn a_package_is_valid_in_any_layout_and_its_digest_is_recomputed() {
    let respelled = format!("\u{feff}{}", package(FIRST)).replace("1e-05", "0.00001").replace('Æ', "\\u00c6");
    let report = verify_package(respelled.as_bytes(), Pin::AnyOf(&keys()));
    assert!(report.valid && report.checks.iter().all(|check| check.ok == Some(true)), "{report}");
    assert_eq!(report.payload_sha256.unwrap().to_string(), sha256(content(FIRST)));
}

#[test]
fn without_a_pin_any_issuer_is_valid_and_the_report_says_so() {
    let report = verify_package(package(STRANGER).as_bytes(), Pin::None);
    let not_run: Vec<_> =
        report.checks.iter().filter(|check| check.ok.is_none()).map(|check| check.name).collect();
    assert_eq!((report.valid, not_run), (true, vec!["pinned_key"]));
}

#[test]
fn a_pin_is_held_against_the_key_and_not_the_id_that_the_package_states() {
    let id = sha256(FIRST.raw());
    assert!(failed(&package(FIRST), Pin::KeyId(&id.to_uppercase())).is_empty());
    assert_eq!(failed(&package(STRANGER), Pin::AnyOf(&keys())), ["pinned_key"]);
    let borrowed_id = sign(&content(STRANGER).replace(&sha256(STRANGER.raw()), &id), STRANGER);
    assert_eq!(failed(&borrowed_id, Pin::KeyId(&id)), ["key_id", "pinned_key"]);
}

#[test]
fn an_edit_after_signing_fails() {
    for (from, to, checks) in [
        ("CONTESTED", "VERIFIED", &["payload_sha256", "signature"][..]),
        ("\"score\":1.0", "\"score\":1", &["payload_sha256", "signature"]),
        ("103232,", "103233,", &["payload_sha256", "signature"]),
        ("Ed25519", "none", &["signature"]),
        ("\"value\"", "\"other\"", &["signature"]),
        ("\"verdict\"", "\"verdict\":\"VERIFIED\",\"verdict\"", &["format"]),
        ("\"score\":1.0", "\"score\":1e400", &["format"]),
    ] {
        assert_eq!(failed(&package(FIRST).replace(from, to), Pin::None), checks, "{to}");
    }
}

#[test]
fn a_signed_package_that_contradicts_itself_fails() {
    for (from, to, check) in [
        ("package/1", "package/2", "format"),
        ("ferry", "bridge", "candidate_text_sha256"),
        ("\"candidate_text\"", "\"candidate\"", "candidate_text_sha256"),
        ("\"kb\":\"k\"", "\"kb\":\"l\"", "substrate_identity"),
        ("substrate_identity", "substrate", "substrate_identity"),
    ] {
        assert_eq!(failed(&sign(&content(FIRST).replace(from, to), FIRST), Pin::None), [check]);
    }
}

#[test]
fn what_is_no_package_fails_its_format() {
    for text in [String::new(), "[]".into(), package(FIRST) + &" ".repeat(MAX_PACKAGE_BYTES)] {
        assert_eq!(failed(&text, Pin::None), ["format"]);
    }
}

#[test]
fn packages_verified_together_get_the_reports_that_they_get_alone() {
    let forged = sign(&content(FIRST), STRANGER);
    let kinds =
        [package(FIRST), forged, package(STRANGER), "{".into(), package(FIRST).replace("Ed25519", "RSA")];
    // Enough that a key gets its table, in runs of every length.
    let packages: Vec<_> = (0..900_usize).map(|at| kinds[(at * at / 7) % 11 % kinds.len()].clone()).collect();
    let together = verify_packages(&packages, &keys());
    assert_eq!(together.len(), packages.len());
    for (package, report) in packages.iter().zip(together) {
        assert_eq!(report.valid, *package == kinds[0]);
        assert_eq!(report.to_string(), verify_package(package.as_bytes(), Pin::AnyOf(&keys())).to_string());
    }
}
