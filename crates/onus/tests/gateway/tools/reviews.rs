use std::{io::Read, thread};

use serde_json::json;

use super::{
    CLOSE, SMALL, gated,
    ways::{Got, Way},
};
use crate::{
    gateway::rig::{CHAT, Rig, ask, code},
    support::{Client, eventually},
};

const WHOLE: Way = Way { path: CHAT, provider: "alpha", stream: false };
const WAIT: &str = "x-onus-review-wait";

fn reviewed() -> (Rig, Client) {
    let (rig, client) = gated();
    rig.sandbox.run("reviewer add dana --key dana.key").exits(0);
    (rig, client)
}

/// The id of the one review that is open, once there is one.
fn open_review(rig: &Rig) -> String {
    let id = || rig.sandbox.run("review list --json").json()["reviews"][0]["id"].as_str().map(str::to_owned);
    eventually(|| id().is_some());
    id().unwrap()
}

fn settle(rig: &Rig, verb: &str) {
    rig.sandbox
        .run(&format!("review {verb} {} --key dana.key --reason checked-by-phone", open_review(rig)))
        .exits(0);
}

fn waited(rig: &Rig, client: &Client, way: Way, verb: &str) -> Got {
    rig.providers.script(way.provider, [way.answer(&[CLOSE, SMALL], false)]);
    let client = client.with_header(WAIT, "60");
    let waiting = thread::spawn(move || client.post(way.path, &way.request()));
    settle(rig, verb);
    let mut response = waiting.join().unwrap();
    assert_eq!(response.text().contains("\n: awaiting review "), way.stream);
    let text = response.text();
    response.body =
        text.split_inclusive("\n\n").filter(|frame| !frame.starts_with(':')).collect::<String>().into();
    way.read(&response)
}

#[test]
fn a_call_under_review_is_held_and_goes_through_once_when_it_is_made_again_after_approval() {
    let (rig, client) = reviewed();
    let response = WHOLE.send(&rig, &client, WHOLE.answer(&[CLOSE], false));
    let (got, id) = (WHOLE.read(&response), open_review(&rig));
    assert_eq!((got.calls.len(), &*got.finish, response.header("x-onus-reviews")), (0, "stop", &*id));
    assert!(got.text.contains(&format!("\"close_account\" awaits review {id}")), "{}", got.text);
    assert_eq!(got.x_router["tools"][0]["review"], id);

    settle(&rig, "approve");
    assert_eq!(
        WHOLE.call(&rig, &client, &[CLOSE, CLOSE]).brief(),
        [r#"c0 close_account {"account":"acme"}"#]
    );
    assert!(WHOLE.call(&rig, &client, &[CLOSE]).calls.is_empty());
    assert_eq!((rig.audited().len(), rig.payloads("executed").len()), (3, 1));
}

#[test]
fn a_caller_that_waits_gets_the_approved_call_in_its_place() {
    let (rig, client) = reviewed();
    for way in Way::all().filter(|way| way.stream).chain([WHOLE]) {
        let got = waited(&rig, &client, way, "approve");
        assert_eq!(
            got.brief(),
            [r#"c0 close_account {"account":"acme"}"#, r#"c1 refund {"amount":40}"#],
            "{way:?}"
        );
        assert!(!got.text.contains("review"));
    }
    assert_eq!(rig.audited().len(), 6);
}

#[test]
fn a_caller_that_waits_gets_the_reviewers_reason_for_a_rejection() {
    let (rig, client) = reviewed();
    let got = waited(&rig, &client, WHOLE, "reject");
    assert!(got.calls.len() == 1 && got.text.contains("checked-by-phone"), "{got:?}");
    rig.audited();
}

#[test]
fn a_wait_ends_with_its_seconds_or_the_calls_own_timeout() {
    let (rig, client) = reviewed();
    assert!(WHOLE.call(&rig, &client.with_header(WAIT, "1"), &[CLOSE]).text.contains("awaits review"));
    let response = client.with_header(WAIT, "3600").post(CHAT, &ask(json!({"timeout_ms": 3000})));
    assert!(WHOLE.read(&response).text.contains("awaits review"));
    for bad in ["3601", "-1", "soon"] {
        assert_eq!(code(&client.with_header(WAIT, bad).post(CHAT, &ask(json!({}))), 400), "invalid_request");
    }
    assert_eq!(rig.audited().len(), 2);
}

#[test]
fn a_client_that_leaves_ends_the_wait_and_keeps_its_approval() {
    let (rig, _) = reviewed();
    let (token, way) = (rig.grant("leaving", "--tools support"), Way { stream: true, ..WHOLE });
    rig.providers.script("alpha", [way.answer(&[CLOSE], false)]);
    let mut connection = rig.open_with(&token, &format!("{WAIT}: 600\r\n"), json!({"stream": true}));
    connection.read_exact(&mut [0]).unwrap();
    open_review(&rig);
    drop(connection);
    eventually(|| rig.payloads("execution_result").len() == 1);

    settle(&rig, "approve");
    assert_eq!(way.call(&rig, &rig.server.client(&token), &[CLOSE]).calls.len(), 1);
    assert!(rig.audited()[0]["reply_sha256"].is_null());
}
