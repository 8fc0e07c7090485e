//! A bounded set of connections, each replaced when it is found dead.

use std::time::Duration;

use deadpool::unmanaged::{self, Object};
use rustls::ClientConfig;
use tokio_postgres::Row;

use super::{
    connection::{Call, Connection, Failure, wait},
    url::DatabaseUrl,
};
use crate::LedgerError;

/// How long a caller waits for a connection that another is using.
const QUEUE_WAIT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Pool {
    url: DatabaseUrl,
    tls: Option<ClientConfig>,
    /// Each is empty until its connection is first needed.
    slots: unmanaged::Pool<Option<Connection>>,
}

/// The right to one connection, until this is dropped.
#[derive(Debug)]
pub(super) struct Loan<'p> {
    pool: &'p Pool,
    slot: Object<Option<Connection>>,
}

impl Pool {
    pub(super) fn new(url: DatabaseUrl, tls: Option<ClientConfig>, size: usize) -> Self {
        Self { url, tls, slots: (0..size).map(|_| None).into() }
    }

    pub(super) fn lend(&self) -> Result<Loan<'_>, LedgerError> {
        let slot = wait(self.slots.get(), QUEUE_WAIT).ok().and_then(Result::ok);
        let slot = slot.ok_or_else(|| LedgerError::Store("all its connections are busy".to_owned()))?;
        Ok(Loan { pool: self, slot })
    }
}

impl Loan<'_> {
    /// A live connection, which is a new one if the last has ended.
    pub(super) fn connect(&mut self) -> Result<&mut Connection, LedgerError> {
        let Pool { url, tls, .. } = self.pool;
        let open = || {
            Connection::open(&url.config, tls.as_ref()).map_err(|error| match error {
                LedgerError::Store(cause) => LedgerError::Store(format!("{url}: {cause}")),
                other => other,
            })
        };
        let connection = self.slot.take().filter(Connection::is_usable).map_or_else(open, Ok)?;
        Ok(self.slot.insert(connection))
    }

    /// Runs `calls`, which must be safe to repeat, since an idle connection can die unnoticed.
    pub(super) fn start(&mut self, calls: &[Call<'_>]) -> Result<Vec<Vec<Row>>, LedgerError> {
        match self.connect()?.exchange(calls) {
            Err(Failure::Lost(_)) => Ok(self.connect()?.exchange(calls)?),
            rows => Ok(rows?),
        }
    }

    /// The connection as it is, dead or alive, since a transaction cannot move to another.
    pub(super) fn current(&mut self) -> Result<&mut Connection, LedgerError> {
        Option::as_mut(&mut self.slot).ok_or_else(|| LedgerError::Store("the connection was lost".to_owned()))
    }
}
