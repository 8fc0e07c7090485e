//! Faults that both stores must survive, each under load.

use std::{collections::BTreeSet, fs};

use serde_json::Value;

use crate::operations::{load::Load, site::Site};

on_both_stores![three_replicas_are_killed_in_turn, the_key_is_rotated];

fn three_replicas_are_killed_in_turn(site: Site) {
    let mut servers = [(); 3].map(|()| site.serve(""));
    let reckoning = Load::to(&site, &servers.each_ref()).run(|load| {
        for (replica, server) in servers.iter_mut().enumerate() {
            server.child.kill().unwrap();
            load.await_failure();
            *server = site.serve("");
            load.replace(replica, server);
            load.await_service();
        }
    });

    assert!(reckoning.failed >= 3);
}

fn the_key_is_rotated(site: Site) {
    let servers = [(); 2].map(|()| site.serve(""));
    let reckoning = Load::during(&site, &servers.each_ref(), |load| {
        for _ in 0..3 {
            let retired = site.run("key rotate --json").exits(0).json()["old_key_id"].clone();
            fs::remove_file(
                site.path(&format!(".onus/keys/{}.pem", retired.as_str().unwrap().replace(':', "_"))),
            )
            .unwrap();
            load.await_service();
        }
    });

    assert_eq!((reckoning.failed, reckoning.unacknowledged), (0, 0));
    let mut keys = BTreeSet::new();
    for verdict in reckoning.records.iter().filter(|record| record["type"] == "verdict") {
        let id = verdict["payload"]["package"]["id"].as_str().unwrap();
        let package: Value = site.read(&format!("bundle/packages/{id}.json")).parse().unwrap();
        let issuer = format!("ed25519:{:.16}", package["issuer"]["key_id"].as_str().unwrap());
        assert_eq!(verdict["key_id"], issuer, "record {}", verdict["seq"]);
        keys.insert(issuer);
    }
    assert_eq!(keys.len(), 4);
}

/// Faults that need the disk and the clock that `.ci/postgres` sets up.
mod staged {
    use std::{env, fs, io, os::unix::fs::symlink, sync::Mutex};

    use crate::{
        operations::database::{Database, administer, staged},
        operations::load::Load,
        operations::site::{self, Site},
        support::Sandbox,
    };

    static SMALL_DISK: Mutex<()> = Mutex::new(());

    #[test]
    #[ignore = "needs .ci/postgres"]
    fn the_disk_under_sqlite_fills() {
        let (_alone, sandbox) = (SMALL_DISK.lock(), Sandbox::without_instance());
        let folder = tempfile::tempdir_in(staged("small")).unwrap();
        symlink(folder.path(), sandbox.path(".onus")).unwrap();

        survives_a_full_disk(&Site::in_sandbox(sandbox, None), "disk is full");
    }

    #[test]
    #[ignore = "needs .ci/postgres"]
    fn the_disk_under_postgres_fills() {
        let (_alone, _running) = (SMALL_DISK.lock(), site::database());
        administer(&format!("CREATE TABLESPACE small LOCATION '{}'", staged("small/tablespace").display()));
        let database = Database::with("TABLESPACE small");

        survives_a_full_disk(&Site::new(Some(&database.url)), "No space left");
        administer(&format!("DROP DATABASE {} WITH (FORCE)", database.name));
    }

    fn survives_a_full_disk(site: &Site, cause: &str) {
        let server = site.serve("");
        let reckoning = Load::during(site, &[&server], |load| {
            let mut ballast = tempfile::tempfile_in(staged("small")).unwrap();
            let full = io::copy(&mut io::Read::take(io::repeat(1), 64 << 20), &mut ballast).unwrap_err();
            assert_eq!(full.kind(), io::ErrorKind::StorageFull);
            (0..10).for_each(|_| load.await_failure());
        });

        assert_eq!(reckoning.unacknowledged, 0);
        site.await_log(cause);
    }

    #[test]
    #[ignore = "needs .ci/postgres"]
    fn the_clock_is_set_back() {
        let (_running, database) = site::database();
        for site in [None, Some(&*database.url)].map(Site::new) {
            site.write("clock", "+0");
            let mut command = site.command("serve --listen 127.0.0.1:0");
            command
                .env("LD_PRELOAD", env::var_os("ONUS_TEST_FAKETIME").unwrap())
                .env("FAKETIME_TIMESTAMP_FILE", site.path("clock"))
                .envs([("FAKETIME_NO_CACHE", "1"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]);
            let server = site.start(command);
            let reckoning = Load::during(&site, &[&server], |_| {
                site.write("earlier", "-400d");
                fs::rename(site.path("earlier"), site.path("clock")).unwrap();
            });

            assert_eq!((reckoning.failed, reckoning.unacknowledged), (0, 0));
            let [first, .., last] = &reckoning.records[..] else { panic!() };
            assert!(last["ts"].as_str().unwrap().get(..4) < first["ts"].as_str().unwrap().get(..4));
        }
    }
}
