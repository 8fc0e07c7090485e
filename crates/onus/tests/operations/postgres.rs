//! Replicas on PostgreSQL, and the way there from SQLite.

use std::process::Command;

use crate::{
    operations::{
        database::{Database, server, staged},
        load::Load,
        relay::{Cut, Relay},
        site::{self, POSTGRES, Site, decide},
    },
    support::{Sandbox, eventually},
};

#[test]
#[ignore = "needs .ci/postgres"]
fn the_database_is_restarted_and_then_crashes() {
    let _alone = POSTGRES.write();
    let site = Site::new(Some(&Database::new().url));
    let pg_ctl =
        |arguments: &[_]| assert!(Command::new(staged("pg_ctl")).args(arguments).status().unwrap().success());
    let servers = [(); 2].map(|()| site.serve(""));

    Load::during(&site, &servers.each_ref(), |load| {
        for mode in ["fast", "immediate"] {
            pg_ctl(&["stop", "--mode", mode]);
            load.await_failure();
            pg_ctl(&["start"]);
            load.await_service();
        }
    });
    assert!(!site.read("server.log").contains(server().split([':', '@']).nth(2).unwrap()));
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_connection_is_cut_during_a_commit() {
    let (_running, database) = site::database();
    let relay = Relay::to(&database.url);
    let site = Site::new(Some(&relay.url));
    let server = site.serve("");

    let reckoning = Load::during(&site, &[&server], |load| {
        for cut in [Cut::Answer, Cut::Request].repeat(3) {
            relay.cut_next_commit(cut);
            eventually(|| relay.has_cut());
            load.await_service();
        }
    });
    // Each commit whose answer was lost was found and acknowledged, and each that was itself lost failed.
    assert_eq!(reckoning.unacknowledged, 0);
    assert!(reckoning.failed >= 3);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_replica_that_freezes_with_the_lock_loses_it() {
    let (_running, database) = site::database();
    let site = Site::new(Some(&database.url));
    let [frozen, other] = [(); 2].map(|()| site.serve(""));
    let signal =
        |name: &str| Command::new("kill").args([name, &frozen.child.id().to_string()]).status().unwrap();
    let holders = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() \
                   AND state = 'idle in transaction' AND backend_xid IS NOT NULL";

    Load::during(&site, &[&frozen], |load| {
        eventually(|| {
            signal("-CONT");
            signal("-STOP");
            database.run(holders).unwrap() == "1"
        });
        load.acknowledge(&decide(&other.client(&site.token("admin"))).json(200));
        signal("-CONT");
        load.await_service();
    });
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_revocation_reaches_every_replica_at_once() {
    let (_running, database) = site::database();
    let site = Site::new(Some(&database.url));
    let servers = [(); 2].map(|()| site.serve(""));
    let statuses = || servers.each_ref().map(|server| decide(&server.client(&site.caller)).status);
    assert_eq!(statuses(), [200, 200]);

    site.run("token revoke caller").exits(0);
    assert_eq!(statuses(), [401, 401]);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_migration_keeps_every_hash_and_stops_a_server_that_was_left_on_sqlite() {
    let (_running, database) = site::database();
    let site = Site::new(None);
    let left_behind = site.serve("");
    decide(&left_behind.client(&site.caller)).json(200);
    site.run("key rotate").exits(0);
    let before = site.run("export").exits(0).stdout;
    site.run("ledger migrate").fails_saying(&["ONUS_LEDGER_URL"]);

    site.configure(&format!("ledger.url = {:?}", database.url));
    site.run("export").fails_saying(&["onus ledger migrate"]);
    assert_eq!(site.run("ledger migrate --json").exits(0).json()["records"], before.lines().count());
    assert_eq!(site.run("export").exits(0).stdout, before);
    assert_eq!(decide(&left_behind.client(&site.caller)).status, 503);
    decide(&site.serve("").client(&site.caller)).json(200);
    assert_eq!(site.audited(), 2);
    site.run("backup copy").fails_saying(&["PostgreSQL's own tools"]);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_dump_restores_into_another_database() {
    let ((_running, first), second) = (site::database(), Database::new());
    let site = Site::new(Some(&first.url));
    site.release("Treasury funds HHS.");
    let tool =
        |name, arguments: [&str; 3]| assert!(site.program(name).args(arguments).status().unwrap().success());
    tool("pg_dump", ["--format=custom", "--file=dump", &first.url]);
    tool("pg_restore", ["--dbname", &second.url, "dump"]);

    site.write(".onus/onus.toml", format!("ledger.url = {:?}", second.url));
    decide(&site.serve("").client(&site.caller)).json(200);
    assert_eq!(site.audited(), 2);
    assert!(second.run("DELETE FROM records").is_err());
}

#[test]
#[ignore = "needs .ci/postgres"]
fn no_refusal_repeats_the_password() {
    let (_running, database) = site::database();
    let (_, place) = database.url.split_once('@').unwrap();
    let sandbox = Sandbox::without_instance();

    for (url, cause) in [
        (format!("postgres://onus:hunter2@{place}"), "password authentication failed"),
        (format!("postgres://onus:x@hunter2@{place}"), "%40"),
        (format!("postgres://onus:hunter2@{place}?sslmode=prefer"), "sslmode"),
        (format!("mysql://onus:hunter2@{place}"), "expected postgres://"),
    ] {
        sandbox.write("given.toml", format!("ledger.url = {url:?}"));
        let by_variable =
            sandbox.command("init --json").env("ONUS_LEDGER_URL", &url).output().unwrap().into();
        for ran in [by_variable, sandbox.run("init --json --config given.toml")] {
            assert!(!format!("{:?}", ran.fails_saying(&[cause])).contains("hunter2"));
        }
    }
}
