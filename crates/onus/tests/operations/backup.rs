use std::{fs, os::unix::fs::PermissionsExt};

use crate::{
    operations::{
        load::Load,
        site::{Site, decide},
    },
    support::Sandbox,
};

#[test]
fn a_backup_of_a_live_instance_restores_and_serves() {
    let site = Site::new(None);
    let (server, mut backup) = (site.serve(""), serde_json::Value::Null);
    let lived = Load::during(&site, &[&server], |_| {
        site.run("key rotate").exits(0);
        backup = site.run("backup copy --json").exits(0).json();
    });
    drop(server);
    assert_eq!(fs::metadata(site.path("copy")).unwrap().permissions().mode() & 0o777, 0o700);

    fs::remove_dir_all(site.path(".onus")).unwrap();
    fs::rename(site.path("copy"), site.path(".onus")).unwrap();
    let restored = site.records();
    assert_eq!(restored, lived.records[..backup["records"].as_u64().unwrap() as usize]);
    assert!(restored.len() < lived.records.len());
    assert_eq!(decide(&site.serve("").client(&site.caller)).json(200)["record"]["seq"], restored.len());
    assert!(site.audited() > 12);
}

#[test]
fn a_backup_replaces_nothing_and_needs_an_instance() {
    let sandbox = Sandbox::new();

    sandbox.run("backup payments").fails_saying(&["not empty"]);
    sandbox.run("backup .onus/new/copy").fails_saying(&["inside the instance's folder"]);
    sandbox.run("backup copy --dir payments").fails_saying(&["no SQLite ledger"]);
    assert!(!sandbox.path("copy").exists());
}
