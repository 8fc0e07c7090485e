use std::thread;

use serde_json::{Value, json};

use super::sandbox;
use crate::support::{
    Client, DECIDE, eventually,
    reviews::{SUPPORTED, ended},
};

#[track_caller]
fn refused(client: &Client, path: &str, body: &Value, status: u16, cause: &str) {
    let problem = client.post(path, body).json(status);
    assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
}

#[test]
fn a_review_goes_from_its_request_to_its_result_and_each_refusal_has_its_status() {
    let sandbox = sandbox();
    sandbox.run("reviewer key stranger.pem").exits(0);
    let server = sandbox.serve("");
    let [caller, reviewer] = ["caller", "reviewer"].map(|role| server.client(&sandbox.token(role)));
    let ((review, hash), (_, other_hash)) = (caller.held("close"), caller.held("close"));
    let [opinions, execution, result] =
        ["opinions", "execution", "result"].map(|it| format!("{review}/{it}"));
    let shown = reviewer.get(&review).json(200);
    assert_eq!(shown["record"], caller.get(&format!("/api/records/{}", shown["seq"])).json(200));
    refused(&caller, &execution, &json!({}), 409, "still open");

    let dana = sandbox.opinion("dana", &hash, "approved");
    let changed = |name: &str, value: Value| {
        let mut opinion = dana.clone();
        opinion[name] = value;
        opinion
    };
    for forged in [
        sandbox.opinion("dana", &other_hash, "approved"),
        changed("signature", sandbox.opinion("dana", &hash, "rejected")["signature"].clone()),
        changed("signature", sandbox.opinion("stranger", &hash, "approved")["signature"].clone()),
        changed("signature", json!("")),
        changed("reason", json!("Not seen")),
        changed("claims", json!([{"claim": 0, "supported": true}])),
    ] {
        refused(&reviewer, &opinions, &forged, 403, "the signature is not");
    }
    refused(&reviewer, &opinions, &sandbox.opinion("stranger", &hash, "approved"), 403, "no reviewer");
    refused(&reviewer, &opinions, &changed("reason", json!(" ")), 422, "the reason");
    assert_eq!(reviewer.post(&opinions, &dana).json(200)["state"], "open");
    refused(&reviewer, &opinions, &dana, 409, "another reviewer");
    assert_eq!(
        reviewer.post(&opinions, &sandbox.opinion("emil", &hash, "approved")).json(200)["state"],
        "approved"
    );
    refused(&reviewer, &opinions, &sandbox.opinion("emil", &hash, "rejected"), 409, "already approved");

    assert!(caller.post(&execution, &json!({})).json(200)["executed"].is_u64());
    refused(&caller, &execution, &json!({}), 409, "already used");
    caller.post(&result, &json!({"status": "error"})).json(200);
    refused(&caller, &result, &json!({"status": "ok"}), 409, "no result is due");
    assert_eq!(sandbox.audited(), 2);
}

#[test]
fn another_caller_can_neither_see_nor_use_a_review() {
    let sandbox = sandbox();
    let server = sandbox.serve("");
    let [owner, other, admin] = ["caller", "caller", "admin"].map(|role| server.client(&sandbox.token(role)));
    let (review, hash) = owner.held("pay");
    for (client, count) in [(&owner, 1), (&other, 0), (&admin, 1)] {
        assert_eq!(client.get("/api/reviews").json(200)["reviews"].as_array().unwrap().len(), count);
    }
    other.get(&format!("{review}?wait=60")).json(404);
    other.get("/api/reviews/%00").json(404);

    admin.post(&format!("{review}/opinions"), &sandbox.opinion("dana", &hash, "approved")).json(200);
    for client in [&other, &admin] {
        client.post(&format!("{review}/execution"), &json!({})).json(404);
    }
    owner.post(&format!("{review}/execution"), &json!({})).json(200);
    other.post(&format!("{review}/result"), &json!({"status": "ok"})).json(404);
    assert_eq!(sandbox.audited(), 1);
}

#[test]
fn nobody_approves_what_a_token_of_their_name_asked_whichever_was_made_first() {
    let sandbox = sandbox();
    let create = |name| format!("token create --name {name} --role caller --domain payments");
    let tokens = ["Dana", "fay"].map(|name| sandbox.run(&create(name)).exits(0).stdout);
    sandbox.run("reviewer add fay --key fay.pem").exits(0);
    let server = sandbox.serve("");
    let reviewer = server.client(&sandbox.token("reviewer"));

    for (name, token) in ["dana", "fay"].into_iter().zip(tokens) {
        let (review, hash) = server.client(token.trim()).held("pay");
        let opinion = sandbox.opinion(name, &hash, "approved");
        refused(&reviewer, &format!("{review}/opinions"), &opinion, 403, "nobody approves their own");
    }
    assert_eq!((sandbox.count_of("approval_decided"), sandbox.audited()), (0, 2));
}

