//! What the relay and its calls share: the way to each side, and the requests between them.

use std::sync::{Mutex, PoisonError};

use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use crate::{flights::Flights, message::Message};

#[derive(Debug)]
pub(crate) struct Channel {
    to_client: mpsc::Sender<String>,
    pub(crate) to_server: mpsc::Sender<Message>,
    /// The client or the server has gone, so no call waits for a review any longer.
    pub(crate) leaving: CancellationToken,
    /// No reply can come from the server any more.
    pub(crate) over: CancellationToken,
    flights: Mutex<Flights>,
    changed: Notify,
}

impl Channel {
    pub(crate) fn new(to_client: mpsc::Sender<String>, to_server: mpsc::Sender<Message>) -> Self {
        let over = CancellationToken::new();
        let (flights, changed) = Default::default();
        Self { to_client, to_server, leaving: over.child_token(), over, flights, changed }
    }

    pub(crate) async fn tell_client(&self, text: String) {
        // If it has gone, the relay is about to find out.
        _ = self.to_client.send(text).await;
    }

    pub(crate) async fn client_gone(&self) {
        self.to_client.closed().await;
    }

    pub(crate) fn flights<T>(&self, work: impl FnOnce(&mut Flights) -> T) -> T {
        let done = work(&mut self.flights.lock().unwrap_or_else(PoisonError::into_inner));
        self.changed.notify_one();
        done
    }

    /// Waits until nothing that is unanswered will be answered soon.
    pub(crate) async fn settled(&self) {
        while !self.flights.lock().unwrap_or_else(PoisonError::into_inner).are_settled() {
            self.changed.notified().await;
        }
    }
}
