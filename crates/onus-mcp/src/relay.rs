//! One session: every message goes on as it came, except a tool call, which goes to [`Call`].

use std::{io, pin::pin, sync::Arc, time::Duration};

use rmcp::model::ErrorData;
use tokio::{
    io::{AsyncRead, AsyncWrite, BufReader},
    sync::mpsc,
    task::JoinSet,
    time::timeout,
};

use crate::{
    MAX_MESSAGE_BYTES, McpError, QUEUE,
    call::{Call, Guard},
    channel::Channel,
    lines::{self, Line},
    link::{Link, Server},
    message::{CALL, Message},
    screen::{Rejected, admit},
};

/// How long the server has to answer what is in flight once the client has left, and the client to read the last of it.
const GRACE: Duration = Duration::from_secs(5);

/// Serves the client on `input` and `output` until it leaves, the server does, or `stop` is ready.
///
/// When it returns, each call that was let through has its outcome on record, and the server's process is reaped.
pub async fn proxy(
    guard: Guard,
    server: Server,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin + Send + 'static,
    stop: impl Future<Output = ()>,
) -> Result<(), McpError> {
    let Link { to_server, from_server, close, ended } = server.connect()?;
    let (to_client, queue) = mpsc::channel(QUEUE);
    let writing = tokio::spawn(lines::write(output, queue, |text| text));
    let channel = Arc::new(Channel::new(to_client, to_server));
    let hearing = tokio::spawn(hear_server(Arc::clone(&channel), from_server));
    let mut relay = Relay { guard: Arc::new(guard), channel: Arc::clone(&channel), calls: JoinSet::new() };

    let heard = {
        let serving = pin!(async {
            let heard = relay.hear_client(input).await;
            channel.leaving.cancel();
            _ = timeout(GRACE, channel.settled()).await;
            heard
        });
        tokio::select! {
            heard = serving => heard,
            () = channel.over.cancelled() => Ok(()),
            () = channel.client_gone() => Ok(()),
            () = stop => Ok(()),
        }
    };
    channel.leaving.cancel();
    close.cancel();
    let ended = ended.await.map_err(io::Error::other);
    _ = timeout(GRACE, hearing).await;
    channel.over.cancel();

    // Recording comes before replying, so a client that has stopped reading loses only replies.
    let finishing = async move {
        relay.calls.join_all().await;
        for id in channel.flights(|flights| flights.abandon()) {
            channel.tell_client(Message::stand_in(id, "the server did not answer before the end").text).await;
        }
        drop((channel, relay.channel));
        writing.await
    };
    _ = timeout(GRACE, finishing).await;
    ended??;
    Ok(heard?)
}

struct Relay {
    guard: Arc<Guard>,
    channel: Arc<Channel>,
    calls: JoinSet<()>,
}

impl Relay {
    async fn hear_client(&mut self, input: impl AsyncRead + Unpin) -> io::Result<()> {
        let mut input = BufReader::new(input);
        while let Some(line) = lines::read(&mut input).await? {
            let admitted = match line {
                Line::Whole(line) => admit(&line),
                Line::TooLong => {
                    let cause = format!("Onus: a message may have {} MiB at most", MAX_MESSAGE_BYTES >> 20);
                    Err(Rejected::new(None, ErrorData::invalid_request(cause, None)))
                }
            };
            match admitted.and_then(|message| self.direct(message)) {
                // If the server has gone, the end of the session answers for it.
                Ok(Some(message)) => _ = self.channel.to_server.send(message).await,
                Ok(None) => {}
                Err(Rejected(reply)) => self.channel.tell_client(reply).await,
            }
        }
        Ok(())
    }

    /// Gives `message` back if it goes straight on to the server.
    fn direct(&mut self, message: Message) -> Result<Option<Message>, Rejected> {
        let Some(id) = message.request_id().cloned() else {
            let Some(id) = message.cancels() else { return Ok(Some(message)) };
            return Ok(self.channel.flights(|flights| flights.cancel(&id, message)));
        };
        self.channel.flights(|flights| flights.have_room_for(&id))?;
        if !message.is(CALL) {
            self.channel.flights(|flights| flights.pass(&id, &message));
            return Ok(Some(message));
        }
        while self.calls.try_join_next().is_some() {}
        let call = Call::begin(Arc::clone(&self.guard), Arc::clone(&self.channel), id, &message);
        self.calls.spawn(call.run(message));
        Ok(None)
    }
}

async fn hear_server(channel: Arc<Channel>, mut from_server: mpsc::Receiver<Message>) {
    while let Some(message) = from_server.recv().await {
        if let Some(text) = channel.flights(|flights| flights.hear(message)) {
            channel.tell_client(text).await;
        }
    }
    channel.over.cancel();
}
