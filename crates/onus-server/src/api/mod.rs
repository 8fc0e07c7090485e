//! The handlers under `/api`. A handler's first line of documentation is its summary in OpenAPI.

pub(crate) mod backtest;
pub(crate) mod chain;
pub(crate) mod decisions;
pub(crate) mod deployments;
pub(crate) mod domains;
pub(crate) mod evidence;
pub(crate) mod insight;
pub(crate) mod packages;
mod paging;
pub(crate) mod requests;
pub(crate) mod reviewers;
pub(crate) mod reviews;
pub(crate) mod route_health;
pub(crate) mod sign_on;
mod streaming;
pub(crate) mod tokens;
pub(crate) mod trials;
pub(crate) mod upkeep;

use std::sync::Arc;

use axum::{Extension, Json, extract::State, http::StatusCode};
use onus_instance::Token;

use crate::{problem::Problem, service::Service};

type App = State<Arc<Service>>;
type Caller = Extension<Token>;
type Reply<T> = Result<Json<T>, Problem>;
type Created<T> = Result<(StatusCode, Json<T>), Problem>;

fn created<T>(thing: T) -> (StatusCode, Json<T>) {
    (StatusCode::CREATED, Json(thing))
}
