//! A connection that any thread can use, whether or not it belongs to an async runtime.
//!
//! The driver's sockets live on a runtime of their own. A caller waits with its thread
//! parked, so nothing here depends on the caller's runtime making progress.

use std::{
    collections::{HashMap, HashSet},
    error::Error,
    fmt, io, iter,
    sync::LazyLock,
    time::Duration,
};

use futures_util::{FutureExt, future::join_all};
use onus_json::Digest;
use rustls::ClientConfig;
use tokio::{
    runtime::Runtime,
    task::{AbortHandle, coop::unconstrained},
    time::timeout,
};
use tokio_postgres::{
    Client, Config, NoTls, Row, Statement,
    error::{Severity, SqlState},
    types::ToSql,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{LedgerError, random_id};

/// How long a server may stay silent before its connection counts as lost.
const PATIENCE: Duration = Duration::from_secs(60);
/// The same for connecting, over all the hosts that a URL names.
const PATIENCE_TO_CONNECT: Duration = Duration::from_secs(20);

/// Every statement has one good plan, by an index, which must survive a table's growing from empty.
/// A commit must be on disk whatever the server's default.
const SETTINGS: &str = "
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan; SET lock_timeout = '15s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build()
});

pub(super) struct Connection {
    client: Client,
    driver: AbortHandle,
    prepared: HashMap<&'static str, Statement>,
    is_lost: bool,
    /// Its name in the `writers` table.
    pub(super) id: String,
    pub(super) commits: i64,
    /// Inputs known to be in the chain. A restore or a failover can undo that, but not without ending
    /// the connection.
    pub(super) loaded: HashSet<Digest>,
    /// What its last commit read from shelves. The next is likely to want the same: a budget, say.
    pub(super) last_read: Vec<Place>,
}

/// A shelf and a key.
pub(super) type Place = (String, String);

/// A statement with its parameters.
pub(super) struct Call<'a>(pub(super) &'static str, pub(super) Vec<Box<dyn ToSql + Sync + 'a>>);

macro_rules! call {
    ($sql:expr $(, $parameter:expr)* $(,)?) => {
        $crate::store::postgres::connection::Call($sql, vec![$(Box::new($parameter)),*])
    };
}
pub(super) use call;

#[derive(Debug)]
pub(super) enum Failure {
    /// The server said no, so the transaction has not committed and will not.
    Refused(String),
    /// No answer came, so anything that was sent may have taken effect.
    Lost(String),
}

impl Connection {
    pub(super) fn open(config: &Config, tls: Option<&ClientConfig>) -> Result<Self, LedgerError> {
        let opening = async {
            let (client, socket) = match tls.cloned().map(MakeRustlsConnect::new) {
                Some(tls) => config.connect(tls).await.map(|(client, socket)| (client, socket.boxed())),
                None => config.connect(NoTls).await.map(|(client, socket)| (client, socket.boxed())),
            }?;
            // The socket's end shows as an error of whatever uses the client next.
            Ok::<_, Failure>((client, tokio::spawn(socket).abort_handle()))
        };
        let (client, driver) = wait(opening, PATIENCE_TO_CONNECT)??;
        let (id, (prepared, commits, loaded, last_read)) = (random_id()?, Default::default());
        let mut connection =
            Self { client, driver, prepared, is_lost: false, id, commits, loaded, last_read };
        connection.script(SETTINGS)?;
        Ok(connection)
    }

    /// Runs `calls` in order, in one round trip once their statements are prepared, and gives the rows
    /// of each.
    pub(super) fn exchange(&mut self, calls: &[Call<'_>]) -> Result<Vec<Vec<Row>>, Failure> {
        let statements = calls.iter().map(|call| self.prepare(call.0)).collect::<Result<Vec<_>, _>>()?;
        let queries = iter::zip(&statements, calls).map(|(statement, Call(_, parameters))| async {
            self.client.query(statement, &parameters.iter().map(|it| &**it).collect::<Vec<_>>()).await
        });
        let answers = wait(join_all(queries), PATIENCE);
        self.noting_loss(answers.map(|answers| answers.into_iter().collect()))
    }

    pub(super) fn script(&mut self, sql: &str) -> Result<(), Failure> {
        self.noting_loss(wait(self.client.batch_execute(sql), PATIENCE))
    }

    /// Does not wait: the server takes statements in order, so the next user finds it done.
    pub(super) fn roll_back(&self) {
        _ = self.client.batch_execute("ROLLBACK").now_or_never();
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.is_lost && !self.client.is_closed()
    }

    fn prepare(&mut self, sql: &'static str) -> Result<Statement, Failure> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.noting_loss(wait(self.client.prepare(sql), PATIENCE))?;
        Ok(self.prepared.entry(sql).or_insert(statement).clone())
    }

    fn noting_loss<T>(
        &mut self,
        answer: Result<Result<T, tokio_postgres::Error>, Failure>,
    ) -> Result<T, Failure> {
        let answer = answer.and_then(|answer| Ok(answer?));
        if let Err(Failure::Lost(_)) = answer {
            self.is_lost = true;
            self.driver.abort();
        }
        answer
    }
}

/// Runs `future` on this thread, with the sockets, timers and tasks of the driver's runtime.
pub(super) fn wait<T>(future: impl Future<Output = T>, patience: Duration) -> Result<T, Failure> {
    let _entered = RUNTIME.as_ref().map_err(|error| Failure::Lost(error.to_string()))?.enter();
    // A caller's task that has used up its turn could be woken only by the thread that is parked here.
    let answer = pollster::block_on(unconstrained(timeout(patience, future)));
    answer.map_err(|_| Failure::Lost(format!("no answer in {} seconds", patience.as_secs())))
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        // A server's `DETAIL` can quote a whole row, so only its message is kept.
        match error.as_db_error() {
            // The server has become a standby, so the next connection must look for the primary.
            Some(said) if *said.code() == SqlState::READ_ONLY_SQL_TRANSACTION => {
                Self::Lost(said.message().to_owned())
            }
            Some(said) if said.parsed_severity() == Some(Severity::Error) => {
                Self::Refused(said.message().to_owned())
            }
            Some(said) => Self::Lost(said.message().to_owned()),
            None => {
                let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
                Self::Lost(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
            }
        }
    }
}

impl From<Failure> for LedgerError {
    fn from((Failure::Refused(cause) | Failure::Lost(cause)): Failure) -> Self {
        Self::Store(cause)
    }
}

impl From<tokio_postgres::Error> for LedgerError {
    fn from(error: tokio_postgres::Error) -> Self {
        Failure::from(error).into()
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(&self.id).finish()
    }
}
