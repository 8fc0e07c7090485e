//! Model providers behind one routed, recorded endpoint.
//!
//! A [`Gateway`] takes a request in OpenAI's or Anthropic's dialect from a caller that its host has
//! authenticated. The kernel ranks the routes and records the verdict; the gateway tries them as the
//! FailPlan says, translating where it must, and records the outcome before the reply ends. Start at
//! [`Gateway::call`], and follow it into `call`.

mod api;
mod call;
mod client;
mod client_tools;
mod eventstream;
mod failure;
mod gateway;
mod head;
mod health;
mod members;
mod models;
mod object_ids;
mod objects;
mod opaque;
mod outbound;
mod owed;
mod probe;
mod refusal;
mod reply;
mod request;
mod spans;
mod sse;
mod stored;
mod tool_policy;
mod translate;
mod turns;
mod upstream;

pub use api::{Api, MAX_BODY_BYTES};
pub use gateway::{Gateway, Inbound, Observer};
pub use health::RouteHealth;
pub use probe::{Probed, probe};
pub use refusal::Refusal;
pub use spans::{caller_in, name_record};
pub use stored::Stored;
pub use turns::take_turns;
