use std::{thread, time::Duration};

use serde_json::{Value, json};

use crate::{
    service::running::Running,
    support::{Client, DECIDE, Ran, release},
};

/// The seq of everything that `path` lists, two to a page.
fn all_pages(client: &Client, path: &str, list: &str) -> Vec<Value> {
    let (mut seqs, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = client.get(&format!("{path}&limit=2{cursor}")).json(200);
        seqs.extend(page[list].as_array().unwrap().iter().map(|record| record["seq"].clone()));
        match page["next_cursor"].as_u64() {
            Some(next) => cursor = format!("&cursor={next}"),
            None => return seqs,
        }
    }
}

#[test]
fn records_are_paged_and_filtered() {
    let running = Running::new();
    let requests = [
        (DECIDE, release("Treasury funds HHS.")),
        ("/api/route", json!({})),
        (DECIDE, release("Treasury funds Brightwater Capital.")),
        ("/api/evaluate", json!({"text": "Gulls eat crabs.", "sources": ["Gulls eat crabs."]})),
        (DECIDE, release("Treasury funds HHS.")),
    ];
    let seqs = requests.map(|(path, request)| {
        // Records are dated to the millisecond.
        thread::sleep(Duration::from_millis(2));
        json!(running.admin.post(path, &request).header("onus-record-seq").parse::<u64>().unwrap())
    });
    let time =
        |index: usize| running.admin.get(&format!("/api/records/{}", seqs[index])).json(200)["ts"].take();
    let between = format!("type=verdict&since={}&until={}", time(1), time(3)).replace('"', "");

    let cases: [(&str, &[usize]); 5] = [
        ("type=verdict", &[4, 3, 2, 1, 0]),
        ("type=verdict&order=asc", &[0, 1, 2, 3, 4]),
        ("capability=decision.decide&decision=allow", &[4, 0]),
        ("capability=routing.route", &[1]),
        (&between, &[2, 1]),
    ];
    for (filter, expected) in cases {
        let expected: Vec<_> = expected.iter().map(|&index| seqs[index].clone()).collect();
        assert_eq!(
            all_pages(&running.admin, &format!("/api/records?{filter}"), "records"),
            expected,
            "{filter}"
        );
    }
    let packages = all_pages(&running.admin, "/api/evidence-packages?order=desc", "packages");
    assert_eq!(packages, [4, 3, 2, 0].map(|index| seqs[index].clone()));
}

#[test]
fn an_auditor_with_only_a_token_gets_a_bundle_that_passes() {
    let running = Running::new();
    running.admin.post(DECIDE, &release("Treasury funds HHS.")).json(200);
    running.admin.post("/api/keys/rotate", &json!({})).json(200);
    running.admin.post(DECIDE, &release("HHS funds Treasury.")).json(200);
    running.admin.post("/api/checkpoints", &json!({})).json(200);
    let (auditor, sandbox) = (running.client("auditor"), &running.sandbox);

    assert_eq!(auditor.get("/api/export").text(), sandbox.run("export").stdout);
    sandbox.write("bundle.tar", auditor.get("/api/export/bundle").body);
    Ran::from(sandbox.program("tar").args(["xf", "bundle.tar"]).output().unwrap()).exits(0);
    let report = sandbox.audit_bundle("");
    assert_eq!((&report["ok"], &report["replayed"]), (&json!(true), &json!(2)));
}

#[test]
fn an_export_takes_a_stretch_and_a_format() {
    let running = Running::new();
    let export = |query: &str| running.admin.get(&format!("/api/export?{query}"));

    assert_eq!(export("from=1&to=2").text(), running.sandbox.run("export --from 1 --to 2").stdout);
    let table = export("format=csv&since=2000-01-01");
    assert_eq!(
        (table.header("content-type"), table.text()),
        ("text/csv", running.sandbox.run("export --format csv").stdout)
    );
    assert_eq!(["from=2&to=1", "since=soon", "format=xml"].map(|query| export(query).status / 100), [4; 3]);
}
