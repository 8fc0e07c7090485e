//! Providers on loopback that answer from a script, byte for byte.

use std::{
    collections::{BTreeMap, VecDeque},
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use serde_json::Value;

/// One listener for any number of providers, each under a path of its own.
pub(crate) struct Providers {
    url: String,
    state: Arc<Mutex<BTreeMap<String, Provider>>>,
}

#[derive(Default)]
struct Provider {
    /// The last one repeats.
    answers: VecDeque<Answer>,
    seen: Vec<Seen>,
}

/// A request that a provider was sent.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: String,
    /// How much of the answer's body has been written.
    pub(crate) written: Arc<AtomicUsize>,
    /// The gateway closed the connection before the answer's end.
    pub(crate) is_cancelled: Arc<AtomicBool>,
}

#[derive(Clone)]
pub(crate) struct Answer {
    head: String,
    steps: Vec<Step>,
}

#[derive(Clone)]
enum Step {
    Write(Vec<u8>, usize),
    /// Until the gate opens, or the gateway hangs up.
    Wait(Gate),
    /// Closes the connection in the middle of the body.
    Break,
}

#[derive(Clone, Default)]
pub(crate) struct Gate(Arc<AtomicBool>);

impl Providers {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let providers =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = Arc::clone(&providers.state);
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let state = Arc::clone(&state);
                thread::spawn(move || answer(connection, &state));
            }
        });
        providers
    }

    pub(crate) fn url(&self, provider: &str) -> String {
        format!("{}/{provider}/v1", self.url)
    }

    /// A provider with no script hangs up without a word.
    pub(crate) fn script(&self, provider: &str, answers: impl IntoIterator<Item = Answer>) {
        self.state.lock().unwrap().entry(provider.to_owned()).or_default().answers =
            answers.into_iter().collect();
    }

    pub(crate) fn seen(&self, provider: &str) -> Vec<Seen> {
        self.state.lock().unwrap().get(provider).map(|it| it.seen.clone()).unwrap_or_default()
    }

    pub(crate) fn last(&self, provider: &str) -> Seen {
        self.seen(provider).pop().unwrap()
    }
}

impl Seen {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Answer {
    pub(crate) fn new(status: u16, content_type: &str) -> Self {
        let head = format!("HTTP/1.1 {status} X\r\ncontent-type: {content_type}\r\n");
        Self { head: head + "transfer-encoding: chunked\r\nconnection: close\r\n", steps: Vec::new() }
    }

    pub(crate) fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json").then(body.to_string())
    }

    pub(crate) fn stream(frames: impl Into<Vec<u8>>) -> Self {
        Self::new(200, "text/event-stream").then(frames)
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.head += &format!("{name}: {value}\r\n");
        self
    }

    /// Adds one HTTP chunk.
    pub(crate) fn then(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.then_repeats(bytes, 1)
    }

    pub(crate) fn then_repeats(mut self, bytes: impl Into<Vec<u8>>, times: usize) -> Self {
        self.steps.push(Step::Write(bytes.into(), times));
        self
    }

    pub(crate) fn then_waits(mut self, gate: &Gate) -> Self {
        self.steps.push(Step::Wait(gate.clone()));
        self
    }

    pub(crate) fn then_hangs(self) -> Self {
        self.then_waits(&Gate::default())
    }

    pub(crate) fn then_breaks(mut self) -> Self {
        self.steps.push(Step::Break);
        self
    }

    fn play(&self, mut connection: TcpStream, seen: &Seen) -> io::Result<()> {
        connection.set_nodelay(true)?;
        connection.set_read_timeout(Some(Duration::from_millis(5)))?;
        connection.write_all(format!("{}\r\n", self.head).as_bytes())?;
        for step in &self.steps {
            match step {
                Step::Write(bytes, times) if !bytes.is_empty() => {
                    let chunk = [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat();
                    for _ in 0..*times {
                        connection.write_all(&chunk)?;
                        seen.written.fetch_add(bytes.len(), Ordering::SeqCst);
                    }
                }
                Step::Write(..) => {}
                Step::Wait(gate) => {
                    while !gate.0.load(Ordering::SeqCst) {
                        match connection.read(&mut [0]) {
                            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                            _ => return Err(io::ErrorKind::ConnectionAborted.into()),
                        }
                    }
                }
                Step::Break => return Ok(()),
            }
        }
        connection.write_all(b"0\r\n\r\n")
    }
}

impl Gate {
    pub(crate) fn open(&self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

fn answer(connection: TcpStream, state: &Mutex<BTreeMap<String, Provider>>) -> Option<()> {
    let mut reader = BufReader::new(connection);
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let (method, path) =
        first.rsplit_once(' ')?.0.split_once(' ').map(|(a, b)| (a.to_owned(), b.to_owned()))?;
    let header =
        |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let mut body = String::new();
    reader
        .by_ref()
        .take(headers.get("content-length").map_or(Some(0), |it| it.parse().ok())?)
        .read_to_string(&mut body)
        .ok()?;

    let seen = Seen { method, path, headers, body, written: Arc::default(), is_cancelled: Arc::default() };
    let answer = {
        let mut state = state.lock().unwrap();
        let provider = state.entry(seen.path.split('/').nth(1)?.to_owned()).or_default();
        provider.seen.push(seen.clone());
        if provider.answers.len() > 1 {
            provider.answers.pop_front()
        } else {
            provider.answers.front().cloned()
        }?
    };
    seen.is_cancelled.store(answer.play(reader.into_inner(), &seen).is_err(), Ordering::SeqCst);
    Some(())
}
