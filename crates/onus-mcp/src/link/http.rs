//! A server on streamable HTTP, with a handshake and a session or, from 2026-07-28, without.
//!
//! A message is posted once, whatever happens. Only the stream of its reply is ever asked for again.

use std::{
    collections::HashMap,
    fmt,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::StreamExt;
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode, Url,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use rmcp::{
    model::RequestId,
    transport::common::http_header::{HEADER_LAST_EVENT_ID, HEADER_SESSION_ID, JSON_MIME_TYPE},
};
use serde_json::json;
use tokio::{
    sync::mpsc,
    task::{AbortHandle, JoinSet},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    Ends,
    events::{events, is_stream, whole},
    headers::Session,
    messages,
};
use crate::{McpError, message::Message};

/// How long a connection, the handshake or a notification may take. A request has no limit but the client's.
const PATIENCE: Duration = Duration::from_secs(30);
const FAREWELL: Duration = Duration::from_secs(2);
/// The wait before a stream is opened again, unless the server names one.
const RETRY: Duration = Duration::from_secs(1);

/// Where a server is, and the headers that it wants.
pub struct Remote {
    client: Client,
    url: Url,
    headers: HeaderMap,
}

impl Remote {
    /// The server at `url`, which is sent `headers`, as names and values, with every request.
    pub fn new(url: &str, headers: &[(String, String)]) -> Result<Self, McpError> {
        let unusable = |cause: &str| McpError::Setting(cause.to_owned());
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| unusable("the server's URL must start with https:// or http://"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(unusable("the server's URL cannot hold a user or password; use --header-env"));
        }
        let header = |(name, value): &(String, String)| {
            let name = HeaderName::try_from(name).map_err(|_| unusable("a header's name is not valid"))?;
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| unusable(&format!("the value for {name} holds a control character")))?;
            value.set_sensitive(true);
            Ok((name, value))
        };
        Ok(Self {
            headers: headers.iter().map(header).collect::<Result<_, McpError>>()?,
            client: onus_http::builder()?.connect_timeout(PATIENCE).build()?,
            url,
        })
    }

    fn request(&self, method: Method, headers: HeaderMap) -> RequestBuilder {
        let request = self.client.request(method, self.url.clone()).headers(self.headers.clone());
        request.headers(headers).header(ACCEPT, "application/json, text/event-stream")
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}

pub(super) async fn run(remote: Remote, Ends { outgoing, incoming, close }: Ends) -> Result<(), McpError> {
    let connection = Arc::new(Connection {
        remote,
        incoming,
        session: Mutex::default(),
        forgotten: CancellationToken::new(),
    });
    tokio::select! {
        biased;
        () = connection.forgotten.cancelled() => return Err(McpError::SessionEnded),
        () = connection.send_all(outgoing) => {}
        () = close.cancelled() => {}
    }
    if connection.session().id.is_some() {
        let headers = connection.session().headers();
        // A server that is not told lets the session lapse.
        _ = connection.remote.request(Method::DELETE, headers).timeout(FAREWELL).send().await;
    }
    Ok(())
}

struct Connection {
    remote: Remote,
    incoming: mpsc::Sender<Message>,
    session: Mutex<Session>,
    /// The server no longer knows the session.
    forgotten: CancellationToken,
}

/// How far a stream has been read.
#[derive(Default)]
struct Place {
    event: Option<String>,
    retry: Option<Duration>,
}

impl Connection {
    async fn send_all(self: &Arc<Self>, mut outgoing: mpsc::Receiver<Message>) {
        let (mut tasks, mut requests) = (JoinSet::new(), HashMap::<RequestId, AbortHandle>::new());
        while let Some(message) = outgoing.recv().await {
            while tasks.try_join_next().is_some() {}
            requests.retain(|_, task| !task.is_finished());
            let this = Arc::clone(self);
            if let Some(id) = message.request_id().filter(|_| !message.is("initialize")).cloned() {
                requests.insert(
                    id,
                    tasks.spawn(async move { this.report(&message, this.post(&message).await).await }),
                );
                continue;
            }
            let cancelled = message.cancels().map(|id| requests.remove(&id));
            // Without a handshake, closing a request's stream is how it is cancelled.
            if cancelled.is_none() || self.session().had_handshake {
                // What follows may depend on these, so they keep their order.
                let late = || Err(McpError::Reply(format!("the server was silent for {PATIENCE:?}")));
                let posted = timeout(PATIENCE, self.post(&message)).await.unwrap_or_else(|_| late());
                self.report(&message, posted).await;
            }
            cancelled.flatten().inspect(|task| task.abort());
            if message.is("notifications/initialized") {
                tasks.spawn(async move { this.listen().await });
            }
        }
    }

    async fn report(&self, message: &Message, posted: Result<(), McpError>) {
        match (posted, message.request_id()) {
            (Ok(()), _) => {}
            (Err(cause), Some(id)) => _ = self.incoming.send(Message::stand_in(id.clone(), cause)).await,
            (Err(cause), None) => tracing::warn!("a message was not delivered: {cause}"),
        }
    }

    /// Posts `message` and, if it is a request, passes on what the server sends up to its reply.
    async fn post(&self, message: &Message) -> Result<(), McpError> {
        let headers = self.session().headers_of(message);
        let request = self.remote.request(Method::POST, headers).header(CONTENT_TYPE, JSON_MIME_TYPE);
        let mut response = request.body(message.text.clone()).send().await?;
        if message.is("initialize") {
            let id = response.headers().get(HEADER_SESSION_ID).and_then(|id| id.to_str().ok());
            self.session().id = id.map(str::to_owned);
        }
        if message.own_version().is_none() {
            self.check_session(&response)?;
        }
        let status = response.status();
        let unanswered =
            || McpError::Reply(format!("the server answered HTTP {status}, with no JSON-RPC reply"));
        let Some(id) = message.request_id() else {
            return if status.is_success() { Ok(()) } else { Err(unanswered()) };
        };
        if !is_stream(&response) {
            let body = whole(response).await?;
            let body =
                if status.is_success() { body } else { as_reply_to(id, &body).ok_or_else(unanswered)? };
            return if self.deliver(&body, Some(message)).await { Ok(()) } else { Err(unanswered()) };
        }
        let mut place = Place::default();
        while !self.follow(response, &mut place, Some(message)).await? {
            let cut = || McpError::Reply("the server's stream ended before its reply".to_owned());
            place.event.as_ref().ok_or_else(cut)?;
            sleep(place.retry.unwrap_or(RETRY)).await;
            response = self.open_stream(&place).await?.ok_or_else(cut)?;
        }
        Ok(())
    }

    /// Passes on what the server sends of its own accord, for as long as it offers a stream of that.
    async fn listen(&self) {
        let mut place = Place::default();
        loop {
            match self.open_stream(&place).await {
                Ok(Some(response)) => {
                    if let Err(cause) = self.follow(response, &mut place, None).await {
                        return tracing::warn!("the server's own messages are no longer read: {cause}");
                    }
                }
                Err(McpError::Http(_)) => {}
                Ok(None) | Err(_) => return,
            }
            sleep(place.retry.unwrap_or(RETRY)).await;
        }
    }

    async fn open_stream(&self, place: &Place) -> Result<Option<Response>, McpError> {
        let headers = self.session().headers();
        let mut request = self.remote.request(Method::GET, headers);
        if let Some(event) = &place.event {
            request = request.header(HEADER_LAST_EVENT_ID, event);
        }
        // A 404 is no news of the session here: some servers give it for having no such stream.
        Ok(Some(request.send().await?).filter(is_stream))
    }

    /// Passes on a stream's messages, and says whether it got as far as the reply to `request`.
    async fn follow(
        &self,
        response: Response,
        place: &mut Place,
        request: Option<&Message>,
    ) -> Result<bool, McpError> {
        let mut events = pin!(events(response));
        while let Some(event) = events.next().await.transpose()? {
            place.event = event.id.or(place.event.take());
            place.retry = event.retry.map(Duration::from_millis).or(place.retry);
            let is_message = event.event.is_none_or(|name| name.is_empty() || name == "message");
            if let Some(data) = event.data.filter(|data| is_message && !data.trim().is_empty())
                && self.deliver(data.as_bytes(), request).await
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Passes on what the server sent, and says whether the reply to `request` was in it.
    async fn deliver(&self, sent: &[u8], request: Option<&Message>) -> bool {
        let mut is_answered = false;
        for message in messages(sent) {
            if let Some(request) = request.filter(|request| request.request_id() == message.answers()) {
                self.session().note(request.method.as_deref().unwrap_or_default(), &message);
                is_answered = true;
            }
            _ = self.incoming.send(message).await;
        }
        is_answered
    }

    fn check_session(&self, response: &Response) -> Result<(), McpError> {
        if response.status() == StatusCode::NOT_FOUND && self.session().id.is_some() {
            self.forgotten.cancel();
            return Err(McpError::SessionEnded);
        }
        Ok(())
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The JSON-RPC error in the body of an HTTP error. A server that refuses a request unread gives no id, or its own.
fn as_reply_to(id: &RequestId, body: &[u8]) -> Option<Vec<u8>> {
    let members = Message::read(str::from_utf8(body).ok()?).ok()?.members;
    members.raw("jsonrpc").and(members.raw("error"))?;
    Some(members.with("id", json!(id)).to_string().into_bytes())
}
