use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

use super::sandbox;
use crate::support::{Ran, Sandbox, Server, eventually, listen};

const SECRET: &str = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

/// Each attempt's `webhook-id` and body.
#[derive(Clone, Default)]
struct Receiver(Arc<Mutex<Vec<(String, Value)>>>);

impl Receiver {
    /// It answers 500 to whatever `refuses` picks.
    fn of(sandbox: &Sandbox, refuses: fn(&Value) -> bool) -> Self {
        let receiver = Self::default();
        let heard = receiver.clone();
        let url = listen(move |head, body| {
            let id = head.lines().find_map(|line| line.strip_prefix("webhook-id: ")).unwrap_or_default();
            let body: Value = serde_json::from_slice(body).unwrap_or_default();
            let status = if refuses(&body) { "500 Broken" } else { "204 No Content" };
            heard.0.lock().unwrap().push((id.to_owned(), body));
            (status.to_owned(), Vec::new())
        });
        let settings = format!("[reviews.webhook]\nurl = \"{url}/hook?key=hunter2\"\nsecret_env = \"HOOK\"");
        sandbox.write(".onus/onus.toml", settings);
        receiver
    }

    fn attempts(&self, kind: &str, review: &str) -> Vec<(String, Value)> {
        let mut all = self.0.lock().unwrap().clone();
        all.retain(|(_, body)| body["type"] == format!("review.{kind}") && body["data"]["id"] == review);
        all
    }

    #[track_caller]
    fn hears(&self, kind: &str, review: &str) -> Value {
        eventually(|| !self.attempts(kind, review).is_empty());
        self.attempts(kind, review).remove(0).1
    }
}

fn serve(sandbox: &Sandbox) -> Server {
    let mut command = sandbox.command("serve --listen 127.0.0.1:0");
    command.env("HOOK", SECRET);
    sandbox.start(command)
}

#[test]
fn two_servers_announce_each_new_and_settled_review_once_and_without_its_arguments() {
    let sandbox = sandbox();
    let past = sandbox.held("pay");
    sandbox.settle("approve", &past, "dana").exits(0);
    let waiting = sandbox.held(r#"close --facts {"note":"quillfeather"}"#);
    let receiver = Receiver::of(&sandbox, |_| false);
    let _servers = [(); 2].map(|()| serve(&sandbox));

    let opened = receiver.hears("opened", &waiting);
    let seq = sandbox.run(&format!("review show {waiting} --json")).json()["seq"].clone();
    let data = json!({"id": waiting, "instance_id": "test-instance", "seq": seq, "action": "close", "state": "open"});
    assert_eq!(opened, json!({"type": "review.opened", "timestamp": opened["timestamp"], "data": data}));
    let (hurried, rejected) = (sandbox.held("hurry"), sandbox.held("pay"));
    sandbox.settle("reject", &rejected, "dana").exits(0);
    ["dana", "emil"].iter().for_each(|name| _ = sandbox.settle("approve", &waiting, name).exits(0));
    // Nobody asks after the hurried one, so only a server's own round can expire it.
    for (kind, id) in [("expired", &hurried), ("rejected", &rejected), ("approved", &waiting)] {
        assert_eq!(receiver.hears(kind, id)["data"]["state"], kind);
        receiver.hears("opened", id);
    }
    assert_eq!(receiver.0.lock().unwrap().len(), 6);
    assert_eq!((sandbox.count_of("approval_expired"), sandbox.audited()), (1, 4));
}

#[test]
fn a_message_that_keeps_failing_is_sent_again_after_a_restart_and_holds_up_no_other() {
    let sandbox = sandbox();
    let receiver = Receiver::of(&sandbox, |body| body["data"]["action"] == "poison");
    let (poison, first) = (sandbox.held("poison"), serve(&sandbox));
    sandbox.await_log("it answered 500");
    drop(first);

    let (before, meanwhile) = (receiver.attempts("opened", &poison).len(), sandbox.held("pay"));
    let _second = serve(&sandbox);
    receiver.hears("opened", &meanwhile);
    eventually(|| receiver.attempts("opened", &poison).len() > before);
    let sent = receiver.attempts("opened", &poison).into_iter().map(|(id, body)| format!("{id} {body}"));
    assert_eq!(sent.collect::<BTreeSet<_>>().len(), 1);
    assert!(!sandbox.read("server.log").contains("hunter2") && !sandbox.holds(".", SECRET));
}

#[test]
fn a_server_does_not_start_with_an_unusable_secret_and_no_refusal_repeats_it() {
    let sandbox = Sandbox::new();
    Receiver::of(&sandbox, |_| false);
    for secret in ["", "hunter2", "whsec_hunter22"] {
        let ran =
            Ran::from(sandbox.command("serve --listen 127.0.0.1:0").env("HOOK", secret).output().unwrap());
        assert!(!ran.fails_saying(&["secret_env", "24 to 64"]).stderr.contains("hunter2"));
    }
    sandbox.replace_in(".onus/onus.toml", "HOOK", "whsec_hunter22");
    assert!(
        !sandbox
            .run("review list")
            .fails_saying(&["onus.toml, line 3", "not its value"])
            .stderr
            .contains("hunter2")
    );
}
