//! How the proxy starts its server, and how each of them ends.

use serde_json::json;

use super::rig::{Rig, call, outcomes, payloads, refund, reply, shop};
use crate::support::Ran;

#[test]
fn when_the_server_dies_everything_in_flight_is_answered() {
    let mut rig = Rig::new();
    rig.client.says(refund(1, 5));
    rig.server.hears();
    rig.client.says(json!({"jsonrpc": "2.0", "id": 2, "method": "prompts/list"}));
    rig.server.hears();
    rig.client.says(call(3, "close", json!({})));
    rig.client.hears();

    rig.server.leaves();
    let mut failed = [(); 3].map(|()| rig.client.hears()).map(|it| it.get("error").and(it["id"].as_u64()));
    failed.sort();
    assert_eq!(failed, [Some(1), Some(2), Some(3)]);
    rig.proxy.wait().unwrap();
    assert_eq!(outcomes(&rig.end()), ["unknown"]);
}

#[test]
fn when_the_client_leaves_a_wait_stops_and_a_running_call_finishes() {
    let mut rig = Rig::new();
    rig.client.says(call(1, "close", json!({})));
    rig.client.hears();
    rig.client.says(refund(2, 5));
    rig.client.leaves();

    assert!(rig.client.hears()["error"]["message"].as_str().unwrap().contains("waited for review"));
    assert_eq!(rig.server.hears()["id"], 2);
    rig.server.says(reply(2, json!({"content": []})));
    assert_eq!(rig.client.hears()["result"]["content"], json!([]));
    let sandbox = rig.end();
    assert_eq!((outcomes(&sandbox), payloads(&sandbox, "executed").len()), (vec![json!("ok")], 1));
}

#[test]
fn a_server_that_will_not_exit_is_ended() {
    let sandbox = shop();
    sandbox.run("mcp --domain shop -- sh -c 'echo $$ > pid; exec sleep 600'").exits(0);
    let signalled = sandbox.program("sh").args(["-c", "kill -0 $(cat pid)"]).output().unwrap();
    assert!(sandbox.path("pid").exists() && !signalled.status.success());
}

#[test]
fn the_server_inherits_none_of_the_secrets_of_onus() {
    let sandbox = shop();
    let provider = |name| {
        format!(
            "[providers.{name}]\nkind = 'openai'\nbase_url = 'http://127.0.0.1:9'\napi_key_env = '{name}_KEY'\n"
        )
    };
    sandbox.write(".onus/onus.toml", provider("a") + &provider("b"));
    let mut command = sandbox.command("mcp --domain shop --share-env b_KEY -- sh -c 'env > seen'");
    command
        .envs(["ONUS_TOKEN", "EARL_X", "HF_TOKEN", "a_KEY", "b_KEY", "ITS_OWN"].map(|name| (name, "marked")));
    Ran::from(command.output().unwrap()).exits(0);

    let seen = sandbox.read("seen");
    let mut inherited: Vec<_> = seen.lines().filter_map(|line| line.strip_suffix("=marked")).collect();
    inherited.sort_unstable();
    assert_eq!(inherited, ["ITS_OWN", "b_KEY"]);
}

#[test]
fn sigterm_records_what_is_in_flight_before_the_end() {
    let mut rig = Rig::new();
    rig.client.says(refund(1, 5));
    rig.server.hears();
    let signal = format!("kill {}", rig.proxy.id());
    Ran::from(rig.sandbox.program("sh").args(["-c", &signal]).output().unwrap()).exits(0);
    assert!(rig.client.hears()["error"]["message"].as_str().unwrap().contains("may have run"));
    assert_eq!(outcomes(&rig.end()), ["unknown"]);
}

#[test]
fn a_stored_domain_is_found_by_its_name() {
    let sandbox = shop();
    sandbox.write("payments/policy.json", sandbox.read("shop/policy.json"));
    sandbox.run("domain put stored payments").exits(0);
    let ran = sandbox.run_with("mcp --domain stored --actor agent -- cat", &refund(1, 101).to_string());
    assert!(ran.exits(0).json()["result"]["content"][0]["text"].as_str().unwrap().contains("small"));
    assert_eq!(sandbox.audited(), 1);
}

#[test]
fn only_the_policy_of_a_domain_is_read() {
    let sandbox = shop();
    sandbox.write("shop/reader.toml", "model = 'no/such-model'\n");
    sandbox.write("shop/corpus/broken.pdf", "not a PDF");
    let ran =
        sandbox.run_with("mcp --domain shop --actor agent -- cat", &refund(1, 101).to_string()).exits(0);
    assert_eq!(ran.json()["result"]["isError"], true);
}

#[test]
fn a_failure_to_start_is_named_and_leaves_standard_output_empty() {
    let sandbox = shop();
    let cases = [
        ("--domain shop -- no-such-server", "cannot start no-such-server"),
        ("--domain nowhere -- cat", "no such folder"),
        ("--domain payments/corpus -- cat", "policy.json"),
        ("--domain shop --url http://ada:hunter2@127.0.0.1:9", "cannot hold a user or password"),
        ("--domain shop --url http://127.0.0.1:9 --bearer-env hunter2", "--bearer-env must name"),
    ];
    for (options, cause) in cases {
        let ran = sandbox.run(&format!("--json mcp {options}")).fails_saying(&[cause]);
        assert!(ran.stdout.is_empty() && !ran.stderr.contains("hunter2"), "{ran:?}");
    }

    let mut proxy = sandbox.command("mcp --domain shop -- sh -c 'exit 7'").spawn().unwrap();
    let _open = proxy.stdin.take();
    Ran::from(proxy.wait_with_output().unwrap()).fails_saying(&["the server ended with exit status: 7"]);
}
