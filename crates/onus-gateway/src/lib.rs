//! Model providers behind one routed, recorded endpoint.
//!
//! A [`Gateway`] takes a request in OpenAI's or Anthropic's dialect from a caller that its host has
//! authenticated. The kernel ranks the routes and records the verdict; the gateway tries them as the
//! FailPlan says, translating where it must, and records the outcome before the reply ends.

mod allowance;
mod api;
mod call;
mod client;
mod failure;
mod gateway;
mod grant;
mod health;
mod members;
mod models;
mod objects;
mod outbound;
mod refusal;
mod reply;
mod request;
mod sse;
mod translate;
mod upstream;

pub use allowance::count_call;
pub use api::{Api, MAX_BODY_BYTES};
pub use client::Body;
pub use gateway::{Gateway, Inbound, Observer};
pub use grant::{Budget, Caller, Grant, Period};
pub use objects::give_object;
pub use refusal::Refusal;
