//! A chain under a root key. The vault here can be taken down, and the clock moved; `.ci/stack` has the real ones.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::Signer;
use jiff::Timestamp;
use onus_json::{Digest, chain_form};
use onus_ledger::{Clock, LedgerError, Recorder, RootOptions, SigningKey, Vault};
use onus_verify::{Keys, Options};
use serde_json::{Value, json};

use crate::instance::{ID, Instance, append, export, kinds};

const TERM: i64 = 3600;

on_both_stores![
    replicas_sign_with_keys_of_their_own_and_the_root_alone_is_pinned,
    signing_outlasts_the_vault_until_the_term_ends,
    a_chain_is_handed_to_a_root_and_back,
];

#[derive(Debug, Default)]
struct Scene {
    seed: u8,
    now: AtomicI64,
    is_down: AtomicBool,
    signatures: AtomicUsize,
}

impl Scene {
    fn new(seed: u8) -> Arc<Self> {
        Arc::new(Self { seed, now: AtomicI64::new(1_800_000_000), ..Self::default() })
    }

    fn open(self: &Arc<Self>, instance: &Instance) -> Recorder {
        let scene = Arc::clone(self);
        let opened = instance.open_with(|options| {
            options.root_key =
                Some(RootOptions { vault: self.clone(), term: Duration::from_secs(TERM as u64) });
            options.clock = Clock::new(move || Timestamp::from_second(scene.now.load(SeqCst)).unwrap());
            options.checkpoints.interval = Duration::MAX;
        });
        opened.unwrap()
    }

    fn key(&self) -> Result<ed25519_dalek::SigningKey, String> {
        let key = ed25519_dalek::SigningKey::from_bytes(&[self.seed; 32]);
        if self.is_down.load(SeqCst) { Err("it is sealed".to_owned()) } else { Ok(key) }
    }
}

impl Vault for Scene {
    fn public_key(&self) -> Result<[u8; 32], String> {
        Ok(self.key()?.verifying_key().to_bytes())
    }

    fn sign(&self, message: &[u8]) -> Result<[u8; 64], String> {
        self.signatures.fetch_add(1, SeqCst);
        Ok(self.key()?.sign(message).to_bytes())
    }
}

fn replicas_sign_with_keys_of_their_own_and_the_root_alone_is_pinned(instance: Instance) {
    let scene = Scene::new(1);
    let replicas = [scene.open(&instance), scene.open(&instance)];
    for replica in replicas.iter().cycle().take(4) {
        append(replica, "a").unwrap();
    }
    replicas[0].checkpoint().unwrap();
    assert_eq!(
        kinds(&replicas[0]),
        "genesis mandate_issued verdict mandate_issued verdict verdict verdict checkpoint"
    );
    assert_eq!(scene.signatures.load(SeqCst), 3, "record 0, and one voucher for each");

    let report = instance.verified(&replicas[0]);
    assert_eq!((report.keys_used.len(), report.keys_vouched_for), (1, 2));
    assert!(!instance.path("keys").exists());
}

fn signing_outlasts_the_vault_until_the_term_ends(instance: Instance) {
    let scene = Scene::new(1);
    let ledger = scene.open(&instance);
    let ends = || ledger.term().unwrap().ends.unwrap().as_second();
    let first = ends();
    scene.now.fetch_add(TERM / 2, SeqCst);
    append(&ledger, "renews").unwrap();
    until(|| ends() == first + TERM / 2);

    scene.is_down.store(true, SeqCst);
    scene.now.store(ends(), SeqCst);
    append(&ledger, "in the last second").unwrap();
    until(|| ledger.term().unwrap().failure.is_some());
    scene.now.fetch_add(1, SeqCst);
    assert!(matches!(append(&ledger, "late"), Err(LedgerError::Vault(cause)) if cause == "it is sealed"));

    scene.is_down.store(false, SeqCst);
    until(|| append(&ledger, "again").is_ok());
    assert_eq!(instance.verified(&ledger).keys_vouched_for, 3);
    assert!(!export(&ledger).contains("late"));
}

fn a_chain_is_handed_to_a_root_and_back(instance: Instance) {
    let (plain, scene) = (instance.open(), Scene::new(1));
    let rooted = scene.open(&instance);
    let refusal = |ledger| append(ledger, "no").unwrap_err().to_string();
    assert!(refusal(&rooted).contains("onus key rotate"));

    rooted.rotate_key().unwrap();
    assert!(refusal(&plain).contains("[root_key]"));
    append(&rooted, "under the root").unwrap();
    assert!(refusal(&plain).contains("[root_key]"));
    let stranger = Scene::new(2).open(&instance);
    assert!(refusal(&stranger).contains("not the root key in the settings"));
    assert!(stranger.rotate_key().is_err() && rooted.rotate_key().is_err());

    rooted.leave_root_key().unwrap();
    assert!(append(&rooted, "no").is_err());
    assert!(rooted.rotate_key().unwrap_err().to_string().contains("has left that root"));
    append(&plain, "in the folder again").unwrap();
    assert_eq!(instance.verified(&plain).keys_used.len(), 3);
}

