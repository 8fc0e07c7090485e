use serde_json::json;

use crate::operations::site::{Site, decide};

const NAME: &str = "Quillfeather";

on_both_stores![an_erased_person_is_named_nowhere_and_their_records_still_replay];

fn an_erased_person_is_named_nowhere_and_their_records_still_replay(site: Site) {
    let server = site.serve("");
    let token = site
        .run(&format!("token create --name {NAME} --role caller --any-domain --any-actor"))
        .exits(0)
        .stdout;
    let (theirs, other) = (server.client(token.trim()), server.client(&site.caller));
    let seq = decide(&theirs).json(200)["record"]["seq"].as_u64().unwrap();
    assert!(site.command("route").env("USER", NAME).output().is_ok() && site.keeps(NAME));
    let before = site.records();

    let erased = site.run(&format!("principal erase {NAME} --json")).exits(0).json();

    let caller = &before[seq as usize]["payload"]["caller"];
    assert_eq!((&erased["principals"][0], erased["principals"].as_array().unwrap().len()), (caller, 2));
    assert!(!site.keeps(NAME));
    assert_eq!((decide(&theirs).status, decide(&other).status), (401, 200));
    let after = site.records();
    assert_eq!(after[..before.len()], before);
    assert_eq!(after[before.len()]["payload"]["action"], "principal.erase");
    assert!(site.audited() >= 2);

    let admin = server.client(&site.token("admin"));
    admin.post("/api/principals/erase", &json!({"person": NAME})).json(404);
    admin.post("/api/principals/erase", &json!({"person": "caller"})).json(200);
    assert_eq!(decide(&other).status, 401);
}
