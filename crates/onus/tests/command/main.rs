//! The command line, as its users run it.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod answers;
mod audit;
mod audit_page;
mod backtest;
mod bad_input;
mod chain;
mod deciding;
mod domains;
mod forger;
mod freezing;
mod reader;
mod routing;
