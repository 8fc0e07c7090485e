//! When and how a server's replicas call a publisher, by a clock that the tests set.
#![cfg(test)]

use std::{
    env, fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    process::Command,
    sync::{Arc, Mutex, mpsc},
    thread,
};

use jiff::{SignedDuration, Timestamp};
use onus_anchors::{Anchors, PublisherStatus};
use onus_json::Node;
use onus_ledger::{Clock, Entry, LedgerError, Options, Recorder, Shelf};
use onus_records::Seq;
use serde_json::{Value, json};
use tempfile::TempDir;

/// An instance with one checkpoint, at record 1, and one publisher, called `it`.
struct Instance {
    folder: TempDir,
    time: Arc<Mutex<Timestamp>>,
    anchors: Anchors,
}

impl Instance {
    fn new(publisher: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let anchors = Anchors::read(folder.path(), Some(&Node::root(&json!({"it": publisher})))).unwrap();
        let instance = Self { folder, time: Arc::new(Mutex::new(Timestamp::now())), anchors };
        instance.replica().checkpoint().unwrap();
        instance
    }

    fn with_no_folder_yet() -> Self {
        Self::new(json!({"kind": "folder", "path": "archive"}))
    }

    fn replica(&self) -> Recorder {
        let (mut options, time) = (Options::default(), Arc::clone(&self.time));
        options.clock = Clock::new(move || *time.lock().unwrap());
        Recorder::open(self.folder.path(), options).unwrap()
    }

    /// Moves the clock, and lets a newly started replica do what is due.
    fn after(&self, seconds: i64) -> PublisherStatus {
        *self.time.lock().unwrap() += SignedDuration::from_secs(seconds);
        let ledger = self.replica();
        self.anchors.publish_if_due(&ledger, "it").unwrap();
        self.anchors.status(&ledger).unwrap().publishers.remove(0)
    }
}

fn append(ledger: &Recorder) -> Result<(), LedgerError> {
    ledger.submit(Entry::verdict(&json!({"text": "any"}), Vec::new())?).wait().map(drop)
}

#[test]
fn the_wait_doubles_up_to_five_minutes_and_survives_restarts() {
    let instance = Instance::with_no_folder_yet();
    assert_eq!(instance.after(0).failures, 1);
    for (failures, wait) in (1..).zip([1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]) {
        assert_eq!(instance.after(wait - 1).failures, failures);
        assert_eq!(instance.after(1).failures, failures + 1);
    }
    assert_eq!(instance.after(0).lag_seconds, Some(1111));

    fs::create_dir(instance.folder.path().join("archive")).unwrap();
    let status = instance.after(300);
    assert_eq!((status.published, status.error, status.lag_seconds), (Some(Seq(1)), None, None));
}

#[test]
fn a_clock_set_back_does_not_put_the_retry_off() {
    let instance = Instance::with_no_folder_yet();
    instance.after(0);
    assert_eq!(instance.after(-86_400).failures, 2);
}

#[test]
fn a_silent_publisher_delays_no_record_and_is_left_to_one_replica_at_a_time() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let instance =
        Instance::new(json!({"kind": "rfc3161", "url": format!("http://{}", silent.local_addr().unwrap())}));
    let ledger = instance.replica();
    thread::scope(|scope| {
        let first = scope.spawn(|| instance.anchors.publish_if_due(&ledger, "it").unwrap());
        let first_call = silent.accept().unwrap();
        append(&ledger).unwrap();
        assert_eq!(instance.after(39).failures, 0);
        assert!(!first.is_finished());

        // By now the first replica may be dead.
        scope.spawn(|| instance.after(1));
        drop((silent.accept().unwrap(), first_call));
    });
    assert_eq!(instance.after(0).failures, 2);
}

#[test]
fn a_hold_that_one_replica_finds_stops_the_others() {
    let instance = Instance::with_no_folder_yet();
    let running = instance.replica();
    let folder = instance.folder.path().join("archive").join(running.instance_id());
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(format!("0000000000000009-{}.jsonl", "0".repeat(64))), "").unwrap();
    append(&running).unwrap();
    assert_eq!(instance.after(0).published, None);
    assert!(matches!(append(&running), Err(LedgerError::Held(_))));
}

#[test]
fn the_first_stored_formats_are_read() {
    let (instance, hash) = (Instance::with_no_folder_yet(), "0".repeat(64));
    let progress = json!({
        "published": {"seq": 1, "hash": hash}, "not_before": "2026-10-01T00:00:00Z", "error": "down", "failed": 1,
        "failures_in_a_row": 2, "failures": 7,
    });
    let ledger = instance.replica();
    ledger.amend(move |books| Shelf::new("anchor progress").put(books, "archive", &progress)).wait().unwrap();
    let bookmark = json!({"branch": null, "head": {"seq": 5, "hash": hash}, "made_as": [1, null]});
    fs::write(instance.folder.path().join("anchor-witness-1.json"), bookmark.to_string()).unwrap();

    let status = instance.after(0);
    assert_eq!((status.published, status.failures), (Some(Seq(1)), 7));
    assert!(append(&ledger).unwrap_err().to_string().contains("record 5"));
}

/// A process reads its proxy variables once, so this test runs itself again to make each call.
#[test]
fn a_call_goes_through_the_proxy_unless_it_is_to_loopback() {
    if let Ok(url) = env::var("TEST_AUTHORITY") {
        return assert_eq!(Instance::new(json!({"kind": "rfc3161", "url": url})).after(0).failures, 1);
    }
    let (hear, heard) = mpsc::channel();
    let [proxy, authority] = ["proxy", "authority"].map(|name| {
        let (listener, hear) = (TcpListener::bind("127.0.0.1:0").unwrap(), hear.clone());
        let port = listener.local_addr().unwrap().port();
        thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                let line = BufReader::new(&stream).lines().next().unwrap().unwrap();
                hear.send(format!("{name}: {line}")).unwrap();
            }
        });
        port
    });
    for (url, variable, expected) in [
        ("http://tsa.invalid/".to_owned(), "HTTP_PROXY", "proxy: POST http://tsa.invalid/ HTTP/1.1"),
        ("https://tsa.invalid/".to_owned(), "https_proxy", "proxy: CONNECT tsa.invalid:443 HTTP/1.1"),
        (format!("http://127.0.0.1:{authority}"), "HTTP_PROXY", "authority: POST / HTTP/1.1"),
        (format!("http://localhost:{authority}"), "ALL_PROXY", "authority: POST / HTTP/1.1"),
    ] {
        let mut again = Command::new(env::current_exe().unwrap());
        again.arg("through_the_proxy").env_clear().env("TEST_AUTHORITY", url);
        // With no certificates, plain HTTP must still work.
        again.env(variable, format!("http://127.0.0.1:{proxy}")).env("SSL_CERT_FILE", "/dev/null");
        assert!(again.output().unwrap().status.success());
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), [expected]);
    }
}
