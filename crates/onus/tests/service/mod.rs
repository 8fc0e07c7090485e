//! The server, as applications and administrators use it.

mod access;
mod backtest;
mod deciding;
mod deployments;
mod domains;
mod grants;
mod insight;
mod kills;
mod operation;
mod records;
mod running;
