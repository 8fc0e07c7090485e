//! Why a session with a server could not start, or ended.

use std::{io, process::ExitStatus};

use onus_http::HttpError;

use crate::MAX_MESSAGE_BYTES;

/// No message holds a URL, a header's value or a program's arguments, since each can hold a credential.
#[derive(Debug, thiserror::Error)]
pub enum McpError {
    /// The server's program did not start.
    #[error("cannot start {program}: {cause}")]
    Start {
        /// Its name.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The server's program failed.
    #[error("the server ended with {0}")]
    Exited(ExitStatus),
    /// The server went over the limit.
    #[error("the server sent a message of over {} MiB", MAX_MESSAGE_BYTES >> 20)]
    TooLong,
    /// The server no longer knows the session.
    #[error("the server has ended the session")]
    SessionEnded,
    /// The server was not reached, or the connection broke.
    #[error("the connection to the server failed: {0}")]
    Http(#[from] HttpError),
    /// The server's reply is of no use.
    #[error("{0}")]
    Reply(String),
    /// What was given to reach the server is of no use.
    #[error("{0}")]
    Setting(String),
    /// A pipe or a signal failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<reqwest::Error> for McpError {
    fn from(error: reqwest::Error) -> Self {
        Self::Http(error.into())
    }
}
