//! The connection to the server: messages in, messages out, on either transport.

mod events;
mod headers;
mod http;
mod program;

use serde_json::value::RawValue;
use tokio::{sync::mpsc, task::JoinHandle};
use tokio_util::sync::CancellationToken;

pub use http::Remote;
pub use program::Program;

use crate::{McpError, QUEUE, message::Message};

/// An MCP server.
#[derive(Debug)]
pub enum Server {
    /// On stdio.
    Program(Program),
    /// On streamable HTTP.
    Remote(Remote),
}

#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) to_server: mpsc::Sender<Message>,
    /// It ends when the server has gone.
    pub(crate) from_server: mpsc::Receiver<Message>,
    /// Ends the session.
    pub(crate) close: CancellationToken,
    /// Finishes once the server is reaped or the session deleted.
    pub(crate) ended: JoinHandle<Result<(), McpError>>,
}

/// The transport's side of a [`Link`].
struct Ends {
    outgoing: mpsc::Receiver<Message>,
    incoming: mpsc::Sender<Message>,
    close: CancellationToken,
}

impl Server {
    pub(crate) fn connect(self) -> Result<Link, McpError> {
        let ((to_server, outgoing), (incoming, from_server)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        let close = CancellationToken::new();
        let ends = Ends { outgoing, incoming, close: close.clone() };
        let ended = match self {
            Self::Program(program) => tokio::spawn(program::run(program.start()?, ends)),
            Self::Remote(remote) => tokio::spawn(http::run(remote, ends)),
        };
        Ok(Link { to_server, from_server, close, ended })
    }
}

/// The messages in what a server sent: one, or those of a batch. A banner or a stray print is left out.
fn messages(sent: &[u8]) -> Vec<Message> {
    let text = String::from_utf8_lossy(sent);
    let text = text.trim_start_matches('\u{feff}');
    let batch = serde_json::from_str::<Vec<&RawValue>>(text);
    let parts = batch.map_or_else(|_| vec![text], |parts| parts.into_iter().map(RawValue::get).collect());
    let read = |part| {
        let message = Message::read(part).ok().filter(|message| message.members.raw("jsonrpc").is_some());
        if message.is_none() {
            tracing::warn!("the server sent something that is not a JSON-RPC message, and it was left out");
        }
        message
    };
    parts.into_iter().filter_map(read).collect()
}
