//! The command line, as its users run it.

mod answers;
mod audit;
mod audit_page;
mod backtest;
mod bad_input;
mod chain;
mod deciding;
mod domains;
mod freezing;
mod reader;
mod routing;
