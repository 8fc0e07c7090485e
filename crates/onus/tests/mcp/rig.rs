//! A proxy whose server is two named pipes.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    process::{Child, ChildStdin},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

pub(super) struct Rig {
    pub(super) sandbox: Sandbox,
    pub(super) proxy: Child,
    pub(super) client: Side<ChildStdin>,
    pub(super) server: Side<File>,
}

pub(super) struct Side<W> {
    output: Option<W>,
    lines: Receiver<String>,
}

/// An instance, and in `shop` a policy under which a refund of 100 runs, one of 101 does not, and `close` is held.
pub(super) fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    let policy = json!({
        "format": "earl-domain-policy/1",
        "authority": {"default": "deny", "actions": [
            {"id": "refund", "action": "refund", "actors": ["agent"]},
            {"id": "close", "action": "close", "always": "review"},
        ]},
        "data": {"limit": 100},
        "computed_facts": [
            {"id": "small", "function": "num.at_most", "input": "amount", "data": ["limit"], "actions": ["refund"]},
        ],
    });
    sandbox.write("shop/policy.json", policy.to_string());
    sandbox
}

pub(super) fn call(id: u32, name: &str, arguments: Value) -> Value {
    let params = json!({"name": name, "arguments": arguments, "_meta": {"progressToken": id}});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

pub(super) fn refund(id: u32, amount: u32) -> Value {
    call(id, "refund", json!({"amount": amount}))
}

pub(super) fn reply(id: u32, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

/// The payloads of the records of one type.
pub(super) fn payloads(sandbox: &Sandbox, kind: &str) -> Vec<Value> {
    sandbox.records().iter().filter(|record| record["type"] == kind).map(|it| it["payload"].clone()).collect()
}

pub(super) fn outcomes(sandbox: &Sandbox) -> Vec<Value> {
    payloads(sandbox, "execution_result").iter().map(|result| result["status"].clone()).collect()
}

impl Rig {
    pub(super) fn new() -> Self {
        let sandbox = shop();
        Ran::from(sandbox.program("mkfifo").args(["requests", "replies"]).output().unwrap()).exits(0);
        let command = "mcp --domain shop --actor agent -- sh -c 'cat replies & exec cat > requests'";
        let mut proxy = sandbox.command(command).spawn().unwrap();
        let client = Side::new(proxy.stdin.take().unwrap(), proxy.stdout.take().unwrap());
        // Opening a pipe for both ways never blocks, so a proxy that does not start fails the test and does not hang it.
        let replies = File::options().read(true).write(true).open(sandbox.path("replies")).unwrap();
        let requests = sandbox.path("requests");
        let server = Side::reading(replies, move || File::open(requests).unwrap());
        let mut rig = Self { sandbox, proxy, client, server };
        rig.nothing_was_forwarded();
        rig
    }

    /// A ping goes there and back, and is the next thing that either side hears.
    #[track_caller]
    pub(super) fn nothing_was_forwarded(&mut self) {
        let ping = json!({"jsonrpc": "2.0", "id": "ping", "method": "ping"});
        self.client.says(&ping);
        assert_eq!(self.server.hears(), ping);
        let pong = json!({"jsonrpc": "2.0", "id": "ping", "result": {}});
        self.server.says(&pong);
        assert_eq!(self.client.hears(), pong);
    }

    /// The client leaves, the server hears nothing more, and the chain passes its audit.
    #[track_caller]
    pub(super) fn end(mut self) -> Sandbox {
        self.client.leaves();
        assert_eq!(self.server.rest(), [""; 0]);
        self.server.leaves();
        assert_eq!(self.client.rest(), [""; 0]);
        Ran::from(self.proxy.wait_with_output().unwrap()).exits(0);
        self.sandbox.audited();
        self.sandbox
    }
}

impl<W: Write> Side<W> {
    fn new(output: W, input: impl Read + Send + 'static) -> Self {
        Self::reading(output, || input)
    }

    fn reading<R: Read>(output: W, open: impl FnOnce() -> R + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || BufReader::new(open()).lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { output: Some(output), lines }
    }

    pub(super) fn says(&mut self, line: impl ToString) {
        self.output.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub(super) fn hears_text(&self) -> String {
        self.lines.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    #[track_caller]
    pub(super) fn hears(&self) -> Value {
        self.hears_text().parse().unwrap()
    }

    pub(super) fn leaves(&mut self) {
        self.output = None;
    }

    fn rest(&self) -> Vec<String> {
        self.lines.iter().collect()
    }
}
