//! Which routes may serve a request and in what order, as a pure function. Time and randomness are arguments.
//!
//! Start at [`Observation::route`], which ranks the routes of a host's [`Routing`] and gives the verdict to record.
//! A [`Course`] then says where a call goes after each attempt. The audit repeats both, from a [`Router`].

mod catalog;
mod conclusion;
mod dialect;
mod error;
mod host;
mod observation;
mod ranking;
mod request;
mod route;
mod routes;
mod terms;
mod walk;
mod xform;

pub use catalog::{Caps, Catalog};
pub use conclusion::Failover;
pub use dialect::{Dialect, ProviderKind};
pub use error::RoutingError;
pub use host::Routing;
pub use observation::{Observation, Routed, Xform};
pub use ranking::{RankedRoute, Ranking, RejectedRoute, RouteState, Router};
pub use request::{DEFAULT_PROFILE, PolicyChoice, RouteRequest};
pub use route::Route;
pub use routes::INHERITED;
pub use walk::{Course, Next, Penalty, Step};
pub use xform::{SAMPLING_PARAMETERS, TextFilter};
