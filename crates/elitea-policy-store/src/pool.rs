//! Connections that are used again. The driver's own pool spends a task and a round trip on each
//! one that comes back; here only one that was left in the middle of something costs that.

use std::io;
use std::time::Duration;

use deadpool::managed::{self, Manager, Metrics, Object, PoolError, RecycleError, RecycleResult};
use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, ConnectOptions, Connection, Error, Executor, Result};

/// A connection that was in use this recently is not worth a ping.
const FRESH: Duration = Duration::from_millis(100);
/// After this a new connection is made, which follows a change of address or certificate.
const LIFETIME: Duration = Duration::from_mins(30);
const SQLITE_BUSY: &str = "5";

#[derive(Clone)]
pub(crate) struct Pool {
    sessions: managed::Pool<Connector>,
    patience: Duration,
}

/// A connection on loan. Dropping it rolls back an open transaction.
pub(crate) struct Link(Option<Object<Connector>>);

struct Connector {
    options: AnyConnectOptions,
    setup: &'static str,
}

struct Session {
    connection: AnyConnection,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    /// A statement outside a transaction has not been seen to succeed.
    Asking,
    InTransaction,
}

impl Pool {
    /// At most `size` connections, each of which first runs `setup`.
    pub(crate) fn new(
        url: &str,
        setup: &'static str,
        size: usize,
        wait_seconds: u64,
    ) -> Result<Self> {
        let options = url.parse()?;
        let sessions = managed::Pool::builder(Connector { options, setup })
            .max_size(size)
            .build();
        Ok(Self {
            sessions: sessions.map_err(Error::config)?,
            patience: Duration::from_secs(wait_seconds),
        })
    }

    pub(crate) async fn link(&self) -> Result<Link> {
        match tokio::time::timeout(self.patience, self.sessions.get()).await {
            Ok(Ok(session)) => Ok(Link(Some(session))),
            Ok(Err(PoolError::Backend(error))) => Err(error),
            Ok(Err(_)) => Err(Error::PoolClosed),
            Err(_) => {
                Err(io::Error::other(format!("no connection within {:?}", self.patience)).into())
            }
        }
    }

    pub(crate) async fn close(&self) {
        let unused = self.sessions.retain(|_, _| false).removed;
        self.sessions.close();
        for session in unused {
            let _ = session.connection.close().await;
        }
    }
}

impl Link {
    /// The connection, for a statement. Call [`answered`](Self::answered) when that has succeeded.
    pub(crate) fn ask(&mut self) -> Result<&mut AnyConnection> {
        self.change(State::Idle, State::Asking);
        let session = self.0.as_mut().ok_or(Error::PoolClosed)?;
        Ok(&mut session.connection)
    }

    pub(crate) fn answered(&mut self) {
        self.change(State::Asking, State::Idle);
    }

    pub(crate) async fn begin(&mut self, statement: &'static str) -> Result<()> {
        self.change(State::Idle, State::InTransaction);
        self.ask()?.execute(statement).await.map(drop)
    }

    pub(crate) async fn commit(mut self) -> Result<()> {
        self.ask()?.execute("COMMIT").await?;
        self.change(State::InTransaction, State::Idle);
        Ok(())
    }

    fn change(&mut self, from: State, to: State) {
        if let Some(session) = self.0.as_mut().filter(|session| session.state == from) {
            session.state = to;
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let Some(mut session) = self.0.take() else {
            return;
        };
        let statement = match session.state {
            State::Idle => return,
            State::Asking => "SELECT 1",
            State::InTransaction => "ROLLBACK",
        };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else {
            return drop(Object::take(session));
        };
        runtime.spawn(async move {
            match session.connection.execute(statement).await {
                Ok(_) => session.state = State::Idle,
                Err(_) => drop(Object::take(session)),
            }
        });
    }
}

impl Manager for Connector {
    type Type = Session;
    type Error = Error;

    async fn create(&self) -> Result<Session> {
        let mut connection = self.options.connect().await?;
        // SQLite does not wait when two processes set up a new file at once.
        while let Err(error) = connection.execute(self.setup).await {
            let code = error.as_database_error().and_then(|refusal| refusal.code());
            if code.as_deref() != Some(SQLITE_BUSY) {
                return Err(error);
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(Session {
            connection,
            state: State::Idle,
        })
    }

    async fn recycle(&self, session: &mut Session, history: &Metrics) -> RecycleResult<Error> {
        if session.state != State::Idle || history.age() > LIFETIME {
            return Err(RecycleError::message("unfit for another use"));
        }
        if history.last_used() > FRESH {
            session.connection.ping().await?;
        }
        Ok(())
    }
}
