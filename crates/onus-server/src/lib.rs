//! The HTTP API: tokens, stored domains, deployments, and the standalone engine.
//!
//! Every decision here is the kernel's. This crate says who may ask, how much may wait, and what an
//! answer looks like.

mod access;
mod api;
mod body;
mod console;
mod deciding;
mod gateway;
mod housekeeping;
mod listener;
mod metrics;
mod observe;
mod pace;
mod probes;
mod problem;
mod routes;
mod service;
mod standalone;
mod supervisor;
mod tokens;

pub use listener::{Listener, ServeError, Tls};
pub use service::{Limits, serve};
pub use standalone::run_standalone;
pub use tokens::{Erasure, LOCAL_ISSUER, NewToken, Role, Token, TokenRequest, Tokens};
