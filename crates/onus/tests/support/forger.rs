//! An operator who holds the key, and signs a bundle afresh after changing it.

use std::fs;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::{Signer, SigningKey, pkcs8::DecodePrivateKey};
use onus_json::{Digest, chain_form, package_form};
use serde_json::{Value, json};

use crate::support::{Sandbox, files_in};

/// For a chain with one key and no checkpoint.
pub(crate) struct Forger<'s> {
    sandbox: &'s Sandbox,
    key: SigningKey,
    pub(crate) records: Vec<Value>,
}

impl<'s> Forger<'s> {
    /// Starts from a new, honest bundle.
    pub(crate) fn new(sandbox: &'s Sandbox) -> Self {
        sandbox.export_bundle();
        let pem = fs::read_to_string(&files_in(&sandbox.path(".onus/keys"))[0]).unwrap();
        Self { sandbox, key: SigningKey::from_pkcs8_pem(&pem).unwrap(), records: sandbox.records() }
    }

    pub(crate) fn payload(&mut self, seq: usize) -> &mut Value {
        &mut self.records[seq]["payload"]
    }

    /// Changes the package of the verdict at `seq`, signs it, and makes the verdict name the result.
    pub(crate) fn change_package(&mut self, seq: usize, change: impl FnOnce(&mut Value)) {
        let file = format!("bundle/packages/{}.json", self.payload(seq)["package"]["id"].as_str().unwrap());
        let mut package = onus_json::parse(&self.sandbox.read(&file)).unwrap();
        package.as_object_mut().unwrap().remove("signature");
        change(&mut package);
        let signed = package_form(&package).unwrap();
        let value = hex::encode(self.key.sign(signed.as_bytes()).to_bytes());
        package["signature"] =
            json!({"algorithm": "Ed25519", "payload_sha256": Digest::of(&signed), "value": value});
        self.payload(seq)["package"]["payload_sha256"] = json!(Digest::of(&signed));
        self.sandbox.write(&file, package.to_string());
    }

    /// Changes the substrate that record 2 loads, everywhere that the verdict at 3 names it.
    pub(crate) fn change_substrate(&mut self, change: impl FnOnce(&mut Value)) {
        change(&mut self.payload(2)["content"]);
        let identity = self.payload(2)["content"].clone();
        let digest = json!(Digest::of(package_form(&identity).unwrap()));
        self.payload(2)["digest"] = digest.clone();
        self.payload(3)["read"]["substrate"] = digest.clone();
        self.payload(3)["semantics"]["claims"] = identity["engine"]["semantics_version"].clone();
        self.change_package(3, |package| {
            package["subject"]["identity"] = identity;
            package["subject"]["substrate_identity"] = digest.clone();
            package["result"]["substrate_identity"] = digest;
        });
    }

    /// Adds a record that says the verdict at `seq` was purged.
    pub(crate) fn record_purge(&mut self, seq: usize) {
        let mut purge = self.records[0].clone();
        purge["type"] = json!("admin_action");
        let about =
            json!({"action": "retention_purge", "from_seq": seq, "to_seq": seq, "by_type": {"verdict": 1}});
        purge["payload"].as_object_mut().unwrap().extend(about.as_object().unwrap().clone());
        self.records.push(purge);
    }

    /// Signs every record, removes the payloads at `hidden`, and audits the result.
    pub(crate) fn audit(&self, hidden: &[usize], options: &str) -> Value {
        let (mut previous, mut export) =
            (self.records[0]["prev_hash"].as_str().unwrap().to_owned(), String::new());
        for (seq, mut record) in self.records.iter().cloned().enumerate() {
            let payload_hash = Digest::of(chain_form(&record["payload"]).unwrap());
            let [ts, kind] = ["ts", "type"].map(|name| record[name].as_str().unwrap());
            let hash = Digest::of(format!("1.0\x1f{seq}\x1f{ts}\x1f{kind}\x1f{payload_hash}\x1f{previous}"));
            let sig = BASE64_URL_SAFE_NO_PAD.encode(self.key.sign(hash.as_bytes()).to_bytes());
            let columns = json!({"seq": seq, "payload_hash": payload_hash, "prev_hash": previous, "hash": hash, "sig": sig});
            record.as_object_mut().unwrap().extend(columns.as_object().unwrap().clone());
            if hidden.contains(&seq) {
                record["payload"] = Value::Null;
            }
            export += &format!("{record}\n");
            previous = hash.to_string();
        }
        self.sandbox.write("bundle/chain.jsonl", export);
        let report = self.sandbox.audit_bundle(options);
        assert_eq!(report["chain"]["ok"], true, "the forgery must get past the signatures: {report:#}");
        report
    }
}
