//! A running server, and a client for it.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    process::{Child, Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::Sandbox;

/// A child that listens on loopback. Dropping it kills it.
pub(crate) struct Server {
    pub(crate) child: Child,
    pub(crate) url: String,
}

#[derive(Clone)]
pub(crate) struct Client {
    agent: reqwest::blocking::Client,
    url: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Sandbox {
    /// Starts `onus serve` with `options` on a free port. Its log is added to `server.log`.
    pub(crate) fn serve(&self, options: &str) -> Server {
        self.start(self.command(&format!("serve --listen 127.0.0.1:0 {options}")))
    }

    /// Starts a command that prints its URL once it listens.
    pub(crate) fn start(&self, mut command: Command) -> Server {
        let log = File::options().create(true).append(true).open(self.path("server.log")).unwrap();
        let mut child = command.stderr(log).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let server = Server { child, url: line.trim().trim_start_matches("listening on ").to_owned() };
        assert!(server.url.starts_with("http"), "it did not start: {}", self.read("server.log"));
        server
    }

    /// Waits for `words` in a server's log. A thread of its own writes that, perhaps after the reply has left.
    pub(crate) fn await_log(&self, words: &str) {
        eventually(|| self.read("server.log").contains(words));
    }

    /// A new token with `role`, and every domain and actor.
    pub(crate) fn token(&self, role: &str) -> String {
        self.run(&format!("token create --name {role} --role {role} --any-domain --any-actor"))
            .exits(0)
            .stdout
            .trim()
            .to_owned()
    }
}

impl Server {
    pub(crate) fn anonymous(&self) -> Client {
        let agent = reqwest::blocking::ClientBuilder::from(onus_http::builder().unwrap());
        Client {
            agent: agent.timeout(Duration::from_secs(60)).build().unwrap(),
            url: self.url.clone(),
            headers: Vec::new(),
        }
    }

    pub(crate) fn client(&self, token: &str) -> Client {
        self.anonymous().with_header("authorization", &format!("Bearer {token}"))
    }

    /// Sends SIGTERM, without waiting.
    pub(crate) fn terminate(&self) {
        assert!(Command::new("kill").arg(self.child.id().to_string()).status().unwrap().success());
    }

    pub(crate) fn wait(mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Client {
    pub(crate) fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    pub(crate) fn get(&self, path: &str) -> Response {
        self.send("GET", path, "").unwrap()
    }

    pub(crate) fn post(&self, path: &str, body: &Value) -> Response {
        self.send("POST", path, &body.to_string()).unwrap()
    }

    pub(crate) fn put(&self, path: &str, body: &Value) -> Response {
        self.send("PUT", path, &body.to_string()).unwrap()
    }

    /// Fails only where there is no whole answer.
    pub(crate) fn send(&self, method: &str, path: &str, body: &str) -> reqwest::Result<Response> {
        let request = self.agent.request(method.parse().unwrap(), format!("{}{path}", self.url));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let response = request.header("content-type", "application/json").body(body.to_owned()).send()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Response { status, headers, body: response.bytes()?.into() })
    }
}

impl Response {
    /// The body, which must be JSON and have come with `status`.
    #[track_caller]
    pub(crate) fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

pub(crate) const DECIDE: &str = "/api/domains/payments/decide";

pub(crate) fn release(text: &str) -> Value {
    json!({"text": text, "action": "release_payment", "actor": "treasury_approver"})
}

/// Waits for something that another process will bring about.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came about");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Serves on loopback until the tests end, and gives the URL. `answer` takes a request's head and body,
/// and gives the status, with any headers after it, and the body.
pub(crate) fn listen(mut answer: impl FnMut(&str, &[u8]) -> (String, Vec<u8>) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming() {
            let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
            while stream.read_line(&mut head).unwrap_or(0) > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            _ = stream.read_exact(&mut body);
            let (status, body) = answer(&head, &body);
            let head =
                format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            _ = stream.get_mut().write_all(&[head.as_bytes(), &body].concat());
        }
    });
    url
}
