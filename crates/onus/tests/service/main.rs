//! The server, as applications and administrators use it.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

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
