//! Notes and witnesses against implementations that share nothing with Onus.

use std::process::Stdio;

use crate::{
    publishing::scene::witness,
    support::{Ran, Sandbox, Server, eventually, example},
};

fn run(sandbox: &Sandbox, program: &str, arguments: &str) -> Ran {
    sandbox.program(program).args(arguments.split_whitespace()).output().unwrap().into()
}

#[test]
#[ignore = "needs .ci/witnesses"]
fn go_and_python_accept_the_tree_the_checkpoint_and_the_cosignature() {
    let sandbox = Sandbox::new();
    let (server, key) = (sandbox.start_witness("w1"), sandbox.witness_key("w1"));
    sandbox.configure(&witness("w1", &server.url, &key));
    let texts = "{\"text\": \"A is B.\", \"sources\": [\"A is B.\"]}\n".repeat(600);
    sandbox.run_with("evaluate --batch", &texts).exits(0);
    sandbox.run("checkpoint").exits(0);
    sandbox.write("chain.jsonl", sandbox.run("export").exits(0).stdout);
    let status = sandbox.run("witness status w1 --json").exits(0).json();
    let (note, log) = (status["logs"][0]["note"].as_str().unwrap(), sandbox.log_key());

    let mut build = sandbox.program("go");
    build.args(["build", "-o", "check"]).arg(example("../crates/onus/tests/publishing/check_note.go"));
    Ran::from(build.output().unwrap()).exits(0);
    let python = format!("verify-checkpoint --note note --log-key {log} --witness-key {key} --quorum 1");
    let accepted = |note: &str| {
        sandbox.write("note", note);
        let go =
            run(&sandbox, sandbox.path("check").to_str().unwrap(), &format!("note chain.jsonl {log} {key}"));
        [go, run(&sandbox, "aics-tlog", &python)].map(|ran| ran.status == 0)
    };
    assert_eq!(accepted(note), [true; 2]);
    // In the root, in the log's signature, and in the cosignature.
    for line in [2, 4, 5].map(|number| note.lines().nth(number).unwrap()) {
        let (mut changed, at) = (line.to_owned(), line.len() - 20);
        changed.replace_range(at..=at, if line.as_bytes()[at] == b'A' { "B" } else { "A" });
        assert_eq!(accepted(&note.replace(line, &changed)), [false; 2], "{changed}");
    }
}

#[test]
#[ignore = "needs .ci/witnesses"]
fn another_witness_cosigns_a_growing_chain_and_refuses_its_fork() {
    let sandbox = Sandbox::new();
    let key = run(&sandbox, "aics-witness", "init --name other.example --listen 127.0.0.1:0").exits(0).stdout;
    let log = format!("add-log --origin onus/test-instance --vkey {}", sandbox.log_key());
    run(&sandbox, "aics-witness", &log).exits(0);
    let mut serve = sandbox.program("aics-witness");
    serve.args(["serve", "--listen", "127.0.0.1:0"]).stdout(Stdio::null());
    let child = serve.stderr(std::fs::File::create(sandbox.path("other.log")).unwrap()).spawn().unwrap();
    let server = Server { child, url: String::new() };
    eventually(|| sandbox.read("other.log").contains("/add-checkpoint)"));
    let log = sandbox.read("other.log");
    let url = log.split_whitespace().find(|word| word.starts_with("http://127.0.0.1:")).unwrap();
    sandbox.configure(&witness("other", url, key.trim()));

    let seal = |decisions| {
        (0..decisions).for_each(|_| drop(sandbox.release("Treasury funds HHS.")));
        sandbox.run("checkpoint")
    };
    seal(1).exits(0);
    sandbox.back_up();
    seal(2).exits(0);
    seal(1).exits(0);
    sandbox.restore();
    seal(1).fails_saying(&["other: a fork: the witness has cosigned 10 records"]);
    seal(4).fails_saying(&["other: a fork: the witness has cosigned other records"]);
    drop(server);
}
