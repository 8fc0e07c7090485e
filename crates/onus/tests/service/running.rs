//! A server with the payments example stored in it.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::Duration,
};

use crate::support::{Client, DECIDE, Sandbox, Server, eventually, listen};

pub(crate) struct Running {
    pub(crate) server: Server,
    pub(crate) admin: Client,
    pub(crate) admin_token: String,
    pub(crate) sandbox: Sandbox,
}

impl Running {
    pub(crate) fn new() -> Self {
        Self::with("")
    }

    pub(crate) fn with(options: &str) -> Self {
        let sandbox = Sandbox::new().with_routes();
        sandbox.run("domain put payments payments").exits(0);
        let (admin_token, server) = (sandbox.token("admin"), sandbox.serve(options));
        Self { admin: server.client(&admin_token), admin_token, server, sandbox }
    }

    pub(crate) fn client(&self, role: &str) -> Client {
        self.server.client(&self.sandbox.token(role))
    }

    /// A connection on which the head of a decision with a body of `length` bytes has been sent.
    pub(crate) fn begin_decision(&self, length: usize) -> TcpStream {
        let mut stream = self.connect();
        let token = &self.admin_token;
        write!(stream, "POST {DECIDE} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\ncontent-length: {length}\r\n\r\n")
            .unwrap();
        stream
    }

    pub(crate) fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.server.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    }

    /// Holds the database's write lock until the result is dropped.
    pub(crate) fn lock_ledger(&self) -> rusqlite::Connection {
        let rival = rusqlite::Connection::open(self.sandbox.path(".onus/ledger.db")).unwrap();
        rival.execute_batch("BEGIN IMMEDIATE").unwrap();
        rival
    }

    /// Waits until `/metrics` has `line`.
    pub(crate) fn await_metric(&self, line: &str) {
        eventually(|| self.admin.get("/metrics").text().lines().any(|found| found == line));
    }
}

pub(crate) fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

/// The URL of a faulty deployment, which answers one request with each of `bodies`.
pub(crate) fn scripted(bodies: Vec<String>) -> String {
    let mut bodies = bodies.into_iter();
    listen(move |_, _| ("200 OK".to_owned(), bodies.next().unwrap().into_bytes()))
}