#[test]
fn a_replica_whose_clock_is_far_behind_takes_a_new_key() {
    let (instance, behind, ahead) = (Instance::new(), Scene::new(1), Scene::new(1));
    ahead.now.fetch_add(2 * TERM, SeqCst);
    let (slow, fast) = (behind.open(&instance), ahead.open(&instance));
    append(&slow, "a").and_then(|_| append(&fast, "b")).unwrap();
    assert!(append(&slow, "c").unwrap_err().to_string().contains("clocks"));
    append(&slow, "d").unwrap();
    instance.verified(&slow);
}

#[test]
fn a_key_taken_from_memory_signs_only_within_its_term_and_its_place() {
    let (instance, scene) = (Instance::new(), Scene::new(1));
    let ledger = scene.open(&instance);
    append(&ledger, "a").unwrap();
    let (stolen, early) = (ledger.drafting_key().unwrap(), export(&ledger));
    let voucher = json!({"voucher": stolen.voucher()});
    let (within, after) = ("2027-01-15T08:30:00.000Z", "2027-01-15T09:00:01.000Z");
    scene.now.fetch_add(2 * TERM, SeqCst);
    append(&ledger, "b").unwrap();
    let late = export(&ledger);

    let codes = |chain: String, id: &str| {
        let options = Options { instance_id: Some(id.to_owned()), ..Options::default() };
        let keys = Keys::load(&[instance.path("public")]).unwrap();
        let report = onus_verify::verify_chain(chain.as_bytes(), &keys, &options).unwrap();
        report.problems.iter().map(|it| it.code.to_string()).collect::<Vec<_>>().join(" ")
    };
    let with = |chain: &str, ts, kind, payload: &Value| codes(signed(chain, &stolen, ts, kind, payload), ID);
    assert_eq!(with(&early, within, "verdict", &json!({})), "");
    assert_eq!(with(&early, after, "verdict", &json!({})), "bad_voucher");
    assert_eq!(with(&early, "2027-01-15T07:58:59.000Z", "verdict", &json!({})), "bad_voucher");
    assert_eq!(with(&late, within, "verdict", &json!({})), "bad_voucher");
    assert_eq!(with(&late, within, "mandate_issued", &voucher), "bad_voucher");

    let own = SigningKey::read_or_make(&instance.path("own.pem")).unwrap();
    let handover = json!({"old_key_id": stolen.id(), "new_key_id": own.id(), "new_public_pem": own.public().pem().unwrap()});
    assert_eq!(with(&early, within, "key_rotated", &handover), "rotation_discontinuity");

    let mut further = stolen.voucher().unwrap().clone();
    further.key = hex::encode(own.public_bytes());
    let vouched =
        |voucher| codes(signed(&early, &own, within, "mandate_issued", &json!({"voucher": voucher})), ID);
    assert_eq!(vouched(further.clone()), "bad_voucher unknown_key");
    (further.root, further.signature) =
        (hex::encode(stolen.public_bytes()), hex::encode(stolen.sign(further.message().as_bytes())));
    assert_eq!(vouched(further), "bad_voucher unknown_key");
    assert!(codes(early.clone(), "staging").contains("bad_voucher unknown_key"));

    fs::write(instance.path("public/stolen.pem"), stolen.public().pem().unwrap()).unwrap();
    assert_eq!(
        with(&early, after, "verdict", &json!({})),
        "bad_voucher",
        "pinning it too must not lift its term"
    );
}

/// `chain` with one more record.
fn signed(chain: &str, key: &SigningKey, ts: &str, kind: &str, payload: &Value) -> String {
    let mut record: Value = serde_json::from_str(chain.lines().last().unwrap()).unwrap();
    let (seq, previous) = (record["seq"].as_u64().unwrap() + 1, record["hash"].as_str().unwrap().to_owned());
    let mut payload = payload.clone();
    record["key_id"] = json!(key.id());
    for name in ["assurance", "dev", "enforcement", "key_id", "mode"] {
        payload[format!("_{name}")] = record[name].clone();
    }
    let payload_hash = Digest::of(chain_form(&payload).unwrap());
    let hash = Digest::of(format!("1.0\x1f{seq}\x1f{ts}\x1f{kind}\x1f{payload_hash}\x1f{previous}"));
    let columns = json!({
        "seq": seq, "ts": ts, "type": kind, "payload": payload, "payload_hash": payload_hash, "prev_hash": previous,
        "hash": hash, "sig": BASE64_URL_SAFE_NO_PAD.encode(key.sign(hash.as_bytes())),
    });
    record.as_object_mut().unwrap().extend(columns.as_object().unwrap().clone());
    format!("{chain}{record}\n")
}

#[track_caller]
fn until(holds: impl Fn() -> bool) {
    assert!(
        (0..3000).any(|_| holds() || (thread::sleep(Duration::from_millis(10)), false).1),
        "it never came about"
    );
}
