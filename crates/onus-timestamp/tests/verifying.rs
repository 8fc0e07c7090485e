//! Replies that OpenSSL made, with `samples/make`.
#![cfg(test)]

use std::{fs, path::PathBuf, time::Duration};

use onus_timestamp::{Flaw, Roots, Token, Verified};
use ring::digest::{SHA256, digest};

fn sample(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "samples", name].iter().collect()
}

fn reply(name: &str) -> Vec<u8> {
    fs::read(sample(&format!("{name}.tsr"))).unwrap()
}

fn roots(name: &str) -> Roots {
    Roots::load(&[sample(&format!("{name}.pem"))]).unwrap()
}

fn verify(reply: &[u8], roots: &Roots) -> Result<Verified, Flaw> {
    roots.verify(&Token::read(reply)?, digest(&SHA256, b"checkpoint").as_ref().try_into().unwrap())
}

fn flaw(name: &str, root: &str) -> Flaw {
    verify(&reply(name), &roots(root)).expect_err(name)
}

#[test]
fn ecdsa_and_rsa_authorities_verify_with_their_intermediates() {
    let all = Roots::load(&[sample("")]).unwrap();
    for (name, authority, root) in [
        ("p256", "p256", "root"),
        ("p384", "p384", "root"),
        ("by-key-id", "p256", "root"),
        ("rsa", "rsa", "rsa-root"),
        ("pss", "rsa", "rsa-root"),
        ("rsa-alone", "rsa", "issuer"),
    ] {
        let verified = verify(&reply(name), &roots(root)).expect(name);
        assert_eq!(verified.authority(), format!("{authority}, Example"));
        assert_eq!(verified.root(), format!("{root}, Example"));
        assert_eq!(verify(&reply(name), &all).expect(name).time(), verified.time());
    }
    assert_eq!(verify(&reply("p256"), &all).unwrap().accuracy(), Duration::from_secs(2));
}

#[test]
fn a_change_to_any_byte_of_a_token_is_found() {
    // The reply's status, where 1 also means "granted", is outside the token and is signed by nobody.
    const STATUS: usize = 8;
    for (name, root) in [("p256", "root"), ("rsa", "rsa-root")] {
        let (reply, roots) = (reply(name), roots(root));
        let mut unnoticed = Vec::new();
        for (place, bit) in (0..reply.len()).flat_map(|place| [(place, 1), (place, 0x80)]) {
            let mut changed = reply.clone();
            changed[place] ^= bit;
            unnoticed.extend(verify(&changed, &roots).ok().map(|_| (place, bit)));
        }
        assert_eq!(unnoticed, [(STATUS, 1)], "{name}");
        assert!((0..reply.len()).all(|length| verify(&reply[..length], &roots).is_err()));
        assert_eq!(verify(&[&reply[..], &[0]].concat(), &roots), Err(Flaw::NoTimeStamp));
    }
}

#[test]
fn a_changed_time_signature_or_hash_is_named_as_such() {
    let (original, roots) = (reply("expired-since"), roots("root"));
    let changed = |place: usize| {
        let mut changed = original.clone();
        changed[place] ^= 1;
        verify(&changed, &roots)
    };
    let time = original.windows(8).position(|it| it == b"20210601").unwrap();
    assert_eq!(changed(time + 3), Err(Flaw::OtherContent));
    assert_eq!(changed(original.len() - 1), Err(Flaw::Signature));
    assert_eq!(roots.verify(&Token::read(&original).unwrap(), &[0; 32]), Err(Flaw::OtherHash));
}

#[test]
fn a_path_must_lead_through_issuers_to_a_given_root() {
    for (name, root) in
        [("p256", "rsa-root"), ("p256", "namesake"), ("rsa", "root"), ("rsa-alone", "rsa-root")]
    {
        assert_eq!(flaw(name, root), Flaw::UnknownRoot, "{name} under {root}");
    }
    assert_eq!(flaw("under-a-leaf", "root"), Flaw::Path("EndEntityUsedAsCa".to_owned()));
    assert!(flaw("under-web-issuer", "root").to_string().contains("an issuer on it is not for time-stamps"));
}

#[test]
fn a_certificate_must_be_for_time_stamps_alone() {
    for name in ["no-usage", "web-usage", "shared-usage", "lax-usage", "agreeing-usage"] {
        assert_eq!(flaw(name, "root"), Flaw::Usage, "{name}");
    }
}

#[test]
fn certificates_are_judged_at_the_time_of_the_token() {
    for (name, root) in [("expired", "root"), ("early", "root"), ("under-old-root", "old-root")] {
        assert_eq!(flaw(name, root), Flaw::Validity, "{name}");
    }
    let verified = verify(&reply("expired-since"), &roots("root")).unwrap();
    assert_eq!(verified.time().to_string(), "2021-06-01T12:00:00Z");
}

#[test]
fn what_cannot_be_checked_is_refused() {
    assert_eq!(flaw("no-certificate", "root"), Flaw::NoCertificate);
    assert_eq!(flaw("no-signing-certificate", "root"), Flaw::Malformed("signing-certificate attribute"));
    assert_eq!(flaw("critical-extension", "root"), Flaw::CriticalExtension);
    assert!(matches!(flaw("rsa-sha1", "rsa-root"), Flaw::Algorithm(_)));
    assert!(matches!(flaw("p384-sha512", "root"), Flaw::Algorithm(_)));
    assert_eq!(Token::read(&[0x30, 5, 0x30, 3, 2, 1, 2]).unwrap_err(), Flaw::Refused(2));
}

#[test]
fn a_path_with_no_certificate_is_named() {
    for (name, cause) in [
        ("make", "holds no certificate"),
        ("../../src", "holds no certificate"),
        ("absent.pem", "cannot read"),
    ] {
        let message = Roots::load(&[sample("root.pem"), sample(name)]).unwrap_err().to_string();
        assert!(message.contains(name) && message.contains(cause), "{message}");
    }
}
