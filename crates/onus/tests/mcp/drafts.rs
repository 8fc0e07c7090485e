//! `onus policy from-tools`, on files.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use super::rig::call;
use crate::support::{Ran, Sandbox};

fn draft(sandbox: &Sandbox, options: &str, list: &Value) -> Ran {
    sandbox.run_with(&format!("policy from-tools - {options}"), &list.to_string())
}

fn read_file() -> Value {
    let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    json!({"name": "read", "inputSchema": schema, "annotations": {"readOnlyHint": true}})
}

#[test]
fn a_read_only_tool_needs_no_person_once_its_folders_are_filled_in() {
    let sandbox = Sandbox::new();
    let list = json!({"tools": [read_file(), {"name": "write", "inputSchema": read_file()["inputSchema"]}]});
    // `head` sends back what it is sent, so a call that runs shows as itself.
    let is_held = |policy: &Value, name, path: &str| {
        sandbox.write("files/policy.json", policy.to_string());
        let mut proxy = sandbox.command("mcp --domain files -- head -n 1").spawn().unwrap();
        let mut input = proxy.stdin.take().unwrap();
        writeln!(input, "{}", call(1, name, json!({"path": path}))).unwrap();
        let mut first = String::new();
        BufReader::new(proxy.stdout.take().unwrap()).read_line(&mut first).unwrap();
        drop(input);
        proxy.wait().unwrap();
        match first.parse::<Value>().unwrap()["method"].as_str() {
            Some("tools/call") => false,
            Some("notifications/progress") => true,
            _ => panic!("{first}"),
        }
    };

    let ran = draft(&sandbox, "", &list).exits(0);
    assert!(
        ran.stderr.contains("the server's own word") && ran.stderr.contains("Set data.folders"),
        "{ran:?}"
    );
    let mut policy = ran.json();
    assert!(is_held(&policy, "read", "/srv/a"));
    policy["data"]["folders"] = json!(["/srv"]);
    assert!(!is_held(&policy, "read", "/srv/a"));
    assert!(is_held(&policy, "read", "/srv/../a"));
    assert!(is_held(&policy, "write", "/srv/a"));
    assert!(is_held(&policy, "added_later", "/srv/a"));
    assert_eq!(
        draft(&sandbox, "--ignore-hints", &list).json()["authority"]["actions"][0]["always"],
        "review"
    );
}

#[test]
fn every_form_of_a_list_gives_the_same_policy() {
    let sandbox = Sandbox::without_instance();
    let text = json!({"type": "string"});
    let schema = json!({
        "$defs": {"Line": {"properties": {"unitPrice": {"type": "number", "maximum": u64::MAX}, "link": text}}},
        "properties": {
            "to": {"type": "array", "items": text},
            "cc": {"anyOf": [text, {"type": "null"}]},
            "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
            "attachment_path": {"type": ["string", "null"]},
            "subject": text,
        },
        "required": ["to"],
    });
    let function = json!({"name": "send_email", "parameters": schema});
    let forms = [
        json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "send_email", "inputSchema": schema}]}}),
        json!([{"name": "send_email", "input_schema": schema}]),
        json!([{"type": "function", "function": function}]),
        json!({"model": "m", "tools": [{"type": "web_search"}, {"type": "function", "name": "send_email", "parameters": schema}]}),
    ];
    let policies = forms.map(|form| draft(&sandbox, "", &form).exits(0).json());
    assert!(policies.iter().all(|policy| *policy == policies[0]));

    let facts = policies[0]["computed_facts"].as_array().unwrap().iter();
    let facts: Value = facts.map(|fact| json!([fact["function"], fact["input"], fact["optional"]])).collect();
    let expected = json!([
        ["path.inside", "attachment_path", null],
        ["url.host_in", "lines[*].link", null],
        ["email.domain_in", "cc", true],
        ["email.domain_in", "to[*]", null],
        ["num.between", "lines[*].unitPrice", null],
    ]);
    assert_eq!(facts, expected);
    let checked = sandbox.run_with("policy check - --json", &policies[0].to_string()).exits(0);
    assert_eq!(checked.json()["warnings"], json!([]));
}

#[test]
fn a_schema_that_cannot_be_read_to_its_end_gets_a_review() {
    let mut tool = read_file();
    tool["inputSchema"]["properties"] = json!({"left": {"$ref": "#"}, "right": {"$ref": "#"}});
    let ran = draft(&Sandbox::without_instance(), "", &json!([tool])).exits(0);
    assert_eq!(ran.json()["authority"]["actions"][0]["always"], "review");
}

#[test]
fn a_bad_list_is_refused_with_its_place() {
    let sandbox = Sandbox::without_instance();
    draft(&sandbox, "", &json!([read_file(), read_file()])).fails_saying(&["[1].name", "a name of its own"]);
    draft(&sandbox, "", &json!({"tools": [{"description": "?"}]})).fails_saying(&["tools[0]", "name"]);
    draft(&sandbox, "", &json!([])).fails_saying(&["no tool"]);
    sandbox.run("policy from-tools -- sh -c 'exit 3'").fails_saying(&["exit status: 3"]);
}
