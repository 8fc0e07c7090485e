//! Reviews, as reviewers, callers and a webhook's receiver meet them.

mod api;
mod keys;
mod reading;
mod settling;
mod teaching;
mod webhook;

use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.expect_reviews();
    sandbox
}
