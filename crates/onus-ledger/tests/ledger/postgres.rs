//! What only a database across a network can do to a ledger.

use std::{sync::Arc, thread};

use onus_json::Digest;
use onus_ledger::{Entry, LedgerError, Recorder, Shelf, move_to_postgres};
use onus_records::{Input, InputKind, Seq};
use serde_json::json;

use crate::{
    database::{Database, administer, staged},
    instance::{Instance, append, export, kinds},
    relay::{Cut, Relay},
    retention::decide,
};

const COUNTS: Shelf<u32> = Shelf::new("counts");

fn open_at(instance: &Instance, url: &str) -> Result<Recorder, LedgerError> {
    instance.open_with(|options| options.database = Some(url.parse().unwrap()))
}

fn count(ledger: &Recorder) -> Result<(), LedgerError> {
    ledger.amend(|books| COUNTS.put(books, "n", &(COUNTS.get(books.view(), "n")?.unwrap_or(0) + 1))).wait()
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_commit_whose_answer_was_lost_is_looked_up_and_written_once() {
    let (instance, relay) = (Instance::new(), Relay::to(&Database::new().url));
    let ledger = open_at(&instance, &relay.url).unwrap();

    relay.cut_next_commit(Cut::Answer);
    assert_eq!(append(&ledger, "x").unwrap().seq(), Seq(1));
    assert!(relay.has_cut());
    relay.cut_next_commit(Cut::Answer);
    count(&ledger).unwrap();
    assert!(relay.has_cut());

    assert_eq!(kinds(&ledger), "genesis verdict");
    assert_eq!(COUNTS.get(&*ledger.snapshot().unwrap(), "n").unwrap(), Some(1));
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_commit_that_never_arrived_fails_and_the_next_one_works() {
    let (instance, relay) = (Instance::new(), Relay::to(&Database::new().url));
    let ledger = open_at(&instance, &relay.url).unwrap();

    relay.cut_next_commit(Cut::Request);
    assert!(append(&ledger, "x").unwrap_err().to_string().contains("nothing was committed"));
    assert_eq!(append(&ledger, "y").unwrap().seq(), Seq(1));
    instance.verified(&ledger);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_commit_takes_as_many_statements_for_many_decisions_as_for_one() {
    let (instance, relay) = (Instance::new(), Relay::to(&Database::new().url));
    let ledger = open_at(&instance, &relay.url).unwrap();
    let policy = Arc::new(Input::new(InputKind::Policy, Digest::of("policy"), &json!({})).unwrap());
    let statements = [1, 1, 1, 200].map(|decisions| {
        let entry = Entry::verdict(&json!({"n": 1}), vec![policy.clone()]).unwrap();
        let commit = ledger.record(move |books| {
            (0..decisions).try_for_each(|_| {
                books.append(&entry)?;
                COUNTS.put(books, "n", &(COUNTS.get(books.view(), "n")?.unwrap_or(0) + 1))
            })
        });
        commit.wait().map(|()| relay.statements()).unwrap()
    });

    // Five begin it, and four end it.
    assert_eq!(statements[2..], [9, 9]);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn ended_connections_are_replaced_unasked() {
    let (instance, database) = (Instance::new(), Database::new());
    let ledger = open_at(&instance, &database.url).unwrap();
    let name = &database.name;
    administer(&format!(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
    ));

    append(&ledger, "x").unwrap();
    assert_eq!(kinds(&ledger), "genesis verdict");
}

#[test]
#[ignore = "needs .ci/postgres"]
fn replicas_that_start_together_in_separate_folders_make_one_instance() {
    let (database, folders) = (Database::new(), [(); 4].map(|()| Instance::new()));
    let ledgers = thread::scope(|scope| {
        folders
            .each_ref()
            .map(|folder| scope.spawn(|| open_at(folder, &database.url)))
            .map(|it| it.join().unwrap())
    });

    assert_eq!(ledgers.map(|ledger| kinds(&ledger.unwrap())), ["genesis"; 4]);
    assert_eq!(folders.iter().filter(|folder| folder.path("keys").exists()).count(), 1);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_ledger_can_be_opened_used_and_dropped_inside_an_async_runtime() {
    let instance = Instance::on_postgres();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let ledger = instance.open();
        ledger.submit(Entry::verdict(&json!({"n": 1}), Vec::new()).unwrap()).await.unwrap();
        // More reads than a task's budget for one turn.
        (0..300).for_each(|_| assert_eq!(kinds(&ledger), "genesis verdict"));
    });
}

#[test]
#[ignore = "needs .ci/postgres"]
fn tls_is_used_and_verified() {
    let (instance, database) = (Instance::new(), Database::new());
    let trusting =
        |name| format!("{}?sslmode=verify-full&sslrootcert={}", database.url, staged(name).display());
    let ledger = open_at(&instance, &trusting("authority.pem")).unwrap();
    append(&ledger, "x").unwrap();
    let sql = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) \
               WHERE datname = current_database() AND application_name = 'onus'";
    assert_eq!(database.run(sql).unwrap(), "t");

    for (url, cause) in [
        (trusting("stranger.pem"), "UnknownIssuer"),
        (trusting("authority.pem").replace("@localhost", "@127.0.0.1"), "not valid for name"),
        (format!("{}?sslmode=require", database.url), "UnknownIssuer"),
        (trusting("password"), "no PEM certificate"),
    ] {
        let refusal = open_at(&instance, &url).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_database_that_cannot_hold_every_text_is_refused() {
    let database = Database::with("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0");

    assert!(open_at(&Instance::new(), &database.url).unwrap_err().to_string().contains("ENCODING 'UTF8'"));
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_move_from_sqlite_carries_everything_and_closes_the_file() {
    let (instance, database) = (Instance::new(), Database::new());
    let old = instance.open();
    let policy = Input::new(InputKind::Policy, Digest::of("policy"), &json!({})).unwrap();
    let policy = Arc::new(Input { knowledge: Some((Digest::of("facts"), b"facts".to_vec())), ..policy });
    let entry = || Entry::verdict(&json!({"text": "\0é\u{2028}", "n": 1e-7}), vec![policy.clone()]).unwrap();
    old.submit(entry()).wait().unwrap();
    decide(&old, "a", "text").wait().unwrap();
    count(&old).unwrap();
    let (ada, exported) = (old.principal("idp", "ada").unwrap(), export(&old));
    let move_to = |url: &str| move_to_postgres(&instance.path(""), &url.parse().unwrap(), &|| {});
    assert!(open_at(&instance, &database.url).unwrap_err().to_string().contains("onus ledger migrate"));

    let occupied = Database::new();
    open_at(&Instance::new(), &occupied.url).unwrap();
    assert!(move_to(&occupied.url).unwrap_err().to_string().contains("holds a chain"));
    let relay = Relay::to(&database.url);
    relay.cut_next_commit(Cut::Request);
    assert!(move_to(&relay.url).is_err());
    assert_eq!(export(&old), exported);
    assert_eq!([(); 2].map(|()| move_to(&database.url).unwrap().seq), [Seq(3); 2]);

    let new = open_at(&instance, &database.url).unwrap();
    assert_eq!((new.principal("idp", "ada").unwrap(), export(&new)), (ada, exported));
    let view = new.snapshot().unwrap();
    assert_eq!(view.knowledge(Digest::of("facts")).unwrap().unwrap(), b"facts");
    assert_eq!(view.package("a").unwrap().unwrap().text, "text");
    assert_eq!(
        database.run("SELECT shelf, value, seq FROM shelves ORDER BY shelf").unwrap(),
        "counts|1|\nreplies|\"text\"|3"
    );
    assert_eq!(new.submit(entry()).wait().unwrap().seq(), Seq(4));
    let reopened = instance.open_with(|_| {}).map(drop);
    for refusal in [append(&old, "x").map(drop), reopened, move_to(&Database::new().url).map(drop)] {
        assert!(refusal.unwrap_err().to_string().contains("has moved to postgres://localhost"));
    }
}
