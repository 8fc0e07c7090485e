//! `onus review` and `onus reviewer`. Start at `commands`; a `Desk` hides whether the instance is here or on a server.

mod commands;
mod desk;
mod key_file;
mod quoting;
mod remote;
mod reviewers;
mod sheet;
mod teaching;
mod waiting;

pub(crate) use commands::Reviews;
pub(crate) use reviewers::Reviewers;
pub(crate) use waiting::Waited;
