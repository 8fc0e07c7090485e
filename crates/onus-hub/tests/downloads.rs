//! Downloads, against a mock hub on the loopback interface.
#![cfg(test)]

use std::fmt::{Debug, Display};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use onus_hub::HubError;
use onus_reader::{Model, ModelFiles, SMALL_MODEL};
use tempfile::TempDir;

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../onus-reader/tests/tiny-model");
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

struct Mock {
    url: String,
    /// The head of each request, in lower case.
    requests: Arc<Mutex<Vec<String>>>,
    cache: TempDir,
}

impl Mock {
    /// `respond` is given a request's path and its number, from zero.
    fn start(respond: impl Fn(&str, usize) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        thread::spawn(move || {
            for (number, stream) in listener.incoming().enumerate() {
                let mut stream = stream.unwrap();
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                log.lock().unwrap().push(head.join("\n").to_lowercase());
                stream.write_all(&respond(head[0].split(' ').nth(1).unwrap(), number)).unwrap();
            }
        });
        Self { url, requests, cache: TempDir::new().unwrap() }
    }

    fn fetch(&self, model: &str, revision: Option<&str>) -> Result<ModelFiles, HubError> {
        let find = || ModelFiles::cached(self.cache.path(), model, revision);
        onus_hub::download(&self.url, Some("hf_example"), find)
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

#[track_caller]
fn assert_refused(outcome: Result<impl Debug, impl Display>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

fn response(status: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

fn serve_tiny(path: &str, _number: usize) -> Vec<u8> {
    if path.starts_with("/api/models/") {
        return response("200 OK", format!(r#"{{"sha": "{COMMIT}"}}"#).as_bytes());
    }
    response("200 OK", &fs::read(format!("{TINY}/{}", path.rsplit('/').next().unwrap())).unwrap())
}

#[test]
fn a_branch_is_resolved_to_a_commit_and_then_needs_no_network() {
    let mock = Mock::start(serve_tiny);
    let absent = ModelFiles::cached(mock.cache.path(), "acme/tiny", None);
    assert_refused(absent, &["`onus reader fetch acme/tiny`"]);
    let files = mock.fetch("acme/tiny", Some("refs/pr/1")).unwrap();
    assert_eq!(files.commit(), Some(COMMIT));
    let original = Model::load(&onus_hub::locate(TINY, None).unwrap()).unwrap();
    assert_eq!(Model::load(&files).unwrap().digests(), original.digests());
    let snapshot = mock.cache.path().join("models--acme--tiny/snapshots").join(COMMIT);
    assert!(files.paths().all(|(name, path)| path == snapshot.join(name)));
    assert!(mock.requests()[0].starts_with("get /api/models/acme/tiny/revision/refs%2fpr%2f1 "));
    assert!(mock.requests()[1].starts_with(&format!("get /acme/tiny/resolve/{COMMIT}/config.json ")));

    for revision in ["refs/pr/1", COMMIT] {
        mock.fetch("acme/tiny", Some(revision)).unwrap();
    }
    assert_eq!(mock.requests().len(), 4);
}

#[test]
fn simultaneous_fetches_download_each_file_once() {
    let mock = Mock::start(serve_tiny);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| Model::load(&mock.fetch("acme/tiny", None).unwrap()).unwrap());
        }
    });
    assert_eq!(mock.requests().len(), 4);
}

#[test]
fn a_download_that_breaks_off_is_not_cached() {
    let mock = Mock::start(|path, number| {
        let mut whole = serve_tiny(path, number);
        whole.truncate(if number == 1 { 5000 } else { whole.len() });
        whole
    });
    assert_refused(mock.fetch("acme/tiny", Some(COMMIT)), &["model.safetensors"]);
    Model::load(&mock.fetch("acme/tiny", Some(COMMIT)).unwrap()).unwrap();
}

#[test]
fn a_pinned_model_with_other_bytes_is_neither_cached_nor_loaded() {
    let mock = Mock::start(serve_tiny);
    assert_refused(mock.fetch(SMALL_MODEL, None), &["config.json", "is pinned"]);
    let repository = mock.cache.path().join("models--cross-encoder--nli-deberta-v3-xsmall");
    assert!(!repository.exists());

    let snapshot = repository.join("snapshots/a150876415327c80daeff35ca6f68f5ed8cf5c24");
    fs::create_dir_all(&snapshot).unwrap();
    for entry in fs::read_dir(TINY).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), snapshot.join(entry.file_name())).unwrap();
    }
    assert_refused(Model::load(&mock.fetch(SMALL_MODEL, None).unwrap()), &["config.json", "is pinned"]);
}

#[test]
fn the_token_goes_to_the_hub_but_not_to_the_host_that_it_redirects_to() {
    let content = Mock::start(|path, number| match path.strip_prefix("/moved") {
        Some(path) => serve_tiny(path, number),
        None => response(&format!("302 Found\r\nLocation: /moved{path}"), b""),
    });
    let elsewhere = content.url.replace("127.0.0.1", "localhost");
    let mock =
        Mock::start(move |path, _| response(&format!("302 Found\r\nLocation: {elsewhere}{path}"), b""));
    mock.fetch("acme/tiny", Some(COMMIT)).unwrap();
    assert!(mock.requests().iter().all(|head| head.contains("authorization: bearer hf_example")));
    assert_eq!(content.requests().iter().filter(|head| !head.contains("hf_example")).count(), 6);
}

#[test]
fn an_unavailable_model_is_an_error_that_names_it() {
    let mock = Mock::start(|_, _| response("404 Not Found", b""));
    assert_refused(mock.fetch("acme/absent", Some(COMMIT)), &["acme/absent", "config.json", "404"]);
    let mock = Mock::start(|_, _| response("200 OK", br#"{"sha": "../elsewhere"}"#));
    assert_refused(mock.fetch("acme/odd", None), &["acme/odd", "names no commit"]);
}

#[test]
fn a_malformed_name_or_revision_is_refused_before_any_request() {
    let mock = Mock::start(serve_tiny);
    for name in ["", "tiny", "./tiny", "../tiny", "/acme", "a/b/c", "acme/ti ny", "acme/tiny?x"] {
        assert_refused(mock.fetch(name, None), &["neither a folder nor"]);
    }
    for revision in ["", "../main", "/main", "main#1"] {
        assert_refused(mock.fetch("acme/tiny", Some(revision)), &["revision"]);
    }
    assert!(mock.requests().is_empty());
}
