use std::io::{BufRead, BufReader};

use serde_json::json;

use super::sandbox;
use crate::support::{
    Ran,
    reviews::{SUPPORTED, ended},
};

#[test]
fn an_approval_is_used_once_and_its_result_is_reported_once() {
    let sandbox = sandbox();
    let decided = sandbox.propose("pay").exits(3).json();
    let id = decided["review"].as_str().unwrap();
    let listed = &sandbox.run("review list --json").exits(0).json()["reviews"][0];
    assert_eq!(
        json!([listed["id"], listed["seq"], listed["action"]]),
        json!([id, decided["record"]["seq"], "pay"])
    );
    let report = format!("review report {id} --status ok");
    sandbox.run(&format!("review wait {id} --timeout 0")).exits(3);
    sandbox.run(&report).fails_saying(&["no result is due"]);

    assert_eq!(sandbox.settle("approve", id, "dana").exits(0).json()["state"], "approved");
    sandbox.settle("reject", id, "emil").fails_saying(&["already approved"]);
    assert_eq!(sandbox.run("review list --json").json()["reviews"], json!([]));
    let wait = format!("review wait {id}");
    Ran::from(sandbox.command(&wait).env("USER", "another").output().unwrap()).fails_saying(&["no review"]);
    sandbox.run(&wait).exits(0);
    assert!(sandbox.run(&wait).exits(4).stdout.contains("already used"));
    sandbox.run(&report).exits(0);
    sandbox.run(&report).fails_saying(&["no result is due"]);

    assert_eq!([sandbox.count_of("executed"), sandbox.count_of("execution_result")], [1, 1]);
    assert_eq!(sandbox.audited(), 1);
}

#[test]
fn decide_waits_for_another_process_to_settle_its_review() {
    let sandbox = sandbox();
    for (verb, status, reason) in
        [("approve", 0, json!(null)), ("reject", 4, json!("a reviewer rejected it: I looked at it"))]
    {
        let decide = format!("decide '{SUPPORTED}' --domain payments --action pay --wait --json");
        let mut waiting = sandbox.command(&decide).spawn().unwrap();
        let mut notes = BufReader::new(waiting.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let id = notes.find_map(|line| Some(line.strip_prefix("waiting for review ")?.to_owned())).unwrap();
        sandbox.settle(verb, &id, "dana").exits(0);
        let answer = ended(waiting).exits(status).json();
        assert_eq!([&answer["decision"], &answer["waited"]["reason"]], [&json!("REVIEW"), &reason]);
    }
    sandbox.propose("pay --wait --timeout 0").exits(3);
    assert_eq!((sandbox.count_of("executed"), sandbox.audited()), (1, 3));
}

#[test]
fn nobody_approves_their_own_as_its_actor_or_as_its_local_user() {
    let sandbox = sandbox();
    let as_actor = sandbox.held("pay --actor Dana");
    let decide = format!("decide '{SUPPORTED}' --domain payments --action pay --json");
    let as_user = Ran::from(sandbox.command(&decide).env("USER", "dana").output().unwrap()).exits(3).json();

    for id in [&as_actor, as_user["review"].as_str().unwrap()] {
        sandbox.settle("approve", id, "dana").fails_saying(&["nobody approves their own"]);
        sandbox.settle("approve", id, "emil").exits(0);
    }
    assert_eq!(sandbox.audited(), 2);
}

#[test]
fn a_deny_has_no_review_to_approve() {
    let sandbox = sandbox();
    let denied = sandbox.propose("wipe --wait").exits(4).json();
    assert!(denied.get("review").is_none());
    let id = format!("rv_{:.16}", denied["record"]["hash"].as_str().unwrap());
    sandbox.settle("approve", &id, "dana").fails_saying(&["there is no review"]);
    assert_eq!((sandbox.count_of("approval_requested"), sandbox.audited()), (0, 1));
}

#[test]
fn a_policy_can_ask_for_two_reviewers_or_name_its_own() {
    let sandbox = sandbox();
    sandbox.run("reviewer add dana --key second.pem").exits(0);
    let id = sandbox.held("close");
    assert_eq!(sandbox.settle("approve", &id, "dana").exits(0).json()["state"], "open");
    for key in ["dana", "second"] {
        sandbox.settle("approve", &id, key).fails_saying(&["it needs another reviewer"]);
    }
    sandbox.run(&format!("review wait {id} --timeout 0")).exits(3);
    sandbox.settle("approve", &id, "emil").exits(0);
    sandbox.run(&format!("review wait {id}")).exits(0);

    let id = sandbox.held("audit");
    sandbox.settle("approve", &id, "dana").fails_saying(&["does not list \"dana\""]);
    sandbox.settle("approve", &id, "emil").exits(0);
    assert_eq!(sandbox.audited(), 2);
}

#[test]
fn what_is_not_settled_in_time_expires_as_a_refusal() {
    let sandbox = sandbox();
    let answer = sandbox.propose("hurry --wait").exits(4).json();
    assert_eq!(answer["waited"]["state"], "expired");
    sandbox.settle("approve", answer["review"].as_str().unwrap(), "dana").fails_saying(&["already expired"]);
    assert_eq!((sandbox.count_of("approval_expired"), sandbox.audited()), (1, 1));
}

#[test]
fn an_open_review_counts_towards_a_total_until_it_is_rejected() {
    let sandbox = sandbox();
    let refund = |amount: u32| format!("refund --facts {}", json!({"amount": amount}));
    sandbox.propose(&refund(100)).exits(0);
    let id = sandbox.held(&refund(350));
    sandbox.propose(&refund(51)).exits(4);
    sandbox.propose(&refund(50)).exits(0);
    sandbox.propose(&refund(1)).exits(4);

    sandbox.settle("reject", &id, "dana").exits(0);
    sandbox.propose(&refund(100)).exits(0);
    assert_eq!(sandbox.audited(), 6);
}
