//! An instance and `onus witness`.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use onus_json::Digest;
use onus_tlog::{AddCheckpoint, Frontier, Note};
use serde_json::{Value, json};

use crate::{
    publishing::scene::witness,
    support::{INSTANCE, Sandbox, Server, eventually, listen},
};

impl Sandbox {
    /// Starts the witness in the folder `name`, with the log's key in force, and points the instance at it.
    fn witnessed_by(&self, name: &str) -> Server {
        let server = self.start_witness(name);
        self.configure(&witness(name, &server.url, &self.witness_key(name)));
        server
    }

    /// Adds a decision, and gives the answer of a checkpoint after it, which must exit with `status`.
    #[track_caller]
    fn decide_and_seal(&self, status: i32) -> Value {
        self.release("Treasury funds HHS.");
        self.run("checkpoint --json").exits(status).json()
    }

    fn held_by(&self, name: &str) -> Note {
        let status = self.run(&format!("witness status {name} --json")).json();
        status["logs"][0]["note"].as_str().unwrap().parse().unwrap()
    }
}

fn error(answer: &Value) -> &str {
    answer["anchors"]["publishers"][0]["error"].as_str().unwrap()
}

#[test]
fn witness_cosigns_the_tree_of_every_record_across_its_restarts() {
    let sandbox = Sandbox::new();
    for _ in 0..3 {
        // Each has a new port, so the instance must learn the witness's size from a 409.
        let _witness = sandbox.witnessed_by("w1");
        sandbox.decide_and_seal(0);
    }
    let mut tree = Frontier::default();
    sandbox.records().iter().for_each(|it| tree.push(it["hash"].as_str().unwrap().parse().unwrap()));
    assert_eq!(sandbox.held_by("w1").head, tree.head());
    sandbox.run("witness status w1").exits(0);
    assert!(!sandbox.path("unused").exists(), "a witness makes no instance");

    let (key, receipts) = (sandbox.witness_key("w1").parse().unwrap(), sandbox.receipts());
    assert_eq!(receipts.len(), 2);
    for receipt in receipts {
        let note: Note = receipt["proof"]["note"].as_str().unwrap().parse().unwrap();
        assert!(receipt["publisher"] == "witness" && receipt["seq"] == note.head.size - 1);
        assert!(note.cosigned_at(&key).is_some());
    }
    assert_eq!(sandbox.audited(), 3);
}

#[test]
fn two_chains_shown_to_one_witness_fail_and_leave_proof() {
    let sandbox = Sandbox::new();
    let _witness = sandbox.witnessed_by("w1");
    sandbox.decide_and_seal(0);
    sandbox.back_up();
    sandbox.decide_and_seal(0);
    sandbox.decide_and_seal(0);
    let first = sandbox.held_by("w1");

    sandbox.restore();
    assert!(error(&sandbox.decide_and_seal(1)).starts_with("a fork: the witness has cosigned 9 records"));
    for _ in 0..2 {
        assert!(
            error(&sandbox.decide_and_seal(1)).starts_with("a fork: the witness has cosigned other records")
        );
    }
    sandbox.run("anchor status").fails_saying(&["w1: a fork"]);
    let status = sandbox.run("witness status w1 --json").fails_saying(&["signed two chains"]).json();
    let proved: Value =
        status["conflicts"].as_array().unwrap().iter().map(|it| it["is_proved"].clone()).collect();
    assert_eq!((proved, sandbox.held_by("w1")), (json!([true, true]), first));
}

#[test]
fn witness_that_is_down_delays_nothing_and_is_then_given_only_the_newest() {
    let (sandbox, calls) = (Sandbox::new(), Arc::new(Mutex::new((0, false))));
    let (real, state) = (sandbox.start_witness("w1"), Arc::clone(&calls));
    let client = real.anonymous();
    let url = listen(move |_, body| {
        let (count, is_up) = &mut *state.lock().unwrap();
        *count += 1;
        if !*is_up {
            return ("503 Down".into(), Vec::new());
        }
        let reply = client.send("POST", "/add-checkpoint", str::from_utf8(body).unwrap()).unwrap();
        (format!("{} Relayed", reply.status), reply.body)
    });
    sandbox.configure(&witness("w1", &url, &sandbox.witness_key("w1")));
    (0..3).for_each(|_| assert!(error(&sandbox.decide_and_seal(1)).ends_with("HTTP 503")));

    sandbox.back_up();
    sandbox.restore();
    assert_eq!(sandbox.release("Treasury funds HHS.")["decision"], "ALLOW");
    let status =
        sandbox.run("anchor status --json").fails_saying(&["w1: POST was answered with HTTP 503"]).json();
    assert!(status["hold"].is_null() && status["publishers"][0]["lag_seconds"].is_u64());
    assert_eq!(std::mem::replace(&mut *calls.lock().unwrap(), (0, true)), (3, false));

    let newest = sandbox.run("checkpoint --json").exits(0).json()["record"]["seq"].clone();
    assert_eq!(calls.lock().unwrap().0, 1);
    sandbox.decide_and_seal(0);
    let outcomes: Value = sandbox.receipts().iter().map(|it| json!([it["seq"], it["ok"]])).collect();
    assert_eq!(outcomes, json!([[4, false], [newest, true]]));
}

