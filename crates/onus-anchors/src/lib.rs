//! Anchors: copies of the chain's checkpoints that its operator cannot take back.
//!
//! [`Anchors::publish`] sends each checkpoint to every publisher, and leaves receipts for the next one.
//! [`Anchors::guard`] holds a chain that lacks what it once published, so that a restored instance does
//! not fork it. No publisher is ever called from inside a commit.
//!
//! Start at `publishing.rs`, then `guard.rs`. `publisher.rs` leads to the four kinds of place.

mod archive;
mod bookmark;
mod error;
mod fetch;
mod folder;
mod fork;
mod guard;
mod http;
mod name;
mod publisher;
mod publishing;
mod s3;
mod settings;
mod status;
mod time_stamp;
mod witness;

pub use error::{AnchorError, Failure};
pub use fetch::Fetched;
pub use fork::branch_off;
pub use settings::Anchors;
pub use status::{PublisherStatus, Status};
