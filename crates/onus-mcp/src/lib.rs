//! A proxy before an MCP server, which lets a tool call through only when the policy or a person allows it.
//!
//! Start at [`proxy`]. `relay` passes messages on as the text that they came as, and hands each `tools/call` to
//! `call`. `link` reaches the server. [`list_tools`] and [`Draft`] turn a server's tools into a first policy.

mod call;
mod channel;
mod draft;
mod error;
mod flights;
mod lines;
mod link;
mod listing;
mod message;
mod relay;
mod screen;

pub use call::Guard;
pub use draft::Draft;
pub use error::McpError;
pub use link::{Program, Remote, Server};
pub use listing::list_tools;
pub use relay::proxy;

/// The longest message, in either direction.
const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// How many of the client's requests may be unanswered, those that wait for a review included.
const MAX_REQUESTS: usize = 256;
/// How many messages may wait for a side that is slow to read.
const QUEUE: usize = 16;