#[test]
fn after_a_rotation_the_witness_needs_the_new_key_and_goes_on_from_the_same_tree() {
    let sandbox = Sandbox::new();
    let before = sandbox.witnessed_by("w1");
    sandbox.run("checkpoint").exits(0);
    assert!(
        error(&sandbox.grow(1))
            .ends_with("give the witness the key in force, which `onus anchor key` prints")
    );
    drop(before);
    let _after = sandbox.witnessed_by("w1");
    let _server = sandbox.serve("");
    eventually(|| sandbox.held_by("w1").head.size == 4);
}

#[test]
fn answer_that_is_no_cosignature_is_not_kept() {
    let sandbox = Sandbox::new();
    let (other, key) = (sandbox.start_witness("other"), sandbox.witness_key("w1"));
    sandbox.configure(&witness("w1", &other.url, &key));
    sandbox.run("checkpoint").fails_saying(&["holds no true cosignature"]);

    let mut sizes = (0..).map(|turn| format!("{}\n", 1 - turn % 2));
    let restless = listen(move |_, _| ("409 Conflict".into(), sizes.next().unwrap().into()));
    let answering =
        |status: &'static str, body: String| listen(move |_, _| (status.into(), body.clone().into()));
    for (url, cause) in [
        (restless, "keeps changing"),
        (answering("409 Conflict", "2\n".into()), "a fork"),
        (answering("409 Conflict", format!("{}\n", u64::MAX)), "a fork"),
        (answering("409 Conflict", "<html>".into()), "HTTP 409"),
        (answering("200 OK", "x".repeat(200_000)), "larger than the limit"),
    ] {
        sandbox.configure(&witness("w1", &url, &key));
        sandbox.run("checkpoint").fails_saying(&[cause]);
    }
    sandbox.grow(1);
    assert!(sandbox.receipts().iter().all(|receipt| receipt["ok"] == false));

    sandbox.configure(&witness("w1", &other.url, &key.replacen("w1", "w2", 1)));
    sandbox.run("checkpoint").fails_saying(&["onus.toml, line 4", "its id is not that of its name and key"]);
}

#[test]
fn witness_answers_with_the_specifications_status_codes_from_any_process() {
    let sandbox = Sandbox::new();
    let (first, second) = (sandbox.witnessed_by("w1"), sandbox.start_witness("w1"));
    let (client, monitor) = (second.anonymous(), format!("/{}/checkpoint", Digest::of("onus/test-instance")));
    assert_eq!(client.get(&monitor).status, 404);
    sandbox.run("checkpoint").exits(0);
    drop(first);

    let note: Note = client.get(&monitor).text().parse().unwrap();
    let body =
        |old, proof: &[Digest]| AddCheckpoint { old, proof: proof.to_vec(), note: note.clone() }.to_string();
    let post = |body: &str| client.send("POST", "/add-checkpoint", body).unwrap();
    let stale = post(&body(0, &[]));
    assert_eq!(
        (stale.status, stale.header("content-type"), &*stale.text()),
        (409, "text/x.tlog.size", "2\n")
    );
    for (status, body) in [
        (200, body(2, &[])),
        (400, body(3, &[])),
        (400, "old 2\n".to_owned()),
        (403, body(2, &[]).replace("\n2\n", "\n3\n")),
        (404, body(2, &[]).replace("test-instance", "another")),
        (422, body(2, &[Digest::of("")])),
    ] {
        assert_eq!(post(&body).status, status, "{body}");
    }
    fs::write(sandbox.path("w1/state.json"), "{").unwrap();
    assert_eq!(post(&body(2, &[])).status, 500);
    assert_eq!(post(&"x".repeat(AddCheckpoint::MAX_BYTES + 1)).status, 413);
}

#[test]
fn audit_needs_a_quorum_and_names_the_witness_that_was_down() {
    let sandbox = Sandbox::new();
    let (first, second) = (sandbox.start_witness("w1"), sandbox.start_witness("w2"));
    let keys = ["w1", "w2", "w3"].map(|name| sandbox.witness_key(name));
    let settings = witness("w1", &first.url, &keys[0]) + &witness("w2", &second.url, &keys[1]);
    sandbox.configure(&settings);
    sandbox.decide_and_seal(0);
    let down = listen(|_, _| ("503 Down".into(), Vec::new()));
    sandbox.configure(&settings.replace(&second.url, &down));
    sandbox.decide_and_seal(1);

    sandbox.export_bundle();
    let witnessed = |quorum| {
        let report = sandbox.audit_bundle(&format!("--witness {} --quorum {quorum}", keys.join(" ")));
        let witnessed = &report["scope"]["witnessed"];
        let each: Value =
            witnessed["witnesses"].as_array().unwrap().iter().map(|it| it["to_seq"].clone()).collect();
        assert_eq!(each, json!([6, 4, null]));
        json!([report["ok"], witnessed["to_seq"]])
    };
    assert_eq!([1, 2, 3].map(witnessed), [json!([true, 6]), json!([true, 4]), json!([false, null])]);
}

#[test]
fn of_two_records_at_one_place_only_one_has_a_witnessed_receipt() {
    let sandbox = Sandbox::new();
    let _witness = sandbox.witnessed_by("w1");
    sandbox.decide_and_seal(0);
    sandbox.back_up();
    let audit = format!("audit receipt --keys .onus/public --instance-id {INSTANCE}");
    for status in [0, 1] {
        sandbox.restore();
        sandbox.decide_and_seal(status);
        sandbox.write("receipt", sandbox.run("receipt 5").exits(0).stdout);
        sandbox.run(&audit).exits(0);
        sandbox.run(&format!("{audit} --witness {}", sandbox.witness_key("w1"))).exits(status);
    }
}
