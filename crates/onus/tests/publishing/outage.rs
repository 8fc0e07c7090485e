//! Publishers that are down, or that answer wrongly.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

use crate::{
    publishing::scene::{ARCHIVE, authority, bucket},
    support::{Ran, Sandbox, files_in, listen},
};

const NO_VERSIONS: &str = "<ListVersionsResult><IsTruncated>false</IsTruncated></ListVersionsResult>";
const SECRETS: [(&str, &str); 3] =
    [("TEST_S3_ACCESS_KEY", "qwertyid"), ("TEST_S3_SECRET_KEY", "asdfsecret"), ("TEST_TOKEN", "zxcvtoken")];

fn run(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.command(arguments).envs(SECRETS).output().unwrap().into()
}

#[test]
fn an_outage_leaves_one_receipt_holds_up_no_other_publisher_and_is_made_good() {
    let sandbox = Sandbox::archiving();
    sandbox.configure(&format!("{ARCHIVE}[anchors.mirror]\nkind = 'folder'\npath = '../mirror'"));
    (0..3).for_each(|_| drop(sandbox.grow(1)));
    let status =
        sandbox.run("anchor status --json").fails_saying(&["mirror: there is no such folder"]).json();
    assert!(status["publishers"][0]["published"] == 6 && status["publishers"][1]["lag_seconds"].is_u64());

    fs::create_dir(sandbox.path("mirror")).unwrap();
    sandbox.run("checkpoint").exits(0);
    assert_eq!(files_in(&sandbox.path("mirror")).len(), 3);
    sandbox.grow(0);
    let of_mirror = sandbox.receipts().into_iter().filter(|receipt| receipt["target"] == "../mirror");
    let outcomes: Value = of_mirror.map(|receipt| json!([receipt["seq"], receipt["ok"]])).collect();
    assert_eq!(outcomes, json!([[2, false], [2, true], [4, true], [6, true]]));
}

#[test]
fn a_decision_calls_no_publisher_even_when_it_writes_a_checkpoint() {
    let (sandbox, calls) = (Sandbox::new(), Arc::new(Mutex::new(0)));
    let counted = Arc::clone(&calls);
    let url = listen(move |_, _| {
        *counted.lock().unwrap() += 1;
        ("503 Down".into(), Vec::new())
    });
    sandbox.configure(&format!(
        "[ledger]\ncheckpoint_records = 2\n{}{}",
        bucket(&url),
        authority(&format!("{url}/tsa"))
    ));
    run(&sandbox, "anchor status").fails_saying(&["vault: GET was answered with HTTP 503"]);
    let before = *calls.lock().unwrap();
    run(&sandbox, "evaluate 'Treasury funds HHS.' --domain payments").exits(0);
    assert_eq!(sandbox.records().last().unwrap()["type"], "checkpoint");
    assert_eq!(*calls.lock().unwrap(), before);
}

#[test]
fn credentials_that_a_publisher_echoes_reach_no_message_or_record() {
    let (sandbox, heard) = (Sandbox::new(), Arc::new(Mutex::new(String::new())));
    let log = Arc::clone(&heard);
    let url = listen(move |head, _| {
        log.lock().unwrap().push_str(head);
        let head = head.replace('&', "&amp;");
        ("403 No".into(), format!("<Error><Code>AccessDenied</Code><Message>{head}</Message></Error>").into())
    });
    let (bucket, authority) = (bucket(&url), authority(&format!("{url}/tsa")));
    sandbox.configure(&format!(
        "{bucket}session_token_env = 'TEST_TOKEN'\n{authority}authorization_env = 'TEST_TOKEN'"
    ));
    let ran =
        ["checkpoint", "key rotate", "checkpoint --json", "export"].map(|command| run(&sandbox, command));
    assert!(ran[3].stdout.contains("HTTP 403 AccessDenied"));

    let heard = heard.lock().unwrap();
    for sent in ["Credential=qwertyid/", "x-amz-security-token: zxcvtoken", "authorization: zxcvtoken"] {
        assert!(heard.contains(sent), "{heard}");
    }
    for (_, secret) in SECRETS {
        assert!(!format!("{ran:?}").contains(secret) && !sandbox.holds(".onus", secret));
    }
}

#[test]
fn without_its_variables_a_bucket_is_not_called() {
    let sandbox = Sandbox::new();
    sandbox.configure(&bucket(&listen(|_, _| ("500 Called".into(), Vec::new()))));
    let ran = sandbox.command("checkpoint").env_remove("TEST_S3_ACCESS_KEY").output().unwrap();
    Ran::from(ran).fails_saying(&["the variable that access_key_env names is not set"]);
}

#[test]
fn a_store_that_ignores_the_lock_has_not_published() {
    for (status, cause) in
        [("200 OK", "keeps no versions"), ("200 OK\r\nx-amz-version-id: 1", "shows no such lock")]
    {
        let sandbox = Sandbox::new();
        let body = |head: &str| if head.starts_with("GET") { NO_VERSIONS.into() } else { Vec::new() };
        sandbox.configure(&bucket(&listen(move |head, _| (status.into(), body(head)))));
        run(&sandbox, "checkpoint").fails_saying(&[cause]);
    }
}

#[test]
fn an_answer_that_is_no_time_stamp_is_a_failure_and_no_redirect_is_followed() {
    let elsewhere = listen(|_, _| ("500 Followed".into(), Vec::new()));
    let rejection = [0x30, 5, 0x30, 3, 2, 1, 2];
    for (status, body, cause) in [
        ("200 OK".to_owned(), b"<html>Sign in</html>".to_vec(), "not an RFC 3161 time-stamp"),
        ("200 OK".to_owned(), rejection.to_vec(), "refused, with status 2"),
        ("200 OK".to_owned(), vec![0; 100_000], "limit"),
        (format!("302 Found\r\nlocation: {elsewhere}"), Vec::new(), "HTTP 302"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.configure(&authority(&listen(move |_, _| (status.clone(), body.clone()))));
        sandbox.run("checkpoint").fails_saying(&["notary: ", cause]);
    }
}
