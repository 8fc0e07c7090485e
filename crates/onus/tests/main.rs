//! The `onus` binary, as its users run it. These are one program, since linking each part would take longer than running it.
#![cfg(test)]

mod actions;
mod bundles;
mod command;
mod gateway;
mod mcp;
mod operations;
mod publishing;
mod reviews;
mod service;
mod support;