#[test]
fn a_reply_names_its_review_in_a_header_and_so_does_its_repetition() {
    let sandbox = sandbox();
    let server = sandbox.serve("");
    let caller = server.client(&sandbox.token("caller"));
    let (keyed, route) =
        (caller.with_header("idempotency-key", "one"), "/api/domains/payments/adjudication-runs");
    let [first, again] =
        [(); 2].map(|()| keyed.post(route, &json!({"candidate_text": "HHS funds Treasury."})));

    assert_eq!(first.header("onus-review"), again.header("onus-review"));
    assert_eq!(caller.get(&format!("/api/reviews/{}", first.header("onus-review"))).json(200)["claims"], 1);
    let denied = caller.post(DECIDE, &json!({"text": SUPPORTED, "action": "wipe"}));
    assert!(!denied.headers.contains_key("onus-review"));
}

#[test]
fn waits_take_no_worker_and_end_when_the_review_is_settled_or_the_server_stops() {
    const WAITS: usize = 40;
    let sandbox = sandbox();
    let server = sandbox.serve("");
    let admin = server.client(&sandbox.token("admin"));
    let ((settled, hash), (open, _)) = (admin.held("pay"), admin.held("pay"));
    admin.get(&format!("{open}?wait=61")).json(400);
    let has_metric = |line: &str| admin.get("/metrics").text().lines().any(|it| it == line);

    thread::scope(|scope| {
        let wait = |review: &str| {
            let (admin, path) = (&admin, format!("{review}?wait=60"));
            scope.spawn(move || admin.get(&path).json(200)["state"].clone())
        };
        let (first, others) = (wait(&settled), (1..WAITS).map(|_| wait(&open)).collect::<Vec<_>>());
        eventually(|| has_metric(&format!("onus_queue_depth{{queue=\"waits\"}} {WAITS}")));
        admin.post(&format!("{settled}/opinions"), &sandbox.opinion("dana", &hash, "rejected")).json(200);
        assert_eq!(first.join().unwrap(), "rejected");
        assert!(has_metric("onus_reviews_open 1"));
        // A wait that held on would be cut off with no answer.
        server.terminate();
        others.into_iter().for_each(|other| assert_eq!(other.join().unwrap(), "open"));
    });
    assert!(server.wait().success());
}

#[test]
fn a_reviewer_and_a_caller_need_only_a_url_and_a_token() {
    let sandbox = sandbox();
    let server = sandbox.serve("");
    let [caller, reviewer, admin] = ["caller", "reviewer", "admin"].map(|role| sandbox.token(role));
    let run = |token: &str, arguments: &str| ended(sandbox.remotely(&server.url, token, arguments));
    run("", "review list").fails_saying(&["ONUS_TOKEN"]);
    run(&reviewer, "reviewer add dana --key stray.pem").fails_saying(&["403", "only its own name"]);
    run(&reviewer, "reviewer add reviewer --key own.pem").exits(0);
    run(&reviewer, "reviewer add reviewer --key stray.pem").fails_saying(&["409", "an administrator must"]);

    server.client(&caller).held("pay");
    let id =
        run(&reviewer, "review list --json").exits(0).json()["reviews"][0]["id"].as_str().unwrap().to_owned();
    let waiting = sandbox.remotely(&server.url, &caller, &format!("review wait {id}"));
    let approve = format!("review approve {id} --key own.pem --reason Seen");
    run(&reviewer, &format!("{approve} --supported 1")).fails_saying(&["422", "no claim 1"]);
    run(&reviewer, &approve).exits(0);
    ended(waiting).exits(0);
    run(&caller, &format!("review wait {id}")).exits(4);
    run(&caller, &format!("review report {id} --status ok")).exits(0);

    run(&admin, "reviewer remove reviewer").exits(0);
    assert_eq!(run(&reviewer, "reviewer list --json").json()["reviewers"][2]["keys"], json!([]));
    assert!(!sandbox.path("nowhere").exists() && !sandbox.path("stray.pem").exists());
    assert_eq!(sandbox.audited(), 1);
}
