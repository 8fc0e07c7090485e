//! The HTTP API, the console, and the servers of one frozen package and of a witness.
//!
//! Every decision here is the kernel's. This crate says who may ask, how much may wait, and what an
//! answer looks like. Start at the table in `routes`, and at `deciding` for the way of one request.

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
mod serve;
mod service;
mod standalone;
mod supervisor;
mod traces;
mod witness;
mod work;

pub use listener::{Listener, ServeError, Tls};
pub use serve::serve;
pub use service::Limits;
pub use standalone::run_standalone;
pub use witness::run_witness;
