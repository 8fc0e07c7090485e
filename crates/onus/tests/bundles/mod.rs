//! Archives, periods, receipts, and earlier releases' engines.

mod archives;
mod engines;
mod periods;
mod receipts;

use serde_json::Value;

use crate::support::{INSTANCE, Ran, Sandbox};

fn run_audit(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.run(&format!("audit {arguments} --keys .onus/public --instance-id {INSTANCE} --json"))
}

#[track_caller]
fn passes(sandbox: &Sandbox, arguments: &str) -> Value {
    run_audit(sandbox, arguments).exits(0).json()
}

#[track_caller]
fn fails_with(sandbox: &Sandbox, arguments: &str, finding: &str) {
    let ran = run_audit(sandbox, arguments).exits(1);
    assert!(ran.stdout.contains(finding), "no {finding:?} in {ran:#?}");
}

fn edit_json(sandbox: &Sandbox, name: &str, edit: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_str(&sandbox.read(name)).unwrap();
    edit(&mut value);
    sandbox.write(name, value.to_string());
}
