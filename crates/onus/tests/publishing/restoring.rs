//! An instance that is restored from an old backup.

use std::{fs, thread, time::Duration};

use crate::{
    publishing::scene::ARCHIVE,
    support::{INSTANCE, RELEASE, Sandbox, files_in},
};

const BEHIND: [&str; 2] = ["the chain is behind", "onus anchor accept-fork"];

/// Its backup ends at record 2, and its anchors at record 4.
fn outgrown() -> Sandbox {
    let sandbox = Sandbox::archiving();
    sandbox.grow(0);
    sandbox.back_up();
    sandbox.grow(0);
    sandbox
}

#[test]
fn it_records_nothing_until_the_fork_is_accepted_and_the_loss_stays_visible() {
    let sandbox = outgrown();
    sandbox.restore();
    let decide = format!("decide 'Treasury funds HHS.' --domain payments {RELEASE}");
    for command in [&decide, "key rotate", "checkpoint", "anchor status"] {
        sandbox.run(command).fails_saying(&BEHIND).fails_saying(&["record 4"]);
    }
    assert_eq!(sandbox.records().len(), 3);

    let fork = sandbox.run("anchor accept-fork --reason 'told by ann@example.com' --json").exits(0).json();
    let payload = &sandbox.records()[3]["payload"];
    assert!(payload["action"] == "fork_accepted" && payload["reason"] == "told by [masked:email]");
    sandbox.run(&decide).exits(0);
    sandbox.run("checkpoint").exits(0);
    sandbox.run("anchor status").exits(0);

    assert_eq!(sandbox.problems_against("archive"), ["anchor_mismatch"]);
    assert!(sandbox.problems_against(&format!("archive/{}", fork["folder"].as_str().unwrap())).is_empty());
    let fetched = sandbox.run(&format!("anchor fetch archive got --instance-id {INSTANCE}")).exits(0);
    assert!(fetched.stdout.contains("3 anchor(s)\nThe chain was forked"), "{fetched:?}");
}

#[test]
fn a_backup_that_lacks_no_anchor_just_goes_on() {
    let sandbox = outgrown();
    sandbox.back_up();
    sandbox.restore();
    sandbox.run("anchor accept-fork --reason none").fails_saying(&["not known to be behind"]);
    sandbox.grow(0);
    assert!(sandbox.problems_against("archive").is_empty());
}

#[test]
fn a_database_restored_alone_is_held_though_no_publisher_answers() {
    let sandbox = outgrown();
    fs::copy(sandbox.path("backup/ledger.db"), sandbox.path(".onus/ledger.db")).unwrap();
    fs::rename(sandbox.path("archive"), sandbox.path("unmounted")).unwrap();
    sandbox.run("key rotate").fails_saying(&BEHIND);
}

#[test]
fn the_hold_outlasts_the_publisher_and_its_settings() {
    let sandbox = outgrown();
    sandbox.restore();
    sandbox.run("log").exits(0);
    sandbox.configure("");
    sandbox.run("key rotate").fails_saying(&BEHIND);
}

#[test]
fn a_fork_made_while_the_publisher_was_down_is_held_before_it_is_published() {
    let sandbox = outgrown();
    sandbox.restore();
    fs::rename(sandbox.path("archive"), sandbox.path("unmounted")).unwrap();
    sandbox.run("key rotate").fails_saying(&["was not compared with its anchors", "onus anchor go-on"]);
    sandbox.run("anchor go-on --reason 'it is late'").exits(0);
    assert_eq!(sandbox.records()[3]["payload"]["action"], "comparison_waived");
    sandbox.run("anchor go-on --reason again").fails_saying(&["not waiting"]);
    sandbox.grow(1);
    sandbox.grow(1);

    fs::rename(sandbox.path("unmounted"), sandbox.path("archive")).unwrap();
    sandbox.run("checkpoint").fails_saying(&BEHIND);
    assert_eq!(files_in(&sandbox.path("archive")).len(), 2);
    // It is longer than the anchors, and validly signed: a rewritten history.
    assert_eq!(sandbox.problems_against("archive"), ["anchor_mismatch"]);
}

#[test]
fn a_second_restore_is_seen_after_a_fork_was_accepted() {
    let sandbox = outgrown();
    (0..3).for_each(|_| drop(sandbox.grow(0)));
    sandbox.restore();
    sandbox.run("anchor accept-fork --reason first").exits(0);
    sandbox.back_up();
    sandbox.grow(0);
    sandbox.restore();
    sandbox.run("key rotate").fails_saying(&BEHIND).fails_saying(&["record 5"]);
}

#[test]
fn a_new_chain_under_the_same_id_is_held() {
    let sandbox = outgrown();
    fs::remove_dir_all(sandbox.path(".onus")).unwrap();
    sandbox.configure(ARCHIVE);
    sandbox.run(&format!("init --instance-id {INSTANCE}"));
    sandbox.run("key rotate").fails_saying(&BEHIND);
}

#[test]
fn a_restored_server_appends_nothing_until_it_has_compared_its_head() {
    for lost in [0, 1] {
        let sandbox = Sandbox::archiving();
        let token = sandbox.token("admin");
        sandbox.grow(0);
        sandbox.back_up();
        (0..lost).for_each(|_| drop(sandbox.grow(0)));
        sandbox.restore();
        fs::rename(sandbox.path("archive"), sandbox.path("unmounted")).unwrap();

        let (server, before) = (sandbox.serve(""), sandbox.records().len());
        let rotate = || server.client(&token).send("POST", "/api/keys/rotate", "").unwrap().status;
        assert_eq!([rotate(), server.anonymous().get("/ready").status], [503, 503]);
        assert_eq!(sandbox.records().len(), before);

        fs::rename(sandbox.path("unmounted"), sandbox.path("archive")).unwrap();
        let is_ready = |_: &u32| {
            (thread::sleep(Duration::from_millis(50)), server.anonymous().get("/ready").status).1 == 200
        };
        (0..600).find(is_ready).unwrap();
        assert_eq!(rotate(), [200, 503][lost]);
    }
}
