//! Instances with publishers, and a small HTTP server to stand in for one.

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, Server, copy_folder};

pub(crate) const ARCHIVE: &str = "[anchors.archive]\nkind = 'folder'\npath = '../archive'\n";

impl Sandbox {
    /// An instance that publishes to the folder `archive`.
    pub(crate) fn archiving() -> Self {
        let sandbox = Self::new();
        fs::create_dir(sandbox.path("archive")).unwrap();
        sandbox.configure(ARCHIVE);
        sandbox
    }

    pub(crate) fn configure(&self, settings: &str) {
        self.write(".onus/onus.toml", settings);
    }

    /// Adds a record, and gives the answer of a checkpoint after it, which must exit with `status`.
    #[track_caller]
    pub(crate) fn grow(&self, status: i32) -> Value {
        self.run("key rotate").exits(0);
        self.run("checkpoint --json").exits(status).json()
    }

    /// Every receipt in the chain, in order.
    pub(crate) fn receipts(&self) -> Vec<Value> {
        let of = |record: &Value| record["payload"]["previous_receipts"].as_array().cloned();
        self.records().iter().filter_map(of).flatten().collect()
    }

    /// The verifier key of the instance's key in force.
    pub(crate) fn log_key(&self) -> String {
        self.run("anchor key --json").exits(0).json()["key"].as_str().unwrap().to_owned()
    }

    /// The key of the witness in the folder `name`, which is made if need be.
    pub(crate) fn witness_key(&self, name: &str) -> String {
        self.run(&format!("witness key {name} --name {name}.example")).exits(0).stdout.trim().to_owned()
    }

    /// Starts that witness, and gives it the instance's key in force.
    pub(crate) fn start_witness(&self, name: &str) -> Server {
        self.write("log.key", self.run("anchor key").exits(0).stdout);
        let options = format!("--name {name}.example --log-key log.key --listen 127.0.0.1:0 --dir unused");
        self.start(self.command(&format!("witness serve {name} {options}")))
    }

    pub(crate) fn back_up(&self) {
        copy_folder(&self.path(".onus"), &self.path("backup"));
    }

    /// The auditor keeps the public keys that they were given.
    pub(crate) fn restore(&self) {
        copy_folder(&self.path(".onus/public"), &self.path("backup/public"));
        fs::remove_dir_all(self.path(".onus")).unwrap();
        copy_folder(&self.path("backup"), &self.path(".onus"));
    }

    /// The codes of what an audit against `anchors` finds wrong with the chain.
    pub(crate) fn problems_against(&self, anchors: &str) -> Vec<String> {
        self.export_bundle();
        let report = self.audit_bundle(&format!("--anchor {anchors}"));
        let problems = report["chain"]["problems"].as_array().unwrap();
        assert_eq!(report["ok"], problems.is_empty());
        problems.iter().map(|problem| problem["code"].as_str().unwrap().to_owned()).collect()
    }
}

/// The settings of a bucket at `url`, with the credentials that `.ci/anchors` exports.
pub(crate) fn bucket(url: &str) -> String {
    format!(
        "[anchors.vault]\nkind = 's3'\nurl = '{url}'\nregion = 'us-east-1'\nlock_days = 1\n\
         access_key_env = 'TEST_S3_ACCESS_KEY'\nsecret_key_env = 'TEST_S3_SECRET_KEY'\n"
    )
}

pub(crate) fn authority(url: &str) -> String {
    format!("[anchors.notary]\nkind = 'rfc3161'\nurl = '{url}'\n")
}

pub(crate) fn witness(name: &str, url: &str, key: &str) -> String {
    format!("[anchors.{name}]\nkind = 'witness'\nurl = '{url}'\nkey = '{key}'\n")
}
