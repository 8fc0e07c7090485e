//! The only path from a request to a decision and its record: mask, decide, sign, commit.
//!
//! A [`Kernel`] holds the one right to append to its chain. It masks a request, has a pure function decide it, and
//! hands back a [`Prepared`] decision, which can be read only once it has been committed. Start at
//! [`Kernel::adjudicate`] for claims and actions, at [`Kernel::gate`] for tool calls, and at [`Kernel::route`] and
//! [`Kernel::open_call`] for models. The other modules are what must happen inside such a commit: a retried request's
//! first answer, a budget's hold, a total, a review, the guard's evaluation, and signing what a deployment found.

mod budget;
mod case;
mod claims;
mod error;
mod guard;
mod kernel;
mod package;
mod recorded;
mod relay;
mod retry;
mod reviews;
mod routing;
mod tools;
mod totals;

pub use budget::{Reservation, spent};
pub use case::Case;
pub use claims::{Adjudicated, Ask, Decided, Examined};
pub use error::KernelError;
pub use guard::Guarding;
pub use kernel::{Administration, Kernel};
pub use package::Package;
pub use recorded::{Pending, Prepared, Recorded};
pub use relay::Relay;
pub use retry::{Answer, Answered, Retry};
pub use reviews::roster;
pub use routing::{Call, fresh_seed};
pub use tools::{Gated, Refusal, Release};

pub use onus_domain::ToolCall;
