use std::{sync::Mutex, thread};

use serde_json::Value;

use crate::support::{DECIDE, Sandbox, eventually, release};

const CLIENTS: usize = 64;

/// Kills a loaded server `rounds` times, then holds every answer that a client got against the chain.
fn killed_under_load(rounds: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".onus/onus.toml", "ledger.checkpoint_records = 97");
    sandbox.run("domain put payments payments").exits(0);
    let (token, acknowledged) = (sandbox.token("caller"), Mutex::new(Vec::<Value>::new()));
    let count = || acknowledged.lock().unwrap().len();
    for round in 0..rounds {
        let (server, enough) = (sandbox.serve("--log error"), count() + 50 + 7 * round);
        thread::scope(|scope| {
            for client in 0..CLIENTS {
                let request = release(["Treasury funds HHS.", "HHS funds Treasury."][client % 2]).to_string();
                let (client, acknowledged) = (server.client(&token), &acknowledged);
                scope.spawn(move || {
                    while let Ok(answer) = client.send("POST", DECIDE, &request) {
                        let record = answer.json(200)["record"].take();
                        acknowledged.lock().unwrap().push(record);
                    }
                });
            }
            // The server is moved here, so that it is killed even if the wait fails.
            let _killed_when_dropped = server;
            eventually(|| count() >= enough);
        });
    }

    let records = sandbox.records();
    for record in acknowledged.lock().unwrap().iter() {
        assert_eq!(records[record["seq"].as_u64().unwrap() as usize]["hash"], record["hash"]);
    }
    let verdicts = records.iter().filter(|record| record["type"] == "verdict").count();
    assert_eq!(sandbox.audited(), verdicts as u64);
    sandbox
}

#[test]
fn a_kill_under_load_loses_nothing_that_was_acknowledged() {
    killed_under_load(2);
}

#[test]
#[ignore = "needs qed-verify"]
fn twenty_kills_under_load_leave_a_chain_that_qed_verify_accepts() {
    killed_under_load(20).passes_qed_verify();
}
